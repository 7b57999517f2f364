/* The gradients of Paddle's functions of one tensor. Each rule finds the slope at every element,
 * from the operand "X" or the result "Out", whichever Paddle hands on. At a corner it is Paddle's.
 */
#include "import/paddle/rules.h"

#include "graph/build.h"
#include "import/compose.h"
#include "import/gradients.h"
#include "import/paddle/formulas.h"

#include <float.h>
#include <math.h>

static const oar_value *one_minus(oar_lowering *op, const oar_value *x)
{
    return oar__affine(op->graph, x, -1, 1);
}

static void apply_slope(oar_lowering *op, const oar_value *slope)
{
    oar__set_result(op, "X@GRAD", 0, multiply(op->graph, oar__paddle_gradient(op), slope));
}

static void apply_inverse_slope(oar_lowering *op, const oar_value *inverse)
{
    oar__set_result(op, "X@GRAD", 0, divide(op->graph, oar__paddle_gradient(op), inverse));
}

static const oar_value *input(oar_lowering *op)
{
    return oar__operand(op, "X");
}

/* The result of the unary op that the variant names, computed anew if the file has only "X". */
static const oar_value *output(oar_lowering *op)
{
    return oar__is_given(op, "Out") ? oar__operand(op, "Out")
                                    : oar__unary(op->graph, op->variant, input(op));
}

/* ---- Straight pieces ---- */

/* For a function that leaves the elements alone where its slope is 1. */
static const oar_value *input_or_output(oar_lowering *op)
{
    return oar__operand(op, oar__either(op, "X", "Out"));
}

/* 1 strictly between the bounds, else 0. */
static const oar_value *is_between(oar_lowering *op, const oar_value *x, double least, double most)
{
    const oar_value *above = oar__step(op->graph, oar__affine(op->graph, x, 1, -least));
    return multiply(op->graph, above, oar__step(op->graph, oar__affine(op->graph, x, -1, most)));
}

static void lower_relu(oar_lowering *op)
{
    apply_slope(op, oar__unary(op->graph, OAR_UNARY_SIGN, output(op)));
}

static void lower_leaky_relu(oar_lowering *op)
{
    const double alpha = oar__number(op, "alpha", 0.02);
    const oar_value *is_negative =
        oar__step(op->graph, oar__affine(op->graph, input_or_output(op), -1, 0));

    apply_slope(op, oar__affine(op->graph, is_negative, alpha - 1, 1));
}

static void lower_relu6(oar_lowering *op)
{
    apply_slope(op, is_between(op, input_or_output(op), 0, oar__number(op, "threshold", 6)));
}

static void lower_brelu(oar_lowering *op)
{
    const double least = oar__number(op, "t_min", 0), most = oar__number(op, "t_max", 24);
    apply_slope(op, is_between(op, input(op), least, most));
}

static void lower_clip(oar_lowering *op)
{
    const double least = oar__number(op, oar__either(op, "Min", "min"), -FLT_MAX);
    const double most = oar__number(op, oar__either(op, "Max", "max"), FLT_MAX);

    apply_slope(op, is_between(op, input(op), least, most));
}

static void lower_hard_sigmoid(oar_lowering *op)
{
    const oar_value *is_sloped = is_between(op, oar__operand(op, "Out"), 0, 1);
    apply_slope(op, oar__affine(op->graph, is_sloped, oar__number(op, "slope", 0.2), 0));
}

static void lower_abs(oar_lowering *op)
{
    apply_slope(op, oar__unary(op->graph, OAR_UNARY_SIGN, input(op)));
}

/* ---- Powers, logarithms and angles ---- */

/* The variant is the exponent, or 0 if the op holds it. */
static void lower_power(oar_lowering *op)
{
    const double exponent =
        op->variant ? op->variant : oar__number(op, oar__either(op, "FactorTensor", "factor"), 1);
    const oar_value *lower = oar__power(op->graph, input(op), exponent == 0 ? 0 : exponent - 1);

    apply_slope(op, oar__affine(op->graph, lower, exponent, 0));
}

