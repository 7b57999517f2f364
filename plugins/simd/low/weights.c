#include "weights.h"

#include "levels.h"

#include <string.h>

/* It is the key of the packed weights too, so it has no padding. */
typedef struct packing {
    const multiplier *by;
    int64_t count, step, depth, columns, depth_step, column_step;
    int64_t filters; /* after so many columns come those of the next tap */
    int64_t order, taps, is_quantized;
    double scale;
} packing;

/* Where LANES columns are made, before they move into their panel together. */
typedef struct workbench {
    float *terms, *transformed; /* of one column; they are zero where nothing is written */
    char *columns;              /* in the multiplier's format */
    int64_t step;               /* between those, in bytes */
} workbench;

/* Taps come first, and the channels run within them. */
static void read_terms(const packing *task, float *to, const float *from)
{
    const int64_t taps = task->taps, channels = task->depth / taps, step = taps * task->depth_step;
    const float scale = (float)task->scale;

    if (step == 1) {
        for (int64_t i = 0; i < channels; i += LANES)
            vec_store_up_to(to + i, scale * vec_load_up_to(from + i, channels - i), channels - i);
        return;
    }
    for (int64_t tap = 0; tap < taps; tap++, to += channels, from += task->depth_step)
#pragma GCC unroll 4
        for (int64_t i = 0; i < channels; i++)
            to[i] = scale * from[i * step];
}

/* Twice the filter transform of Winograd's F(2,3), which keeps it whole. */
INLINED void transform_taps(vec to[4], vec a, vec b, vec c)
{
    to[0] = 2 * a;
    to[1] = a + b + c;
    to[2] = a - b + c;
    to[3] = 2 * c;
}

static void transform_terms(float *to, int64_t run, const float *from, int64_t channels)
{
    for (int64_t i = 0; i < channels; i += LANES) {
        vec lines[3][4], results[4];

        UNROLLED
        for (int y = 0; y < 3; y++) {
            const float *taps = from + 3 * y * channels + i;
            transform_taps(lines[y], vec_load(taps), vec_load(taps + channels),
                           vec_load(taps + 2 * channels));
        }
        UNROLLED
        for (int x = 0; x < 4; x++) {
            transform_taps(results, lines[0][x], lines[1][x], lines[2][x]);
            UNROLLED
            for (int y = 0; y < 4; y++)
                vec_store_up_to(to + (4 * y + x) * run + i, results[y], channels - i);
        }
    }
}

static int64_t column_terms(const low_matrix *matrix)
{
    return matrix->runs * stored_depth(matrix->multiplier, matrix->depth);
}

/* Returns the column's offset. */
static int32_t make_column(const packing *task, const low_matrix *matrix, int64_t column,
                           const float *from, const workbench *bench)
{
    const number_format format = task->by->format;
    const held floats = held_floats(task->order == WINOGRAD ? bench->transformed : bench->terms, 0);
    held stored = {.data = bench->columns + column % LANES * bench->step,
                   .format = format,
                   .grid = {1, 1, INT16_MIN, INT16_MAX, 0}};

    read_terms(task, bench->terms, from);
    if (format != HALVES) {
        const column_levels levels =
            quantize_column(bench->terms, task->depth, task->taps, task->is_quantized);

        ((float *)matrix->scales)[column] = levels.step;
        if (format == BYTES) {
            ((int32_t *)matrix->offsets)[column] = stored.grid.zero = levels.offset;
            ((int32_t *)matrix->totals)[column] =
                levels.total + levels.offset * (int32_t)task->depth;
        }
    }
    if (task->order == WINOGRAD)
        transform_terms(bench->transformed, column_terms(matrix) / matrix->runs, bench->terms,
                        matrix->depth);

    /* The terms that pad the depth must stay 0, so they get no offset. */
    transfer(&stored, &floats, 1, format == BYTES ? matrix->depth : column_terms(matrix));
    if (task->by->seal)
        task->by->seal(stored.data, column_bytes(matrix) / matrix->runs, matrix->runs,
                       padded_depth(matrix));
    return stored.grid.zero;
}

/* Interleaves `bytes` of each of LANES columns with those of a matrix that is `width` wide. */
INLINED void interleave(char *to, int64_t width, const char *from, int64_t step, int64_t bytes,
                        int64_t group)
{
    int64_t at = 0;

    for (vec words[LANES]; group == sizeof(float) && at + (int64_t)sizeof(vec) <= bytes;
         at += sizeof(vec)) {
        UNROLLED
        for (int i = 0; i < LANES; i++)
            words[i] = vec_load((const float *)(from + i * step + at));
        vec_transpose(words);
        UNROLLED
        for (int i = 0; i < LANES; i++)
            vec_store((float *)(to + (at + i * group) * width), words[i]);
    }
    for (; at < bytes; at += group)
#pragma GCC unroll 4
        for (int i = 0; i < LANES; i++)
            memcpy(to + at * width + i * group, from + i * step + at, (size_t)group);
}

