/* What the host tells the element-wise kernels. This file is both C and OpenCL C. */
#ifndef OPENCL_BUFFERS_CHAINS_H
#define OPENCL_BUFFERS_CHAINS_H

#include "kernels/common.h"

#define CHAIN_OPERANDS 5
#define CHAIN_STEPS 8
#define CHAIN_RANK 8

/* A step reads operands, by their positions, and these two results of earlier steps. */
enum { SOURCE_SAVED = CHAIN_OPERANDS, SOURCE_LAST };

enum { STEP_UNARY, STEP_BINARY, STEP_COMPARE, STEP_SELECT, STEP_SNAP, STEP_CAST };

typedef struct chain_step {
    int action;
    unary_function function; /* a snap has `rounds_away`, `step` and `scale` here */
    float least, most;       /* of a snap */
    int sources[3];
    int is_saved;
} chain_step;

/* Some neighbouring axes of the result, along which each operand either runs or repeats. */
typedef struct chain_axis {
    divider count;
    int strides[CHAIN_OPERANDS];
} chain_axis;

typedef struct chain_arguments {
    int count; /* of the result's elements */
    int lanes; /* how many of them a work item computes: 4 or 1 */
    int operand_count, step_count, rank;
    chain_axis axes[CHAIN_RANK]; /* the innermost first */
    chain_step steps[CHAIN_STEPS];
} chain_arguments;

#endif
