/* How a kernel tells the host of an index that is out of range. This file is both C and OpenCL C.
 */
#ifndef OPENCL_KERNELS_FAULT_H
#define OPENCL_KERNELS_FAULT_H

#include "kernels/common.h"

typedef struct index_check {
    int least, most;
    char op[120]; /* for the message; the record outlives the kernel, and so holds a copy */
} index_check;

typedef struct fault_record {
    ulong index; /* a signed one */
    index_check check;
    int is_taken, unused;
} fault_record;

#endif
