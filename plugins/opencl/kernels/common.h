/* What the host tells many kernels. This file is both C and OpenCL C.
 *
 * A kernel's parameters are its inputs, its output, its packed filters if it has any, and one
 * struct of arguments. A buffer takes two parameters: its block, and a buffer_view. */
#ifndef OPENCL_KERNELS_COMMON_H
#define OPENCL_KERNELS_COMMON_H

#ifndef __OPENCL_C_VERSION__
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
typedef cl_int2 int2;
typedef cl_int4 int4;
typedef cl_ulong ulong;
#endif

/* The size of a work group, unless a kernel has its own. Some drivers compile again for each. A
 * program's GROUP_SIZE is the usual one or, if the driver needs that, a smaller power of two. */
#define USUAL_GROUP_SIZE 128
#define LEAST_GROUP_SIZE 32

/* What a GPU's caches fetch at once. */
#define LINE_BYTES 128

/* The components of a size, a position or a set of strides. */
enum { AXIS_N, AXIS_C, AXIS_H, AXIS_W };

typedef struct buffer_view {
    ulong offset; /* of the tensor in its block, in bytes */
    int type;     /* of its elements: TYPE_FLOAT32 and so on, with the numbers of oar_dtype */
    int unused;
} buffer_view;

/* Divides by a number with a multiplication and a shift; see `divider_for` and `quotient`. */
typedef struct divider {
    int number;
    unsigned multiplier, shift;
} divider;

typedef struct unary_function {
    int kind;
    float alpha, beta;
} unary_function;

typedef struct product_epilogue {
    float scale;
    int has_bias, has_residual;
    unary_function activation;
} product_epilogue;

/* A window along one axis. Tap k of position i lies at (i * stride + k * dilation - pad) / divisor,
 * if that is a whole number. Only a transposed convolution has a divisor above 1. */
typedef struct window_axis {
    int taps, stride, dilation, pad;
    divider divisor;
    int pad_end;
} window_axis;

/* The most taps a side of a depthwise conv that is fused with a pointwise one. */
#define SEPARABLE_TAPS 5

/* How a weight is packed. Each output has a row of `length` numbers, in which a tap takes `depth`.
 * The rows of `block` outputs are interleaved, and zeros fill whatever is left over.
 *
 * Folding batch norm can take a weight past 65504, or below the smallest half, in a layer whose
 * inputs and outputs fit well. So a row of halves is scaled by a power of two, and the floats that
 * undo this follow the last row. */
typedef struct filter_packing {
    int groups, outputs, taps, inputs; /* a group has `outputs` and `inputs` */
    int output_stride, input_stride;   /* in a group of the weight, where taps lie side by side */
    int depth, length, block;
    int has_halves, top_exponent; /* of a row's largest weight, once it is scaled */
} filter_packing;

#endif
