/* The rules of the ops that have no spatial axes. */
#include "graph/shape_rules.h"

#include "base/shape.h"

#include <inttypes.h>

void oar__require_float(oar_graph *graph, const oar_value *value)
{
    if (!oar__is_float(value->dtype))
        oar__refuse(graph, OAR_UNSUPPORTED, "'%s' is %s, but the op takes floating-point numbers",
                    value->name, oar_dtype_name(value->dtype));
}

void oar__require_one_type(oar_graph *graph, const oar_node *node)
{
    for (uint32_t i = 1; i < node->input_count; i++)
        if (node->inputs[i] && node->inputs[i]->dtype != node->inputs[0]->dtype)
            oar__refuse(graph, OAR_BAD_MODEL, "the operands have different types, %s and %s",
                        oar_dtype_name(node->inputs[0]->dtype),
                        oar_dtype_name(node->inputs[i]->dtype));
}

static void require_axis(oar_graph *graph, int32_t axis, const oar_shape *shape)
{
    if (axis < 0 || axis >= shape->rank)
        oar__refuse(graph, OAR_BAD_SHAPE, "a tensor of shape %s has no axis %d",
                    OAR_SHAPE_TEXT(shape), axis);
}

/* The common shape of `a` and `b` over their first `axes` axes. */
static oar_shape broadcast(oar_graph *graph, const oar_shape *a, const oar_shape *b, int32_t axes)
{
    oar_shape result = *a;
    bool fits = a->rank == b->rank;

    for (int32_t axis = 0; fits && axis < axes; axis++) {
        if (a->dims[axis] == 1)
            result.dims[axis] = b->dims[axis];
        fits = b->dims[axis] == 1 || b->dims[axis] == result.dims[axis];
    }
    if (!fits)
        oar__refuse(graph, OAR_BAD_SHAPE, "the shapes %s and %s do not broadcast",
                    OAR_SHAPE_TEXT(a), OAR_SHAPE_TEXT(b));
    return result;
}

/* ---- Arithmetic ---- */

void oar__check_epilogue(oar_graph *graph, const oar_node *node, const oar_shape *shape)
{
    const oar_value *bias = node->inputs[OAR_PRODUCT_BIAS];
    const oar_value *residual = node->inputs[OAR_PRODUCT_RESIDUAL];
    const int64_t channels = shape->dims[oar__channel_axis(node)];

    oar__require_one_type(graph, node);
    if (bias && (bias->shape.rank != 1 || bias->shape.dims[0] != channels))
        oar__refuse(graph, OAR_BAD_SHAPE,
                    "the bias has shape %s, but there are %" PRId64 " output channels",
                    OAR_SHAPE_TEXT(&bias->shape), channels);
    if (residual && !oar_shape_equal(&residual->shape, shape))
        oar__refuse(graph, OAR_BAD_SHAPE, "the residual has shape %s, but the output has %s",
                    OAR_SHAPE_TEXT(&residual->shape), OAR_SHAPE_TEXT(shape));
}

void oar__matmul_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_matmul_attrs *matmul = &node->attrs.matmul;
    const oar_shape *a = &node->inputs[0]->shape, *b = &node->inputs[1]->shape;
    const int32_t rows = a->rank - 2, columns = a->rank - 1;

    if (a->rank < 2 || a->rank != b->rank)
        oar__refuse(graph, OAR_BAD_SHAPE, "%s and %s are not matrices of one rank",
                    OAR_SHAPE_TEXT(a), OAR_SHAPE_TEXT(b));

    const int64_t given = a->dims[matmul->transpose_a ? rows : columns];
    const int64_t expected = b->dims[matmul->transpose_b ? columns : rows];
    if (given != expected)
        oar__refuse(graph, OAR_BAD_SHAPE,
                    "%s cannot be multiplied by %s: the first has %" PRId64
                    " numbers in a row, but the second expects %" PRId64,
                    OAR_SHAPE_TEXT(a), OAR_SHAPE_TEXT(b), given, expected);

    oar_shape *shape = &results->shape;
    *shape = broadcast(graph, a, b, rows);
    shape->dims[rows] = a->dims[matmul->transpose_a ? columns : rows];
    shape->dims[columns] = b->dims[matmul->transpose_b ? rows : columns];
    oar__check_epilogue(graph, node, shape);
}

void oar__unary_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    oar__require_float(graph, node->inputs[0]);
    results->shape = node->inputs[0]->shape;
}

void oar__binary_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_shape *a = &node->inputs[0]->shape;

    oar__require_one_type(graph, node);
    results->shape = broadcast(graph, a, &node->inputs[1]->shape, a->rank);
}

void oar__cast_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    (void)graph;
    results->shape = node->inputs[0]->shape;
}

void oar__reduce_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    results->shape = node->inputs[0]->shape;
    for (int32_t axis = 0; axis < 32; axis++) {
        if (node->attrs.reduce.axes >> axis & 1) {
            require_axis(graph, axis, &node->inputs[0]->shape);
            results->shape.dims[axis] = 1;
        }
    }
}

void oar__softmax_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    require_axis(graph, node->attrs.softmax.axis, &node->inputs[0]->shape);
    oar__unary_rule(graph, node, results);
}

/* ---- Moving data ---- */

void oar__concat_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const int32_t axis = node->attrs.concat.axis;
    const oar_shape *first = &node->inputs[0]->shape;

    oar__require_one_type(graph, node);
    require_axis(graph, axis, first);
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
        require_axis(graph, source, x);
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
    const oar_shape *x = &node->inputs[0]->shape;
    const oar_shape common = broadcast(graph, x, &results->shape, x->rank);

    if (!oar_shape_equal(&common, &results->shape))
        oar__refuse(graph, OAR_BAD_SHAPE, "a tensor of shape %s cannot be expanded to %s",
                    OAR_SHAPE_TEXT(x), OAR_SHAPE_TEXT(&results->shape));
}