static void lower_sqrt(oar_lowering *op)
{
    apply_inverse_slope(op, oar__affine(op->graph, output(op), 2, 0));
}

static void lower_rsqrt(oar_lowering *op)
{
    const oar_value *y = oar__operand(op, "Out");
    apply_slope(op,
                oar__affine(op->graph, multiply(op->graph, multiply(op->graph, y, y), y), -0.5, 0));
}

static void lower_reciprocal(oar_lowering *op)
{
    apply_slope(op, oar__affine(op->graph, oar__power(op->graph, output(op), 2), -1, 0));
}

static void lower_exp(oar_lowering *op)
{
    apply_slope(op, output(op));
}

static void lower_log(oar_lowering *op)
{
    apply_inverse_slope(op, input(op));
}

static void lower_sin(oar_lowering *op)
{
    apply_slope(op, oar__unary(op->graph, OAR_UNARY_COS, input(op)));
}

static void lower_cos(oar_lowering *op)
{
    apply_slope(op, oar__affine(op->graph, oar__unary(op->graph, OAR_UNARY_SIN, input(op)), -1, 0));
}

/* ---- Smooth steps and ramps ---- */

static const oar_value *sigmoid_of(oar_lowering *op, double factor)
{
    return oar__unary(op->graph, OAR_UNARY_SIGMOID, oar__affine(op->graph, input(op), factor, 0));
}

static const oar_value *tanh_slope(oar_lowering *op, const oar_value *y)
{
    return one_minus(op, multiply(op->graph, y, y));
}

static void lower_sigmoid(oar_lowering *op)
{
    const oar_value *y = output(op);
    apply_slope(op, multiply(op->graph, y, one_minus(op, y)));
}

static void lower_tanh(oar_lowering *op)
{
    apply_slope(op, tanh_slope(op, output(op)));
}

static void lower_softsign(oar_lowering *op)
{
    const oar_value *size = oar__unary(op->graph, OAR_UNARY_ABS, input(op));
    apply_inverse_slope(op, oar__power(op->graph, oar__affine(op->graph, size, 1, 1), 2));
}

static void lower_softplus(oar_lowering *op)
{
    apply_slope(op, sigmoid_of(op, oar__number(op, "beta", 1)));
}

static void lower_logsigmoid(oar_lowering *op)
{
    apply_slope(op, sigmoid_of(op, -1));
}

/* `slope` where `sides` is above 0, and else `other`. */
static void apply_either_slope(oar_lowering *op, const oar_value *sides, double slope,
                               const oar_value *other)
{
    const oar_value *is_above = oar__step(op->graph, sides);
    const oar_value *below = multiply(op->graph, other, one_minus(op, is_above));

    apply_slope(op, oar__weighted_sum(op->graph, is_above, slope, below, 1));
}

static void lower_elu(oar_lowering *op)
{
    const oar_value *powers =
        oar__unary(op->graph, OAR_UNARY_EXP, oar__clip(op->graph, input(op), -FLT_MAX, 0));

    apply_either_slope(op, input(op), 1,
                       oar__affine(op->graph, powers, oar__number(op, "alpha", 1), 0));
}

static void lower_selu(oar_lowering *op)
{
    const double scale = oar__number(op, "scale", OAR_PADDLE_SELU_SCALE);
    const double alpha = oar__number(op, "alpha", OAR_PADDLE_SELU_ALPHA);
    const oar_value *y = oar__operand(op, "Out");

    apply_either_slope(op, y, scale, oar__affine(op->graph, y, 1, scale * alpha));
}

/* ---- x times a gate ---- */

static void apply_gate(oar_lowering *op, const oar_value *gate, const oar_value *gate_slope)
{
    apply_slope(op, add(op->graph, gate, multiply(op->graph, input(op), gate_slope)));
}

static void lower_swish(oar_lowering *op)
{
    const double beta = oar__number(op, "beta", 1);
    const oar_value *gate = sigmoid_of(op, beta);

    apply_gate(op, gate, multiply(op->graph, gate, oar__affine(op->graph, gate, -beta, beta)));
}

