/* The int8 multiplier of processors without VNNI. They multiply bytes only into int16, which
 * saturates, so it takes levels as int16 and multiplies pairs of them into int32.
 *
 * Multiplications would then wait for their two pipes. Winograd's inner product trades half of them
 * for additions, which any pipe takes, and is 1.25 times as fast on Zen 3:
 *
 *     a v + b w = (a + w) (b + v) - a b - v w
 *
 * The sums of the last two products belong to one row or one column, and are its seal. A register
 * tile is four rows of a panel, which leaves registers for two words of each operand. */
#include "../simd/multiply.h"
#include "multipliers.h"

#include <string.h>

#define MOST_ROWS 4
#define WORD_BYTES 4
#define STEP_BYTES (2 * WORD_BYTES) /* a and b are pairs */
#define ROUND_STEPS 2

/* Each step's product is in the first word of its two, and the second is 0. */
INLINED __m256i less_products(__m256i sums, __m256i steps)
{
    return _mm256_sub_epi32(sums, _mm256_madd_epi16(steps, _mm256_srli_epi64(steps, 32)));
}

/* Rows tend to be short, so four share a loop, and two share each sum across the lanes. */
INLINED void seal_rows(int rows, char *first, int64_t step, int64_t bytes)
{
    const int64_t whole = bytes & -(int64_t)sizeof(__m256i);
    __m256i sums[MOST_ROWS] = {0};

    for (int64_t at = 0; at < whole; at += sizeof(__m256i)) {
        UNROLLED
        for (int r = 0; r < rows; r++)
            sums[r] =
                less_products(sums[r], _mm256_loadu_si256((__m256i *)(first + r * step + at)));
    }
    for (int64_t at = whole; at < bytes; at += STEP_BYTES) {
        UNROLLED
        for (int r = 0; r < rows; r++)
            sums[r] = less_products(sums[r],
                                    _mm256_zextsi128_si256(_mm_loadu_si64(first + r * step + at)));
    }
    UNROLLED
    for (int r = 0; r < rows; r += 2) {
        const __m256i both = _mm256_or_si256(sums[r], _mm256_slli_epi64(sums[r + 1], 32));
        __m128i half =
            _mm_add_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1));

        half = _mm_add_epi32(half, _mm_unpackhi_epi64(half, half));
        _mm_storeu_si32(first + r * step + bytes, half);
        if (r + 1 < rows)
            _mm_storeu_si32(first + (r + 1) * step + bytes, _mm_srli_epi64(half, 32));
    }
}

static void seal(char *first, int64_t step, int64_t count, int64_t depth)
{
    const int64_t bytes = depth * (int64_t)sizeof(int16_t);

    for (; count >= MOST_ROWS; count -= MOST_ROWS, first += MOST_ROWS * step)
        seal_rows(MOST_ROWS, first, step, bytes);
    for (; count; count--, first += step)
        seal_rows(1, first, step, bytes);
}

INLINED vec all_words(const char *word)
{
    float bits;

    memcpy(&bits, word, sizeof bits);
    return vec_all(bits);
}

/* In assembly, for the reason of vec_accumulate. */
INLINED void add_step(int rows, int vectors, vec *sums, const char *const *inputs, int64_t at,
                      const float *weights)
{
    vec v[PANEL_VECTORS], w[PANEL_VECTORS], left, right;

    UNROLLED
    for (int i = 0; i < vectors; i++) {
        v[i] = vec_load(weights + i * LANES);
        w[i] = vec_load(weights + (vectors + i) * LANES);
    }
    UNROLLED
    for (int r = 0; r < rows; r++) {
        const vec a = all_words(inputs[r] + at), b = all_words(inputs[r] + at + WORD_BYTES);

        UNROLLED
        for (int i = 0; i < vectors; i++)
            __asm__ volatile("vpaddw %3, %6, %1\n\tvpaddw %4, %5, %2\n\t"
                             "vpmaddwd %1, %2, %1\n\tvpaddd %1, %0, %0"
                             : "+v"(sums[r * vectors + i]), "=&v"(left), "=&v"(right)
                             : "v"(a), "v"(b), "v"(v[i]), "v"(w[i]));
    }
}

INLINED void multiply_rows(int rows, int vectors, const tile_task *task, int64_t row,
                           const char **ahead, int64_t ahead_step)
{
    const int step_floats = 2 * vectors * LANES;
    const int64_t bytes = task->depth * (int64_t)sizeof(int16_t);
    const float *weights = (const float *)task->weights;
    const float *seals = weights + bytes / STEP_BYTES * step_floats;
    const char *inputs[MOST_ROWS];
    vec sums[MOST_ROWS * PANEL_VECTORS];
    int64_t at = -bytes;

    UNROLLED
    for (int r = 0; r < rows; r++) {
        inputs[r] = task->inputs + (row + r) * task->input_step + bytes;
        KEEP_IN_REGISTER(inputs[r]);
        UNROLLED
        for (int i = 0; i < vectors; i++)
            sums[r * vectors + i] =
                (vec)((uvec)all_words(inputs[r]) + (uvec)vec_load(seals + i * LANES));
    }
    if (bytes % (ROUND_STEPS * STEP_BYTES)) {
        add_step(rows, vectors, sums, inputs, at, weights);
        at += STEP_BYTES;
        weights += step_floats;
    }
    for (; at; at += ROUND_STEPS * STEP_BYTES, weights += ROUND_STEPS * step_floats) {
        UNROLLED
        for (int i = 0; i < ROUND_STEPS; i++)
            add_step(rows, vectors, sums, inputs, at + i * STEP_BYTES, weights + i * step_floats);
        __builtin_prefetch(*ahead, 0, 2);
        *ahead += ahead_step;
    }

    UNROLLED
    for (int i = 0; i < rows * vectors; i++)
        vec_store((float *)task->sums + (row + i / vectors) * PANEL_COLUMNS + i % vectors * LANES,
                  sums[i]);
}

INLINED void multiply_width(int vectors, const tile_task *task)
{
    const uint32_t rounds =
        (uint32_t)(divide_up(task->rows, MOST_ROWS) * divide_up(task->depth, 4 * ROUND_STEPS));
    const int64_t ahead_step = ((uint32_t)task->ahead_bytes + rounds - 1) / rounds;
    const char *ahead = task->ahead;
    int64_t row = 0;

    for (; task->rows - row >= MOST_ROWS; row += MOST_ROWS)
        multiply_rows(MOST_ROWS, vectors, task, row, &ahead, ahead_step);
    for (; row < task->rows; row++)
        multiply_rows(1, vectors, task, row, &ahead, ahead_step);
}

static void multiply_pairs(const tile_task *task)
{
    UNROLLED
    for (int i = 0; i < PANEL_VECTORS; i++)
        if (task->columns == (i + 1) * LANES)
            multiply_width(i + 1, task);
}

extern const multiplier pairs PER_SET(pairs);
const multiplier pairs = {.format = SHORTS,
                          .group = 2,
                          .row_unit = 1,
                          .depth_unit = 4,
                          .column_unit = LANES,
                          .tile_rows = MOST_TILE_ROWS,
                          .panel_columns = PANEL_COLUMNS,
                          .cache_bytes = 1 << 19,
                          .speed = 1.75f,
                          .multiply = multiply_pairs,
                          .seal = seal};
