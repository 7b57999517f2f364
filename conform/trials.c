#include "trials.h"

#include "ledger.h"
#include "subjects.h"

#include "base/map.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

/* ---- One candidate ---- */

static void on_memory_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (pause_clone(info->si_addr))
        return;
    blame_slot(info->si_addr);
    signal(number, SIG_DFL);
    raise(number);
}

/* After each prepare, since a driver's compiler may put in a handler of its own. */
static void watch_memory_faults(void)
{
    const struct sigaction action = {.sa_sigaction = on_memory_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
}

bool is_right_in(const trial *t, rig_style style, char message[MESSAGE_SIZE])
{
    rig r;

    open_rig(&r, t, style);
    run_rig(&r, t->scene->threads);

    const bool is_right = !judge_outputs(t, read_outputs(&r), message);
    close_rig(&r);
    return is_right;
}

/* Names the fault. If zeros in all its storage mend the kernel, it read what nobody wrote. */
static _Noreturn void explain(const trial *t, fault_kind fault, const char *message)
{
    char unused[MESSAGE_SIZE];

    if (is_right_in(t, (rig_style){.is_fed = true}, unused))
        found(FAULT_UNSTEADY, "it is right in one run and wrong in another: %s", message);
    if (t->scene->store.entries_made && !t->candidate->is_view && is_right_if_packed_anew(t))
        found(FAULT_PACKING, "it is wrong once another candidate has packed its constant: %s",
              message);
    if (!is_right_in(t, (rig_style){.slots.start = START_ZERO}, unused))
        found(fault, "%s", message);
    found(FAULT_DIRTY_PADDING,
          "it is right only if its outputs, its scratch and the padding of its inputs start as "
          "zeros: %s",
          message);
}

/* The second run has one thread, other host addresses, and the guard pages on the other side. */
static void check_results(const trial *t)
{
    char message[MESSAGE_SIZE];
    rig r;

    open_rig(&r, t, (rig_style){.is_fed = true});
    run_rig(&r, t->scene->threads);

    const void **first = read_outputs(&r);
    const fault_kind fault = judge_outputs(t, first, message);
    if (fault)
        explain(t, fault, message);

    const int64_t made = blocks_made();
    move_rig(&r, TEST_GUARD_BEFORE);
    note_activity("in run, at new host addresses");
    must(try_running(&r, 1));
    if (blocks_made() != made)
        found(FAULT_ALLOCATION,
              "it allocates in every run; use scratch_bytes, or allocate in bind");
    check_rig(&r);
    if (!are_same_outputs(t, first, read_outputs(&r)))
        found(FAULT_UNSTEADY,
              "a second run, on one thread and at new host addresses, gives other bits");
    close_rig(&r);
}

static oar_storage storage_of(const trial *t, const oar_operand *operand)
{
    oar_storage storage;

    must(oar__measure(oar__full_form(t->scene->place->device, operand), &operand->value->shape,
                      &storage));
    return storage;
}

static bool may_overwrite(const trial *t, const oar_operand *input)
{
    const oar_operand *output = t->candidate->outputs;

    if (!input->value || input->value->is_constant || input->form.memory != output->form.memory)
        return false;

    const oar_storage a = storage_of(t, input), b = storage_of(t, output);
    return a.kind == b.kind && a.width == b.width && a.height == b.height;
}

static void check_in_place(const trial *t)
{
    char message[MESSAGE_SIZE];

    for (uint32_t i = 0; i < OAR_MIN(t->candidate->input_count, 32); i++)
        if (t->candidate->in_place >> i & 1 && may_overwrite(t, &t->candidate->inputs[i]) &&
            !is_right_in(t, (rig_style){.slots.is_tight = true, .in_place = 1U << i}, message))
            found(FAULT_IN_PLACE, "in the storage of input %u, %s", i, message);
}

static bool is_first_of_its_name(const scene *s, const char *name)
{
    static oar_arena arena;
    static oar_map met;
    const oar_key key =
        oar__hash_more(oar__hash(name, strlen(name)), s->place->name, strlen(s->place->name));

    if (oar__map_find(&met, key))
        return false;
    must(oar__map_put(&arena, &met, key, &met) ? OAR_OK : OAR_NO_MEMORY);
    return true;
}

static void try_candidate(scene *s, const oar_option *option, oar_request request)
{
    const char *name = option->candidate.name;

    snprintf(notes->kernel, sizeof notes->kernel, "%s", name);
    note_name(name);
    notes->candidate_count++;

    const trial t = open_trial(s, option);
    watch_memory_faults();
    check_results(&t);
    if (!t.candidate->is_view) {
        check_in_place(&t);
        check_bad_index(&t);
        if (s->slow_checks && (is_first_of_its_name(s, name) || s->slow_checks == SLOW_FOR_ALL)) {
            check_clones(&t);
            check_lifetimes(&t, request);
            check_packing(&t);
            check_timer(&t);
        }
    }
    close_trial(&t);
    notes->kernel[0] = '\0';
}

/* ---- Conversions ---- */

static bool has_round_trip(scene *s, const oar_value *value, oar_full_form form)
{
    const oar_full_form plain = oar__plain_form(value);
    return find_way(s, value, plain, form) && find_way(s, value, form, plain);
}

static void try_conversions_from(scene *s, const oar_value *const *value, oar_form from)
{
    oar_device *device = s->place->device;
    const oar_operand source = {*value, from};
    oar_node *node = &SCENE_NEW(s, oar_node_record, 1)->view;
    const oar_node *offered = node;

    if (oar__check_form(device, &source) != OAR_OK ||
        oar__full_form(device, &source).layout != from.layout ||
        !find_way(s, *value, oar__plain_form(*value), oar__full_form(device, &source)))
        return;
    *node = (oar_node){sizeof *node,       OAR_OP_CONVERT, (*value)->name, value, value, 1, 1,
                       {.convert = {from}}};

    const oar_options options = ask(s, oar__request_for(&offered));
    for (size_t i = 0; i < options.count; i++)
        if (has_round_trip(s, *value, oar__full_form(device, options.items[i].candidate.outputs)))
            try_candidate(s, &options.items[i], oar__request_for(&offered));
}

/* From each form that the tensor can reach: there, one step on, and back, with no bit changed. */
static void try_conversions(scene *s)
{
    const oar_value *const *value = s->graph->inputs.items;
    const oar_dtype dtypes[] = {(*value)->dtype, OAR_FLOAT16, OAR_BFLOAT16, OAR_UINT8};
    const size_t dtype_count = dtypes[0] != OAR_FLOAT32           ? 1
                               : (*value)->quantization.scale > 0 ? 4
                                                                  : 3;
    const int32_t layout_count =
        OAR_LAYOUT_PRIVATE + (int32_t)s->place->device->plugin->layout_count;

    for (int32_t memory = OAR_MEMORY_HOST; memory <= OAR_MEMORY_DEVICE; memory++)
        for (size_t i = 0; i < dtype_count; i++)
            for (int32_t layout = 0; layout < layout_count; layout++)
                try_conversions_from(s, value, (oar_form){memory, dtypes[i], layout});
}

/* ---- Blocks and regions ---- */

static bool is_among(const oar_request *region, const oar_node *node)
{
    for (uint32_t i = 0; i < region->node_count; i++)
        if (region->nodes[i] == node)
            return true;
    return false;
}

static bool leaves(const oar_request *region, const oar_value *value)
{
    for (uint32_t i = 0; i < value->reader_count; i++)
        if (!is_among(region, value->readers[i]))
            return true;
    return value->is_output;
}

static void add_once(const oar_value **values, uint32_t *count, const oar_value *value)
{
    for (uint32_t i = 0; i < *count; i++)
        if (values[i] == value)
            return;
    values[(*count)++] = value;
}

static void try_region(scene *s, const oar_node *const *nodes, uint32_t count)
{
    const oar_value **inputs = SCENE_NEW(s, const oar_value *, MAX_VALUES);
    const oar_value **outputs = SCENE_NEW(s, const oar_value *, MAX_VALUES);
    oar_request region = {
        .nodes = nodes, .node_count = count, .inputs = inputs, .outputs = outputs};

    if (count < 2 || !s->place->device->plugin->compiles_regions)
        return;
    for (uint32_t n = 0; n < count; n++) {
        for (uint32_t i = 0; i < nodes[n]->input_count; i++)
            if (nodes[n]->inputs[i] && !is_among(&region, nodes[n]->inputs[i]->producer))
                add_once(inputs, &region.input_count, nodes[n]->inputs[i]);
        for (uint32_t i = 0; i < nodes[n]->output_count; i++)
            if (leaves(&region, nodes[n]->outputs[i]))
                add_once(outputs, &region.output_count, nodes[n]->outputs[i]);
    }

    const oar_options options = ask(s, region);
    for (size_t i = 0; i < options.count; i++)
        try_candidate(s, &options.items[i], region);
}

/* The ops have their own cases, so one alone is of interest only for the padding that it is left.
 */
static bool reads_padding(const oar_candidate *candidate)
{
    for (uint32_t i = 0; i < candidate->input_count; i++) {
        const oar_operand *input = &candidate->inputs[i];

        if (input->value && input->value->producer && input->form.layout >= OAR_LAYOUT_PRIVATE)
            return true;
    }
    return false;
}

/* Nodes that follow each other in running order make no cycle, so each such run is a region. */
static void try_graph(scene *s)
{
    const oar_node **nodes = SCENE_NEW(s, const oar_node *, s->graph->node_count);
    uint32_t first = 0, end = 0;

    OAR_EACH_NODE (node, s->graph) {
        nodes[end] = node;

        const oar_request request = oar__request_for(&nodes[end]);
        const oar_options options = ask(s, request);
        bool is_supported = false;
        for (size_t i = 0; i < options.count; i++) {
            const oar_candidate *candidate = &options.items[i].candidate;

            if (candidate->node_count > 1 || (!is_supported && reads_padding(candidate)))
                try_candidate(s, &options.items[i], request);
            is_supported |= candidate->node_count == 1;
        }
        if (!is_supported) {
            try_region(s, nodes + first, end - first);
            first = end + 1;
        }
        end++;
    }
    try_region(s, nodes + first, end - first);
    strcpy(notes->reason, "it fuses none of these ops");
}

void try_candidates(scene *s)
{
    if (s->subject == OAR_OP_CONVERT) {
        try_conversions(s);
    } else if (is_graph(s->subject)) {
        try_graph(s);
    } else {
        const oar_options options = ask(s, oar__request_for(&s->node));

        for (size_t i = 0; i < options.count; i++)
            try_candidate(s, &options.items[i], oar__request_for(&s->node));
    }
}
