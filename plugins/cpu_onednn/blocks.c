#include "blocks.h"

#include <math.h>
#include <string.h>

typedef float quad __attribute__((vector_size(4 * sizeof(float)), aligned(4), may_alias));

/* Up to this many columns, starting a row costs as much as its work. */
#define SHORT_ROW 32
#define JOINED_ROWS (2 * LANES)

/* Kinds of `combine` for the powers that models use most. */
enum { SQUARE = OAR_BINARY_COUNT, CUBE };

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

INLINED quad interleave(quad a, quad b, int first)
{
    return (quad){a[first], b[first], a[first + 1], b[first + 1]};
}

INLINED quad join_pairs(quad a, quad b, int first)
{
    return (quad){a[first], a[first + 1], b[first], b[first + 1]};
}

INLINED void transpose_square(float *to, int64_t row_step, const float *from, int64_t step)
{
    const quad a = *(const quad *)from, b = *(const quad *)(from + step);
    const quad c = *(const quad *)(from + 2 * step), d = *(const quad *)(from + 3 * step);
    const quad ab_low = interleave(a, b, 0), ab_high = interleave(a, b, 2);
    const quad cd_low = interleave(c, d, 0), cd_high = interleave(c, d, 2);

    *(quad *)to = join_pairs(ab_low, cd_low, 0);
    *(quad *)(to + row_step) = join_pairs(ab_low, cd_low, 2);
    *(quad *)(to + 2 * row_step) = join_pairs(ab_high, cd_high, 0);
    *(quad *)(to + 3 * row_step) = join_pairs(ab_high, cd_high, 2);
}

/* The source's rows are adjacent. The last square of a side overlaps the one before. */
INLINED void transpose_squares(block to, source from)
{
    for (int64_t down = 0; down < to.rows; down += 4)
        for (int64_t across = 0; across < to.columns; across += 4) {
            const int64_t row = down + 4 > to.rows ? to.rows - 4 : down;
            const int64_t column = across + 4 > to.columns ? to.columns - 4 : across;

            transpose_square(to.data + row * to.row_step + column, to.row_step,
                             from.data + row + column * from.step, from.step);
        }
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
    else if (from->row_step == 1 && to->rows >= 4 && to->columns >= 4)
        transpose_squares(*to, *from);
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
    case SQUARE:
        return a * a;
    case CUBE:
        return a * a * a;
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

/* Rows of 4 to 7 columns, as two overlapping quads. Both are read before either is written. */
INLINED void combine_narrow_rows(int32_t kind, block to, source a, source b)
{
    const int64_t last = to.columns - 4;

    for (int64_t row = 0; row < to.rows; row++) {
        const float *left = a.data + row * a.row_step, *right = b.data + row * b.row_step;
        float head[4], tail[4];

#pragma omp simd
        for (int i = 0; i < 4; i++) {
            head[i] = combine(kind, left[i], right[i]);
            tail[i] = combine(kind, left[last + i], right[last + i]);
        }
        move_lanes(to.data + row * to.row_step, head, 4);
        move_lanes(to.data + row * to.row_step + last, tail, 4);
    }
}

/* Two steps of 0 come only with a single column. */
INLINED void combine_by_steps(int32_t kind, block to, source a, source b)
{
    if (a.step && b.step && to.columns >= 4 && to.columns < LANES)
        combine_narrow_rows(kind, to, a, b);
    else if (a.step == b.step)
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
    case SQUARE:
        combine_rows(SQUARE, *to, *a, 1, *b, 0);
        break;
    case CUBE:
        combine_rows(CUBE, *to, *a, 1, *b, 0);
        break;
    }
}

static bool is_dense(block to, source from)
{
    return from.step == 1 && from.row_step == to.columns;
}

static bool repeats_row(source from)
{
    return from.step == 1 && from.row_step == 0;
}

/* Pixels of a few channels, each with the same row, as in a batch norm. Many of them are joined
 * into one row of whole vectors. */
static void combine_joined_rows(int32_t kind, block to, source a, source b)
{
    const int64_t width = JOINED_ROWS * to.columns, joined = to.rows / JOINED_ROWS;
    const block rest = {to.data + joined * width, 0, 1, to.rows % JOINED_ROWS * to.columns};
    source *dense = repeats_row(a) ? &b : &a, *row = repeats_row(a) ? &a : &b;
    float repeated[JOINED_ROWS * SHORT_ROW] = {0};

    copy_block((block){repeated, to.columns, JOINED_ROWS, to.columns}, *row);
    row->data = repeated;
    dense->row_step = width;
    combine_loops(kind, &(block){to.data, width, joined, width}, &a, &b);
    dense->data += joined * width;
    if (rest.columns > 0)
        combine_loops(kind, &rest, &a, &b);
}

void combine_blocks(int32_t kind, block to, source a, source b)
{
    if (kind == OAR_BINARY_POW && b.step == 0 && b.row_step == 0)
        kind = *b.data == 2 ? SQUARE : *b.data == 3 ? CUBE : kind;
    if (to.columns <= SHORT_ROW && to.rows >= 2 * JOINED_ROWS && to.row_step == to.columns &&
        ((is_dense(to, a) && repeats_row(b)) || (repeats_row(a) && is_dense(to, b))))
        combine_joined_rows(kind, to, a, b);
    else
        combine_loops(kind, &to, &a, &b);
}

INLINED void fold_lanes(int32_t kind, float *totals, const float *from, int count)
{
#pragma omp simd
    for (int i = 0; i < count; i++)
        totals[i] = combine(kind, totals[i], from[i]);
}

INLINED float fold_numbers(int32_t kind, const float *from, int64_t count)
{
    float total = from[0];
    int64_t done = 1;

    if (count >= 2 * LANES) {
        float even[LANES], odd[LANES];

        move_lanes(even, from, LANES);
        move_lanes(odd, from + LANES, LANES);
        for (done = 2 * LANES; done + 2 * LANES <= count; done += 2 * LANES) {
            fold_lanes(kind, even, from + done, LANES);
            fold_lanes(kind, odd, from + done + LANES, LANES);
        }
        fold_lanes(kind, even, odd, LANES);
        fold_lanes(kind, even, even + 4, 4);
        total = combine(kind, combine(kind, even[0], even[1]), combine(kind, even[2], even[3]));
    }
    for (; done < count; done++)
        total = combine(kind, total, from[done]);
    return total;
}

VECTORISED static float fold_loops(int32_t kind, const float *from, int64_t count)
{
    switch (kind) {
    case OAR_BINARY_ADD:
        return fold_numbers(OAR_BINARY_ADD, from, count);
    case OAR_BINARY_MUL:
        return fold_numbers(OAR_BINARY_MUL, from, count);
    case OAR_BINARY_MAX:
        return fold_numbers(OAR_BINARY_MAX, from, count);
    default:
        return fold_numbers(OAR_BINARY_MIN, from, count);
    }
}

float fold_row(int32_t kind, const float *from, int64_t count)
{
    return fold_loops(kind, from, count);
}
