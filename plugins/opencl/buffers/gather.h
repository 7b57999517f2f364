/* The arguments of gather.cl. This file is both C and OpenCL C.
 *
 * The whole is the tensor that the indices point into, and the picked elements are the result of a
 * gather or the updates of a scatter. Both are seen as [outer, axis, inner], in units of `lanes`
 * elements that share an index. */
#ifndef OPENCL_BUFFERS_GATHER_H
#define OPENCL_BUFFERS_GATHER_H

#include "buffers/runs.h"
#include "kernels/fault.h"

typedef struct index_arguments {
    run_walk indices; /* that of each picked unit */
    divider inner, picks;
    int lanes;
    index_check check;
} index_arguments;

typedef struct scatter_arguments {
    index_arguments picks;
    int count;          /* of the whole's units */
    divider size;       /* of its axis */
    int replaces, kind; /* the kind is that of a reduction */
} scatter_arguments;

#endif
