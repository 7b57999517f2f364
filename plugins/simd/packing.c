/* Packing a matrix into panels. */
#include "multiply.h"

/* Each of these fills one vector's width of a panel, from `count` columns. */

static void copy_rows(float *to, int64_t width, const plain_matrix *matrix, const float *from,
                      int64_t count)
{
    const int64_t depth = matrix->depth, step = matrix->depth_step;
    const float scale = matrix->scale;

    for (int64_t k = 0; k < depth; k++)
        vec_store(to + k * width, scale * vec_load_up_to(from + k * step, count));
}

static void turn_columns(float *to, int64_t width, const plain_matrix *matrix, const float *from,
                         int64_t count)
{
    const int64_t depth = matrix->depth, step = matrix->column_step;
    const float scale = matrix->scale;

    for (int64_t k = 0; k < depth; k += LANES) {
        vec square[LANES];

        UNROLLED
        for (int i = 0; i < LANES; i++)
            square[i] = i < count ? vec_load_up_to(from + i * step + k, depth - k) : vec_zero();
        vec_transpose(square);
        UNROLLED
        for (int i = 0; i < LANES; i++)
            if (k + i < depth)
                vec_store(to + (k + i) * width, scale * square[i]);
    }
}

static void gather_columns(float *to, int64_t width, const plain_matrix *matrix, const float *from,
                           int64_t count)
{
    for (int64_t k = 0; k < matrix->depth; k++)
        for (int64_t i = 0; i < LANES; i++)
            to[k * width + i] =
                i < count ? matrix->scale * from[k * matrix->depth_step + i * matrix->column_step]
                          : 0;
}

packed_matrix pack_matrix(float *to, const plain_matrix *from)
{
    for (int64_t first = 0, width; first < from->columns; first += width) {
        width = panel_vectors(from->columns - first) * LANES;
        for (int64_t column = first; column < first + width; column += LANES)
            (from->column_step == 1 ? copy_rows
             : from->depth_step == 1
                 ? turn_columns
                 : gather_columns)(to + first * from->depth + column - first, width, from,
                                   from->data + column * from->column_step, from->columns - column);
    }
    return (packed_matrix){to, from->depth, from->columns};
}
