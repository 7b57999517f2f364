/* ONNX's quantized ops, and those that ONNX Runtime's quantizer adds.
 *
 * An op with scales is its real counterpart between dequantize and quantize. A quantized operand
 * NAME comes with the operands NAME_scale and NAME_zero_point. */
#include "import/onnx/rules.h"

#include "base/shape.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/onnx/layers.h"
#include "import/onnx/windows.h"

#include <math.h>
#include <stdio.h>

/* ---- Scales and zero points ---- */

typedef struct mapping {
    const oar_value *scale, *zero_point;
} mapping;

/* The scale becomes float32. Without a zero point, it is 0 of `dtype`. */
static mapping make_mapping(oar_graph *graph, const oar_value *scale, const oar_value *zero_point,
                            oar_dtype dtype)
{
    scale = oar__cast(graph, scale, OAR_FLOAT32);
    if (!zero_point)
        zero_point = oar__scalar(graph, dtype, 0);
    if (oar_shape_count(&scale->shape) == 1)
        scale = oar__reshape(graph, scale, &(oar_shape){0});
    if (oar_shape_count(&zero_point->shape) == 1)
        zero_point = oar__reshape(graph, zero_point, &(oar_shape){0});
    if (!scale->shape.rank)
        scale = oar__expand(graph, scale, &zero_point->shape);
    return (mapping){scale, oar__expand(graph, zero_point, &scale->shape)};
}

static mapping read_mapping(oar_lowering *op, const char *name, oar_dtype dtype)
{
    char scale[16], zero_point[16];

    snprintf(scale, sizeof scale, "%s_scale", name);
    snprintf(zero_point, sizeof zero_point, "%s_zero_point", name);
    return make_mapping(op->graph, oar__operand(op, scale), oar__optional_operand(op, zero_point),
                        dtype);
}

/* A vector has one number for each position along `axis` of x. Anything else broadcasts. */
static const oar_value *line_up(oar_graph *graph, const oar_value *values, const oar_value *x,
                                int64_t axis)
{
    if (values->shape.rank != 1 || values->shape.dims[0] == 1)
        return values;
    return oar__per_channel(graph, values, x, oar__axis(graph, axis, x->shape.rank));
}

static mapping along(oar_graph *graph, mapping map, const oar_value *x, int64_t axis)
{
    map.scale = line_up(graph, map.scale, x, axis);
    map.zero_point = line_up(graph, map.zero_point, x, axis);
    return map;
}

static mapping for_whole_tensor(oar_graph *graph, mapping map)
{
    if (map.scale->shape.rank)
        oar__refuse(graph, OAR_BAD_SHAPE, "a scale or zero point is %s, but must be one number",
                    OAR_SHAPE_TEXT(&map.scale->shape));
    return map;
}

static const oar_value *quantize(oar_graph *graph, const oar_value *x, mapping map)
{
    static const oar_quantize_attrs signed_bytes = {INT8_MIN, INT8_MAX, false};
    static const oar_quantize_attrs unsigned_bytes = {0, UINT8_MAX, false};
    const oar_dtype dtype = map.zero_point->dtype;

    if (dtype != OAR_INT8 && dtype != OAR_UINT8)
        oar__refuse(graph, OAR_UNSUPPORTED, "quantization to %s is not supported",
                    oar_dtype_name(dtype));
    return oar__quantize(graph, x, map.scale, map.zero_point,
                         dtype == OAR_INT8 ? &signed_bytes : &unsigned_bytes);
}

static const oar_value *dequantize(oar_graph *graph, const oar_value *x, mapping map)
{
    return oar__dequantize(graph, x, map.scale, map.zero_point);
}

/* ---- Between real and quantized numbers ---- */

static const oar_value *repeat_in_blocks(oar_graph *graph, const oar_value *values,
                                         const oar_value *x, int32_t axis, int64_t block_size)
{
    const int64_t size = x->shape.dims[axis];
    oar_shape expected = x->shape;

    expected.dims[axis] = (size + block_size - 1) / block_size;
    oar__require_operand(graph, "scale", values, values->dtype, expected);
    return oar__take(graph, values,
                     oar__with_integer(graph, OAR_BINARY_DIV, oar__iota(graph, size), block_size),
                     axis);
}

