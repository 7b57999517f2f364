/* Winograd's transforms along one axis, for a window of 3 and a tile of `outputs`.
 *
 * A filter and a run of inputs are taken to the values of polynomials at outputs + 2 points, where
 * the convolution is one multiplication each. The points are 0, pairs -p and p, and infinity, in
 * that order. `outputs` must be a constant, so that all loops and coefficients fold away. */
#ifndef SIMD_WINOGRAD_H
#define SIMD_WINOGRAD_H

#include "vector.h"

#define MOST_POINTS 8

/* Pairs on both sides of 1 keep the powers, and so the rounding errors, small. */
INLINED float point_of(int outputs, int pair)
{
    static const float points[][3] = {{1}, {0.625f, 1.5f}, {1, 0.5f, 2}};
    return points[outputs / 2 - 1][pair];
}

INLINED float square_of(int outputs, int pair)
{
    return point_of(outputs, pair) * point_of(outputs, pair);
}

/* The product of (square - p^2) over the pairs but one. */
INLINED float other_factors(int outputs, float square, int skipped)
{
    float result = 1;

    UNROLLED
    for (int pair = 0; pair < outputs / 2; pair++)
        result *= pair == skipped ? 1 : square - square_of(outputs, pair);
    return result;
}

INLINED void transform_filter(int outputs, const vec taps[3], vec *values)
{
    values[0] = taps[0] * (1 / other_factors(outputs, 0, -1));
    UNROLLED
    for (int pair = 0; pair < outputs / 2; pair++) {
        const float square = square_of(outputs, pair);
        const float scale = 1 / (2 * square * other_factors(outputs, square, pair));
        const vec even = vec_fma(taps[2], vec_all(square), taps[0]);

        values[1 + 2 * pair] = vec_fma(taps[1], vec_all(-point_of(outputs, pair)), even) * scale;
        values[2 + 2 * pair] = vec_fma(taps[1], vec_all(point_of(outputs, pair)), even) * scale;
    }
    values[outputs + 1] = taps[2];
}

/* The sum of every second input, weighted by the coefficients of the product of (x^2 - p^2) over
 * the pairs but one. The compiler shares the steps that such sums have in common. */
INLINED vec weigh_inputs(int outputs, const vec *inputs, int skipped)
{
    const int factors = outputs / 2 - (skipped >= 0);
    vec terms[MOST_POINTS / 2];

    UNROLLED
    for (int i = 0; i <= factors; i++)
        terms[i] = inputs[2 * i];
    UNROLLED
    for (int done = 0; done < factors; done++) {
        const float square = square_of(outputs, done + (skipped >= 0 && done >= skipped));
        UNROLLED
        for (int i = 0; i < factors - done; i++)
            terms[i] = square == 1 ? terms[i + 1] - terms[i]
                                   : vec_fma(terms[i], vec_all(-square), terms[i + 1]);
    }
    return terms[0];
}

/* a b + c, by an adder if that will do. */
INLINED vec add_multiple(vec a, float b, vec c)
{
    return b == 1 ? c + a : b == -1 ? c - a : vec_fma(a, vec_all(b), c);
}

INLINED void transform_inputs(int outputs, const vec *inputs, vec *values)
{
    values[0] = weigh_inputs(outputs, inputs, -1);
    UNROLLED
    for (int pair = 0; pair < outputs / 2; pair++) {
        const vec odd = weigh_inputs(outputs, inputs + 1, pair);
        const vec even = weigh_inputs(outputs, inputs + 2, pair);

        values[1 + 2 * pair] = add_multiple(odd, -point_of(outputs, pair), even);
        values[2 + 2 * pair] = add_multiple(odd, point_of(outputs, pair), even);
    }
    values[outputs + 1] = weigh_inputs(outputs, inputs + 1, -1);
}

INLINED void transform_products(int outputs, const vec *values, vec *results)
{
    results[0] = values[0];
    results[outputs - 1] = values[outputs + 1];
    UNROLLED
    for (int pair = 0; pair < outputs / 2; pair++) {
        const vec below = values[1 + 2 * pair], above = values[2 + 2 * pair];
        float power = 1;

        UNROLLED
        for (int i = 0; i < outputs; i++) {
            const vec both = i % 2 ? above - below : above + below;
            const bool is_first = pair == 0 && i > 0 && i < outputs - 1;

            results[i] = is_first ? both * power : add_multiple(both, power, results[i]);
            power *= point_of(outputs, pair);
        }
    }
}

#endif
