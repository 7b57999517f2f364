/* A strip of rows is brought into the multiplier's format, and the panels pass by it in the order
 * of memory. A strip stays in the first-level cache if the weights are light; else it is
 * as high as the second allows, so that the weights come from main memory seldom. */
#include "dense.h"

#include <float.h>
#include <string.h>

#define LIGHT_WEIGHT_BYTES 262144
#define SMALL_STRIP_BYTES 16384
#define MOST_SMALL_ROWS 64
#define MOST_STRIP_ROWS 256
#define STAGED_ROWS 8 /* gathered as floats at a time */
#define ROW_STEPS 8   /* what a row costs however short it is, as multiply-adds of vectors */

/* ---- Planning ---- */

dense plan_dense(const multiplier *by, const ending *steps, int64_t depth, int64_t columns,
                 number_format from)
{
    const oar_value *x = steps->nodes[0]->inputs[OAR_PRODUCT_X];
    dense plan = {.weights = {.multiplier = by, .depth = depth, .columns = columns, .runs = 1},
                  .ending = *steps,
                  .format = by->format,
                  .is_whole = x->is_quantized};

    if (from == BYTES || x->is_quantized)
        plan.grid = stored_for(by, grid_of(x->quantization));
    return plan;
}

static int64_t strip_step(const dense *plan)
{
    const int64_t bytes = column_bytes(&plan->weights);
    return bytes < 2 * LINE_BYTES ? round_up(bytes, 16) : in_odd_lines(bytes);
}

/* What may stay in the second-level cache while other data passes through. */
static int64_t kept_bytes(const dense *plan)
{
    return plan->weights.multiplier->cache_bytes / 2;
}

static int64_t strip_rows(const dense *plan)
{
    const int64_t unit = plan->weights.multiplier->tile_rows, step = strip_step(plan);
    const int64_t rows = matrix_bytes(&plan->weights) <= LIGHT_WEIGHT_BYTES
                             ? smaller(SMALL_STRIP_BYTES / step, MOST_SMALL_ROWS)
                             : smaller(kept_bytes(plan) / step, MOST_STRIP_ROWS);

    return larger(rows / unit, 1) * unit;
}

/* A strip takes in the last rows of a task, if they are no more than this. */
static int64_t spare_rows(const dense *plan)
{
    return plan->weights.multiplier->tile_rows;
}

static int64_t strip_floats(const dense *plan)
{
    const int64_t bytes = (strip_rows(plan) + spare_rows(plan)) * strip_step(plan) + GATHER_SLACK;
    return round_up(divide_up(bytes, sizeof(float)), LINE_FLOATS);
}

static int64_t staging_step(const dense *plan)
{
    return round_up(plan->weights.depth, LINE_FLOATS);
}

int64_t dense_floats(const dense *plan)
{
    return strip_floats(plan) + STAGED_ROWS * staging_step(plan) +
           GATHER_SLACK / (int64_t)sizeof(float);
}

/* A tile's start and end take as long as a few more units of depth. */
float tiles_cost(const multiplier *by, int64_t rows, int64_t depth, int64_t columns)
{
    const float sums =
        (float)(round_up(larger(rows, 3), by->row_unit) * round_up(columns, by->column_unit));

    return sums * ((float)round_up(depth, by->depth_unit) / by->speed + 2) / (LANES * STEPS_PER_US);
}

float dense_cost(const dense *plan, number_format from, int64_t rows, int64_t columns)
{
    const int64_t depth = plan->weights.depth, terms = rows * round_up(depth, LANES);
    const int64_t ranging = ranges_each_row(plan) ? 3 * terms / LANES + 50 * rows : 0;

    return 0.05f + (float)(ROW_STEPS * rows + ranging) / STEPS_PER_US +
           transfer_cost(plan->format, from, terms) +
           tiles_cost(plan->weights.multiplier, rows, depth, columns) +
           ending_cost(&plan->ending, rows * round_up(columns, LANES));
}

