/* What the host tells pool, resize and grid_sample on buffers. This file is both C and OpenCL C. */
#ifndef OPENCL_BUFFERS_SAMPLING_H
#define OPENCL_BUFFERS_SAMPLING_H

#include "kernels/taps.h"

/* How tasks cover a result whose channels come last. Each has `lanes` channels of one position. */
typedef struct picture_tasks {
    int count, lanes;
    divider channels, columns, rows;
} picture_tasks;

/* A team has 2^`down` members along the rows of a window, times 2^`across` along its columns. */
typedef struct pool_launch {
    pool_arguments pool;
    picture_tasks tasks;
    int down, across;
} pool_launch;

typedef struct resize_launch {
    resize_arguments resize;
    picture_tasks tasks;
} resize_launch;

typedef struct sample_launch {
    sample_arguments sample;
    picture_tasks tasks;
    divider pictures_per_grid;
} sample_launch;

#endif
