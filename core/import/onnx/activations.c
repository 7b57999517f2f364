/* ONNX's activations that have parameters, or that take several steps. */
#include "import/onnx/rules.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"

#include <float.h>
#include <math.h>

static const oar_value *activate(oar_lowering *op, int32_t kind, double alpha, double beta)
{
    return oar__unary_with(op->graph, kind, oar__onnx_operand(op, "X"), (float)alpha, (float)beta);
}

static void lower_relu(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X");

    oar__onnx_out(op, oar__is_float(x->dtype) ? oar__unary(op->graph, OAR_UNARY_RELU, x)
                                              : oar__clip(op->graph, x, 0, INFINITY));
}

static void lower_with_alpha(oar_lowering *op)
{
    const double alpha = oar__number(op, "alpha", op->variant == OAR_UNARY_LEAKY_RELU ? 0.01 : 1);
    oar__onnx_out(op, activate(op, op->variant, alpha, 0));
}

static void lower_hard_sigmoid(oar_lowering *op)
{
    oar__onnx_out(op, activate(op, OAR_UNARY_HARD_SIGMOID, oar__number(op, "alpha", 0.2),
                               oar__number(op, "beta", 0.5)));
}

static void lower_hard_swish(oar_lowering *op)
{
    oar__onnx_out(op, activate(op, OAR_UNARY_HARD_SWISH, 1.0 / 6, 0.5));
}

static void lower_gelu(oar_lowering *op)
{
    static const oar_choice kinds[] = {
        {"none", OAR_UNARY_GELU}, {"tanh", OAR_UNARY_GELU_TANH}, {0}};

    oar__onnx_out(op, activate(op, oar__choose(op, "approximate", kinds), 0, 0));
}

static void lower_selu(oar_lowering *op)
{
    const oar_value *elu = activate(op, OAR_UNARY_ELU, oar__number(op, "alpha", 1.6732632), 0);
    oar__onnx_out(op, oar__affine(op->graph, elu, oar__number(op, "gamma", 1.050701), 0));
}

static void lower_celu(oar_lowering *op)
{
    const double alpha = oar__number(op, "alpha", 1);

    if (!(alpha > 0))
        oar__refuse(op->graph, OAR_UNSUPPORTED, "an 'alpha' of %g is not supported", alpha);

    const oar_value *x = oar__affine(op->graph, oar__onnx_operand(op, "X"), 1 / alpha, 0);
    const oar_value *elu = oar__unary_with(op->graph, OAR_UNARY_ELU, x, 1, 0);
    oar__onnx_out(op, oar__affine(op->graph, elu, alpha, 0));
}

static void lower_mish(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X");
    const oar_value *soft = oar__unary(op->graph, OAR_UNARY_SOFTPLUS, x);

    oar__onnx_out(
        op, oar__binary(op->graph, OAR_BINARY_MUL, x, oar__unary(op->graph, OAR_UNARY_TANH, soft)));
}

static void lower_softsign(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X");
    const oar_value *size = oar__affine(op->graph, oar__unary(op->graph, OAR_UNARY_ABS, x), 1, 1);

    oar__onnx_out(op, oar__binary(op->graph, OAR_BINARY_DIV, x, size));
}

static void lower_prelu(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X");
    const oar_value *slopes =
        oar__raise_rank(op->graph, oar__onnx_operand(op, "slope"), x->shape.rank);

    oar__onnx_out(op, oar__prelu(op->graph, x, slopes));
}

static void lower_thresholded_relu(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__onnx_operand(op, "X");
    const oar_value *threshold = oar__scalar(graph, x->dtype, oar__number(op, "alpha", 1));

    oar__onnx_out(op, oar__select(graph, oar__compare(graph, OAR_COMPARE_LESS, threshold, x), x,
                                  oar__scalar(graph, x->dtype, 0)));
}