/* As in share_product. */
sharing share_dense(const dense *plan, number_format from, int32_t threads, int64_t rows)
{
    const low_matrix *matrix = &plan->weights;
    const int64_t panels = low_panels(matrix);
    sharing best = {1, 1};
    float least = INFINITY;

    for (int64_t parts = 1; parts <= smaller(threads, panels); parts++) {
        const sharing trial = {smaller(threads / parts, rows), parts};
        const int64_t height = divide_up(rows, trial.row_parts);
        const int64_t width = low_columns(matrix, (range){0, divide_up(panels, parts)}).end;
        const float cost = dense_cost(plan, from, height, width) +
                           moving_cost(column_bytes(matrix) * (2 * height + width) / 4);

        if (cost < least) {
            least = cost;
            best = trial;
        }
    }
    return best;
}

/* ---- Filling a strip ---- */

typedef struct strip {
    held inputs;
    int64_t first, rows;
    int64_t input_rows; /* more than `rows` for sliding windows */
    bool has_levels;
    row_levels levels[MOST_STRIP_ROWS + MOST_TILE_ROWS];
} strip;

/* The 256 levels that span a row and 0. One that is not finite gets a scale of NaN. */
static grid range_row(const float *row, int64_t count, bool is_whole)
{
    vec low = vec_zero(), high = vec_zero(), poison = vec_zero();

    for (int64_t i = 0; i < count; i += LANES) {
        const vec x = vec_load_up_to(row + i, count - i);

        low = vec_min(x, low);
        high = vec_max(x, high);
        poison = vec_fma(x, vec_zero(), poison);
    }

    const float below = vec_largest(-low);
    const float above = vec_largest(vec_select(poison == 0, high, vec_all(INFINITY)));
    if (above == INFINITY)
        return (grid){.scale = NAN};

    const float step = is_whole ? 1 : (below + FLT_MIN * UINT8_MAX) / UINT8_MAX + above / UINT8_MAX;
    return grid_of((oar_quantization){step, (int32_t)(below / step + 0.5f)});
}

static void convert_rows(const dense *plan, strip *at, int64_t row, const held *from, int64_t count)
{
    const int64_t depth = plan->weights.depth;
    held to = held_at(at->inputs, row, 0);

    if (!ranges_each_row(plan)) {
        transfer(&to, from, count, depth);
        return;
    }
    for (int64_t i = 0; i < count; i++, to.data += to.step) {
        const held floats = held_at(*from, i, 0);

        to.grid = stored_for(plan->weights.multiplier,
                             range_row((const float *)floats.data, depth, plan->is_whole));
        at->levels[row + i] = (row_levels){to.grid.scale, to.grid.zero, 0};
        transfer(&to, &floats, 1, depth);
    }
}

static void gather_floats(const dense *plan, const dense_task *task, strip *at)
{
    const held staged = held_floats(task->scratch + strip_floats(plan), staging_step(plan));

    for (int64_t row = 0; row < at->rows; row += STAGED_ROWS) {
        const int64_t count = smaller(STAGED_ROWS, at->rows - row);

        task->gather(task->context, (range){at->first + row, at->first + row + count}, &staged);
        convert_rows(plan, at, row, &staged, count);
    }
}

/* The terms past the depth meet weights of zero, which a NaN or an infinity would survive. */
static void clear_padding(const dense *plan, const strip *at)
{
    const int64_t used = plan->weights.depth * format_bytes(plan->format);
    const int64_t bytes = padded_depth(&plan->weights) * format_bytes(plan->format) - used;
    char *const first = at->inputs.data + used;
    const int64_t step = at->inputs.step, end = at->rows * step;

    if (bytes > 8)
        for (int64_t row = 0; row < end; row += step)
            memset(first + row, 0, (size_t)bytes);
    else
        for (int64_t term = 0; term < bytes; term += 2)
            for (int64_t row = 0; row < end; row += step)
                memset(first + row + term, 0, 2);
}