/* For the whole tensor, for each position along an axis, or for each block along it. */
static mapping read_granular_mapping(oar_lowering *op, const char *name, const oar_value *x,
                                     oar_dtype dtype)
{
    const int64_t axis = oar__integer(op, "axis", 1);
    const int64_t block_size =
        oar__in_range(op, "block_size", oar__integer(op, "block_size", 0), 0, INT32_MAX);
    mapping map = read_mapping(op, name, dtype);

    if (!block_size || !map.scale->shape.rank)
        return along(op->graph, map, x, axis);

    const int32_t blocked = oar__axis(op->graph, axis, x->shape.rank);
    map.scale = repeat_in_blocks(op->graph, map.scale, x, blocked, block_size);
    map.zero_point = repeat_in_blocks(op->graph, map.zero_point, x, blocked, block_size);
    return map;
}

/* The division has the precision of the scale, unless another is named. */
static void lower_quantize(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__cast(graph, oar__operand(op, "x"), OAR_FLOAT32);
    const oar_dtype precision =
        oar__onnx_dtype_attribute(op, "precision", oar__operand(op, "y_scale")->dtype);
    mapping map =
        read_granular_mapping(op, "y", x, oar__onnx_dtype_attribute(op, "output_dtype", OAR_UINT8));

    if (oar__is_half(precision)) {
        x = oar__cast(graph, oar__binary(graph, OAR_BINARY_DIV, x, map.scale), precision);
        x = oar__cast(graph, x, OAR_FLOAT32);
        map.scale = oar__filled(graph, OAR_FLOAT32, &map.scale->shape, 1);
    }
    oar__onnx_out(op, quantize(graph, x, map));
}

static void lower_dequantize(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "x");
    const oar_dtype dtype =
        oar__onnx_dtype_attribute(op, "output_dtype", oar__operand(op, "x_scale")->dtype);
    const oar_value *y = dequantize(op->graph, x, read_granular_mapping(op, "x", x, x->dtype));

    oar__onnx_exact_result(op, 0, oar__cast(op->graph, y, dtype));
}

/* The range always holds 0. If that is all it holds, the scale is 1. */
static void lower_dynamic_quantize(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "x"), *zero = oar__scalar(graph, OAR_FLOAT32, 0);
    const uint32_t axes = (1U << x->shape.rank) - 1;
    const oar_value *above =
        oar__clip(graph, oar__reduce(graph, OAR_REDUCE_MAX, x, axes, false), 0, INFINITY);
    const oar_value *below =
        oar__clip(graph, oar__reduce(graph, OAR_REDUCE_MIN, x, axes, false), -INFINITY, 0);
    const oar_value *range = oar__binary(graph, OAR_BINARY_SUB, above, below);
    const oar_value *step =
        oar__binary(graph, OAR_BINARY_DIV, range, oar__scalar(graph, OAR_FLOAT32, UINT8_MAX));
    const oar_value *is_flat = oar__compare(graph, OAR_COMPARE_EQUAL, step, zero);
    mapping map;

    map.scale = oar__select(graph, is_flat, oar__scalar(graph, OAR_FLOAT32, 1), step);
    map.zero_point = oar__scalar(graph, OAR_UINT8, 0);
    map.zero_point = quantize(graph, oar__affine(graph, below, -1, 0), map);
    oar__onnx_result(op, 0, quantize(graph, x, map));
    oar__onnx_result(op, 1, map.scale);
    oar__onnx_result(op, 2, map.zero_point);
}

/* ---- Products of integers, which are exact ---- */

/* By way of a dequantize, so that a pass can multiply the floats where only floats are wanted. */
static const oar_value *read_centered(oar_lowering *op, const char *name, const char *zero_name,
                                      int64_t axis)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, name);
    const mapping map = make_mapping(graph, oar__scalar(graph, OAR_FLOAT32, 1),
                                     oar__optional_operand(op, zero_name), x->dtype);

    if (x->dtype != OAR_INT8 && x->dtype != OAR_UINT8)
        oar__refuse(graph, OAR_BAD_MODEL, "the operand '%s' is %s, but must be int8 or uint8", name,
                    oar_dtype_name(x->dtype));
    return oar__cast(graph, dequantize(graph, x, along(graph, map, x, axis)), OAR_INT32);
}

