/* The arguments of attention.cl. This file is both C and OpenCL C. */
#ifndef OPENCL_BUFFERS_ATTENTION_H
#define OPENCL_BUFFERS_ATTENTION_H

#include "buffers/runs.h"

/* The items of a work group stand in rows of this many, which share their queries. */
#define TEAM_SIZE 16

/* What the largest tiles take. */
#define ATTENTION_LOCAL_BYTES (31 << 10)

/* A matrix for each head. Its rows are tokens. */
typedef struct head_matrices {
    run_walk heads;
    int rows, columns;
    int row_step, column_step;
} head_matrices;

typedef struct attention_arguments {
    head_matrices queries, keys, values, mask, result;
    divider query_tiles, slices; /* of a head's result */
    float score_scale, result_scale;
    int has_mask;
} attention_arguments;

#endif
