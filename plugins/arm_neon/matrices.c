/* The int8 multiplier of i8mm. One instruction multiplies eight terms of two rows by those of two
 * columns. usmmla is the form of smmla whose rows are unsigned, as tensors of bytes are.
 *
 * Joining two rows in a register takes a vector pipe, so a strip is woven once for all its tiles. A
 * register tile is three pairs of rows by eight pairs of columns. */
#include "multipliers.h"

#include "../simd/kernel.h"

#define MOST_ROWS 6
#define BLOCK_COLUMNS 16
#define STEP_TERMS 8

typedef struct shape {
    int row_pairs, column_pairs;
} shape;

/* Of each 16 terms of a pair, the upper row gets the first eight of both, and the lower one the
 * rest. A last row without a partner is paired with itself. */
static void weave(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t rows,
                  int64_t depth)
{
    for (; rows > 0; rows -= 2, to += 2 * to_step, from += 2 * from_step) {
        const uint8_t *upper = (const uint8_t *)from, *lower = upper + (rows > 1 ? from_step : 0);
        int64_t at = 0;

        for (; at + 2 * STEP_TERMS <= depth; at += 2 * STEP_TERMS) {
            const uint64x2_t a = (uint64x2_t)vld1q_u8(upper + at),
                             b = (uint64x2_t)vld1q_u8(lower + at);

            vst1q_u8((uint8_t *)to + at, (uint8x16_t)vzip1q_u64(a, b));
            vst1q_u8((uint8_t *)to + to_step + at, (uint8x16_t)vzip2q_u64(a, b));
        }
        if (at < depth)
            vst1q_u8((uint8_t *)to + at, vcombine_u8(vld1_u8(upper + at), vld1_u8(lower + at)));
    }
}

/* `inputs` has every other row's start. */
INLINED void take_step(shape tile, vec *sums, const char *const *inputs, int64_t at,
                       const vec *weights)
{
    vec rows[MOST_ROWS / 2], columns;

    UNROLLED
    for (int r = 0; r < tile.row_pairs; r++)
        __asm__ volatile("ldr %q0, [%1, %2]" : "=w"(rows[r]) : "r"(inputs[r]), "r"(at));
    FETCH_AHEAD(weights, 0);
    FETCH_AHEAD(weights, 64);
    UNROLLED
    for (int c = 0; c < tile.column_pairs; c++) {
        __asm__ volatile("ldr %q0, %1" : "=w"(columns) : "m"(weights[c]));
        UNROLLED
        for (int r = 0; r < tile.row_pairs; r++)
            __asm__ volatile(NEWER("usmmla %0.4s, %1.16b, %2.16b")
                             : "+w"(sums[r * tile.column_pairs + c])
                             : "w"(rows[r]), "w"(columns));
    }
}

INLINED void multiply_tile(shape tile, const tile_task *task, int64_t row, int64_t column)
{
    const vec *weights = (const vec *)(task->weights + column * task->depth);
    float *to = (float *)task->sums + row * TILE_COLUMNS + column;
    const char *inputs[MOST_ROWS / 2];
    vec sums[MOST_ROWS / 2 * BLOCK_COLUMNS / 2];

    UNROLLED
    for (int r = 0; r < tile.row_pairs; r++)
        inputs[r] = task->inputs + (row + 2 * r) * task->input_step;
    UNROLLED
    for (int i = 0; i < tile.row_pairs * tile.column_pairs; i++)
        __asm__ volatile("movi %0.16b, 0" : "=w"(sums[i]));

    /* The steps go down to the lower row and back up to the upper one, in turn. */
    for (int64_t left = task->depth, at = 0, turn = task->input_step; left; left -= STEP_TERMS) {
        take_step(tile, sums, inputs, at, weights);
        weights += tile.column_pairs;
        at += turn;
        turn = 2 * STEP_TERMS - turn;
    }

    UNROLLED
    for (int i = 0; i < tile.row_pairs * tile.column_pairs; i += 2) {
        const float64x2_t left = (float64x2_t)sums[i], right = (float64x2_t)sums[i + 1];
        float *upper = to + i / tile.column_pairs * 2 * TILE_COLUMNS + i % tile.column_pairs * 2;

        vec_store(upper, (vec)vzip1q_f64(left, right));
        vec_store(upper + TILE_COLUMNS, (vec)vzip2q_f64(left, right));
    }
}

INLINED void multiply_block(int column_pairs, const tile_task *task, int64_t column)
{
    for (int64_t row = 0; row < task->rows; row += MOST_ROWS)
        if (task->rows - row > 4)
            multiply_tile((shape){3, column_pairs}, task, row, column);
        else if (task->rows - row > 2)
            multiply_tile((shape){2, column_pairs}, task, row, column);
        else
            multiply_tile((shape){1, column_pairs}, task, row, column);
}

USES("i8mm") static void multiply_usmmla(const tile_task *task)
{
    for (int64_t column = 0; column < task->columns; column += BLOCK_COLUMNS)
        if (task->columns - column < BLOCK_COLUMNS)
            multiply_block(BLOCK_COLUMNS / 4, task, column);
        else
            multiply_block(BLOCK_COLUMNS / 2, task, column);
}

const multiplier neon_usmmla = {.format = BYTES,
                                .group = STEP_TERMS,
                                .row_unit = 1,
                                .depth_unit = STEP_TERMS,
                                .column_unit = BLOCK_COLUMNS / 2,
                                .block_columns = BLOCK_COLUMNS,
                                .tile_rows = TILE_ROWS,
                                .panel_columns = TILE_COLUMNS,
                                .cache_bytes = 1 << 19,
                                .speed = 7.8f,
                                .multiply = multiply_usmmla,
                                .weave = weave};