/* Weights with offsets need the sum of each row's levels. */
static void total_rows(const dense *plan, strip *at)
{
    const int64_t depth = plan->weights.depth;
    const int32_t flip = plan->weights.multiplier->is_signed ? 128 : 0;

    for (int64_t row = 0; row < at->rows; row++) {
        const char *from = at->inputs.data + row * at->inputs.step;
        row_levels *levels = &at->levels[row];
        ivec sums = {0};

        if (!at->has_levels)
            *levels = (row_levels){plan->grid.scale, plan->grid.zero, 0};
        for (int64_t i = 0; i < depth; i += LANES)
            sums += ivec_load_bytes(from + i, depth - i) ^ flip;
        levels->total = (int32_t)vec_sum(__builtin_convertvector(sums, vec)) -
                        (int32_t)(round_up(depth, LANES) * flip + depth * levels->zero);
    }
    at->has_levels = true;
}

static bool can_read_in_place(const dense *plan, const dense_task *task, const strip *at)
{
    return !task->gather && task->input.format == plan->format &&
           (plan->format == HALVES || task->input.grid.zero == plan->grid.zero) &&
           plan->weights.depth == stored_depth(plan->weights.multiplier, plan->weights.depth) &&
           at->rows % plan->weights.multiplier->row_unit == 0;
}

static void fill_strip(const dense *plan, const dense_task *task, strip *at)
{
    const multiplier *by = plan->weights.multiplier;
    const held input = held_at(task->input, at->first, 0);
    const held copy = {(char *)task->scratch, strip_step(plan), plan->format, plan->grid, false};
    const bool is_in_place = can_read_in_place(plan, task, at);

    at->inputs = is_in_place ? input : copy;
    at->input_rows = at->rows;
    at->has_levels = ranges_each_row(plan);
    if (task->gather && (task->gathers_floats || at->has_levels))
        gather_floats(plan, task, at);
    else if (task->gather)
        task->gather(task->context, (range){at->first, at->first + at->rows}, &at->inputs);
    else if (!is_in_place)
        convert_rows(plan, at, 0, &input, at->rows);

    if (plan->format != BYTES)
        clear_padding(plan, at);
    if (by->seal)
        by->seal(at->inputs.data, at->inputs.step, at->rows, padded_depth(&plan->weights));
    if (plan->weights.offsets)
        total_rows(plan, at);
    if (by->weave) {
        by->weave(copy.data, copy.step, at->inputs.data, at->inputs.step, at->rows,
                  padded_depth(&plan->weights));
        at->inputs = copy;
    }
}

/* ---- Multiplying ---- */

/* A tile that is multiplied. It is finished after the next one has started, since a multiplier may
 * take long to deliver its sums. */
typedef struct waiting_tile {
    _Alignas(64) float sums[MOST_TILE_ROWS * MOST_TILE_COLUMNS];
    range rows, columns;
} waiting_tile;

/* `rows` are the strip's, and their sums start at row `skipped` of the tile. */
static void finish_rows(const dense *plan, const dense_task *task, const strip *at,
                        const waiting_tile *tile, range rows, int64_t skipped)
{
    const low_matrix *matrix = &plan->weights;
    const int64_t row = at->first + rows.begin, column = tile->columns.begin;
    const held addend = held_at(task->addend, row, column);
    const held output = held_at(task->output, row, column);
    const raw_sums sums = {
        .data = tile->sums + skipped * matrix->multiplier->panel_columns,
        .step = matrix->multiplier->panel_columns,
        .rows = length_of(rows),
        .columns = length_of(tile->columns),
        .bias = task->bias ? task->bias + column : NULL,
        .scales = matrix->scales ? matrix->scales + column : NULL,
        .totals = matrix->totals + column,
        .offsets = matrix->offsets ? matrix->offsets + column : NULL,
        .all = {plan->grid.scale, plan->grid.zero, 0},
        .each = at->has_levels ? at->levels + rows.begin : NULL,
    };

    finish_sums(&plan->ending, &sums, &addend, &output);
}

