/* A tile is a few rows of one panel, whose sums stay in registers: each term loads the panel's
 * vectors and one float of each row. The instruction set gives the shapes, and there is a
 * micro-kernel for each height up to those.
 *
 * A block of rows stays in the second-level cache while the weights pass by in the order of memory,
 * a slice of a panel at a time. The tiles of one slice share the prefetching of the next, so that
 * weights arrive from main memory while the multipliers work. */
#include "multiply.h"

#define MOST_ROWS 8
#define BLOCK_ROWS 192
#define BLOCK_FLOATS 49152
#define SLICE_DEPTH 512

/* A block's rows times a slice of one panel. */
typedef struct strip {
    const float *input;
    const int32_t *starts, *terms;
    const float *weights;
    int64_t depth;
    int64_t last_lanes; /* the columns in the last vector */
    const float *bias, *addend;
    float *output;
    int64_t addend_step, output_step;
    oar_unary_attrs activation;
    int64_t ahead_step; /* the bytes of the next slice that are prefetched for each term */
    uintptr_t ahead;
} strip;

/* ---- Micro-kernels ---- */

INLINED int64_t lanes_of(const strip *task, int vector, int vectors)
{
    return vector == vectors - 1 ? task->last_lanes : LANES;
}

INLINED void start_sums(const strip *task, vec *sums, int rows, int vectors)
{
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        const vec bias = task->bias
                             ? vec_load_up_to(task->bias + v * LANES, lanes_of(task, v, vectors))
                             : vec_zero();
        UNROLLED
        for (int r = 0; r < rows; r++)
            sums[r * vectors + v] = bias;
    }
}

INLINED void add_terms(strip *task, int64_t row, vec *sums, int rows, int vectors)
{
    const float *inputs[MOST_ROWS], *weights = task->weights;
    const int32_t *term = task->terms, *end = term + task->depth;
    uintptr_t ahead = task->ahead;

    UNROLLED
    for (int r = 0; r < rows; r++) {
        inputs[r] = task->input + task->starts[row + r];
        __asm__("" : "+r"(inputs[r])); /* or the compiler adds the two again for each term */
    }
    do {
        const int64_t at = *term;
        vec columns[MOST_VECTORS];

        UNROLLED
        for (int v = 0; v < vectors; v++)
            columns[v] = vec_load(weights + v * LANES);
        UNROLLED
        for (int r = 0; r < rows; r++) {
            const vec x = vec_all(inputs[r][at]);
            UNROLLED
            for (int v = 0; v < vectors; v++)
                sums[r * vectors + v] = vec_fma(x, columns[v], sums[r * vectors + v]);
        }
        __builtin_prefetch((const void *)ahead, 0, 2);
        ahead += (uintptr_t)task->ahead_step;
        weights += vectors * LANES;
    } while (++term != end);
    task->ahead = ahead;
}

INLINED void finish_sums(const strip *task, int64_t row, vec *sums, int rows, int vectors,
                         int64_t last_lanes)
{
    const int64_t output_step = task->output_step;
    float *output = task->output + row * output_step;

    if (task->addend) {
        const float *addend = task->addend + row * task->addend_step;
        UNROLLED
        for (int i = 0; i < rows * vectors; i++)
            sums[i] +=
                vec_load_up_to(addend + i / vectors * task->addend_step + i % vectors * LANES,
                               i % vectors == vectors - 1 ? last_lanes : LANES);
    }
    activate_quickly(&task->activation, sums, rows * vectors);
    UNROLLED
    for (int i = 0; i < rows * vectors; i++)
        vec_store_up_to(output + i / vectors * output_step + i % vectors * LANES, sums[i],
                        i % vectors == vectors - 1 ? last_lanes : LANES);
}

INLINED void multiply_tiles(strip *task, range span, int rows, int vectors)
{
    for (int64_t row = span.begin; row < span.end; row += rows) {
        vec sums[MOST_ROWS * MOST_VECTORS];

        start_sums(task, sums, rows, vectors);
        add_terms(task, row, sums, rows, vectors);
        finish_sums(task, row, sums, rows, vectors, task->last_lanes);
    }
}

/* Does the rows of `span`, which is a whole number of tiles. */
typedef void micro_kernel(strip *task, range span);

#define HEIGHTS_4(X, vectors) X(vectors, 1) X(vectors, 2) X(vectors, 3) X(vectors, 4)
#define HEIGHTS_6(X, vectors) HEIGHTS_4(X, vectors) X(vectors, 5) X(vectors, 6)
#define HEIGHTS_8(X, vectors) HEIGHTS_6(X, vectors) X(vectors, 7) X(vectors, 8)

#define DEFINE(vectors, rows)                                                                      \
    static void tiles_##rows##_by_##vectors(strip *task, range span)                               \
    {                                                                                              \
        multiply_tiles(task, span, rows, vectors);                                                 \
    }
#define X(vectors, rows) HEIGHTS_##rows(DEFINE, vectors)
TILE_SHAPES(X)
#undef X

static const struct {
    int32_t most_rows;
    micro_kernel *by_rows[MOST_ROWS + 1];
} micro_kernels[] = {
#define NAME(vectors, rows) tiles_##rows##_by_##vectors,
#define X(vectors, rows) [vectors] = {rows, {NULL, HEIGHTS_##rows(NAME, vectors)}},
    TILE_SHAPES(X)
#undef X
};

