/* Where the elements along some axes lie. Axes that continue each other's stride make one run.
 * This file is both C and OpenCL C. */
#ifndef OPENCL_BUFFERS_RUNS_H
#define OPENCL_BUFFERS_RUNS_H

#include "kernels/common.h"

/* Enough for every other one of eight axes. */
#define MAX_RUNS 4

/* The innermost run comes first. It starts as zeros, with a `count` of 1. */
typedef struct run_walk {
    int count, depth;
    divider sizes[MAX_RUNS];
    int strides[MAX_RUNS];
} run_walk;

#ifndef __OPENCL_C_VERSION__
#include <stdbool.h>
#include <stdint.h>

/* Adds an axis outside the others. False if that would make too many runs. */
bool add_outer_axis(run_walk *walk, int64_t size, int64_t stride);
#endif

#endif
