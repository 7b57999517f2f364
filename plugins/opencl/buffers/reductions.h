/* The arguments of reductions.cl. This file is both C and OpenCL C.
 *
 * A unit is WIDTH elements that lie side by side: four if the innermost run of axes has whole
 * quads, else one. A task combines its terms, which are units, and a team of items shares a task.
 */
#ifndef OPENCL_BUFFERS_REDUCTIONS_H
#define OPENCL_BUFFERS_REDUCTIONS_H

#include "buffers/runs.h"

typedef struct task_layout {
    run_walk tasks, terms; /* they count units, and their strides elements */
    int is_along;       /* the innermost run is reduced, so the lanes of a unit belong together */
    int team_size;      /* a power of two, at most GROUP_SIZE */
    divider neighbours; /* items side by side: a team if `is_along`, else one of each team */
} task_layout;

typedef struct reduction_arguments {
    task_layout layout;
    int kind;
    float divisor;
    int parts;           /* each has its own teams, and its own copy of the result */
    divider part_groups; /* the work groups of a part */
} reduction_arguments;

typedef struct norm_arguments {
    task_layout layout;
    float length, epsilon;
    int is_centered, has_scale, has_bias;
} norm_arguments;

#endif
