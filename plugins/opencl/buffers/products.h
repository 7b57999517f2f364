/* What the host tells products.cl. This file is both C and OpenCL C. */
#ifndef OPENCL_BUFFERS_PRODUCTS_H
#define OPENCL_BUFFERS_PRODUCTS_H

#include "kernels/common.h"

/* Tiles are made of chunks: this many bytes along the summed axis. */
#define CHUNK_BYTES 16

/* A row of sums in local memory is this much longer than the tile's, to spread it over banks. */
#define SLAB_PADDING 8

/* How the rows of the left matrix come from x. */
#define READS_POINTS 0    /* in chunks, from a window of one tap that lies in x */
#define READS_WINDOWS 1   /* in chunks */
#define READS_ELEMENTS 2  /* one by one, with any strides and from either type */
#define READS_DEPTHWISE 3 /* as the results of a depthwise conv of x */

/* One launch computes `count` products: the groups of a conv, or the matrices of a batch. Each has
 * a row for each position of the result, and sums over the taps and their input channels. */
typedef struct product_arguments {
    int4 x_strides;
    int x_height, x_width;
    window_axis down, across;
    divider height, width; /* of the result */
    divider inputs, taps;  /* in one tap, and across the window */
    int rows, columns, depth;
    divider row_tiles, column_tiles;

    /* A product's number has two digits, and each moves through x and through the filters. */
    int count;
    divider low_digit;
    int2 x_steps, filter_steps;
    int result_step, bias_step;
    int result_pitch;
    int filter_rows, filter_length, filter_lines;

    product_epilogue epilogue, depthwise;
} product_arguments;

#endif
