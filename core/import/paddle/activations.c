/* Paddle's functions of one tensor, element by element. */
#include "import/paddle/rules.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"

#include <float.h>
#include <math.h>

/* From here on, softplus(x) and x are the same float. */
#define SOFTPLUS_IS_LINEAR 15

static const oar_value *unary_of_x(oar_lowering *op, int32_t kind, double alpha, double beta)
{
    return oar__unary_with(op->graph, kind, oar__operand(op, "X"), (float)alpha, (float)beta);
}

static double positive_number(oar_lowering *op, const char *name, double fallback)
{
    const double number = oar__number(op, name, fallback);
    if (!(number > 0))
        oar__refuse(op->graph, OAR_UNSUPPORTED, "'%s' is %g, but must be positive", name, number);
    return number;
}

/* ---- Those that are one unary op ---- */

static void lower_unary(oar_lowering *op)
{
    oar__paddle_out(op, unary_of_x(op, op->variant, 0, 0));
}

static void lower_leaky_relu(oar_lowering *op)
{
    oar__paddle_out(op, unary_of_x(op, OAR_UNARY_LEAKY_RELU, oar__number(op, "alpha", 0.02), 0));
}

static void lower_relu6(oar_lowering *op)
{
    oar__paddle_out(op, unary_of_x(op, OAR_UNARY_CLIP, 0, oar__number(op, "threshold", 6)));
}

static void lower_brelu(oar_lowering *op)
{
    const double least = oar__number(op, "t_min", 0), most = oar__number(op, "t_max", 24);
    oar__paddle_out(op, unary_of_x(op, OAR_UNARY_CLIP, least, most));
}

static void lower_elu(oar_lowering *op)
{
    oar__paddle_out(op, unary_of_x(op, OAR_UNARY_ELU, oar__number(op, "alpha", 1), 0));
}

static void lower_gelu(oar_lowering *op)
{
    const bool approximate = oar__flag(op, "approximate", false);
    oar__paddle_out(op, unary_of_x(op, approximate ? OAR_UNARY_GELU_TANH : OAR_UNARY_GELU, 0, 0));
}

static void lower_swish(oar_lowering *op)
{
    oar__paddle_out(op, unary_of_x(op, OAR_UNARY_SWISH, oar__number(op, "beta", 1), 0));
}

static void lower_hard_sigmoid(oar_lowering *op)
{
    const double slope = oar__number(op, "slope", 0.2), offset = oar__number(op, "offset", 0.5);
    oar__paddle_out(op, unary_of_x(op, OAR_UNARY_HARD_SIGMOID, slope, offset));
}

/* x * clamp(x + offset, 0, threshold) / scale, where the last two are nearly always equal. */
static void lower_hard_swish(oar_lowering *op)
{
    const double threshold = positive_number(op, "threshold", 6);
    const double offset = oar__number(op, "offset", 3), scale = oar__number(op, "scale", 6);
    const oar_value *gated =
        unary_of_x(op, OAR_UNARY_HARD_SWISH, 1 / threshold, offset / threshold);

    oar__paddle_out(op, oar__affine(op->graph, gated, threshold / scale, 0));
}

/* ---- Those that are composed ---- */

/* outer * f(inner * x) */
static const oar_value *stretched(oar_lowering *op, double outer, int32_t kind, double alpha,
                                  double inner)
{
    const oar_value *x = oar__affine(op->graph, oar__operand(op, "X"), inner, 0);
    return oar__affine(op->graph, oar__unary_with(op->graph, kind, x, (float)alpha, 0), outer, 0);
}

static void require_smooth_softplus(oar_lowering *op)
{
    const double threshold = oar__number(op, "threshold", 20);
    if (!(threshold >= SOFTPLUS_IS_LINEAR))
        oar__refuse(op->graph, OAR_UNSUPPORTED,
                    "a 'threshold' of %g is not supported; %d is the least", threshold,
                    SOFTPLUS_IS_LINEAR);
}

static void lower_softplus(oar_lowering *op)
{
    const double beta = positive_number(op, "beta", 1);

    require_smooth_softplus(op);
    oar__paddle_out(op, stretched(op, 1 / beta, OAR_UNARY_SOFTPLUS, 0, beta));
}