static void lower_integer_conv(oar_lowering *op)
{
    const oar_value *x = read_centered(op, "x", "x_zero_point", 1);
    oar__onnx_out(op, oar__onnx_convolve(op, x, read_centered(op, "w", "w_zero_point", 0), NULL));
}

static void lower_integer_matmul(oar_lowering *op)
{
    const oar_value *a = read_centered(op, "a", "a_zero_point", -2);
    oar__onnx_out(
        op, oar__matmul(op->graph, a, read_centered(op, "b", "b_zero_point", -1), false, false));
}

/* ---- Ops with scales ---- */

/* A quantized operand as real numbers. Its scale may run along `axis`. */
static const oar_value *read_channels(oar_lowering *op, const char *name, int64_t axis)
{
    const oar_value *x = oar__operand(op, name);
    return dequantize(op->graph, x, along(op->graph, read_mapping(op, name, x->dtype), x, axis));
}

static const oar_value *read_real(oar_lowering *op, const char *name)
{
    const oar_value *x = oar__operand(op, name);
    return dequantize(op->graph, x, for_whole_tensor(op->graph, read_mapping(op, name, x->dtype)));
}

/* Without a zero point, the result has the type of the operand `like`. */
static void set_quantized(oar_lowering *op, const oar_value *y, const char *like)
{
    const mapping map = read_mapping(op, "y", oar__operand(op, like)->dtype);
    oar__onnx_out(op, quantize(op->graph, y, for_whole_tensor(op->graph, map)));
}

/* A product's int32 bias has the product of its operands' scales. */
static const oar_value *read_bias(oar_lowering *op, const char *first_scale,
                                  const char *second_scale)
{
    oar_graph *graph = op->graph;
    const oar_value *bias = oar__optional_operand(op, "bias");

    if (!bias)
        return NULL;

    const oar_value *first = oar__onnx_operand(op, first_scale);
    const oar_value *scale =
        oar__binary(graph, OAR_BINARY_MUL, first, oar__onnx_operand(op, second_scale));
    return dequantize(graph, bias, make_mapping(graph, scale, NULL, bias->dtype));
}

static void lower_conv(oar_lowering *op)
{
    const oar_value *x = read_real(op, "x"), *weight = read_channels(op, "w", 0);
    set_quantized(op, oar__onnx_convolve(op, x, weight, read_bias(op, "x_scale", "w_scale")), "x");
}

static void lower_matmul(oar_lowering *op)
{
    const oar_value *a = read_channels(op, "a", -2), *b = read_channels(op, "b", -1);
    set_quantized(op, oar__matmul(op->graph, a, b, false, false), "a");
}

/* Alpha scales the bias too. Without a scale for it, the result is real. */
static void lower_gemm(oar_lowering *op)
{
    const oar_value *a = read_real(op, "a");
    const oar_value *b = read_channels(op, "b", !oar__flag(op, "transB", false));
    const oar_value *bias = read_bias(op, "a_scale", "b_scale");

    if (bias)
        bias = oar__affine(op->graph, bias, oar__number(op, "alpha", 1), 0);

    const oar_value *y = oar__onnx_gemm(op, a, b, bias);
    if (oar__is_given(op, "y_scale"))
        set_quantized(op, y, "a");
    else
        oar__onnx_out(op, y);
}

static void lower_binary(oar_lowering *op)
{
    const oar_value *a = read_real(op, "a"), *b = read_real(op, "b");
    set_quantized(op, oar__binary(op->graph, op->variant, a, b), "a");
}

static void lower_activation(oar_lowering *op)
{
    const double alpha = op->variant == OAR_UNARY_LEAKY_RELU ? oar__number(op, "alpha", 0.01F) : 0;
    set_quantized(op, oar__unary_with(op->graph, op->variant, read_real(op, "x"), (float)alpha, 0),
                  "x");
}

