/* A multiplier is a processor's way to multiply matrices at a low precision. It only makes sums:
 * the code in low/ prepares its operands, and turns its sums into results. */
#ifndef SIMD_MULTIPLIER_H
#define SIMD_MULTIPLIER_H

#include <stdbool.h>
#include <stdint.h>

typedef enum number_format {
    FLOATS,
    HALVES, /* the instruction set's HALF_DTYPE */
    BYTES,
    SHORTS /* levels of 8 bits in int16, which leaves room for Winograd's sums */
} number_format;

#define MOST_TILE_ROWS 32
#define MOST_TILE_COLUMNS 64

/* sums[row][column] = the sum over k of inputs[row][k] * weights[k][column], as int32 or, for
 * HALVES, as float. A sum's bits must not depend on the rows and columns beside it. */
typedef struct tile_task {
    int64_t rows;           /* up to tile_rows */
    int64_t depth, columns; /* multiples of their units, the latter up to panel_columns */
    const char *inputs;     /* rows can be read up to a multiple of row_unit */
    int64_t input_step;     /* in bytes */
    const int32_t *offsets; /* where each depth_unit of a row starts; NULL if they are adjacent */
    const char *weights;    /* [depth / group][columns][group], aligned to a vector */
    void *sums;             /* [tile_rows][panel_columns], aligned likewise */

    const char *ahead; /* weights to prefetch meanwhile */
    int64_t ahead_bytes;
} tile_task;

typedef struct multiplier {
    number_format format; /* of the inputs and the weights */
    bool is_signed;       /* for BYTES: the inputs are, as the weights always are */
    bool takes_offsets;
    int64_t group; /* the terms of one column that lie side by side, in 2, 4 or 8 bytes */
    int64_t row_unit, depth_unit, column_unit; /* the last is whole vectors */
    int64_t tile_rows;                         /* a multiple of row_unit */
    int64_t panel_columns;                     /* a multiple of column_unit */

    int64_t block_columns; /* unless 0, a task's weights are a series of matrices this wide */
    int64_t cache_bytes;   /* the second-level cache of a usual core that has it */
    float speed;           /* its multiply-adds in the time of one at float32 */

    void (*multiply)(const tile_task *task);
    /* May be NULL. Else each row of inputs and each column of weights has one more group after its
     * `depth` terms, which this fills in from them. Terms that only pad the depth are 0. */
    void (*seal)(char *first, int64_t step, int64_t count, int64_t depth);
    /* May be NULL. Else `multiply` reads its inputs as this writes them. `to` may be `from`, and
     * has room for whole tiles of rows, in units of 16 bytes. */
    void (*weave)(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t rows,
                  int64_t depth);
    /* Both or none: around each thread's calls within one loop. */
    void (*enter)(void);
    void (*leave)(void);
} multiplier;

/* The terms that a row or a column of this depth takes up. */
static inline int64_t stored_depth(const multiplier *by, int64_t depth)
{
    return (depth + by->depth_unit - 1) / by->depth_unit * by->depth_unit +
           (by->seal ? by->group : 0);
}

#endif
