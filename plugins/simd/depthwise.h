/* One line of a depthwise convolution in nhwc, on the calling thread. */
#ifndef SIMD_DEPTHWISE_H
#define SIMD_DEPTHWISE_H

#include "functions.h"
#include "kernel.h"

#define MOST_WINDOW_LINES 32

/* Filters are packed a vector of channels at a time, as [vector][line][tap][lane]. */
static inline int64_t filter_floats(int64_t channels, int64_t taps)
{
    return round_up(channels, LANES) * taps;
}

/* Packs a conv's constant weights as so many `sets` of filters, one after another. */
oar_status pack_filters(const oar_preparation *preparation, const oar_node *conv, int64_t sets,
                        const float **filters) PER_SET(pack_filters);

typedef struct depthwise_line {
    const float *lines[MOST_WINDOW_LINES]; /* those under the window that are no padding */
    int64_t line_count;
    window_axis across;
    int64_t channels;
    int64_t input_step, output_step; /* between pixels */

    const float *filters; /* the taps over the first of `lines` */
    int64_t taps;         /* of a whole filter */
    const float *bias;    /* may be NULL */
    oar_unary_attrs activation;
    float *output;
} depthwise_line;

/* Whether windows along this axis have micro-kernels. Others run a pixel at a time. */
static inline bool is_tiled(const window_axis *across)
{
    return (across->size == 3 || across->size == 5) && across->stride <= 2 &&
           across->dilation == 1 && larger(across->pad_begin, across->pad_end) <= across->size / 2;
}

/* A result's bits do not depend on the pixels and channels that are computed with it. */
void convolve_line(const depthwise_line *line) PER_SET(convolve_line);

/* Microseconds, with the operands in the cache and no activation. */
float line_cost(const window_axis *across, int64_t lines, int64_t channels) PER_SET(line_cost);

#endif
