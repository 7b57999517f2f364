/* What pool, resize and grid_sample are told on both images and buffers. This file is both C and
 * OpenCL C. A size is the four axes of a picture. */
#ifndef OPENCL_KERNELS_TAPS_H
#define OPENCL_KERNELS_TAPS_H

#include "kernels/common.h"

typedef struct pool_arguments {
    int4 size, x_size;
    window_axis rows, columns;
    int is_average, count_padding, adaptive;
    int team_size;
} pool_arguments;

typedef struct resize_arguments {
    int4 size, x_size;
    float row_step, column_step, center, offset;
    int is_linear;
} resize_arguments;

typedef struct sample_arguments {
    int4 size, x_size;
    int taps; /* along each axis: 1 for nearest, 2 for linear and 4 for cubic */
    int has_zeros_outside, reflects;
    int aligns_corners, rounds_away;
} sample_arguments;

#endif
