/* Functions of one element or two. A NaN is kept, so that an overflow stays in sight. */
#include "kernels/launch.cl"

static float4 larger(float4 a, float4 b)
{
    return select(b, a, (a > b) | isnan(a));
}

static float4 smaller(float4 a, float4 b)
{
    return select(b, a, (a < b) | isnan(a));
}

static float4 clip(float4 x, float low, float high)
{
    return smaller(larger(x, low), high);
}

static float4 sigmoid(float4 x)
{
    return 1 / (1 + exp(-x));
}

static float4 apply_unary(unary_function function, float4 x)
{
    const float a = function.alpha, b = function.beta;

    switch (function.kind) {
    case UNARY_LINEAR:
        return a * x + b;
    case UNARY_RELU:
        return larger(x, 0);
    case UNARY_LEAKY_RELU:
        return select(x, a * x, x < 0);
    case UNARY_CLIP:
        return clip(x, a, b);
    case UNARY_SIGMOID:
        return sigmoid(x);
    case UNARY_HARD_SIGMOID:
        return clip(a * x + b, 0, 1);
    case UNARY_SWISH:
        return x * sigmoid(a * x);
    case UNARY_HARD_SWISH:
        return x * clip(a * x + b, 0, 1);
    case UNARY_GELU:
        return 0.5f * x * (1 + erf(x * M_SQRT1_2_F));
    case UNARY_GELU_TANH: /* (1 + tanh(t)) / 2 is sigmoid(2 t) */
        return x * sigmoid(M_SQRT2_F * M_2_SQRTPI_F * (x + 0.044715f * x * x * x));
    case UNARY_ELU:
        return select(x, a * expm1(x), x < 0);
    case UNARY_SOFTPLUS:
        return larger(x, 0) + log1p(exp(-fabs(x)));
    case UNARY_TANH:
        return tanh(x);
    case UNARY_ERF:
        return erf(x);
    case UNARY_EXP:
        return exp(x);
    case UNARY_LOG:
        return log(x);
    case UNARY_SQRT:
        return sqrt(x);
    case UNARY_RECIPROCAL:
        return 1 / x;
    case UNARY_ABS:
        return fabs(x);
    case UNARY_FLOOR:
        return floor(x);
    case UNARY_CEIL:
        return ceil(x);
    case UNARY_ROUND:
        return rint(x);
    case UNARY_SIGN:
        return select(sign(x), x, isnan(x));
    default:
        return x;
    }
}

static float4 apply_binary(int kind, float4 a, float4 b)
{
    switch (kind) {
    case BINARY_ADD:
        return a + b;
    case BINARY_SUB:
        return a - b;
    case BINARY_MUL:
        return a * b;
    case BINARY_DIV:
        return a / b;
    case BINARY_MAX:
        return larger(a, b);
    case BINARY_MIN:
        return smaller(a, b);
    case BINARY_POW:
        return pow(a, b);
    default:
        return select(a, a * b, a < 0);
    }
}

static int4 apply_comparison(int kind, float4 a, float4 b)
{
    switch (kind) {
    case COMPARE_EQUAL:
        return a == b;
    case COMPARE_NOT_EQUAL:
        return a != b;
    case COMPARE_LESS:
        return a < b;
    default:
        return a <= b;
    }
}

static float neutral_value(int kind)
{
    return kind == REDUCE_MAX ? -INFINITY : kind == REDUCE_MIN ? INFINITY : kind == REDUCE_PRODUCT;
}

static float4 combine(int kind, float4 a, float4 b)
{
    return kind == REDUCE_MAX       ? larger(a, b)
           : kind == REDUCE_MIN     ? smaller(a, b)
           : kind == REDUCE_PRODUCT ? a * b
                                    : a + b;
}

/* Gives each lane the combination of all four. */
static float4 combine_lanes(int kind, float4 lanes)
{
    lanes = combine(kind, lanes, lanes.s2301);
    return combine(kind, lanes, lanes.s1032);
}

/* x / step as a whole number, and 0 for a NaN. A driver's quotient may be 2.5 units off in the last
 * place, so its remainder corrects it. */
static float4 round_quotient(float4 x, float step, bool rounds_away)
{
    const float4 rough = select(x / step, (float4)0, isnan(x));
    const float4 fine = rough + fma(-rough, (float4)step, x) / step;
    const float4 exact = select(rough, fine, isfinite(fine));
    return rounds_away ? round(exact) : rint(exact);
}