static void lower_logsigmoid(oar_lowering *op)
{
    oar__paddle_out(op, stretched(op, -1, OAR_UNARY_SOFTPLUS, 0, -1));
}

static void lower_selu(oar_lowering *op)
{
    const double scale = oar__number(op, "scale", OAR_PADDLE_SELU_SCALE);
    const double alpha = oar__number(op, "alpha", OAR_PADDLE_SELU_ALPHA);
    oar__paddle_out(op, stretched(op, scale, OAR_UNARY_ELU, alpha, 1));
}

static void lower_celu(oar_lowering *op)
{
    const double alpha = positive_number(op, "alpha", 1);
    oar__paddle_out(op, stretched(op, alpha, OAR_UNARY_ELU, 1, 1 / alpha));
}

static void lower_stanh(oar_lowering *op)
{
    const double outer = oar__number(op, "scale_b", 1.7159);
    oar__paddle_out(op, stretched(op, outer, OAR_UNARY_TANH, 0, oar__number(op, "scale_a", 0.67)));
}

static void lower_rsqrt(oar_lowering *op)
{
    const oar_value *root = unary_of_x(op, OAR_UNARY_SQRT, 0, 0);
    oar__paddle_out(op, oar__unary(op->graph, OAR_UNARY_RECIPROCAL, root));
}

static void lower_logarithm(oar_lowering *op)
{
    oar__paddle_out(op, stretched(op, 1 / log(op->variant), OAR_UNARY_LOG, 0, 1));
}

/* Paddle 2 rounds a half away from zero, and Paddle 3 to the even neighbour. */
static void lower_round(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X");

    oar__require_off(op, "decimals");
    if (!oar__is_float(x->dtype) || oar__paddle_is_pir(op)) {
        oar__paddle_out(op, oar__is_float(x->dtype) ? oar__unary(graph, OAR_UNARY_ROUND, x) : x);
        return;
    }

    const oar_value *size = oar__unary(graph, OAR_UNARY_ABS, x);
    const oar_value *whole = oar__unary(graph, OAR_UNARY_FLOOR, size);
    const oar_value *fraction = oar__binary(graph, OAR_BINARY_SUB, size, whole);
    const oar_value *rounds_up =
        oar__compare(graph, OAR_COMPARE_LESS_EQUAL, oar__scalar(graph, x->dtype, 0.5), fraction);

    size = oar__binary(graph, OAR_BINARY_ADD, whole, oar__cast(graph, rounds_up, x->dtype));
    oar__paddle_out(op,
                    oar__binary(graph, OAR_BINARY_MUL, size, oar__unary(graph, OAR_UNARY_SIGN, x)));
}

static void combine_x_with(oar_lowering *op, int32_t kind, const oar_value *other)
{
    oar__paddle_out(op, oar__binary(op->graph, kind, oar__operand(op, "X"), other));
}

static void lower_abs(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");

    if (x->dtype == OAR_INT32 || x->dtype == OAR_INT64)
        combine_x_with(op, OAR_BINARY_MAX, oar__affine(op->graph, x, -1, 0));
    else
        oar__paddle_out(op, oar__unary(op->graph, OAR_UNARY_ABS, x));
}

static void lower_sign(oar_lowering *op)
{
    oar__paddle_out(op, oar__sign(op->graph, oar__operand(op, "X")));
}

static void lower_square(oar_lowering *op)
{
    combine_x_with(op, OAR_BINARY_MUL, oar__operand(op, "X"));
}

static void lower_mish(oar_lowering *op)
{
    const oar_value *softplus = unary_of_x(op, OAR_UNARY_SOFTPLUS, 0, 0);

    require_smooth_softplus(op);
    combine_x_with(op, OAR_BINARY_MUL, oar__unary(op->graph, OAR_UNARY_TANH, softplus));
}

static void lower_softsign(oar_lowering *op)
{
    const oar_value *magnitude = unary_of_x(op, OAR_UNARY_ABS, 0, 0);
    combine_x_with(op, OAR_BINARY_DIV, oar__affine(op->graph, magnitude, 1, 1));
}

