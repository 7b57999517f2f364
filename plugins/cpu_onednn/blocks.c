#include "blocks.h"

#include <math.h>
#include <string.h>

#define LANES 8

/* At any float's address. A memcpy of this size would be done in two halves. */
typedef float vector __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

INLINED void move_lanes(float *to, const float *from, int64_t lanes)
{
    if (lanes == LANES)
        *(vector *)to = *(const vector *)from;
    else
        memcpy(to, from, (size_t)lanes * sizeof *to);
}

/* Rows are often a few vectors long, which a call of memcpy would not repay. They have at least
 * `lanes` columns, and the last move of each overlaps the one before. */
INLINED void copy_rows(block to, source from, int64_t lanes)
{
    const int64_t last = to.columns - lanes;

    for (int64_t row = 0; row < to.rows; row++) {
        float *out = to.data + row * to.row_step;
        const float *in = from.data + row * from.row_step;

#pragma GCC unroll 2
        for (int64_t i = 0; i < last; i += lanes)
            move_lanes(out + i, in + i, lanes);
        move_lanes(out + last, in + last, lanes);
    }
}

/* Three planes into pixels, as the input of most networks needs. */
INLINED void interleave_colours(block to, source from)
{
#pragma omp simd
    for (int64_t row = 0; row < to.rows; row++) {
        to.data[3 * row] = from.data[row];
        to.data[3 * row + 1] = from.data[row + from.step];
        to.data[3 * row + 2] = from.data[row + 2 * from.step];
    }
}

/* One element at a time, with the longer side of the block in the inner loop. */
INLINED void copy_elements(block to, source from)
{
    if (to.columns >= LANES) {
        for (int64_t row = 0; row < to.rows; row++)
#pragma GCC unroll 4
            for (int64_t i = 0; i < to.columns; i++)
                to.data[row * to.row_step + i] = from.data[row * from.row_step + i * from.step];
        return;
    }
    for (int64_t i = 0; i < to.columns; i++)
#pragma GCC unroll 4
        for (int64_t row = 0; row < to.rows; row++)
            to.data[row * to.row_step + i] = from.data[row * from.row_step + i * from.step];
}

VECTORISED static void copy_loops(const block *to, const source *from)
{
    const int64_t adjacent = from->step == 1 ? to->columns : 1;

    if (adjacent >= 512)
        copy_rows(*to, *from, adjacent);
    else if (adjacent >= LANES)
        copy_rows(*to, *from, LANES);
    else if (adjacent >= 4)
        copy_rows(*to, *from, 4);
    else if (adjacent >= 2)
        copy_rows(*to, *from, 2);
    else if (to->columns == 3 && to->row_step == 3 && from->row_step == 1)
        interleave_colours(*to, *from);
    else
        copy_elements(*to, *from);
}

void copy_block(block to, source from)
{
    copy_loops(&to, &from);
}

VECTORISED static void fill_loops(const block *to, float value)
{
    const int64_t columns = to->columns;

    for (int64_t row = 0; row < to->rows; row++) {
        float *out = to->data + row * to->row_step;
#pragma omp simd
        for (int64_t i = 0; i < columns; i++)
            out[i] = value;
    }
}

void fill_block(block to, float value)
{
    fill_loops(&to, value);
}

/* Max and min keep a NaN on either side. */
INLINED float combine(int32_t kind, float a, float b)
{
    switch (kind) {
    case OAR_BINARY_ADD:
        return a + b;
    case OAR_BINARY_SUB:
        return a - b;
    case OAR_BINARY_MUL:
        return a * b;
    case OAR_BINARY_DIV:
        return a / b;
    case OAR_BINARY_MAX:
        return isnan(a) ? a : a > b ? a : b;
    case OAR_BINARY_MIN:
        return isnan(a) ? a : a < b ? a : b;
    case OAR_BINARY_POW:
        return powf(a, b);
    default:
        return a * (a < 0 ? b : 1);
    }
}

INLINED void combine_rows(int32_t kind, block to, source a, int64_t a_step, source b,
                          int64_t b_step)
{
    for (int64_t row = 0; row < to.rows; row++) {
        float *out = to.data + row * to.row_step;
        const float *left = a.data + row * a.row_step, *right = b.data + row * b.row_step;
        const float first_left = *left, first_right = *right;

#pragma omp simd
        for (int64_t i = 0; i < to.columns; i++)
            out[i] = combine(kind, a_step ? left[i] : first_left, b_step ? right[i] : first_right);
    }
}

/* Two steps of 0 come only with a single column. */
INLINED void combine_by_steps(int32_t kind, block to, source a, source b)
{
    if (a.step == b.step)
        combine_rows(kind, to, a, 1, b, 1);
    else if (a.step)
        combine_rows(kind, to, a, 1, b, 0);
    else
        combine_rows(kind, to, a, 0, b, 1);
}

VECTORISED static void combine_loops(int32_t kind, const block *to, const source *a,
                                     const source *b)
{
    switch (kind) {
#define X(id, name)                                                                                \
    case OAR_BINARY_##id:                                                                          \
        combine_by_steps(OAR_BINARY_##id, *to, *a, *b);                                            \
        break;
        OAR_BINARY_KINDS(X)
#undef X
    }
}

void combine_blocks(int32_t kind, block to, source a, source b)
{
    combine_loops(kind, &to, &a, &b);
}

float fold_row(int32_t kind, const float *from, int64_t count)
{
    float lanes[2 * LANES];
    const int64_t width = sizeof lanes / sizeof *lanes, rows = count / width;
    float total = from[0];
    int64_t done = 1;

    if (rows > 1) {
        memcpy(lanes, from, sizeof lanes);
        accumulate_rows(kind, lanes, width, from + width, width, rows - 1);
        total = lanes[0];
        for (int64_t i = 1; i < width; i++)
            total = combine(kind, total, lanes[i]);
        done = rows * width;
    }
    for (int64_t i = done; i < count; i++)
        total = combine(kind, total, from[i]);
    return total;
}
