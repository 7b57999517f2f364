/* What the host tells depthwise.cl. This file is both C and OpenCL C. */
#ifndef OPENCL_BUFFERS_DEPTHWISE_H
#define OPENCL_BUFFERS_DEPTHWISE_H

#include "kernels/common.h"

typedef struct depthwise_arguments {
    int4 size, x_size;
    window_axis down, across;
    divider quads, patches_across, patches_down;
    product_epilogue epilogue;
} depthwise_arguments;

#endif
