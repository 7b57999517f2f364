/* The order of the passes, and the two that only take nodes away. */
#include "passes/passes.h"

#include "base/memory.h"
#include "graph/constants.h"
#include "graph/weighing.h"

#include <oarlock/oarlock.h>

/* Nothing is computed here: a folded value is worked out when a kernel asks for its data. */
static void fold_constants(oar_graph *graph)
{
    OAR_EACH_NODE (node, graph) {
        if (oar__is_known(node->outputs[0])) {
            oar__fold(node->outputs[0]);
            oar__remove_node(graph, node);
        }
    }
}

static bool is_needed(const oar_node *node)
{
    for (uint32_t i = 0; i < node->output_count; i++) {
        const oar_value *result = node->outputs[i];
        if (!result->is_constant && (result->is_output || result->reader_count))
            return true;
    }
    return false;
}

void oar__remove_dead_code(oar_graph *graph)
{
    for (const oar_node_record *node = graph->last; node; node = node->previous)
        if (!is_needed(&node->view))
            oar__remove_node(graph, &node->view);
}

/* Dead code goes before fusion, where a dead reader would be in the way, and again after it. */
static const struct {
    uint32_t bit;
    void (*run)(oar_graph *graph);
} passes[] = {
    {OAR_PASS_CONSTANTS, fold_constants},        {OAR_PASS_DEAD_CODE, oar__remove_dead_code},
    {OAR_PASS_SNAPS, oar__form_snaps},           {OAR_PASS_PIECES, oar__recognise_norms},
    {OAR_PASS_PIECES, oar__recognise_functions}, {OAR_PASS_MOVES, oar__merge_moves},
    {OAR_PASS_SCALES, oar__fold_scales},         {OAR_PASS_EPILOGUES, oar__fuse_epilogues},
    {OAR_PASS_DEAD_CODE, oar__remove_dead_code},
};

void oar__run_passes(oar_graph *graph, uint32_t disabled)
{
    graph->source_type = NULL;
    for (size_t i = 0; i < OAR_LENGTH(passes); i++)
        if (!(disabled & passes[i].bit))
            passes[i].run(graph);
    oar__link(graph);
    oar__weigh_constants(graph);
    oar__mark_quantized(graph);
}