static void lower_softshrink(oar_lowering *op)
{
    const double lambda = oar__number(op, "lambda", 0.5);
    combine_x_with(op, OAR_BINARY_SUB, unary_of_x(op, OAR_UNARY_CLIP, -lambda, lambda));
}

static void lower_tanh_shrink(oar_lowering *op)
{
    combine_x_with(op, OAR_BINARY_SUB, unary_of_x(op, OAR_UNARY_TANH, 0, 0));
}

/* ---- Those with a second operand ---- */

static void lower_prelu(oar_lowering *op)
{
    enum { ALL, CHANNEL, ELEMENT };
    static const oar_choice modes[] = {
        {"all", ALL}, {"channel", CHANNEL}, {"element", ELEMENT}, {0}};
    const int32_t mode = oar__choose(op, "mode", modes);
    const oar_value *x = oar__operand(op, "X"), *slopes = oar__operand(op, "Alpha");

    if (mode == CHANNEL) {
        slopes =
            oar__per_channel(op->graph, slopes, x, oar__paddle_channel_axis(op, "data_format"));
    } else {
        oar_shape shape = mode == ELEMENT ? x->shape : (oar_shape){0};
        shape.dims[0] = shape.rank > 0; /* all samples of a batch share the slopes */
        slopes = oar__reshape(op->graph, slopes, &shape);
    }
    oar__paddle_out(op, oar__prelu(op->graph, x, slopes));
}

/* One number that is given as an operand, if it is known only at run time; else NULL. */
static const oar_value *late_number(oar_lowering *op, const char *name, const oar_value *x)
{
    const oar_value *number = oar__optional_operand(op, name);

    return number && !oar__is_known(number) ? oar__paddle_one_number(op, name, x->dtype) : NULL;
}

static void lower_scale(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X");
    const char *source = oar__either(op, "ScaleTensor", "scale");
    const oar_value *late = late_number(op, source, x);
    const double scale = late ? 1 : oar__number(op, source, 1);
    double bias = oar__number(op, "bias", 0);

    if (!oar__flag(op, "bias_after_scale", true)) {
        x = oar__affine(graph, x, 1, bias);
        bias = 0;
    }
    if (late)
        x = oar__binary(graph, OAR_BINARY_MUL, x, late);
    oar__paddle_out(op, oar__affine(graph, x, scale, bias));
}

static void lower_clip(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X");
    const char *least = oar__either(op, "Min", "min"), *most = oar__either(op, "Max", "max");
    const oar_value *late_least = late_number(op, least, x), *late_most = late_number(op, most, x);
    const double low = late_least ? 0 : oar__number(op, least, -FLT_MAX);
    const double high = late_most ? 0 : oar__number(op, most, FLT_MAX);

    if (!late_least && !late_most) {
        oar__paddle_out(op, oar__clip(graph, x, low, high));
        return;
    }
    x = oar__binary(graph, OAR_BINARY_MAX, x,
                    late_least ? late_least : oar__scalar(graph, x->dtype, low));
    x = oar__binary(graph, OAR_BINARY_MIN, x,
                    late_most ? late_most : oar__scalar(graph, x->dtype, high));
    oar__paddle_out(op, x);
}

static void lower_pow(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const char *source = oar__either(op, "FactorTensor", "factor");
    const oar_value *late = late_number(op, source, x);

    if (late)
        combine_x_with(op, OAR_BINARY_POW, late);
    else
        oar__paddle_out(op, oar__power(op->graph, x, oar__number(op, source, 1)));
}

/* ---- Dropout ---- */

/* Either training enlarges what it keeps, or inference shrinks everything. Only training has a
 * mask. */
static const oar_value *drop_out(oar_lowering *op, const oar_value *x, const oar_value *mask)
{
    static const oar_choice scalings[] = {
        {"downgrade_in_infer", true}, {"upscale_in_train", false}, {0}};
    const bool downgrades = oar__choose(op, "dropout_implementation", scalings);
    const double kept = mask || downgrades ? 1 - oar__number(op, "dropout_prob", 0.5) : 1;

    oar__pass_over(op, "Seed");
    oar__pass_over(op, "dropout_prob");
    if (!mask)
        return oar__affine(op->graph, x, kept, 0);
    return oar__masked(op->graph, x, mask, downgrades || kept == 0 ? 1 : 1 / kept);
}

