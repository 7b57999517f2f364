#include "runtime/replay.h"

#include "base/shape.h"
#include "base/status.h"
#include "graph/constants.h"
#include "graph/op_table.h"

void oar__replay_start(oar_replay *replay, const oar_places *places, const oar_plan *plan)
{
    oar_graph *graph = (oar_graph *)&plan->graph;

    *replay = (oar_replay){.holdings.store = &replay->store,
                           .workshop = {places, graph, &replay->holdings, NULL}};
    graph->evaluate_context = &replay->workshop;
}

void oar__replay_end(oar_replay *replay)
{
    replay->workshop.graph->evaluate_context = NULL;
    oar__drop_bulk(replay->workshop.graph);
    oar__destroy_queues(&replay->workshop.queues);
    oar__release_holdings(&replay->holdings);
    oar__store_clear(&replay->store);
    oar__arena_clear(&replay->arena);
}

void *oar__replay_room(oar_replay *replay, const oar_value *value)
{
    return oar__arena_dirty(&replay->arena, oar__tensor_bytes(value->dtype, &value->shape));
}

static oar_status replay_node(oar_replay *replay, const oar_node *node, const void **data)
{
    const void **inputs = OAR_NEW(&replay->arena, const void *, node->input_count);
    void *outputs[OAR_MAX_RESULTS];

    if (!inputs)
        return OAR_NO_MEMORY;
    for (uint32_t i = 0; i < node->input_count; i++) {
        const oar_value *input = node->inputs[i];
        if (input && input->is_constant)
            OAR_TRY(oar__compute(replay->workshop.graph, input, &inputs[i]));
        else if (input)
            inputs[i] = data[oar__value(input)->index];
    }
    if (node->op == OAR_OP_RESHAPE) {
        data[oar__value(node->outputs[0])->index] = inputs[0];
        return OAR_OK;
    }
    for (uint32_t i = 0; i < node->output_count; i++) {
        outputs[i] = oar__replay_room(replay, node->outputs[i]);
        if (!outputs[i])
            return OAR_NO_MEMORY;
        data[oar__value(node->outputs[i])->index] = outputs[i];
    }
    return oar__evaluate(&replay->workshop, node, inputs, outputs);
}

/* A conversion has no nodes: its result is the value that it was given. */
oar_status oar__replay_step(oar_replay *replay, const oar_step *step, const void **data)
{
    for (size_t i = 0; i < step->report.node_count; i++)
        OAR_TRY(replay_node(replay, oar__ordered_nodes(step->work.option)[i], data));
    return OAR_OK;
}
