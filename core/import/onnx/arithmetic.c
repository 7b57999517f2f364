/* ONNX's element-wise arithmetic, comparisons, logic and casts. */
#include "import/onnx/rules.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"

#include <math.h>

/* ---- One operand ---- */

static void lower_unary(oar_lowering *op)
{
    oar__onnx_out(op, oar__unary(op->graph, op->variant, oar__onnx_operand(op, "X")));
}

static const oar_value *negate(oar_graph *graph, const oar_value *x)
{
    if (x->dtype == OAR_FLOAT32) /* only an offset of -0 keeps the sign of a zero */
        return oar__unary_with(graph, OAR_UNARY_LINEAR, x, -1, -0.0F);
    return oar__affine(graph, x, -1, 0);
}

const oar_value *oar__onnx_magnitude(oar_graph *graph, const oar_value *x)
{
    if (oar__is_float(x->dtype))
        return oar__unary(graph, OAR_UNARY_ABS, x);
    return x->dtype == OAR_UINT8 ? x : oar__binary(graph, OAR_BINARY_MAX, x, negate(graph, x));
}

static void lower_neg(oar_lowering *op)
{
    oar__onnx_out(op, negate(op->graph, oar__onnx_operand(op, "X")));
}

static void lower_abs(oar_lowering *op)
{
    oar__onnx_out(op, oar__onnx_magnitude(op->graph, oar__onnx_operand(op, "X")));
}

static void lower_sign(oar_lowering *op)
{
    oar__onnx_out(op, oar__sign(op->graph, oar__onnx_operand(op, "X")));
}

static void lower_not(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const oar_value *ones =
        oar__from_integers(op->graph, x->dtype, &(oar_shape){0}, &(int64_t){-1});

    oar__onnx_out(op, oar__binary(op->graph, OAR_BINARY_XOR, x, ones));
}

/* ---- Several operands ---- */

static const oar_value *combine(oar_lowering *op, int32_t kind)
{
    const oar_value *a = oar__onnx_operand(op, "A"), *b = oar__onnx_operand(op, "B");
    return oar__binary(op->graph, kind, a, b);
}

static void lower_binary(oar_lowering *op)
{
    oar__onnx_out(op, combine(op, op->variant));
}

static void lower_mod(oar_lowering *op)
{
    oar__onnx_out(
        op, combine(op, oar__flag(op, "fmod", false) ? OAR_BINARY_REMAINDER : OAR_BINARY_MOD));
}

static void lower_bit_shift(oar_lowering *op)
{
    static const oar_choice directions[] = {
        {"LEFT", OAR_BINARY_SHIFT_LEFT}, {"RIGHT", OAR_BINARY_SHIFT_RIGHT}, {0}};

    oar__onnx_out(op, combine(op, oar__choose(op, "direction", directions)));
}

/* The result has the base's type, whatever the exponent's is. */
static void lower_pow(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__onnx_operand(op, "X"), *y = oar__onnx_operand(op, "Y");

    if (x->dtype == OAR_FLOAT32 && oar__is_known(y) && oar_shape_count(&y->shape) == 1 &&
        y->shape.rank <= x->shape.rank) {
        oar__onnx_out(op, oar__power(graph, x, *oar__numbers(graph, y)));
        return;
    }

    const bool needs_reals = !oar__is_float(x->dtype) && oar__is_float(y->dtype);
    const oar_dtype common = needs_reals ? OAR_FLOAT64 : x->dtype;
    const oar_value *base = oar__cast(graph, x, common), *exponent = oar__cast(graph, y, common);
    oar__onnx_out(op,
                  oar__cast(graph, oar__binary(graph, OAR_BINARY_POW, base, exponent), x->dtype));
}

static const oar_value *combine_all(oar_lowering *op, int32_t kind, size_t *count)
{
    const oar_value *const *operands = oar__operand_list(op, "data", count);

    if (!*count)
        oar__refuse(op->graph, OAR_BAD_MODEL, "it has no operands");

    const oar_value *result = oar__onnx_widen(op, operands[0]);
    for (size_t i = 1; i < *count; i++)
        result = oar__binary(op->graph, kind, result, oar__onnx_widen(op, operands[i]));
    return result;
}

