/* The unary functions, written without branches or calls so that their loops vectorise. Unlike
 * oneDNN's, they keep a NaN. */
#include "blocks.h"

#include <math.h>

typedef union float_bits {
    float number;
    uint32_t bits;
} float_bits;

/* exp(x) - 1 by its series, for |x| up to ln(2) / 2. */
INLINED float small_expm1(float x)
{
    const float tail = 1.0f / 120 + x * (1.0f / 720 + x * (1.0f / 5040));
    return x + x * x * (1.0f / 2 + x * (1.0f / 6 + x * (1.0f / 24 + x * tail)));
}

INLINED float power_of_two(int32_t exponent)
{
    return (float_bits){.bits = (uint32_t)(exponent + 127) << 23}.number;
}

/* exp(x) = 2^n exp(x - n ln 2). A result too small to be a normal number is 0. */
INLINED float exponential(float x)
{
    const float lowest = -87.3f, ln2_high = 0.693359375f, ln2_low = -2.12194440e-4f;
    const float_bits rounder = {
        0x1.8p23f}; /* adding it leaves the nearest integer in the low bits */
    const float bounded = clamp(x, lowest, 89);
    const float_bits rounded = {bounded * (float)M_LOG2E + rounder.number};
    const float n = rounded.number - rounder.number;
    const int32_t exponent = (int32_t)(rounded.bits - rounder.bits), half = exponent >> 1;

    /* In two factors, because 2^128 is no float. */
    const float result = (1 + small_expm1(bounded - n * ln2_high - n * ln2_low)) *
                         power_of_two(half) * power_of_two(exponent - half);
    return x < lowest ? 0 : result;
}

INLINED float exponential_minus_one(float x)
{
    const float near_zero = small_expm1(x), elsewhere = exponential(x) - 1;
    return fabsf(x) < 0.34f ? near_zero : elsewhere;
}

INLINED float sigmoid(float x)
{
    return 1 / (1 + exponential(-x));
}

INLINED float hyperbolic_tangent(float x)
{
    const float grown = exponential_minus_one(2 * clamp(x, -10, 10));
    return grown / (grown + 2);
}

/* 1 - erf(x) for x >= 0, within 1.5e-7: formula 7.1.26 of Abramowitz and Stegun. */
INLINED float error_complement(float x)
{
    const float t = 1 / (1 + 0.3275911f * x);
    const float tail = 1.421413741f + t * (-1.453152027f + t * 1.061405429f);
    return t * (0.254829592f + t * (-0.284496736f + t * tail)) * exponential(-x * x);
}

INLINED float error_function(float x)
{
    const float square = x * x;
    const float series = 1 - square * (1.0f / 3 - square * (1.0f / 10 - square * (1.0f / 42)));
    const float elsewhere = copysignf(1 - error_complement(fabsf(x)), x);
    return fabsf(x) < 0.25f ? (float)M_2_SQRTPI * x * series : elsewhere;
}

INLINED float gelu(float x)
{
    const float tail = error_complement(fabsf(x) * (float)M_SQRT1_2) / 2;
    return x * (x < 0 ? tail : 1 - tail);
}

INLINED float elu(float x, float alpha)
{
    const float below_zero = alpha * exponential_minus_one(x);
    return x < 0 ? below_zero : x;
}

INLINED float evaluate(int32_t kind, float x, float a, float b)
{
    switch (kind) {
    case OAR_UNARY_LINEAR:
        return a * x + b;
    case OAR_UNARY_RELU:
        return x < 0 ? 0 : x;
    case OAR_UNARY_LEAKY_RELU:
        return x * (x < 0 ? a : 1);
    case OAR_UNARY_CLIP:
        return clamp(x, a, b);
    case OAR_UNARY_SIGMOID:
        return sigmoid(x);
    case OAR_UNARY_HARD_SIGMOID:
        return clamp(a * x + b, 0, 1);
    case OAR_UNARY_SWISH:
        return x * sigmoid(a * x);
    case OAR_UNARY_HARD_SWISH:
        return x * clamp(a * x + b, 0, 1);
    case OAR_UNARY_GELU:
        return gelu(x);
    case OAR_UNARY_GELU_TANH:
        return x * sigmoid((float)(M_2_SQRTPI * M_SQRT2) * (x + 0.044715f * x * x * x));
    case OAR_UNARY_ELU:
        return elu(x, a);
    case OAR_UNARY_SOFTPLUS:
        return (x < 0 ? 0 : x) + log1pf(exponential(-fabsf(x)));
    case OAR_UNARY_TANH:
        return hyperbolic_tangent(x);
    case OAR_UNARY_ERF:
        return error_function(x);
    case OAR_UNARY_EXP:
        return exponential(x);
    case OAR_UNARY_LOG:
        return logf(x);
    case OAR_UNARY_SQRT:
        return sqrtf(x);
    case OAR_UNARY_RECIPROCAL:
        return 1 / x;
    case OAR_UNARY_ABS:
        return fabsf(x);
    case OAR_UNARY_FLOOR:
        return floorf(x);
    case OAR_UNARY_CEIL:
        return ceilf(x);
    case OAR_UNARY_ROUND:
        return rintf(x);
    case OAR_UNARY_SIGN:
        return x > 0 ? 1 : x < 0 ? -1 : x;
    default:
        return x;
    }
}

INLINED void evaluate_all(int32_t kind, float a, float b, float *to, const float *from,
                          int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] = evaluate(kind, from[i], a, b);
}

VECTORISED static void function_loops(const oar_unary_attrs *function, float *to, const float *from,
                                      int64_t count)
{
    switch (function->kind) {
#define X(id, name)                                                                                \
    case OAR_UNARY_##id:                                                                           \
        evaluate_all(OAR_UNARY_##id, function->alpha, function->beta, to, from, count);            \
        break;
        OAR_UNARY_KINDS(X)
#undef X
    }
}

void apply_function(const oar_unary_attrs *function, float *to, const float *from, int64_t count)
{
    if (function->kind != OAR_UNARY_IDENTITY || to != from)
        function_loops(function, to, from, count);
}