static void finish_tile(const dense *plan, const dense_task *task, const strip *at,
                        const waiting_tile *tile)
{
    const int64_t pitch = task->windows.pitch, width = task->windows.width;

    if (!pitch) {
        finish_rows(plan, task, at, tile, tile->rows, 0);
        return;
    }
    for (int64_t line = tile->rows.begin / pitch; line * pitch < tile->rows.end; line++) {
        const int64_t begin = larger(line * pitch, tile->rows.begin);
        const int64_t end = smaller(line * pitch + width, tile->rows.end);
        const int64_t unused = line * (pitch - width);

        if (begin < end)
            finish_rows(plan, task, at, tile, (range){begin - unused, end - unused},
                        begin - tile->rows.begin);
    }
}

/* For some of a strip's rows, what the next strip will need. */
static void fetch_next(const dense *plan, const dense_task *task, const strip *at, range part)
{
    const range own = {at->first + part.begin, at->first + part.end};
    const range next = {own.begin + at->rows, own.end + at->rows};
    const held addend = held_at(task->addend, 0, task->columns.begin);
    const held output = held_at(task->output, 0, task->columns.begin);

    fetch_rows(&task->upcoming, own, task->upcoming.step);
    fetch_rows(&task->input, next, plan->weights.depth);
    fetch_rows(&output, next, length_of(task->columns));
    if (addend.data != output.data)
        fetch_rows(&addend, next, length_of(task->columns));
}

static void multiply_strip(const dense *plan, const dense_task *task, const strip *at,
                           bool fetches_weights)
{
    const multiplier *by = plan->weights.multiplier;
    const int64_t bytes = column_bytes(&plan->weights),
                  high = divide_up(at->input_rows, by->tile_rows);
    const int64_t portion =
        task->upcoming.is_far || task->input.is_far || task->output.is_far
            ? divide_up(at->rows, high * divide_up(length_of(task->columns), by->panel_columns))
            : 0;
    tile_task tile = {.depth = padded_depth(&plan->weights),
                      .input_step = at->inputs.step,
                      .offsets = task->windows.offsets,
                      .ahead_bytes =
                          fetches_weights ? divide_up(by->panel_columns * bytes, high) : 0};
    waiting_tile waiting[2];
    int64_t count = 0;

    for (int64_t column = task->columns.begin; column < task->columns.end;
         column += by->panel_columns) {
        const range columns = {column, smaller(column + by->panel_columns, task->columns.end)};

        tile.columns = round_up(length_of(columns), by->column_unit);
        tile.weights = plan->weights.data + column * bytes;
        tile.ahead = tile.weights + tile.columns * bytes;
        for (int64_t row = 0; row < at->input_rows;
             row += by->tile_rows, tile.ahead += tile.ahead_bytes, count++) {
            waiting_tile *next = &waiting[count & 1];

            tile.rows = smaller(by->tile_rows, at->input_rows - row);
            tile.inputs = at->inputs.data + row * tile.input_step;
            tile.sums = next->sums;
            next->rows = (range){row, row + tile.rows};
            next->columns = columns;
            by->multiply(&tile);
            if (portion && count * portion < at->rows)
                fetch_next(plan, task, at,
                           (range){count * portion, smaller((count + 1) * portion, at->rows)});
            if (count)
                finish_tile(plan, task, at, &waiting[~count & 1]);
        }
    }
    if (count)
        finish_tile(plan, task, at, &waiting[~count & 1]);
}

/* Sliding windows overlap, so all of them are one strip. */
static void slide_strip(const dense_task *task, strip *at)
{
    const sliding *windows = &task->windows;

    at->inputs = task->input;
    at->rows = task->rows;
    at->input_rows = (task->rows / windows->width - 1) * windows->pitch + windows->width;
    at->has_levels = false;
}

void multiply_dense(const dense *plan, const dense_task *task)
{
    const int64_t height = strip_rows(plan);
    const bool is_cached =
        length_of(task->columns) * column_bytes(&plan->weights) <= kept_bytes(plan);
    strip at;

    for (at.first = 0; at.first < task->rows; at.first += at.rows) {
        const int64_t left = task->rows - at.first;

        at.rows = left <= height + spare_rows(plan) ? left : height;
        if (task->windows.offsets)
            slide_strip(task, &at);
        else
            fill_strip(plan, task, &at);
        multiply_strip(plan, task, &at, !is_cached || (!at.first && !task->is_warm));
    }
}
