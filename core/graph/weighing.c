#include "graph/weighing.h"

#include "base/budget.h"
#include "base/memory.h"
#include "base/shape.h"
#include "base/status.h"
#include "graph/constants.h"
#include "graph/op_table.h"

#include <oarlock/oarlock.h>

#include <math.h>

/* A graph may take so many operations, and so many more for each element that the model stores:
 * enough to merge a low-rank update into every weight. */
#define FREE_OPERATIONS 1e10
#define OPERATIONS_PER_ELEMENT 256

/* ---- One recipe ---- */

static double count_of(const oar_value *value)
{
    return value ? (double)oar_shape_count(&value->shape) : 0;
}

static double pool_taps(const oar_node *node)
{
    const oar_shape *x = &node->inputs[0]->shape;
    double taps = 1;

    for (int32_t axis = 2; !node->attrs.pool.adaptive && axis < x->rank; axis++)
        taps *= (double)OAR_MIN(node->attrs.pool.window.sizes[axis - 2], x->dims[axis]);
    return taps;
}

/* Of the ops that do more than read and write each element once. */
static double inner_operations(const oar_node *node)
{
    const double results = count_of(node->outputs[0]);

    switch (node->op) {
    case OAR_OP_POOL:
        return results * pool_taps(node);
    case OAR_OP_ROI_ALIGN:
        return results * pow(node->attrs.roi_align.samples, 2);
    case OAR_OP_SUPPRESS:
        return results * node->attrs.suppress.candidate_limit;
    case OAR_OP_RECURRENT:
        return results * (double)node->inputs[1]->shape.dims[0];
    default:
        return (double)oar__multiply_adds(node);
    }
}

static double operations_of(const oar_node *node)
{
    double operations = inner_operations(node);

    for (uint32_t i = 0; i < node->input_count; i++)
        operations +=
            node->op == OAR_OP_SLICE || node->op == OAR_OP_GATHER ? 0 : count_of(node->inputs[i]);
    return operations + count_of(node->outputs[0]);
}

/* ---- All that lead to a value ---- */

/* A known value, and all that are equal to it. */
typedef struct sighting {
    const oar_value_record *last_root; /* for which it was last counted */
    bool is_kept;                      /* once it is computed; else each root computes it anew */
} sighting;

typedef struct walk {
    oar_graph *graph;
    const oar_value_record *root;
    uint64_t bytes; /* of the values that are new, all of which are held until the root is done */
} walk;

static uint64_t bytes_of(const oar_value *value)
{
    return oar__tensor_bytes(value->dtype, &value->shape);
}

static sighting *add_sighting(walk *w, const oar_value_record *value)
{
    oar_graph *graph = w->graph;
    sighting *added = OAR_NEW(&graph->arena, sighting, 1);

    if (!added || !oar__map_put(&graph->arena, &graph->weighed.sightings, value->key, added))
        return NULL;
    if (value->recipe)
        w->bytes += bytes_of(&value->view);
    else
        graph->weighed.stored_elements += count_of(&value->view);
    return added;
}

/* Counts its recipe, and leaves its operands for later. False if memory ran out. */
static bool visit(walk *w, oar_value_record *value)
{
    oar_graph *graph = w->graph;
    sighting *seen = oar__map_find(&graph->weighed.sightings, value->key);

    if (!seen && !(seen = add_sighting(w, value)))
        return false;
    if (!value->recipe || seen->is_kept || seen->last_root == w->root)
        return true;

    seen->last_root = w->root;
    seen->is_kept = value == w->root || bytes_of(&value->view) <= OAR_SMALL_BYTES;
    graph->weighed.operations += operations_of(value->recipe);
    return OAR_APPEND(&graph->arena, graph->to_compute, value);
}

static oar_status add_recipes(oar_graph *graph, const oar_value *root, uint64_t *bytes)
{
    const size_t bottom = graph->to_compute.count;
    walk w = {graph, oar__unreshaped(root), 0};
    bool has_memory = visit(&w, oar__unreshaped(root));

    while (has_memory && graph->to_compute.count > bottom) {
        const oar_node *recipe = graph->to_compute.items[--graph->to_compute.count]->recipe;
        for (uint32_t i = 0; has_memory && i < recipe->input_count; i++)
            has_memory = !recipe->inputs[i] || visit(&w, oar__unreshaped(recipe->inputs[i]));
    }
    *bytes = w.bytes;
    return has_memory ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status check_operations(const oar_graph *graph)
{
    const double most = FREE_OPERATIONS + OPERATIONS_PER_ELEMENT * graph->weighed.stored_elements;

    if (graph->weighed.operations > most)
        return oar__fail(OAR_TOO_LARGE,
                         "computing the constants takes at least %.0f million operations, which is "
                         "past the limit of %.0f million",
                         ceil(graph->weighed.operations / 1e6), floor(most / 1e6));
    return OAR_OK;
}

static oar_status blame(const oar_value *value, oar_status status)
{
    if (status != OAR_OK)
        oar__add_context("the constant '%s' (%s)", value->name, OAR_SHAPE_TEXT(&value->shape));
    return status;
}

oar_status oar__weigh(oar_graph *graph, const oar_value *value)
{
    uint64_t bytes;

    OAR_TRY(add_recipes(graph, value, &bytes));
    OAR_TRY(blame(value, oar__check_budget(bytes)));
    return blame(value, check_operations(graph));
}

/* ---- All of a graph's ---- */

/* Returns the bytes that a plan will hold for it beside the model's. */
static double add_constant(oar_graph *graph, const oar_value *value)
{
    uint64_t bytes;

    if (!value || !value->is_constant)
        return 0;
    oar__require(graph, add_recipes(graph, value, &bytes));
    if (bytes > oar_memory_limit())
        oar__require(graph, blame(value, oar__check_budget(bytes)));
    if (check_operations(graph) != OAR_OK)
        oar__refuse(graph, OAR_TOO_LARGE, "%s; without the pass 'constants', each run does that",
                    oar__message());
    return bytes ? (double)bytes_of(value) : 0;
}

/* An earlier plan may hold these constants already, and a plugin may hold a weight in few bits. So
 * this refuses only what could never fit, and leaves the rest to each allocation. */
void oar__weigh_constants(oar_graph *graph)
{
    double bytes = 0;

    OAR_EACH_NODE (node, graph)
        for (uint32_t i = 0; i < node->input_count; i++)
            bytes += add_constant(graph, node->inputs[i]);
    for (size_t i = 0; i < graph->outputs.count; i++)
        bytes += add_constant(graph, graph->outputs.items[i]);

    if (bytes - sizeof(float) * graph->weighed.stored_elements > (double)oar_memory_limit() &&
        oar__check_budget((uint64_t)bytes) != OAR_OK)
        oar__refuse(graph, OAR_NO_MEMORY, "the constants: %s", oar__message());
}