static void lower_shrink(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *given = oar__onnx_operand(op, "X");
    const oar_dtype real = oar__is_float(given->dtype) ? given->dtype : OAR_FLOAT64;
    const oar_value *x = oar__cast(graph, given, real), *y = oar__scalar(graph, real, 0);
    const double limit = oar__number(op, "lambd", 0.5), bias = oar__number(op, "bias", 0);
    const oar_value *above =
        oar__compare(graph, OAR_COMPARE_LESS, oar__scalar(graph, real, limit), x);
    const oar_value *below =
        oar__compare(graph, OAR_COMPARE_LESS, x, oar__scalar(graph, real, -limit));

    y = oar__select(graph, above, oar__affine(graph, x, 1, -bias), y);
    y = oar__select(graph, below, oar__affine(graph, x, 1, bias), y);
    oar__onnx_out(op, oar__cast(graph, y, given->dtype));
}

static double largest_finite(oar_dtype dtype)
{
    return dtype == OAR_FLOAT16    ? 0x1.ffcp15
           : dtype == OAR_BFLOAT16 ? 0x1.fep127
           : dtype == OAR_FLOAT32  ? FLT_MAX
                                   : DBL_MAX;
}

/* An absent bound is the end of the type's finite range: NULL for integers, which cannot pass it.
 * Before opset 11 the bounds are attributes. */
static const oar_value *clip_bound(oar_lowering *op, const char *name, oar_dtype dtype, double sign)
{
    const oar_value *given = oar__onnx_optional(op, name);

    if (given)
        return oar__reshape(op->graph, given, &(oar_shape){0});
    if (!oar__is_float(dtype) && !oar__is_given(op, name))
        return NULL;

    const double end = sign * largest_finite(oar__operand(op, "X")->dtype);
    return oar__scalar(op->graph, dtype, oar__number(op, name, end));
}

static void lower_clip(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__onnx_operand(op, "X");
    const oar_value *least = clip_bound(op, "min", x->dtype, -1);
    const oar_value *most = clip_bound(op, "max", x->dtype, 1);

    if (least && most && x->dtype == OAR_FLOAT32 && oar__is_known(least) && oar__is_known(most)) {
        x = oar__clip(graph, x, *oar__numbers(graph, least), *oar__numbers(graph, most));
    } else {
        x = least ? oar__binary(graph, OAR_BINARY_MAX, x, least) : x;
        x = most ? oar__binary(graph, OAR_BINARY_MIN, x, most) : x;
    }
    oar__onnx_out(op, x);
}

static void lower_dropout(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const oar_dtype mask = oar__onnx_opset(op) < 10 ? x->dtype : OAR_BOOL;

    oar__pass_over(op, "ratio");
    if (oar__flag(op, "training_mode", false) && oar__number(op, "ratio", 0.5) != 0)
        oar__refuse(op->graph, OAR_UNSUPPORTED, "'training_mode' is not supported");
    oar__onnx_out(op, x);
    if (oar__onnx_wants_result(op, 1))
        oar__onnx_result(op, 1, oar__filled(op->graph, mask, &x->shape, 1));
}

const oar_onnx_rule oar__onnx_activations[] = {
    {{"Celu", lower_celu, 0}, "X", "alpha"},
    {{"Clip", lower_clip, 0}, "X min max", "min max"},
    {{"Dropout", lower_dropout, 0}, "X ratio training_mode", "ratio seed"},
    {{"Elu", lower_with_alpha, OAR_UNARY_ELU}, "X", "alpha"},
    {{"Gelu", lower_gelu, 0}, "X", "approximate"},
    {{"HardSigmoid", lower_hard_sigmoid, 0}, "X", "alpha beta"},
    {{"HardSwish", lower_hard_swish, 0}, "X", ""},
    {{"LeakyRelu", lower_with_alpha, OAR_UNARY_LEAKY_RELU}, "X", "alpha"},
    {{"Mish", lower_mish, 0}, "X", ""},
    {{"PRelu", lower_prelu, 0}, "X slope", ""},
    {{"Relu", lower_relu, 0}, "X", ""},
    {{"Selu", lower_selu, 0}, "X", "alpha gamma"},
    {{"Shrink", lower_shrink, 0}, "X", "bias lambd"},
    {{"Softsign", lower_softsign, 0}, "X", ""},
    {{"Swish", lower_with_alpha, OAR_UNARY_SWISH}, "X", "alpha"},
    {{"ThresholdedRelu", lower_thresholded_relu, 0}, "X", "alpha"},
    {.rule = {0}},
};
