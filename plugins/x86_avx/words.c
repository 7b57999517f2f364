/* The multipliers of VNNI and AVX512-BF16. A lane is a 32-bit word of four or two terms, and one
 * instruction adds their products with a word of the input to the lane's sum. A register tile is
 * six rows of a panel, as for float32. */
#include "../simd/multiply.h"
#include "multipliers.h"

#include <string.h>

#define MOST_ROWS 6
#define WORD_BYTES 4

typedef enum step_kind { VNNI, BF16 } step_kind;

#if LANES == 16
#define DOT_BYTES "vpdpbusd"
#else
#define DOT_BYTES "%{vex%} vpdpbusd"
#endif

/* In assembly, so that the file needs no more instruction sets than its kernels for float32. */
INLINED void add_words(step_kind kind, vec *sum, vec inputs, vec weights)
{
    if (kind == VNNI)
        __asm__ volatile(DOT_BYTES " %2, %1, %0" : "+v"(*sum) : "v"(inputs), "v"(weights));
    else
        __asm__ volatile("vdpbf16ps %2, %1, %0" : "+v"(*sum) : "v"(inputs), "v"(weights));
}

typedef struct shape {
    step_kind kind;
    int rows, vectors;
} shape;

INLINED void add_step(shape tile, vec *sums, const char *const *inputs, int64_t at,
                      const float *weights)
{
    vec columns[PANEL_VECTORS];

    UNROLLED
    for (int v = 0; v < tile.vectors; v++)
        columns[v] = vec_load(weights + v * LANES);
    UNROLLED
    for (int r = 0; r < tile.rows; r++) {
        float word;

        memcpy(&word, inputs[r] + at, sizeof word);
        UNROLLED
        for (int v = 0; v < tile.vectors; v++)
            add_words(tile.kind, &sums[r * tile.vectors + v], vec_all(word), columns[v]);
    }
}

/* What the tiles of one task share. */
typedef struct progress {
    const char *ahead;
    int64_t ahead_step; /* for four words */
    int64_t row_bytes;
} progress;

INLINED void multiply_rows(shape tile, const tile_task *task, progress *state, int64_t row)
{
    const int width = tile.vectors * LANES;
    const int64_t bytes = state->row_bytes, fours = bytes & -(4 * WORD_BYTES);
    const float *weights = (const float *)task->weights;
    const char *inputs[MOST_ROWS], *ahead = state->ahead;
    vec sums[MOST_ROWS * PANEL_VECTORS];
    int64_t at = 0;

    UNROLLED
    for (int r = 0; r < tile.rows; r++) {
        inputs[r] = task->inputs + (row + r) * task->input_step;
        KEEP_IN_REGISTER(inputs[r]);
    }
    UNROLLED
    for (int i = 0; i < tile.rows * tile.vectors; i++)
        __asm__ volatile("vxorps %x0, %x0, %x0" : "=v"(sums[i]));
    for (; at != fours; at += 4 * WORD_BYTES, weights += 4 * width, ahead += state->ahead_step) {
        UNROLLED
        for (int i = 0; i < 4; i++)
            add_step(tile, sums, inputs, at + i * WORD_BYTES, weights + i * width);
        UNROLLED
        for (int line = 0; line < width / LINE_FLOATS; line++)
            __builtin_prefetch(ahead + sizeof(float) * LINE_FLOATS * line, 0, 2);
    }
    for (; at != bytes; at += WORD_BYTES, weights += width)
        add_step(tile, sums, inputs, at, weights);
    state->ahead = ahead;

    UNROLLED
    for (int i = 0; i < tile.rows * tile.vectors; i++)
        vec_store((float *)task->sums + (row + i / tile.vectors) * PANEL_COLUMNS +
                      i % tile.vectors * LANES,
                  sums[i]);
}

/* The last rows go in tiles of four, two and one. */
INLINED void multiply_width(step_kind kind, int vectors, const tile_task *task)
{
    const int64_t bytes = task->depth * (kind == VNNI ? 1 : 2);
    const uint32_t rounds =
        (uint32_t)(divide_up(task->rows, MOST_ROWS) * divide_up(bytes, 4 * WORD_BYTES));
    progress state = {task->ahead, ((uint32_t)task->ahead_bytes + rounds - 1) / rounds, bytes};
    int64_t row = 0;

    for (; task->rows - row >= MOST_ROWS; row += MOST_ROWS)
        multiply_rows((shape){kind, MOST_ROWS, vectors}, task, &state, row);
    UNROLLED
    for (int i = 0; i < 3; i++)
        if (task->rows - row >= 4 >> i) {
            multiply_rows((shape){kind, 4 >> i, vectors}, task, &state, row);
            row += 4 >> i;
        }
}

INLINED void multiply_as(step_kind kind, const tile_task *task)
{
    UNROLLED
    for (int i = 0; i < PANEL_VECTORS; i++)
        if (task->columns == (i + 1) * LANES)
            multiply_width(kind, i + 1, task);
}

#define MULTIPLIER(id, kind, its_format, terms, its_speed)                                         \
    static void multiply_##id(const tile_task *task)                                               \
    {                                                                                              \
        multiply_as(kind, task);                                                                   \
    }                                                                                              \
    extern const multiplier id PER_SET(id);                                                        \
    const multiplier id = {.format = (its_format),                                                 \
                           .group = (terms),                                                       \
                           .row_unit = 1,                                                          \
                           .depth_unit = (terms),                                                  \
                           .column_unit = LANES,                                                   \
                           .tile_rows = 4 * MOST_ROWS,                                             \
                           .panel_columns = PANEL_COLUMNS,                                         \
                           .cache_bytes = 1 << 20,                                                 \
                           .speed = (its_speed),                                                   \
                           .multiply = multiply_##id}

MULTIPLIER(vnni, VNNI, BYTES, 4, 3.8f);
#if LANES == 16
MULTIPLIER(bf16, BF16, HALVES, 2, 1.9f);
#endif
