/* What the host tells the kernels on images. This file is both C and OpenCL C.
 * A size is the four axes of an image, as recipe/image.h describes them. */
#ifndef OPENCL_IMAGES_ARGUMENTS_H
#define OPENCL_IMAGES_ARGUMENTS_H

#include "kernels/taps.h"

/* The pixels that a work item of matmul computes. */
#define TILE 4

/* The blocks of output channels that a work item of a separable conv computes. */
#define SEPARABLE_BLOCKS 8

/* The operands that one launch of concat reads: as many as a pixel can come from. */
#define CONCAT_PARTS 4

#define GATHER_RANK 8

/* Where an operand's axes are matched with the result's, there are two more choices. */
enum { AXIS_SUMMED = AXIS_W + 1, AXIS_NONE };

typedef struct layout_arguments {
    int4 size;
    int4 strides; /* of the buffer, in elements */
} layout_arguments;

typedef struct unary_arguments {
    int4 size;
    unary_function function;
} unary_arguments;

typedef struct snap_arguments {
    int4 size;
    float step, scale;
    int least, most;
    int rounds_away;
} snap_arguments;

/* An operand that is broadcast or transposed: `follows` gives the result's axis for each of its
 * own. */
typedef struct matched_operand {
    int4 size;
    int4 follows;
} matched_operand;

/* For binary and compare. */
typedef struct binary_arguments {
    int4 size;
    matched_operand a, b;
    int kind;
} binary_arguments;

typedef struct select_arguments {
    int4 size;
    matched_operand condition, a, b;
} select_arguments;

enum {
    CONV_DENSE,     /* the four lanes of a result read the same input channels */
    CONV_DEPTHWISE, /* each lane reads its own channel */
    CONV_GROUPED    /* a group may start at any lane */
};

typedef struct conv_arguments {
    int4 size, x_size;
    window_axis rows, columns;
    divider height, width; /* of the result */
    divider tiles;         /* that one block of channels has */
    divider outputs_per_group;
    int depth, length; /* of the packed filter */
    int scales_start;  /* in it, counted in floats; 0 if it has none */
    int filter_lines;
    int method, writes_halves;
    int team_size, crew_size, crew_count;
    product_epilogue epilogue;
} conv_arguments;

typedef struct separable_arguments {
    conv_arguments pointwise; /* with the depthwise conv's x and window */
    product_epilogue depthwise;
} separable_arguments;

#define GATE_CHANNELS 1024

typedef struct gate_layer {
    int depth, outputs;
    int team_size;
    product_epilogue epilogue;
} gate_layer;

typedef struct gate_arguments {
    int4 size;
    gate_layer first, second;
    unary_function last;
} gate_arguments;

typedef struct matmul_arguments {
    int4 size;
    matched_operand a, b, bias;
    int depth;
    product_epilogue epilogue;
} matmul_arguments;

/* For reduce and softmax. The elements of a box are combined, and `boxes` of them make up x. */
typedef struct reduce_arguments {
    int4 x_size, box, boxes;
    int kind;
    int team_size;
} reduce_arguments;

typedef struct normalize_arguments {
    reduce_arguments rows;
    int4 vector_size; /* of the scale and the bias */
    float epsilon;
    int is_centered, has_scale, has_bias;
} normalize_arguments;

/* The result's row-major index has `rank` digits, fastest first, each below its count. Weighted by
 * the strides, and from `start` on, they give the row-major index in x. */
typedef struct gather_arguments {
    int4 size, x_size;
    int counts[GATHER_RANK], strides[GATHER_RANK];
    int rank, start;
} gather_arguments;

/* One launch writes the box of the result that starts at `origin`. */
typedef struct concat_arguments {
    int4 size, origin, box;
    int4 starts, lengths; /* of each part, along the axis */
    int axis;
} concat_arguments;

typedef struct pad_arguments {
    int4 size, x_size, begins;
    float value;
} pad_arguments;

#endif