static void lower_hard_swish(oar_lowering *op)
{
    const double threshold = oar__number(op, "threshold", 6), scale = oar__number(op, "scale", 6);
    const oar_value *moved = oar__affine(op->graph, input(op), 1, oar__number(op, "offset", 3));
    const oar_value *gate =
        oar__affine(op->graph, oar__clip(op->graph, moved, 0, threshold), 1 / scale, 0);

    apply_gate(op, gate, oar__affine(op->graph, is_between(op, moved, 0, threshold), 1 / scale, 0));
}

static void lower_mish(oar_lowering *op)
{
    const oar_value *softplus = oar__unary(op->graph, OAR_UNARY_SOFTPLUS, input(op));
    const oar_value *gate = oar__unary(op->graph, OAR_UNARY_TANH, softplus);
    const oar_value *outer_slope = tanh_slope(op, gate);

    apply_gate(op, gate, multiply(op->graph, outer_slope, sigmoid_of(op, 1)));
}

static void apply_tanh_gelu(oar_lowering *op, const oar_value *x, const oar_value *squares)
{
    oar_graph *graph = op->graph;
    const double linear = M_2_SQRTPI * M_SQRT1_2, cubic = 0.044715 * linear;
    const oar_value *inner = multiply(graph, x, oar__affine(graph, squares, cubic, linear));
    const oar_value *tangent = oar__unary(graph, OAR_UNARY_TANH, inner);
    const oar_value *gate = oar__affine(graph, tangent, 0.5, 0.5);
    const oar_value *half_inner_slope = oar__affine(graph, squares, 1.5 * cubic, 0.5 * linear);

    apply_gate(op, gate, multiply(graph, tanh_slope(op, tangent), half_inner_slope));
}

/* The gate is the normal distribution, and its slope the density. */
static void lower_gelu(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = input(op), *squares = multiply(graph, x, x);

    if (oar__flag(op, "approximate", false)) {
        apply_tanh_gelu(op, x, squares);
        return;
    }

    const oar_value *error = oar__unary(graph, OAR_UNARY_ERF, oar__affine(graph, x, M_SQRT1_2, 0));
    const oar_value *gate = oar__affine(graph, error, 0.5, 0.5);
    const oar_value *exponent = oar__affine(graph, squares, -0.5, -0.5 * log(2 * M_PI));

    apply_gate(op, gate, oar__unary(graph, OAR_UNARY_EXP, exponent));
}

const oar_rule oar__paddle_activation_gradients[] = {
    {"abs_grad", lower_abs, 0},
    {"brelu_grad", lower_brelu, 0},
    {"clip_grad", lower_clip, 0},
    {"cos_grad", lower_cos, 0},
    {"elu_grad", lower_elu, 0},
    {"exp_grad", lower_exp, OAR_UNARY_EXP},
    {"gelu_grad", lower_gelu, 0},
    {"hard_sigmoid_grad", lower_hard_sigmoid, 0},
    {"hard_swish_grad", lower_hard_swish, 0},
    {"leaky_relu_grad", lower_leaky_relu, 0},
    {"log_grad", lower_log, 0},
    {"logsigmoid_grad", lower_logsigmoid, 0},
    {"mish_grad", lower_mish, 0},
    {"pow_grad", lower_power, 0},
    {"reciprocal_grad", lower_reciprocal, OAR_UNARY_RECIPROCAL},
    {"relu6_grad", lower_relu6, 0},
    {"relu_grad", lower_relu, OAR_UNARY_RELU},
    {"rsqrt_grad", lower_rsqrt, 0},
    {"selu_grad", lower_selu, 0},
    {"sigmoid_grad", lower_sigmoid, OAR_UNARY_SIGMOID},
    {"silu_grad", lower_swish, 0},
    {"sin_grad", lower_sin, 0},
    {"softplus_grad", lower_softplus, 0},
    {"softsign_grad", lower_softsign, 0},
    {"sqrt_grad", lower_sqrt, OAR_UNARY_SQRT},
    {"square_grad", lower_power, 2},
    {"swish_grad", lower_swish, 0},
    {"tanh_grad", lower_tanh, OAR_UNARY_TANH},
    {0},
};
