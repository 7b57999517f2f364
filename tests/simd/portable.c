/* A plugin of the vector kernels in plain C, with multipliers in the shapes of AMX. */
#include "../../plugins/simd/entry.h"

#include <string.h>

extern const simd_set portable_set;

static float from_bfloat16(const char *from, int64_t index)
{
    uint16_t halves[2] = {0};
    float number;

    memcpy(&halves[1], from + 2 * index, sizeof *halves);
    memcpy(&number, halves, sizeof number);
    return number;
}

/* Where term k of a row is, if terms take so many bytes. */
static const char *term_at(const tile_task *task, int64_t row, int64_t k, int64_t bytes)
{
    const int64_t at = k * bytes;
    return task->inputs + row * task->input_step +
           (task->offsets ? task->offsets[at / 64] + at % 64 : at);
}

/* As AMX does, these read and write whole units of rows. */
static void multiply_bytes(const tile_task *task)
{
    for (int64_t row = 0; row < (task->rows + 15) / 16 * 16; row++)
        for (int64_t column = 0; column < task->columns; column++) {
            const int8_t *weights = (const int8_t *)task->weights + 4 * column;
            int32_t sum = 0;

            for (int64_t k = 0; k < task->depth; k += 4, weights += 4 * task->columns)
                for (int i = 0; i < 4; i++)
                    sum += (uint8_t)term_at(task, row, k, 1)[i] * weights[i];
            ((int32_t *)task->sums)[row * 32 + column] = sum;
        }
}

static void multiply_halves(const tile_task *task)
{
    for (int64_t row = 0; row < (task->rows + 15) / 16 * 16; row++)
        for (int64_t column = 0; column < task->columns; column++) {
            float sum = 0;

            for (int64_t k = 0; k < task->depth; k++)
                sum += from_bfloat16(term_at(task, row, k, 2), 0) *
                       from_bfloat16(task->weights, 2 * (k / 2 * task->columns + column) + k % 2);
            ((float *)task->sums)[row * 32 + column] = sum;
        }
}

bool has_precision(oar_dtype precision)
{
    return precision == OAR_INT8 || precision == OAR_BFLOAT16;
}

const multiplier *multiplier_of(oar_place place)
{
#define SHAPES                                                                                     \
    .row_unit = 16, .column_unit = 16, .tile_rows = 32, .panel_columns = 32,                       \
    .takes_offsets = true, .cache_bytes = 1 << 19, .speed = 1
    static const multiplier bytes = {SHAPES, .format = BYTES, .group = 4, .depth_unit = 64,
                                     .multiply = multiply_bytes};
    static const multiplier halves = {SHAPES, .format = HALVES, .group = 2, .depth_unit = 32,
                                      .multiply = multiply_halves};

    return place.precision == OAR_INT8 ? &bytes : place.precision == OAR_BFLOAT16 ? &halves : NULL;
}

simd_processor choose_processor(void)
{
    return (simd_processor){&portable_set, "portable", NULL};
}
