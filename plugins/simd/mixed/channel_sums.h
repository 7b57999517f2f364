/* Averages over the pixels of images in nhwc. They are summed line by line, whichever kernel does
 * it, so that their bits do not depend on the plan. */
#ifndef SIMD_CHANNEL_SUMS_H
#define SIMD_CHANNEL_SUMS_H

#include "../kernel.h"

/* The distance between the sums of two lines. */
static inline int64_t sums_step(int64_t channels)
{
    return round_up(channels, LINE_FLOATS);
}

/* The sums of `pixels` that start `step` apart. `sums` gets whole vectors. */
void sum_line(float *sums, const float *from, int64_t pixels, int64_t step, int64_t channels)
    PER_SET(sum_line);

/* The average of each image of a tensor, from the sums of all its lines. */
void average_lines(float *to, const float *sums, const oar_shape *tensor) PER_SET(average_lines);

/* A line runs along the last axis. */
static inline int64_t lines_per_image(const oar_shape *tensor)
{
    return oar_shape_product(tensor, 2, tensor->rank - 1);
}

static inline uint64_t sums_bytes(const oar_shape *tensor)
{
    return (uint64_t)(tensor->dims[0] * lines_per_image(tensor) * sums_step(tensor->dims[1])) *
           sizeof(float);
}

#endif
