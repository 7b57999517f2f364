/* The rules of the ops that only move data. */
#include "graph/shape_rules.h"

#include "base/shape.h"

#include <inttypes.h>

void oar__concat_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const int32_t axis = node->attrs.concat.axis;
    const oar_shape *first = &node->inputs[0]->shape;

    oar__require_one_type(graph, node);
    oar__require_axis(graph, axis, first);
    results->shape = *first;
    for (uint32_t i = 1; i < node->input_count; i++) {
        const oar_shape *part = &node->inputs[i]->shape;
        oar_shape expected = *first;

        expected.dims[axis] = part->dims[axis];
        if (!oar_shape_equal(part, &expected))
            oar__refuse(graph, OAR_BAD_SHAPE, "the shapes %s and %s cannot be joined along axis %d",
                        OAR_SHAPE_TEXT(first), OAR_SHAPE_TEXT(part), axis);
        results->shape.dims[axis] += part->dims[axis];
    }
}

void oar__reshape_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_shape *x = &node->inputs[0]->shape;

    oar__require(graph, oar__check_shape(&results->shape));
    if (oar_shape_count(x) != oar_shape_count(&results->shape))
        oar__refuse(graph, OAR_BAD_SHAPE, "a tensor of shape %s cannot be reshaped to %s",
                    OAR_SHAPE_TEXT(x), OAR_SHAPE_TEXT(&results->shape));
}

void oar__transpose_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_shape *x = &node->inputs[0]->shape;
    uint32_t seen = 0;

    results->shape.rank = x->rank;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        const int32_t source = node->attrs.transpose.order[axis];
        oar__require_axis(graph, source, x);
        if (seen >> source & 1)
            oar__refuse(graph, OAR_BAD_MODEL, "the permutation has axis %d twice", source);
        seen |= 1u << source;
        results->shape.dims[axis] = x->dims[source];
    }
}

void oar__slice_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_shape *x = &node->inputs[0]->shape;
    oar_slice_attrs *slice = &node->attrs.slice;

    oar__require(graph, oar__check_shape(&results->shape));
    if (results->shape.rank != x->rank)
        oar__refuse(graph, OAR_BAD_SHAPE, "%s is no slice of %s", OAR_SHAPE_TEXT(&results->shape),
                    OAR_SHAPE_TEXT(x));

    for (int32_t axis = 0; axis < x->rank; axis++) {
        const int64_t count = results->shape.dims[axis], size = x->dims[axis];
        const int64_t start = slice->starts[axis];

        if (count <= 1)
            slice->steps[axis] = 1; /* it may be anything, and kernels multiply by it */
        const int64_t step = slice->steps[axis];
        if (count && (start < 0 || start >= size || step < -size || step > size ||
                      start + (count - 1) * step < 0 || start + (count - 1) * step >= size))
            oar__refuse(graph, OAR_BAD_SHAPE,
                        "%" PRId64 " positions from %" PRId64 " in steps of %" PRId64
                        " do not fit axis %d of %s",
                        count, start, step, axis, OAR_SHAPE_TEXT(x));
    }
}

void oar__expand_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    oar__require_fit(graph, &node->inputs[0]->shape, &results->shape);
}

void oar__pad_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_shape *x = &node->inputs[0]->shape;
    const int32_t *begins = node->attrs.pad.begins;
    bool fits = results->shape.rank == x->rank;

    for (int32_t axis = 0; fits && axis < x->rank; axis++)
        fits = begins[axis] >= 0 && begins[axis] + x->dims[axis] <= results->shape.dims[axis];
    if (!fits)
        oar__refuse(graph, OAR_BAD_SHAPE, "a tensor of shape %s cannot be padded to %s",
                    OAR_SHAPE_TEXT(x), OAR_SHAPE_TEXT(&results->shape));
}

/* The shape of what the indices pick out of x. */
static oar_shape picked_shape(oar_graph *graph, const oar_node *node, int32_t axis)
{
    const oar_value *indices = node->inputs[1];
    oar_shape shape = node->inputs[0]->shape;

    oar__require_axis(graph, axis, &shape);
    if (indices->dtype != OAR_INT32)
        oar__require_type(graph, indices, OAR_INT64);
    shape.dims[axis] = indices->shape.dims[axis];
    oar__require_fit(graph, &indices->shape, &shape);
    oar__require(graph, oar__check_shape(&shape));
    if (oar_shape_count(&shape) && !node->inputs[0]->shape.dims[axis])
        oar__refuse(graph, OAR_BAD_SHAPE, "the indices are out of range: axis %d of %s is empty",
                    axis, OAR_SHAPE_TEXT(&node->inputs[0]->shape));
    return shape;
}

void oar__gather_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    results->shape = picked_shape(graph, node, node->attrs.gather.axis);
}

void oar__scatter_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    results->shape = node->inputs[0]->shape;
    oar__require_operand(graph, "updates", node->inputs[2], results->dtype,
                         picked_shape(graph, node, node->attrs.scatter.axis));
}
