#include "simd/stand_in.h"

#include "backend/kernel.h"
#include "backend/services.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/status.h"
#include "simd/forms.h"
#include "support/test.h"

#include <dlfcn.h>

/* ---- Guarded memory ---- */

#define MOST_OPERANDS 32
#define ROOM_UNIT 65536 /* a multiple of any page */

/* Room that touches a guard page, and lasts until the slot is used again. Mapping it anew each time
 * would take longer than the kernels do. */
static void *guarded_room(uint32_t slot, size_t bytes, test_guard_side side)
{
    static test_guarded rooms[MOST_OPERANDS];
    test_guarded *room = &rooms[slot];

    if (slot >= MOST_OPERANDS)
        ck_abort_msg("there are too many operands");
    if (bytes >= room->bytes) {
        const int64_t size = (int64_t)oar__round_up(bytes + 1, ROOM_UNIT);

        test_unguard(*room);
        *room = test_guard((oar_tensor){OAR_UINT8, TEST_SHAPE(size), NULL}, side);
    }
    return (char *)room->data + (side == TEST_GUARD_AFTER ? room->bytes - bytes : 0);
}

/* ---- The core's services ---- */

static struct {
    oar_arena arena;
    oar_map by_key;
    OAR_LIST(oar_packed *) all;
} packed;

static oar_status pack_once(const oar_preparation *preparation, const oar_value *constant,
                            const void *packing, uint64_t packing_size, oar_pack_fn *make,
                            void *context, void **object)
{
    const oar_key key =
        oar__hash_more((oar_key){.low = oar__value(constant)->index}, packing, packing_size);
    oar_packed *entry = oar__map_find(&packed.by_key, key);
    (void)preparation;

    if (!entry) {
        const size_t bytes = (size_t)count_of(constant) * sizeof(float);
        void *plain = guarded_room(MOST_OPERANDS - 1, bytes, TEST_GUARD_AFTER);

        entry = OAR_NEW(&packed.arena, oar_packed, 1);
        OAR_TRY(make(context, memcpy(plain, numbers_of(constant), bytes), entry));
        ck_assert(constant->is_constant &&
                  oar__map_put(&packed.arena, &packed.by_key, key, entry) &&
                  OAR_APPEND(&packed.arena, packed.all, entry));
        memset(plain, 0xff, bytes);
    }
    *object = entry->object;
    return OAR_OK;
}

void drop_packed(void)
{
    for (size_t i = 0; i < packed.all.count; i++)
        if (packed.all.items[i]->destroy)
            packed.all.items[i]->destroy(packed.all.items[i]->object);
    oar__arena_clear(&packed.arena);
    memset(&packed, 0, sizeof packed);
}

/* The team is imaginary, so it may have any size. */
static void loop_in_turn(int32_t threads, int64_t count, oar_loop_fn *body, void *context)
{
    const int32_t parts = (int32_t)OAR_MIN(threads, count);

    for (int32_t i = parts - 1; i >= 0; i--)
        body(context, count * i / parts, count * (i + 1) / parts, i);
}

oar_listed_place load_plugin(const char *folder, const char *name)
{
    static oar_core services;
    void *library = dlopen(
        oar__arena_text(test_arena(), TEST_BUILD_FOLDER "/%s/%s.so", folder, name), RTLD_NOW);
    oar_device *device = OAR_NEW(test_arena(), oar_device, 1);

    ck_assert_msg(library, "%s", dlerror());
    services = oar__services;
    services.pack = pack_once;
    services.parallel_for = loop_in_turn;
    device->plugin =
        ((const oar_plugin *(*)(const oar_core *))dlsym(library, "oar_plugin_entry"))(&services);
    if (device->plugin->list(0, &device->info) != OAR_OK)
        return (oar_listed_place){.name = name};
    return (oar_listed_place){.name = name, .device = device, .place = device->info->places[0]};
}

oar_options candidates_for(sketch *s, const oar_listed_place *place, const oar_node *node,
                           int32_t team)
{
    oar_options options = {0};
    const oar_status status =
        oar__ask(place, team, oar__request_for(&node), &s->graph->arena, &options);

    if (status != OAR_UNSUPPORTED)
        oar__require(s->graph, status);
    return options;
}

bool covers(const oar_candidate *candidate, const oar_node *node)
{
    for (uint32_t i = 0; i < candidate->node_count; i++)
        if (candidate->nodes[i] == node)
            return true;
    return false;
}

/* ---- Running ---- */

static void *poisoned_room(uint32_t slot, size_t bytes, conditions given)
{
    return memset(guarded_room(slot, bytes, given.side), given.poison, bytes);
}

