/* Constant weights, packed for a multiplier. Integers get a step for each column. */
#ifndef SIMD_LOW_WEIGHTS_H
#define SIMD_LOW_WEIGHTS_H

#include "../held.h"
#include "../product.h"

/* The sum of this many products of levels fits an int32. */
#define MOST_LOW_DEPTH 32768

#define POSITIONS 16 /* in a tile of Winograd's F(2,3) */

/* Panels follow each other, and the last is filled with zeros to a column_unit. */
typedef struct low_matrix {
    const multiplier *multiplier;
    int64_t depth, columns;
    int64_t runs; /* a panel has so many matrices of that depth, one after another */
    const char *data;

    /* Of integers, in whole vectors. A column is stored as its levels plus an offset, which lets
     * those of a model with a zero point fit a byte, and `totals` sums what is stored. */
    const float *scales;
    const int32_t *totals, *offsets; /* `offsets` is NULL if all are 0 */
} low_matrix;

static inline int64_t padded_depth(const low_matrix *matrix)
{
    return round_up(matrix->depth, matrix->multiplier->depth_unit);
}

static inline int64_t column_bytes(const low_matrix *matrix)
{
    return matrix->runs * stored_depth(matrix->multiplier, matrix->depth) *
           format_bytes(matrix->multiplier->format);
}

static inline int64_t matrix_bytes(const low_matrix *matrix)
{
    return column_bytes(matrix) * round_up(matrix->columns, matrix->multiplier->column_unit);
}

static inline int64_t low_panels(const low_matrix *matrix)
{
    return divide_up(matrix->columns, matrix->multiplier->panel_columns);
}

/* The columns of some of the panels. */
static inline range low_columns(const low_matrix *matrix, range panels)
{
    const int64_t width = matrix->multiplier->panel_columns;
    return (range){panels.begin * width, smaller(panels.end * width, matrix->columns)};
}

/* How the terms of a plain column, which run over channels and within those over taps, are packed.
 */
typedef enum term_order {
    AS_THEY_ARE,
    TAPS_IN_COLUMNS, /* as they are, but the columns run over a conv_transpose's taps and filters */
    TAPS_FIRST,
    WINOGRAD /* 3x3 taps become a run of the channels for each position */
} term_order;

/* Packs the weights of a product, and gives an array of its matrices, which the core owns. */
oar_status pack_low(const oar_preparation *preparation, const oar_node *node, const multiplier *by,
                    const weight_matrices *plain, term_order order, const low_matrix **packed)
    PER_SET(pack_low);

#endif
