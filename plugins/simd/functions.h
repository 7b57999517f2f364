/* The unary functions on vectors. All keep a NaN. */
#ifndef SIMD_FUNCTIONS_H
#define SIMD_FUNCTIONS_H

#include "../common/geometry.h"
#include "vector.h"

#include <math.h>

/* terms[0] + terms[1] x + ... */
INLINED vec vec_polynomial(vec x, const float *terms, int count)
{
    vec sum = vec_all(terms[count - 1]);

    UNROLLED
    for (int i = count - 2; i >= 0; i--)
        sum = vec_fma(sum, x, vec_all(terms[i]));
    return sum;
}

#define POLYNOMIAL(x, ...)                                                                         \
    vec_polynomial(x, (const float[]){__VA_ARGS__}, sizeof(float[]){__VA_ARGS__} / sizeof(float))

/* exp(x) = 2^n exp(rest), where rest = x - n ln 2 is at most ln(2) / 2 in size. */
typedef struct exp_parts {
    ivec n;
    vec rest_minus_one; /* exp(rest) - 1 */
} exp_parts;

/* x must be within +-100. */
INLINED exp_parts split_exp(vec x)
{
    const vec rounder = vec_all(0x1.8p23f); /* adding it leaves the nearest integer in low bits */
    const vec rounded = vec_fma(x, vec_all((float)M_LOG2E), rounder), n = rounded - rounder;
    const vec rest = vec_fma(n, vec_all(2.12194440e-4f), vec_fma(n, vec_all(-0.693359375f), x));

    return (exp_parts){
        (ivec)rounded - (ivec)rounder,
        rest * POLYNOMIAL(rest, 1, 0.5f, 0.1666652f, 0.0416663f, 0.0083691f, 0.0013941f)};
}

INLINED vec power_of_two(ivec n)
{
    return (vec)(((n + 127) & 255) << 23);
}

/* exp(x) for x up to 88.3. A result that is about to be denormal is 0. */
INLINED vec vec_exp_bounded(vec x)
{
    const exp_parts parts = split_exp(vec_max(vec_all(-88), x));
    const vec power = power_of_two(parts.n);

    return vec_fma(parts.rest_minus_one, power, power);
}

/* In two factors, because 2^128 is no float. */
INLINED vec vec_exp(vec x)
{
    const exp_parts parts = split_exp(vec_clamp(x, vec_all(-88), vec_all(89)));
    const ivec half = parts.n >> 1;
    const vec result =
        (parts.rest_minus_one + 1) * power_of_two(half) * power_of_two(parts.n - half);

    return vec_select(x < -87.3f, vec_zero(), result);
}

/* exp(x) - 1 for x within +-80. */
INLINED vec vec_expm1_bounded(vec x)
{
    const exp_parts parts = split_exp(x);
    const vec power = power_of_two(parts.n);

    return vec_fma(parts.rest_minus_one, power, power - 1);
}

/* numerator * sigmoid(x). Below -88.4 the power of two is infinite, and the result 0. */
INLINED vec times_sigmoid(vec numerator, vec x)
{
    const exp_parts parts = split_exp(vec_clamp(-x, vec_all(-80), vec_all(89)));

    return numerator / vec_fma(parts.rest_minus_one + 1, power_of_two(parts.n), vec_all(1));
}

INLINED vec vec_tanh(vec x)
{
    const vec grown = vec_expm1_bounded(2 * vec_clamp(x, vec_all(-10), vec_all(10)));
    return grown / (grown + 2);
}

/* 1 - erf(x) for x >= 0, within 1.5e-7: formula 7.1.26 of Abramowitz and Stegun. */
INLINED vec vec_erfc(vec x)
{
    const vec t = 1 / vec_fma(x, vec_all(0.3275911f), vec_all(1));

    return t * vec_exp_bounded(-x * x) *
           POLYNOMIAL(t, 0.254829592f, -0.284496736f, 1.421413741f, -1.453152027f, 1.061405429f);
}

INLINED vec vec_erf(vec x)
{
    const vec series = (float)M_2_SQRTPI * x * POLYNOMIAL(x * x, 1, -1.0f / 3, 0.1f, -1.0f / 42);
    return vec_select(vec_abs(x) < 0.25f, series, vec_with_sign(1 - vec_erfc(vec_abs(x)), x));
}