/* The inputs, the outputs, and then the scratch. */
static oar_buffer *lay_out(sketch *s, const oar_candidate *candidate, void **held, conditions given)
{
    const uint32_t first = candidate->input_count, last = first + candidate->output_count;
    oar_buffer *buffers = OAR_ARRAY(s->graph, oar_buffer, last + 1);

    for (uint32_t i = first; i < last; i++)
        buffers[i].base = poisoned_room(i, bytes_of(&candidate->outputs[i - first]), given);
    buffers[last].base = poisoned_room(last, oar__round_up(candidate->scratch_bytes, 64), given);

    for (uint32_t i = 0; i < first; i++) {
        const size_t bytes = bytes_of(&candidate->inputs[i]);
        const bool is_shared = given.in_place >> i & 1 && bytes == bytes_of(candidate->outputs);

        if (!bytes)
            continue;
        held[i] = oar__graph_array(s->graph, bytes, 1);
        write_form(&candidate->inputs[i], numbers_of(candidate->inputs[i].value), held[i]);
        buffers[i].base = memcpy(
            is_shared ? buffers[first].base : guarded_room(i, bytes, given.side), held[i], bytes);
    }
    return buffers;
}

static void prepare_and_run(sketch *s, const oar_option *option, const oar_buffer *buffers,
                            conditions given)
{
    const oar_candidate *candidate = &option->candidate;
    const oar_buffer *outputs = buffers + candidate->input_count;
    const oar_binding binding = {.size = sizeof binding,
                                 .candidate = candidate,
                                 .inputs = buffers,
                                 .outputs = outputs,
                                 .scratch = outputs[candidate->output_count],
                                 .threads = given.running};
    oar_workshop workshop = {.places = &(oar_places){.threads = given.team}};
    void *kernel;

    oar__require(s->graph, oar__prepare(&workshop, option, &kernel));
    oar__require(s->graph, oar__run(option, kernel, &binding));
    oar__release(option, kernel);
}

oar_tensor *run_candidate(sketch *s, const oar_option *option, conditions given)
{
    const oar_candidate *candidate = &option->candidate;
    void **held = OAR_ARRAY(s->graph, void *, candidate->input_count);
    const oar_buffer *inputs = lay_out(s, candidate, held, given);
    const oar_buffer *outputs = inputs + candidate->input_count;
    oar_tensor *results = OAR_ARRAY(s->graph, oar_tensor, candidate->output_count);

    if (candidate->is_view)
        memcpy(outputs->base, inputs->base, bytes_of(candidate->outputs));
    else
        prepare_and_run(s, option, inputs, given);
    for (uint32_t i = 0; i < candidate->input_count; i++)
        if (inputs[i].base && inputs[i].base != outputs->base &&
            memcmp(inputs[i].base, held[i], bytes_of(&candidate->inputs[i])) != 0)
            ck_abort_msg("seed %d: %s writes to input %d", (int)s->seed, candidate->name, (int)i);
    for (uint32_t i = 0; i < candidate->output_count; i++) {
        tensor y = candidate->outputs[i].value;
        float *plain = OAR_ARRAY(s->graph, float, (size_t)count_of(y));

        read_form(&candidate->outputs[i], outputs[i].base, plain);
        results[i] = (oar_tensor){OAR_FLOAT32, y->shape, plain};
    }
    return results;
}

/* ---- The reference ---- */

/* A copy of the node, whose inputs have other numbers. */
static const oar_node *with_operands(sketch *s, const oar_node *node, const float *const *operands)
{
    oar_node *copy = OAR_ARRAY(s->graph, oar_node, 1);
    oar_value_record *values = OAR_ARRAY(s->graph, oar_value_record, node->input_count);
    tensor *inputs = OAR_ARRAY(s->graph, tensor, node->input_count);

    for (uint32_t i = 0; i < node->input_count; i++)
        if (operands[i]) {
            values[i] = (oar_value_record){.view = *node->inputs[i], .data = operands[i]};
            inputs[i] = &values[i].view;
        }
    *copy = *node;
    copy->inputs = inputs;
    return copy;
}

float *run_on_host(sketch *s, const oar_node *node, const float *const *operands)
{
    static oar_listed_place host;

    if (!host.device)
        host = load_plugin(PLUGIN_FOLDER, "host");
    node = operands ? with_operands(s, node, operands) : node;
    if (node->op == OAR_OP_RESHAPE || node->op == OAR_OP_CONVERT)
        return numbers_of(node->inputs[0]);

    const oar_options options = candidates_for(s, &host, node, 1);
    if (!options.count)
        ck_abort_msg("host declines: %s", oar_last_error());

    const oar_tensor *results =
        run_candidate(s, options.items, (conditions){.team = 1, .running = 1});
    for (uint32_t i = 1; i < node->output_count; i++)
        oar__value(node->outputs[i])->data = results[i].data;
    return (float *)results->data;
}
