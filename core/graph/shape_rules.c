/* The checks that all rules share, and the rules of plain arithmetic. */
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

void oar__require_axis(oar_graph *graph, int32_t axis, const oar_shape *shape)
{
    if (axis < 0 || axis >= shape->rank)
        oar__refuse(graph, OAR_BAD_SHAPE, "a tensor of shape %s has no axis %d",
                    OAR_SHAPE_TEXT(shape), axis);
}

/* The common shape of `a` and `b`, which have one rank, over their first `axes` axes. */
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

void oar__require_fit(oar_graph *graph, const oar_shape *from, const oar_shape *to)
{
    const oar_shape common = broadcast(graph, from, to, from->rank);

    if (!oar_shape_equal(&common, to))
        oar__refuse(graph, OAR_BAD_SHAPE, "a tensor of shape %s cannot be expanded to %s",
                    OAR_SHAPE_TEXT(from), OAR_SHAPE_TEXT(to));
}

void oar__require_type(oar_graph *graph, const oar_value *value, oar_dtype dtype)
{
    if (value->dtype != dtype)
        oar__refuse(graph, OAR_BAD_MODEL, "'%s' is %s, but must be %s", value->name,
                    oar_dtype_name(value->dtype), oar_dtype_name(dtype));
}

void oar__require_operand(oar_graph *graph, const char *role, const oar_value *value,
                          oar_dtype dtype, oar_shape shape)
{
    if (!value)
        return;

    bool fits = value->shape.rank == shape.rank;
    for (int32_t axis = 0; fits && axis < shape.rank; axis++)
        fits = shape.dims[axis] < 0 || shape.dims[axis] == value->shape.dims[axis];
    if (!fits)
        oar__refuse(graph, OAR_BAD_SHAPE, "the shape of the %s is %s, but must be %s", role,
                    OAR_SHAPE_TEXT(&value->shape), OAR_SHAPE_TEXT(&shape));
    oar__require_type(graph, value, dtype);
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

void oar__compare_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    oar__binary_rule(graph, node, results);
    results->dtype = OAR_BOOL;
}

void oar__select_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    results->dtype = node->inputs[1]->dtype;
    results->shape = node->inputs[0]->shape;
    oar__require_type(graph, node->inputs[0], OAR_BOOL);
    oar__require_type(graph, node->inputs[2], results->dtype);
    for (uint32_t i = 1; i < node->input_count; i++)
        results->shape =
            broadcast(graph, &results->shape, &node->inputs[i]->shape, results->shape.rank);
}

static void check_quantization(oar_graph *graph, const oar_node *node, oar_dtype quantized)
{
    const oar_value *scale = node->inputs[1];

    if (quantized != OAR_INT8 && quantized != OAR_UINT8 && quantized != OAR_INT32)
        oar__refuse(graph, OAR_UNSUPPORTED, "quantization to %s is not supported",
                    oar_dtype_name(quantized));
    oar__require_type(graph, scale, OAR_FLOAT32);
    oar__require_fit(graph, &scale->shape, &node->inputs[0]->shape);
    oar__require_operand(graph, "zero point", node->inputs[2], quantized, scale->shape);
}

void oar__quantize_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    *results = (oar_result){node->inputs[2]->dtype, node->inputs[0]->shape};
    oar__require_type(graph, node->inputs[0], OAR_FLOAT32);
    check_quantization(graph, node, results->dtype);
}

void oar__dequantize_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    *results = (oar_result){OAR_FLOAT32, node->inputs[0]->shape};
    check_quantization(graph, node, node->inputs[0]->dtype);
}

void oar__snap_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    oar__require_type(graph, node->inputs[0], OAR_FLOAT32);
    results->shape = node->inputs[0]->shape;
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
            oar__require_axis(graph, axis, &node->inputs[0]->shape);
            results->shape.dims[axis] = 1;
        }
    }
}

void oar__softmax_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    oar__require_axis(graph, node->attrs.softmax.axis, &node->inputs[0]->shape);
    oar__unary_rule(graph, node, results);
}

void oar__cumsum_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    results->shape = node->inputs[0]->shape;
    oar__require_axis(graph, node->attrs.cumsum.axis, &results->shape);
}

void oar__top_k_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_shape *x = &node->inputs[0]->shape;
    const int32_t axis = node->attrs.top_k.axis;

    oar__require_axis(graph, axis, x);

    const int64_t k = results->shape.dims[axis];
    if (k < 0 || k > x->dims[axis])
        oar__refuse(graph, OAR_BAD_SHAPE, "axis %d of %s has no %" PRId64 " elements to take", axis,
                    OAR_SHAPE_TEXT(x), k);
    results[0].shape = *x;
    results[0].shape.dims[axis] = k;
    results[1] = (oar_result){OAR_INT64, results[0].shape};
}
