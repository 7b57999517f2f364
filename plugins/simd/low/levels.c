#include "levels.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* How far from a whole level the roundings of a model's scales can leave a weight. */
#define LEVEL_TOLERANCE 2e-4f
#define BALANCED_RUN 64

static float nearest(float x)
{
    return (x + ROUNDER) - ROUNDER;
}

INLINED vec vec_nearest(vec x)
{
    return (x + ROUNDER) - ROUNDER;
}

/* It looks at the first vector alone, and then at twice as many each time. */
static bool is_on_levels(const float *terms, int64_t count, float inverse)
{
    for (int64_t i = 0; i < count;) {
        vec worst = vec_zero();

        for (const int64_t end = smaller(2 * i + LANES, count); i < end; i += LANES) {
            const vec x = vec_load(terms + i) * inverse;
            worst = vec_max(worst, vec_abs(x - vec_nearest(x)));
        }
        if (vec_largest(worst) > LEVEL_TOLERANCE)
            return false;
    }
    return true;
}

/* The level of the largest term. In a quantized model, it is found by trying each: a wrong one
 * fails on the first terms, and those that need no offset come first. */
static float peak_level(const float *terms, int64_t count, float peak, float span)
{
    for (int trial = 0; trial < UINT8_MAX; trial++) {
        const float level = (float)(trial < INT8_MAX ? INT8_MAX - trial : trial + 1);
        if (nearest(span / peak * level) <= UINT8_MAX && is_on_levels(terms, count, level / peak))
            return level;
    }
    return INT8_MAX;
}

static float rounding_of(float x)
{
    return nearest(x) - x;
}

/* Rounds the terms that are nearest to a half the other way, until all the roundings and `excess`
 * sum to at most a half. Returns that sum. */
static float balance_run(float *terms, int64_t count, int64_t step, float excess)
{
    for (int64_t i = 0; i < count; i++)
        excess += rounding_of(terms[i * step]);

    while (fabsf(excess) > 0.5f) {
        const float sign = copysignf(1, excess);
        float *worst = NULL, most = LEVEL_TOLERANCE;

        for (int64_t i = 0; i < count; i++)
            if (sign * rounding_of(terms[i * step]) > most) {
                worst = &terms[i * step];
                most = sign * rounding_of(*worst);
            }
        if (!worst)
            break;
        *worst = nearest(*worst) - sign;
        excess -= sign;
    }
    return excess;
}

/* The inputs under one window are much alike, and so are the means of channels. Roundings that sum
 * to nothing over those then cancel, which can make a model's error five times smaller. */
static void balance_roundings(float *terms, int64_t count, int64_t taps)
{
    const int64_t sets = taps > 1 ? count / taps : 1, size = count / sets;

    for (int64_t set = 0; set < sets; set++) {
        float excess = 0;

        for (int64_t i = 0; i < size; i += BALANCED_RUN)
            excess =
                balance_run(terms + set + i * sets, smaller(BALANCED_RUN, size - i), sets, excess);
    }
}

column_levels quantize_column(float *terms, int64_t count, int64_t taps, bool is_quantized)
{
    vec low = vec_zero(), high = vec_zero();
    ivec is_finite = ~(ivec){0}, totals = {0};

    for (int64_t i = 0; i < count; i += LANES) {
        const vec x = vec_load(terms + i);

        low = vec_min(x, low);
        high = vec_max(x, high);
        is_finite &= vec_abs(x) < INFINITY;
    }

    const float least = -vec_largest(-low), most = vec_largest(high), peak = fmaxf(most, -least);
    const float poison = vec_sum(vec_select(is_finite, vec_zero(), vec_all(NAN)));
    if (isnan(poison) || peak < UINT8_MAX * FLT_MIN) {
        memset(terms, 0, (size_t)count * sizeof *terms);
        return (column_levels){.step = poison};
    }

    const float level = is_quantized ? peak_level(terms, count, peak, most - least) : INT8_MAX;
    const float inverse = level / peak;
    for (int64_t i = 0; i < count; i += LANES)
        vec_store(terms + i, vec_load(terms + i) * inverse);
    if (!is_quantized)
        balance_roundings(terms, count, taps);
    for (int64_t i = 0; i < count; i += LANES) {
        const vec x = vec_nearest(vec_load(terms + i));

        vec_store(terms + i, x);
        totals += __builtin_convertvector(x, ivec);
    }

    const float excess = fmaxf(nearest(most * inverse) - INT8_MAX, 0) +
                         fminf(nearest(least * inverse) - INT8_MIN, 0);
    return (column_levels){peak / level, (int32_t)vec_sum(__builtin_convertvector(totals, vec)),
                           (int32_t)-excess};
}