static void lower_variadic(oar_lowering *op)
{
    oar__onnx_out(op, combine_all(op, op->variant, &(size_t){0}));
}

static void lower_mean(oar_lowering *op)
{
    size_t count;
    const oar_value *sum = combine_all(op, OAR_BINARY_ADD, &count);

    oar__onnx_out(op, oar__binary(op->graph, OAR_BINARY_DIV, sum,
                                  oar__scalar(op->graph, sum->dtype, (double)count)));
}

/* ---- Tests ---- */

/* The rows of Greater and GreaterOrEqual name their operands the other way round. */
static void lower_compare(oar_lowering *op)
{
    const oar_value *left = oar__onnx_operand(op, "left"), *right = oar__onnx_operand(op, "right");
    oar__onnx_out(op, oar__compare(op->graph, op->variant, left, right));
}

static void lower_is_nan(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X");
    oar__onnx_out(op, oar__compare(op->graph, OAR_COMPARE_NOT_EQUAL, x, x));
}

/* A side that is not wanted is compared with a NaN, which equals nothing. */
static const oar_value *detect(oar_lowering *op, const oar_value *x, const char *side, double value)
{
    return oar__compare(op->graph, OAR_COMPARE_EQUAL, x,
                        oar__scalar(op->graph, x->dtype, oar__flag(op, side, true) ? value : NAN));
}

static void lower_is_inf(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X");
    const oar_value *below = detect(op, x, "detect_negative", -INFINITY);
    const oar_value *above = detect(op, x, "detect_positive", INFINITY);

    oar__onnx_out(op, oar__binary(op->graph, OAR_BINARY_OR, below, above));
}

static void lower_where(oar_lowering *op)
{
    const oar_value *condition = oar__operand(op, "condition");
    const oar_value *x = oar__operand(op, "X"), *y = oar__operand(op, "Y");

    oar__onnx_out(op, oar__select(op->graph, condition, x, y));
}

/* ---- Casts. `saturate` and `round_mode` concern only 8-bit floats. ---- */

static void lower_cast(oar_lowering *op)
{
    const oar_value *like = oar__optional_operand(op, "target_type");
    const oar_dtype dtype = oar__onnx_dtype_attribute(op, "to", like ? like->dtype : OAR_NO_DTYPE);

    oar__onnx_exact_result(op, 0, oar__cast(op->graph, oar__operand(op, "input"), dtype));
}

/* Between the types of one byte, a cast keeps the bits. */
static void lower_bit_cast(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "input");
    const oar_dtype dtype = oar__onnx_dtype_attribute(op, "to", OAR_NO_DTYPE);

    if (dtype != x->dtype && (oar_dtype_size(dtype) != 1 || oar_dtype_size(x->dtype) != 1))
        oar__refuse(op->graph, OAR_UNSUPPORTED, "reading the bits of %s as %s is not supported",
                    oar_dtype_name(x->dtype), oar_dtype_name(dtype));
    oar__onnx_exact_result(op, 0, oar__cast(op->graph, x, dtype));
}

