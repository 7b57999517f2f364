/* A plugin that runs abs in plain C, but has the one flaw that $FLAW names. Those of its candidates
 * are for the graph x -> abs -> tanh -> exp. It logs its options when it opens. */
#include <oarlock/plugin_helpers.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

const oar_core *core;

#ifdef CALLS_THE_ABSENT
void absent_function(void);
#endif

static bool has(const char *flaw)
{
    const char *chosen = getenv("FLAW");
    return chosen && strcmp(chosen, flaw) == 0;
}

/* Makes an assignment if the flaw is the chosen one. */
#define FLAW(name, ...) (has(#name) ? (void)(__VA_ARGS__) : (void)0)

/* ---- Devices ---- */

static oar_status list(uint32_t index, const oar_device_info **info)
{
    static oar_place places[2] = {{OAR_FLOAT32, OAR_LAYOUT_NCHW}, {OAR_FLOAT32, OAR_LAYOUT_NCHW}};
    static oar_device_info device = {sizeof device, "flawed", places, 1, true, NULL};

    *info = &device;
    FLAW(no_description, *info = NULL);
    FLAW(short_description, device.size = 8);
    FLAW(nameless_device, device.name = NULL);
    FLAW(nameless_second_device, device.name = index ? NULL : device.name);
    FLAW(null_places, device.places = NULL);
    FLAW(no_places, device.place_count = 0);
    FLAW(place_twice, device.place_count = 2);
    FLAW(unknown_precision, places[0].precision = OAR_INT64);
    FLAW(unknown_place_layout, places[0].layout = OAR_LAYOUT_PRIVATE);
    if (index == 0 || has("endless_list") || has("nameless_second_device"))
        return OAR_OK;
    return FAIL(OAR_BAD_PLACE, "there is one device");
}

static oar_status open_device(const oar_runtime *runtime, uint32_t index, void **device)
{
    const char *gear = core->option(runtime, "gear"), *note = core->option(runtime, "note");

    (void)index;
    *device = NULL;
    core->log(runtime, OAR_LOG_WARNING, "gear is [%s], note is [%s]", gear ? gear : "absent",
              note ? note : "absent");
    if (gear && strcmp(gear, "low") != 0 && strcmp(gear, "high") != 0)
        return FAIL(OAR_BAD_ARGUMENT, "gear is low or high, not '%s'", gear);
    return OAR_OK;
}

/* ---- Offers ---- */

typedef struct draft {
    oar_candidate candidate;
    const oar_node *nodes[2];
    oar_operand inputs[2], outputs[2];
} draft;

static void spoil_nodes(draft *d, const oar_node *next)
{
    static oar_node copy;

    copy = *next;
    FLAW(no_nodes, d->candidate.node_count = 0);
    FLAW(other_first_node, d->nodes[0] = next);
    FLAW(null_node, d->candidate.node_count = 2);
    FLAW(node_twice, d->candidate.node_count = 2, d->nodes[1] = d->nodes[0]);
    FLAW(copied_node, d->candidate.node_count = 2, d->nodes[1] = &copy);
}

static void spoil_operands(draft *d, const oar_value *foreign)
{
    FLAW(no_input, d->candidate.input_count = 0);
    FLAW(foreign_input, d->candidate.input_count = 2, d->inputs[1].value = foreign);
    FLAW(no_output, d->candidate.output_count = 0);
    FLAW(foreign_output, d->outputs[0].value = foreign);
    FLAW(output_twice, d->candidate.output_count = 2, d->outputs[1] = d->outputs[0]);
    FLAW(absent_memory, d->inputs[0].form.memory = OAR_MEMORY_DEVICE);
    FLAW(unknown_layout, d->outputs[0].form.layout = -1);
    FLAW(private_layout_on_host, d->outputs[0].form.layout = OAR_LAYOUT_PRIVATE);
    FLAW(unknown_type, d->inputs[0].form.dtype = 99);
    FLAW(other_type, d->inputs[0].form.dtype = OAR_INT32);
    FLAW(bytes_without_range, d->outputs[0].form.dtype = OAR_UINT8);
}

static void spoil_the_rest(draft *d)
{
    const oar_form private_form = {.memory = OAR_MEMORY_DEVICE, .layout = OAR_LAYOUT_PRIVATE};
    oar_candidate *c = &d->candidate;

    FLAW(no_size, c->size = 0);
    FLAW(no_name, c->name = NULL);
    FLAW(in_place_of_nothing, c->in_place = 2);
    FLAW(wrapped_scratch, c->scratch_bytes = (uint64_t)-64);
    FLAW(negative_cost, c->cost_us = -1);
    FLAW(nan_cost, c->cost_us = NAN);
    FLAW(infinite_cost, c->cost_us = INFINITY);
    FLAW(ignored_refusal, c->cost_us = -1);
    FLAW(growing_view, c->is_view = true, d->inputs[0].form.dtype = OAR_FLOAT16);
    FLAW(memory_view_across, c->is_view = true, d->inputs[0].form.memory = OAR_MEMORY_DEVICE);
    FLAW(memory_no_storage, d->inputs[0].form = private_form);
    FLAW(memory_wrapped_storage, d->inputs[0].form = private_form);
    FLAW(memory_no_block, d->inputs[0].form.memory = OAR_MEMORY_DEVICE);
}