/* ---- Blocks ---- */

/* Rows as the fewest tiles, of two neighbouring heights: a low tile would wait for its own sums. */
typedef struct tiling {
    int32_t count, low_rows, high_end;
} tiling;

static tiling tile_rows(int32_t rows, int64_t vectors)
{
    const int32_t most = micro_kernels[vectors].most_rows, count = (rows + most - 1) / most;
    return (tiling){count, rows / count, rows % count * (rows / count + 1)};
}

/* The size of the fewest equal parts of `count` that are at most `most`, a multiple of `grain`. */
static int64_t even_part(int64_t count, int64_t most, int64_t grain)
{
    return count <= most ? count : round_up(divide_up(count, divide_up(count, most)), grain);
}

static void fill_steps(int32_t *table, int64_t count, int64_t step)
{
    for (int64_t i = 0; i < count; i++)
        table[i] = (int32_t)(i * step);
}

static void multiply_panel(const product *block, int64_t column, int64_t slice_depth,
                           const int32_t *even_terms)
{
    const int64_t depth = block->weights.depth, left = block->weights.columns - column;
    const int64_t vectors = panel_vectors(left), width = vectors * LANES;
    const tiling tiles = tile_rows((int32_t)block->rows, vectors);
    micro_kernel *const *kernels = &micro_kernels[vectors].by_rows[tiles.low_rows];
    strip task = {
        .starts = block->starts,
        .last_lanes = smaller(left - width + LANES, LANES),
        .bias = block->bias ? block->bias + column : NULL,
        .addend = block->residual ? block->residual + column : NULL,
        .addend_step = block->residual_step,
        .output = block->output + column,
        .output_step = block->output_step,
        .ahead_step = ((int32_t)(width * sizeof(float)) + tiles.count - 1) / tiles.count,
    };

    for (int64_t k = 0; k < depth; k += slice_depth) {
        task.depth = smaller(slice_depth, depth - k);
        task.input = block->terms ? block->input : block->input + k * block->term_step;
        task.terms = block->terms ? block->terms + k : even_terms;
        task.weights = block->weights.data + column * depth + k * width;
        task.ahead = (uintptr_t)(task.weights + task.depth * width);
        if (k + task.depth == depth)
            task.activation = block->activation;

        if (tiles.high_end)
            kernels[1](&task, (range){0, tiles.high_end});
        kernels[0](&task, (range){tiles.high_end, block->rows});

        task.bias = NULL;
        task.addend = task.output;
        task.addend_step = task.output_step;
    }
}

/* Blocks are a multiple of every tile's height. */
static int64_t block_rows(const product *task)
{
    const int64_t depth = task->weights.depth, columns = task->weights.columns;
    const int64_t most = depth * columns <= BLOCK_FLOATS ? 24 : BLOCK_FLOATS / depth / 24 * 24;

    if (task->rows <= 2 * 24 + 8)
        return task->rows;
    return even_part(task->rows, smaller(larger(most, 24), BLOCK_ROWS), 24);
}

void multiply(const product *task)
{
    const int64_t columns = task->weights.columns, most_rows = block_rows(task);
    const int64_t slice_depth = even_part(task->weights.depth, SLICE_DEPTH, 16);
    const int64_t term_step = task->term_step ? task->term_step : 1;
    int32_t starts[BLOCK_ROWS], terms[SLICE_DEPTH];

    if (!task->starts)
        fill_steps(starts, most_rows, task->input_step);
    if (!task->terms)
        fill_steps(terms, slice_depth, term_step);

    for (int64_t row = 0; row < task->rows; row += most_rows) {
        product block = product_part(task, (range){row, smaller(row + most_rows, task->rows)},
                                     (range){0, panel_count(columns)});

        block.starts = block.starts ? block.starts : starts;
        block.term_step = term_step;
        for (int64_t column = 0; column < columns;
             column += panel_vectors(columns - column) * LANES)
            multiply_panel(&block, column, slice_depth, terms);
        activate_slowly(&block.activation, block.output, block.rows, columns, block.output_step);
    }
}

product product_part(const product *whole, range rows, range panels)
{
    const range columns = panel_columns(whole->weights.columns, panels);
    product part = *whole;

    part.rows = rows.end - rows.begin;
    if (part.starts)
        part.starts += rows.begin;
    else
        part.input += rows.begin * part.input_step;
    part.weights.data += columns.begin * part.weights.depth;
    part.weights.columns = columns.end - columns.begin;
    if (part.bias)
        part.bias += columns.begin;
    if (part.residual)
        part.residual += rows.begin * part.residual_step + columns.begin;
    part.output += rows.begin * part.output_step + columns.begin;
    return part;
}

/* A tile takes at least as long as eight sums, and its start and end as four more terms. */
float multiply_cost(int64_t rows, int64_t depth, int64_t columns)
{
    const int64_t vectors = divide_up(columns, LANES);
    const float sums = (float)larger(rows * vectors, 8 * panel_count(columns));

    return 0.03f + sums * (float)(depth + 4) * (vectors == 1 ? 1.25f : 1) / STEPS_PER_US;
}