static void lower_dropout(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X"), *mask = NULL;

    if (oar__paddle_is_training(op)) {
        const double rate = oar__number(op, "dropout_prob", 0.5);

        mask = oar__dropout_mask(op->graph, oar__random_numbers(op, &x->shape), rate);
        oar__set_result(op, "Mask", 0, oar__cast(op->graph, mask, OAR_UINT8));
    }
    oar__paddle_out(op, drop_out(op, x, mask));
}

static void lower_dropout_gradient(oar_lowering *op)
{
    const oar_value *mask = oar__paddle_is_training(op) ? oar__operand(op, "Mask") : NULL;

    oar__pass_over(op, "Mask");
    oar__set_result(op, "X@GRAD", 0, drop_out(op, oar__paddle_gradient(op), mask));
}

const oar_rule oar__paddle_activations[] = {
    {"abs", lower_abs, 0},
    {"acos", lower_unary, OAR_UNARY_ACOS},
    {"acosh", lower_unary, OAR_UNARY_ACOSH},
    {"asin", lower_unary, OAR_UNARY_ASIN},
    {"asinh", lower_unary, OAR_UNARY_ASINH},
    {"atan", lower_unary, OAR_UNARY_ATAN},
    {"atanh", lower_unary, OAR_UNARY_ATANH},
    {"brelu", lower_brelu, 0},
    {"ceil", lower_unary, OAR_UNARY_CEIL},
    {"celu", lower_celu, 0},
    {"clip", lower_clip, 0},
    {"cos", lower_unary, OAR_UNARY_COS},
    {"cosh", lower_unary, OAR_UNARY_COSH},
    {"dropout", lower_dropout, 0},
    {"dropout_grad", lower_dropout_gradient, 0},
    {"elu", lower_elu, 0},
    {"erf", lower_unary, OAR_UNARY_ERF},
    {"exp", lower_unary, OAR_UNARY_EXP},
    {"floor", lower_unary, OAR_UNARY_FLOOR},
    {"gelu", lower_gelu, 0},
    {"hard_sigmoid", lower_hard_sigmoid, 0},
    {"hard_swish", lower_hard_swish, 0},
    {"leaky_relu", lower_leaky_relu, 0},
    {"log", lower_unary, OAR_UNARY_LOG},
    {"log10", lower_logarithm, 10},
    {"log2", lower_logarithm, 2},
    {"logsigmoid", lower_logsigmoid, 0},
    {"mish", lower_mish, 0},
    {"pow", lower_pow, 0},
    {"prelu", lower_prelu, 0},
    {"reciprocal", lower_unary, OAR_UNARY_RECIPROCAL},
    {"relu", lower_unary, OAR_UNARY_RELU},
    {"relu6", lower_relu6, 0},
    {"round", lower_round, 0},
    {"rsqrt", lower_rsqrt, 0},
    {"scale", lower_scale, 0},
    {"selu", lower_selu, 0},
    {"sigmoid", lower_unary, OAR_UNARY_SIGMOID},
    {"sign", lower_sign, 0},
    {"silu", lower_swish, 0},
    {"sin", lower_unary, OAR_UNARY_SIN},
    {"sinh", lower_unary, OAR_UNARY_SINH},
    {"softplus", lower_softplus, 0},
    {"softshrink", lower_softshrink, 0},
    {"softsign", lower_softsign, 0},
    {"sqrt", lower_unary, OAR_UNARY_SQRT},
    {"square", lower_square, 0},
    {"stanh", lower_stanh, 0},
    {"swish", lower_swish, 0},
    {"tan", lower_unary, OAR_UNARY_TAN},
    {"tanh", lower_unary, OAR_UNARY_TANH},
    {"tanh_shrink", lower_tanh_shrink, 0},
    {0},
};