const oar_onnx_rule oar__onnx_arithmetic[] = {
    {{"Abs", lower_abs, 0}, "X", ""},
    {{"Acos", lower_unary, OAR_UNARY_ACOS}, "X", ""},
    {{"Acosh", lower_unary, OAR_UNARY_ACOSH}, "X", ""},
    {{"Add", lower_binary, OAR_BINARY_ADD}, "A B", ""},
    {{"And", lower_binary, OAR_BINARY_AND}, "A B", ""},
    {{"Asin", lower_unary, OAR_UNARY_ASIN}, "X", ""},
    {{"Asinh", lower_unary, OAR_UNARY_ASINH}, "X", ""},
    {{"Atan", lower_unary, OAR_UNARY_ATAN}, "X", ""},
    {{"Atanh", lower_unary, OAR_UNARY_ATANH}, "X", ""},
    {{"BitCast", lower_bit_cast, 0}, "input", "to"},
    {{"BitShift", lower_bit_shift, 0}, "A B", "direction"},
    {{"BitwiseAnd", lower_binary, OAR_BINARY_AND}, "A B", ""},
    {{"BitwiseNot", lower_not, 0}, "X", ""},
    {{"BitwiseOr", lower_binary, OAR_BINARY_OR}, "A B", ""},
    {{"BitwiseXor", lower_binary, OAR_BINARY_XOR}, "A B", ""},
    {{"Cast", lower_cast, 0}, "input", "to saturate round_mode"},
    {{"CastLike", lower_cast, 0}, "input target_type", "saturate round_mode"},
    {{"Ceil", lower_unary, OAR_UNARY_CEIL}, "X", ""},
    {{"Cos", lower_unary, OAR_UNARY_COS}, "X", ""},
    {{"Cosh", lower_unary, OAR_UNARY_COSH}, "X", ""},
    {{"Div", lower_binary, OAR_BINARY_DIV}, "A B", ""},
    {{"Equal", lower_compare, OAR_COMPARE_EQUAL}, "left right", ""},
    {{"Erf", lower_unary, OAR_UNARY_ERF}, "X", ""},
    {{"Exp", lower_unary, OAR_UNARY_EXP}, "X", ""},
    {{"Floor", lower_unary, OAR_UNARY_FLOOR}, "X", ""},
    {{"Greater", lower_compare, OAR_COMPARE_LESS}, "right left", ""},
    {{"GreaterOrEqual", lower_compare, OAR_COMPARE_LESS_EQUAL}, "right left", ""},
    {{"IsInf", lower_is_inf, 0}, "X", "detect_negative detect_positive"},
    {{"IsNaN", lower_is_nan, 0}, "X", ""},
    {{"Less", lower_compare, OAR_COMPARE_LESS}, "left right", ""},
    {{"LessOrEqual", lower_compare, OAR_COMPARE_LESS_EQUAL}, "left right", ""},
    {{"Log", lower_unary, OAR_UNARY_LOG}, "X", ""},
    {{"Max", lower_variadic, OAR_BINARY_MAX}, "data*", ""},
    {{"Mean", lower_mean, 0}, "data*", ""},
    {{"Min", lower_variadic, OAR_BINARY_MIN}, "data*", ""},
    {{"Mod", lower_mod, 0}, "A B", "fmod"},
    {{"Mul", lower_binary, OAR_BINARY_MUL}, "A B", ""},
    {{"Neg", lower_neg, 0}, "X", ""},
    {{"Not", lower_not, 0}, "X", ""},
    {{"Or", lower_binary, OAR_BINARY_OR}, "A B", ""},
    {{"Pow", lower_pow, 0}, "X Y", ""},
    {{"Reciprocal", lower_unary, OAR_UNARY_RECIPROCAL}, "X", ""},
    {{"Round", lower_unary, OAR_UNARY_ROUND}, "X", ""},
    {{"Sigmoid", lower_unary, OAR_UNARY_SIGMOID}, "X", ""},
    {{"Sign", lower_sign, 0}, "X", ""},
    {{"Sin", lower_unary, OAR_UNARY_SIN}, "X", ""},
    {{"Sinh", lower_unary, OAR_UNARY_SINH}, "X", ""},
    {{"Softplus", lower_unary, OAR_UNARY_SOFTPLUS}, "X", ""},
    {{"Sqrt", lower_unary, OAR_UNARY_SQRT}, "X", ""},
    {{"Sub", lower_binary, OAR_BINARY_SUB}, "A B", ""},
    {{"Sum", lower_variadic, OAR_BINARY_ADD}, "data*", ""},
    {{"Tan", lower_unary, OAR_UNARY_TAN}, "X", ""},
    {{"Tanh", lower_unary, OAR_UNARY_TANH}, "X", ""},
    {{"Where", lower_where, 0}, "condition X Y", ""},
    {{"Xor", lower_binary, OAR_BINARY_XOR}, "A B", ""},
    {.rule = {0}},
};