INLINED vec vec_gelu(vec x)
{
    const vec tail = 0.5f * vec_erfc(vec_abs(x) * (float)M_SQRT1_2);
    return x * vec_select(x < 0, tail, 1 - tail);
}

#define FUNCTIONS(X)                                                                               \
    X(IDENTITY, x)                                                                                 \
    X(LINEAR, vec_fma(a, x, b))                                                                    \
    X(RELU, vec_max(vec_zero(), x))                                                                \
    X(LEAKY_RELU, vec_select(x < 0, (a * x), x))                                                   \
    X(CLIP, vec_clamp(x, a, b))                                                                    \
    X(SIGMOID, times_sigmoid(vec_all(1), x))                                                       \
    X(HARD_SIGMOID, vec_clamp(vec_fma(a, x, b), vec_zero(), vec_all(1)))                           \
    X(SWISH, times_sigmoid(x, (a * x)))                                                            \
    X(HARD_SWISH, (x * vec_clamp(vec_fma(a, x, b), vec_zero(), vec_all(1))))                       \
    X(GELU, vec_gelu(x))                                                                           \
    X(GELU_TANH, times_sigmoid(x, (x * POLYNOMIAL(x * x, 1.59576912f, 0.0713548163f))))            \
    X(ELU, vec_select(x < 0, (a * vec_expm1_bounded(vec_clamp(x, vec_all(-80), vec_zero()))), x))  \
    X(TANH, vec_tanh(x))                                                                           \
    X(ERF, vec_erf(x))                                                                             \
    X(EXP, vec_exp(x))                                                                             \
    X(SQRT, vec_sqrt(x))                                                                           \
    X(RECIPROCAL, 1 / x)                                                                           \
    X(ABS, vec_abs(x))

static inline bool has_function(int32_t kind)
{
#define X(id, expression) kind == OAR_UNARY_##id ||
    return FUNCTIONS(X) false;
#undef X
}

/* A function with its alpha and beta. `kind` should be a constant. */
INLINED vec vec_function(int32_t kind, vec x, vec a, vec b)
{
    switch (kind) {
#define X(id, expression)                                                                          \
    case OAR_UNARY_##id:                                                                           \
        return expression;
        FUNCTIONS(X)
#undef X
    default:
        return x;
    }
}

/* `to` may be `from`. */
void apply_function(const oar_unary_attrs *function, float *to, const float *from, int64_t count)
    PER_SET(apply_function);

/* ---- Activations ---- */

/* A kernel applies these to its sums while they are in registers, with activate_quickly. The others
 * need more registers than it can spare, and follow with activate_slowly while its results are in
 * the first-level cache. Each call does nothing for the other's functions. */
#define QUICK_FUNCTIONS(X) X(RELU) X(CLIP) X(HARD_SWISH) X(LEAKY_RELU)

static inline bool is_quick(int32_t kind)
{
#define X(id) kind == OAR_UNARY_##id ||
    return QUICK_FUNCTIONS(X) kind == OAR_UNARY_IDENTITY;
#undef X
}

INLINED void activate_as(int32_t kind, const oar_unary_attrs *function, vec *sums, int count)
{
    UNROLLED
    for (int i = 0; i < count; i++)
        sums[i] = vec_function(kind, sums[i], vec_all(function->alpha), vec_all(function->beta));
}

/* `count` should be a constant. */
INLINED void activate_quickly(const oar_unary_attrs *function, vec *sums, int count)
{
    if (function->kind == OAR_UNARY_IDENTITY)
        return;
#define X(id)                                                                                      \
    if (function->kind == OAR_UNARY_##id) {                                                        \
        activate_as(OAR_UNARY_##id, function, sums, count);                                        \
        return;                                                                                    \
    }
    QUICK_FUNCTIONS(X)
#undef X
}

/* On `rows` of `columns` floats, which start `step` apart. */
void activate_slowly(const oar_unary_attrs *function, float *values, int64_t rows, int64_t columns,
                     int64_t step) PER_SET(activate_slowly);

/* Microseconds for `count` floats. */
static inline float function_cost(int32_t kind, int64_t count)
{
    const float steps = kind == OAR_UNARY_IDENTITY ? 0 : is_quick(kind) ? 2 : 20;
    return steps * (float)count / (LANES * STEPS_PER_US);
}

#endif
