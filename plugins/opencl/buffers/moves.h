/* What the host tells the kernels that move elements. This file is both C and OpenCL C.
 * Counts and strides are in elements. */
#ifndef OPENCL_BUFFERS_MOVES_H
#define OPENCL_BUFFERS_MOVES_H

#include "kernels/common.h"

#define MOVE_RANK 12
#define UNITS_PER_ITEM 4
#define TILE_SIDE 32
#define JOINED_PARTS 8

/* Of an axis of the result, `length` positions from `begin` on lie in x, `stride` apart. */
typedef struct move_axis {
    divider count;
    int stride, begin, length;
} move_axis;

typedef struct move_arguments {
    int count, lanes, start, rank;
    move_axis axes[MOVE_RANK]; /* the innermost first */
    unsigned padding[4];       /* a unit of it; float32 stands for float16 */
} move_arguments;

/* A step along an axis of tiles moves this far in x and in the result. */
typedef struct tile_axis {
    divider count;
    int x_stride, result_stride;
} tile_axis;

/* The result's rows lie along `across`, and those of x along `down`. */
typedef struct turn_arguments {
    int tiles, start, rank;
    tile_axis across, down;
    divider tiles_across, tiles_down;
    tile_axis others[MOVE_RANK];
} turn_arguments;

/* Each row of the result has a row of each part. One launch writes `width` of it, from `start` on.
 */
typedef struct join_arguments {
    int count, lanes;
    int row_length, start;
    divider width;
    int ends[JOINED_PARTS]; /* from `start` */
} join_arguments;

#endif