static void spoil_block(draft *d, const oar_node *next)
{
    if (!has("block_without_input") && !has("block_with_foreign_input") && !has("view_of_two"))
        return;
    d->nodes[d->candidate.node_count++] = next;
    d->outputs[d->candidate.output_count++].value = next->outputs[0];
    FLAW(block_without_input, d->candidate.input_count = 0);
    FLAW(block_with_foreign_input, d->inputs[d->candidate.input_count++].value = next->outputs[0]);
    FLAW(view_of_two, d->candidate.is_view = true);
}

static oar_status offer(void *device, const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    draft d = {{.size = sizeof d.candidate,
                .name = "plain_abs",
                .nodes = d.nodes,
                .node_count = 1,
                .inputs = d.inputs,
                .outputs = d.outputs,
                .input_count = 1,
                .output_count = 1},
               {node},
               {{.value = node->inputs[0]}},
               {{.value = node->outputs[0]}}};

    (void)device;
    if (node->op == OAR_OP_CONVERT && (has("other_source") || has("memory_conversion_across"))) {
        d.inputs[0].form = node->attrs.convert.from;
        FLAW(other_source, d.inputs[0].form.dtype = OAR_BFLOAT16);
        FLAW(memory_conversion_across, d.outputs[0].form.memory = !d.inputs[0].form.memory);
        return core->propose(request, &d.candidate);
    }
    if (node->op != OAR_OP_UNARY || !has_functions(node, KIND(OAR_UNARY_ABS), 0))
        return DECLINE("only abs");

    const oar_node *next = node->outputs[0]->readers[0];
    spoil_nodes(&d, next);
    spoil_operands(&d, next->outputs[0]);
    spoil_the_rest(&d);
    spoil_block(&d, next);
    FLAW(other_source, d.inputs[0].form.dtype = OAR_FLOAT16);
    FLAW(memory_conversion_across, d.inputs[0].form.dtype = OAR_FLOAT16);

    const oar_status status = core->propose(request, has("no_candidate") ? NULL : &d.candidate);
    return has("ignored_refusal") ? DECLINE("never mind") : status;
}

static oar_status run(void *instance, const oar_binding *binding)
{
    const float *x = binding->inputs[0].base;
    float *y = binding->outputs[0].base;

    (void)instance;
#ifdef CALLS_THE_ABSENT
    absent_function();
#endif
    for (int64_t i = 0; i < oar_shape_count(&binding->candidate->outputs[0].value->shape); i++)
        y[i] = x[i] < 0 ? -x[i] : x[i];
    return OAR_OK;
}

/* ---- The table ---- */

static oar_status measure(void *device, oar_form form, const oar_shape *shape, oar_storage *storage)
{
    (void)device, (void)form, (void)shape;
    *storage = (oar_storage){1, 4, has("memory_wrapped_storage") ? UINT64_MAX : 0, 1};
    return OAR_OK;
}

static oar_status allocate_nothing(void *device, const oar_storage *storage, void **block)
{
    (void)device, (void)storage;
    *block = NULL;
    return OAR_OK;
}

/* A call that the core must never make. */
#define TRAP(table, call) ((table)->call = (__typeof__((table)->call))(void (*)(void))abort)

static void add_memory(oar_plugin *table)
{
    static const char *const layouts[] = {"tiles"};

    table->layout_names = layouts;
    table->layout_count = 1;
    table->measure = measure;
    table->allocate = allocate_nothing;
    TRAP(table, free), TRAP(table, upload), TRAP(table, download);
}

static void spoil_table(oar_plugin *table)
{
    static const char *const bad_names[] = {"a:b", "c"};

    FLAW(newer_major, table->version = OAR_PLUGIN_MAJOR + 1, table->size = 8);
    FLAW(older_major, table->version = 0);
    FLAW(newer_minor, table->version += 1 << 16, table->size += 64);
    FLAW(short_table, table->size = offsetof(oar_plugin, measure));
    FLAW(unknown_role, table->role = 3);
    FLAW(reference_role, table->role = OAR_ROLE_REFERENCE);
    FLAW(no_run, table->run = NULL);
    FLAW(options_without_open, table->open = NULL);
    FLAW(null_option_names, table->option_names = NULL);
    FLAW(bad_option_name, table->option_names = bad_names);
    FLAW(layouts_on_host, table->layout_count = 1);
    FLAW(some_queue_calls, TRAP(table, finish));
    FLAW(one_timer_call, TRAP(table, stop_timer));
    FLAW(borrowing_on_host, TRAP(table, borrow));
    FLAW(memory_without_free, table->free = NULL);
    FLAW(memory_without_measure, table->measure = NULL);
    FLAW(memory_bad_layout_name, table->layout_names = bad_names);
    FLAW(memory_some_borrowing, TRAP(table, borrow));
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static const char *const options[] = {"gear", "note"};
    static struct {
        oar_plugin table;
        char later_members[64];
    } plugin = {.table = {.size = sizeof(oar_plugin),
                          .version = OAR_PLUGIN_VERSION,
                          .option_names = options,
                          .option_count = LENGTH(options),
                          .list = list,
                          .open = open_device,
                          .offer = offer,
                          .run = run}};
    const char *flaw = getenv("FLAW");

    core = services;
    if (flaw && strstr(flaw, "memory_") == flaw)
        add_memory(&plugin.table);
    spoil_table(&plugin.table);
    FLAW(refusal, core->fail(OAR_BAD_PLUGIN, "the licence has expired"));
    return has("no_table") || has("refusal") ? NULL : &plugin.table;
}
