/* Running one node at planning time, to compute a constant. The reference does it, so that the
 * result is the same whatever the places; without one, any place that works on plain tensors. */
#include "backend/kernel.h"
#include "backend/storage.h"
#include "base/status.h"
#include "graph/op_table.h"

static bool are_plain(const oar_option *option, const oar_operand *operands, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].value &&
            !oar__same_form(oar__full_form(option->place->device, &operands[i]),
                            oar__plain_form(operands[i].value)))
            return false;
    return true;
}

static bool is_plain(const oar_option *option)
{
    const oar_candidate *candidate = &option->candidate;

    return candidate->node_count == 1 && !candidate->is_view &&
           are_plain(option, candidate->inputs, candidate->input_count) &&
           are_plain(option, candidate->outputs, candidate->output_count);
}

/* The buffers of a candidate's operands, which may be in another order than the node's. */
static oar_buffer *arrange(oar_arena *arena, const oar_operand *operands, uint32_t count,
                           const oar_value *const *values, const void *const *data,
                           uint32_t value_count)
{
    oar_buffer *buffers = OAR_NEW(arena, oar_buffer, count);

    for (uint32_t i = 0; buffers && i < count; i++) {
        for (uint32_t j = 0; j < value_count; j++) {
            const uint32_t at = (i + j) % value_count; /* most often it is in the same position */
            if (values[at] == operands[i].value) {
                buffers[i].base = (void *)data[at];
                break;
            }
        }
    }
    return buffers;
}

static oar_status evaluate_on(oar_workshop *workshop, const oar_listed_place *place,
                              oar_arena *arena, const oar_node *node, const void *const *inputs,
                              void *const *outputs)
{
    oar_options options = {0};

    OAR_TRY(oar__ask(place, workshop->places->threads, oar__request_for(&node), arena, &options));
    for (size_t i = 0; i < options.count; i++) {
        const oar_candidate *candidate = &options.items[i].candidate;
        if (!is_plain(&options.items[i]))
            continue;

        const oar_buffer *in = arrange(arena, candidate->inputs, candidate->input_count,
                                       node->inputs, inputs, node->input_count);
        const oar_buffer *out =
            arrange(arena, candidate->outputs, candidate->output_count, node->outputs,
                    (const void *const *)outputs, node->output_count);
        return in && out ? oar__run_once(workshop, &options.items[i], in, out) : OAR_NO_MEMORY;
    }
    return oar__fail(OAR_UNSUPPORTED, "%s does not work in host memory", place->name);
}

/* A recipe on its own, so that a plugin does not follow it into a graph that is being built. */
typedef struct lone_node {
    oar_node node;
    oar_value results[OAR_MAX_RESULTS];
    const oar_value *outputs[OAR_MAX_RESULTS];
} lone_node;

static const oar_node *isolate(const oar_node *recipe, lone_node *lone)
{
    lone->node = *recipe;
    lone->node.outputs = lone->outputs;
    for (uint32_t i = 0; i < recipe->output_count; i++) {
        const oar_value *value = recipe->outputs[i];
        lone->results[i] = (oar_value){.size = value->size,
                                       .dtype = value->dtype,
                                       .shape = value->shape,
                                       .name = value->name,
                                       .producer = &lone->node,
                                       .is_output = true};
        lone->outputs[i] = &lone->results[i];
    }
    return &lone->node;
}

oar_status oar__evaluate(void *context, const oar_node *recipe, const void *const *inputs,
                         void *const *outputs)
{
    lone_node lone;
    const oar_node *node = isolate(recipe, &lone);
    oar_workshop *workshop = context;
    const oar_places *places = workshop->places;
    oar_status status = OAR_UNSUPPORTED;
    oar_arena arena = {0};
    const bool has_reference = oar__has_reference(places);

    for (size_t i = 0; i < places->list.count && status == OAR_UNSUPPORTED; i++)
        if (!has_reference || oar__is_reference(&places->list.items[i]))
            status = evaluate_on(workshop, &places->list.items[i], &arena, node, inputs, outputs);
    oar__arena_clear(&arena);

    if (status == OAR_UNSUPPORTED)
        oar__add_context("the constant '%s' (%s) cannot be computed%s", node->name,
                         oar__node_text(node).text,
                         has_reference ? "" : " without the reference plugin");
    return status;
}
