/* Where the elements along some axes lie. Axes that continue each other's stride make one run.
 * This file is both C and OpenCL C. */
#ifndef OPENCL_BUFFERS_RUNS_H
#define OPENCL_BUFFERS_RUNS_H

#include "kernels/common.h"

/* Enough for every other one of eight axes. */
#define MAX_RUNS 4

/* The innermost run comes first. */
typedef struct run_walk {
    int count, depth;
    divider sizes[MAX_RUNS];
    int strides[MAX_RUNS];
} run_walk;

#endif