static void lower_softmax(oar_lowering *op)
{
    const int64_t opset = oar__onnx_required_integer(op, "opset");
    set_quantized(op, oar__onnx_softmax(op, read_real(op, "x"), opset), "x");
}

/* The variant says whether it is global. */
static void lower_average_pool(oar_lowering *op)
{
    const int64_t channel_axis = oar__flag(op, "channels_last", false) ? -1 : 1;
    const oar_value *x = oar__move_axis(op->graph, read_real(op, "x"), channel_axis, 1);

    x = op->variant ? oar__onnx_global_pool(op, OAR_POOL_AVERAGE, x)
                    : oar__onnx_average_pool(op, x);
    set_quantized(op, oar__move_axis(op->graph, x, 1, channel_axis), "x");
}

/* Each part is three operands: itself, its scale and its zero point. */
static void lower_concat(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    size_t count;
    const oar_value *const *operands = oar__operand_list(op, "parts", &count);
    const oar_value **parts = OAR_ARRAY(graph, const oar_value *, count / 3);

    oar__require_count(op, "parts", count, (count + 2) / 3 * 3);
    for (size_t i = 0; i < count / 3; i++) {
        const oar_value *const *part = operands + 3 * i;
        const mapping map = make_mapping(graph, part[1], part[2], part[0]->dtype);
        parts[i] = dequantize(graph, part[0], for_whole_tensor(graph, map));
    }
    set_quantized(op, oar__concat(graph, parts, count / 3, oar__onnx_required_integer(op, "axis")),
                  "y_zero_point");
}

#define QUANTIZED(name) #name " " #name "_scale " #name "_zero_point "
#define RESULT "y_scale y_zero_point"
#define ONE_OPERAND QUANTIZED(x) RESULT
#define TWO_OPERANDS QUANTIZED(a) QUANTIZED(b) RESULT
#define WINDOW OAR_ONNX_WINDOW_ATTRIBUTES

const oar_onnx_rule oar__onnx_quantization[] = {
    {{"ConvInteger", lower_integer_conv, 0}, "x w x_zero_point w_zero_point", WINDOW " group"},
    {{"DequantizeLinear", lower_dequantize, 0},
     "x x_scale x_zero_point",
     "axis block_size output_dtype"},
    {{"DynamicQuantizeLinear", lower_dynamic_quantize, 0}, "x", ""},
    {{"MatMulInteger", lower_integer_matmul, 0}, "a b a_zero_point b_zero_point", ""},
    {{"QLinearConv", lower_conv, 0}, QUANTIZED(x) QUANTIZED(w) RESULT " bias", WINDOW " group"},
    {{"QLinearMatMul", lower_matmul, 0}, TWO_OPERANDS, ""},
    {{"QuantizeLinear", lower_quantize, 0},
     "x " RESULT,
     "axis block_size output_dtype precision saturate"},
    {{"com.microsoft.QGemm", lower_gemm, 0},
     QUANTIZED(a) QUANTIZED(b) "bias " RESULT,
     "alpha transA transB"},
    {{"com.microsoft.QLinearAdd", lower_binary, OAR_BINARY_ADD}, TWO_OPERANDS, ""},
    {{"com.microsoft.QLinearAveragePool", lower_average_pool, false},
     ONE_OPERAND,
     WINDOW " ceil_mode channels_last count_include_pad"},
    {{"com.microsoft.QLinearConcat", lower_concat, 0}, RESULT " parts*", "axis"},
    {{"com.microsoft.QLinearGlobalAveragePool", lower_average_pool, true},
     ONE_OPERAND,
     "channels_last"},
    {{"com.microsoft.QLinearLeakyRelu", lower_activation, OAR_UNARY_LEAKY_RELU},
     ONE_OPERAND,
     "alpha"},
    {{"com.microsoft.QLinearMul", lower_binary, OAR_BINARY_MUL}, TWO_OPERANDS, ""},
    {{"com.microsoft.QLinearSigmoid", lower_activation, OAR_UNARY_SIGMOID}, ONE_OPERAND, ""},
    {{"com.microsoft.QLinearSoftmax", lower_softmax, 0}, ONE_OPERAND, "axis opset"},
    {.rule = {0}},
};