static void place_columns(const low_matrix *matrix, int64_t column, const workbench *bench)
{
    const multiplier *by = matrix->multiplier;
    const int64_t most = by->block_columns ? by->block_columns : by->panel_columns;
    const int64_t panel = column - column % by->panel_columns, block = column - column % most;
    const int64_t end =
        smaller(round_up(matrix->columns, by->column_unit), panel + by->panel_columns);
    const int64_t group = by->group * format_bytes(by->format), width = smaller(end - block, most);
    const int64_t bytes = column_bytes(matrix) / matrix->runs;
    char *to = (char *)matrix->data + panel * column_bytes(matrix) + (block - panel) * bytes +
               (column - block) * group;

    for (int64_t run = 0; run < matrix->runs; run++, to += (end - panel) * bytes) {
        const char *from = bench->columns + run * bytes;

        if (group == 2)
            interleave(to, width, from, bench->step, bytes, 2);
        else if (group == 4)
            interleave(to, width, from, bench->step, bytes, 4);
        else
            interleave(to, width, from, bench->step, bytes, 8);
    }
}

static void pack_columns(const packing *task, low_matrix *matrix, const float *from,
                         const workbench *bench)
{
    bool has_offsets = false;

    for (int64_t first = 0; first < matrix->columns; first += LANES) {
        if (matrix->columns - first < LANES)
            memset(bench->columns, 0, (size_t)(LANES * bench->step));
        for (int64_t column = first; column < smaller(first + LANES, matrix->columns); column++) {
            const int64_t start =
                column % task->filters * task->column_step + column / task->filters;
            has_offsets |= make_column(task, matrix, column, from + start, bench) != 0;
        }
        place_columns(matrix, first, bench);
    }
    if (!has_offsets)
        matrix->offsets = NULL;
    if (task->by->format == HALVES)
        matrix->scales = NULL;
}

static int64_t in_lines(int64_t bytes)
{
    return round_up(bytes, LINE_BYTES);
}

/* One block has the array of matrices and, for each of them, its three lists and its panels. */
static oar_status make_low(void *context, const void *data, oar_packed *packed)
{
    const packing *task = context;
    const bool is_winograd = task->order == WINOGRAD;
    const low_matrix shape = {.multiplier = task->by,
                              .depth = task->depth / (is_winograd ? task->taps : 1),
                              .columns = task->columns,
                              .runs = is_winograd ? POSITIONS : 1};
    const int64_t list = in_lines(task->columns * (int64_t)sizeof(float));
    const int64_t head = in_lines(task->count * (int64_t)sizeof shape);
    const int64_t each = 3 * list + in_lines(matrix_bytes(&shape));
    const size_t bytes = (size_t)(head + task->count * each);
    const int64_t floats = round_up(column_terms(&shape), LINE_FLOATS);
    const int64_t step = in_odd_lines(column_bytes(&shape));
    float *room = core->allocate(2 * (size_t)floats * sizeof *room + (size_t)(LANES * step));
    low_matrix *matrices = room ? core->allocate(bytes) : NULL;

    for (int64_t i = 0; matrices && i < task->count; i++) {
        const char *own = (char *)matrices + head + i * each;

        matrices[i] = shape;
        matrices[i].scales = (const float *)own;
        matrices[i].totals = (const int32_t *)(own + list);
        matrices[i].offsets = (const int32_t *)(own + 2 * list);
        matrices[i].data = own + 3 * list;
        pack_columns(task, &matrices[i], (const float *)data + i * task->step,
                     &(workbench){room, room + floats, (char *)(room + 2 * floats), step});
    }
    core->free(room);
    *packed = (oar_packed){matrices, bytes, core->free};
    return matrices ? OAR_OK : OAR_NO_MEMORY;
}

oar_status pack_low(const oar_preparation *preparation, const oar_node *node, const multiplier *by,
                    const weight_matrices *plain, term_order order, const low_matrix **packed)
{
    const oar_value *weight = node->inputs[OAR_PRODUCT_WEIGHT];
    const plain_matrix *first = &plain->first;
    packing task = {
        .by = by,
        .count = plain->count,
        .step = plain->step,
        .depth = first->depth,
        .columns = first->columns,
        .depth_step = first->depth_step,
        .column_step = first->column_step,
        .filters = order == TAPS_IN_COLUMNS ? weight->shape.dims[1] : first->columns,
        .order = order,
        .taps = order == AS_THEY_ARE || order == TAPS_IN_COLUMNS
                    ? 1
                    : oar_shape_product(&weight->shape, 2, weight->shape.rank),
        .is_quantized = weight->is_quantized,
        .scale = first->scale,
    };
    void *object;

    TRY(core->pack(preparation, weight, &task, sizeof task, make_low, &task, &object));
    *packed = object;
    return OAR_OK;
}
