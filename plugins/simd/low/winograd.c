/* Winograd's F(2,3) on integers, for a multiplier of int16. It gives the very sums of a direct
 * convolution with 4 multiplications in 9. The transformed inputs need 11 bits, and the transformed
 * weights, which are doubled along each axis to stay whole, 13. */
#include "../neighbours.h"
#include "../patches.h"
#include "dense.h"
#include "offers.h"

#include <string.h>

#define LEAST_CHANNELS 16
#define MOST_CHANNELS 896 /* four times any sum fits an int32 */
#define PATCH_TILES 64
#define SHORT_LANES (2 * LANES)

typedef struct low_winograd {
    dense dense;
    patching tiles; /* as the patches of a conv with a window of 4 and a stride of 2 */
    int64_t lines, pixels, panel_parts;
    int64_t tile_step; /* between the transformed inputs of two tiles, in int16 */
    float cost;
} low_winograd;

/* A thread's scratch. All but the copy are for one patch's tiles, and the last two for one panel.
 */
enum { COPY, INPUTS, SUMS, RESULTS, AREA_COUNT };

/* ---- Planning ---- */

static int64_t most_tiles(const low_winograd *plan)
{
    return round_up(plan->tiles.height * plan->tiles.width,
                    plan->dense.weights.multiplier->tile_rows);
}

/* In floats. Vectors of channels may be read and written past the last pixel. */
static int64_t area_start(const low_winograd *plan, int area)
{
    const int64_t tiles = most_tiles(plan), width = plan->dense.weights.multiplier->panel_columns;
    const int64_t sizes[AREA_COUNT] = {
        [COPY] = divide_up(plan->tiles.copy_numbers, 2) + LANES,
        [INPUTS] = POSITIONS * (tiles * plan->tile_step + 2 * LINE_FLOATS) / 2,
        [SUMS] = POSITIONS * (tiles + 1) * width,
        [RESULTS] = 4 * tiles * width,
    };
    int64_t start = 0;

    for (int i = 0; i < area; i++)
        start += round_up(sizes[i], LINE_FLOATS);
    return start;
}

static window_axis tile_axis(window_axis axis)
{
    axis.output = divide_up(axis.output, 2);
    axis.size = 4;
    axis.stride = 2;
    return axis;
}

static low_winograd plan_winograd(const multiplier *by, const ending *steps, number_format from,
                                  int32_t threads)
{
    const oar_node *node = steps->nodes[0];
    const int64_t filters = node->outputs[0]->shape.dims[1];
    patching tiles = describe_patches(node, OAR_LAYOUT_NHWC);
    const int64_t depth = tiles.channels;
    low_winograd plan = {.dense = plan_dense(by, steps, depth, filters, from),
                         .lines = tiles.down.output,
                         .pixels = tiles.across.output,
                         .tile_step = round_up(stored_depth(by, depth), SHORT_LANES)};

    plan.dense.weights.runs = POSITIONS;
    tiles.down = tile_axis(tiles.down);
    tiles.across = tile_axis(tiles.across);
    tiles.copies = true;

    const int64_t count = tiles.images * tiles.down.output * tiles.across.output;
    const int64_t transforms =
        count * (50 * plan.tile_step / SHORT_LANES + 40 * divide_up(filters, LANES));
    plan.cost =
        with_low_weights(POSITIONS * tiles_cost(by, count, depth, filters), &plan.dense, filters) +
        (float)transforms / STEPS_PER_US + transfer_cost(SHORTS, from, 6 * count * depth) +
        ending_cost(steps, floats_of(node->outputs[0]));

    const sharing parts =
        share_dense(&plan.dense, SHORTS, useful_threads(threads, plan.cost), count);
    plan.panel_parts = parts.panel_parts;
    cut_patches(&tiles, PATCH_TILES, INT32_MAX, parts.row_parts);
    plan.tiles = tiles;
    return plan;
}

static oar_status propose_winograd(const low_choice *choice, const void *context)
{
    const oar_request *request = choice->request;
    const oar_operand x = low_operand(request, request->inputs[OAR_PRODUCT_X], OAR_LAYOUT_NHWC,
                                      choice->holding & LOW_INPUT);
    const low_winograd plan = plan_winograd(choice->multiplier, &choice->ending,
                                            format_of(x.form.dtype), request->threads);
    (void)context;

    if (ranges_each_row(&plan.dense))
        return OAR_OK;
    return propose_low(choice,
                       (oar_candidate){.name = "conv_winograd_2",
                                       .variant = VARIANT_low_winograd,
                                       .scratch_bytes = scratch_for(request->threads,
                                                                    area_start(&plan, AREA_COUNT)),
                                       .cost_us = plan.cost},
                       x, NULL);
}

static bool is_plain_three(const window_axis *axis)
{
    return axis->size == 3 && axis->stride == 1 && axis->dilation == 1;
}

static oar_status offer_winograd(const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    const oar_value *x = node->inputs[OAR_PRODUCT_X];
    const patching patches = describe_patches(node, OAR_LAYOUT_NHWC);
    const multiplier *by = multiplier_of(request->place);

    if (by->format != SHORTS || patches.channels % by->depth_unit || x->shape.rank != 4 ||
        node->attrs.conv.groups != 1 || !is_plain_three(&patches.down) ||
        !is_plain_three(&patches.across) || patches.channels < LEAST_CHANNELS ||
        patches.channels > MOST_CHANNELS || !node->inputs[OAR_PRODUCT_WEIGHT]->is_constant)
        return OAR_UNSUPPORTED;
    return propose_each_choice(request, x, node, propose_winograd, NULL);
}

static oar_status prepare_winograd(kernel *self, const oar_preparation *preparation)
{
    const ending steps = covered_ending(self->candidate, self->node);
    const weight_matrices matrices = conv_matrices(self->node);
    low_winograd *plan = self->state;
    const low_matrix *packed;

    *plan = plan_winograd(self->multiplier, &steps, format_of(self->candidate->inputs->form.dtype),
                          self->threads);
    TRY(pack_low(preparation, self->node, self->multiplier, &matrices, WINOGRAD, &packed));
    plan->dense.weights = *packed;
    return OAR_OK;
}

/* ---- Running ---- */

/* Lanes past the last channel hold anything, and may wrap around. */
typedef uint16_t shorts __attribute__((vector_size(sizeof(vec))));

/* Positions are a little apart from a power of two, so that they do not fight for the cache. */
typedef struct workbench {
    const low_winograd *plan;
    patch at;
    int16_t *copy, *inputs;
    uint32_t *sums, *results;
    int64_t input_step, sum_step; /* between positions */
} workbench;

INLINED void transform_four(shorts *x, int step)
{
    const shorts a = x[0], b = x[step], c = x[2 * step], d = x[3 * step];

    x[0] = a - c;
    x[step] = b + c;
    x[2 * step] = c - b;
    x[3 * step] = b - d;
}

static void transform_tile(int16_t *to, int64_t to_step, const int16_t *from, spacing source)
{
    shorts x[POSITIONS];

    UNROLLED
    for (int line = 0; line < 4; line++) {
        UNROLLED
        for (int pixel = 0; pixel < 4; pixel++)
            memcpy(&x[4 * line + pixel], from + line * source.line + pixel * source.pixel,
                   sizeof *x);
        transform_four(x + 4 * line, 1);
    }
    UNROLLED
    for (int pixel = 0; pixel < 4; pixel++) {
        transform_four(x + pixel, 4);
        UNROLLED
        for (int i = pixel; i < POSITIONS; i += 4)
            memcpy(to + i * to_step, &x[i], sizeof *x);
    }
}

static void transform_inputs(const workbench *bench)
{
    const patching *tiles = &bench->plan->tiles;
    const multiplier *by = bench->plan->dense.weights.multiplier;
    int16_t *to = bench->inputs;

    for (int64_t y = 0; y < length_of(bench->at.lines); y++)
        for (int64_t x = 0; x < length_of(bench->at.pixels); x++, to += bench->plan->tile_step) {
            const int16_t *from =
                bench->copy + 2 * (y * tiles->source.line + x * tiles->source.pixel);

            for (int64_t channel = 0; channel < tiles->channels; channel += SHORT_LANES)
                transform_tile(to + channel, bench->input_step, from + channel, tiles->source);
        }
    for (int position = 0; by->seal && position < POSITIONS; position++)
        by->seal((char *)(bench->inputs + position * bench->input_step),
                 bench->plan->tile_step * format_bytes(SHORTS), pixel_count(&bench->at),
                 tiles->channels);
}

static void multiply_positions(const workbench *bench, range columns)
{
    const low_matrix *matrix = &bench->plan->dense.weights;
    const multiplier *by = matrix->multiplier;
    const int64_t rows = pixel_count(&bench->at), step = bench->plan->tile_step;
    tile_task tile = {.depth = matrix->depth,
                      .columns = round_up(length_of(columns), by->column_unit),
                      .input_step = step * format_bytes(SHORTS),
                      .weights = matrix->data + columns.begin * column_bytes(matrix)};
    const int64_t bytes = tile.columns * column_bytes(matrix) / POSITIONS;

    tile.ahead_bytes = divide_up(bytes, divide_up(rows, by->tile_rows));
    for (int position = 0; position < POSITIONS; position++, tile.weights += bytes) {
        tile.ahead = tile.weights + bytes;
        for (int64_t row = 0; row < rows; row += by->tile_rows, tile.ahead += tile.ahead_bytes) {
            tile.rows = smaller(by->tile_rows, rows - row);
            tile.inputs = (const char *)(bench->inputs + position * bench->input_step + row * step);
            tile.sums = bench->sums + position * bench->sum_step + row * by->panel_columns;
            by->multiply(&tile);
        }
    }
}

/* The four results of a tile, for one vector of columns. */
INLINED void transform_sums(uint32_t *to, int64_t pixel_step, int64_t line_step,
                            const uint32_t *from, int64_t step)
{
    uvec x[4][2];

    UNROLLED
    for (int line = 0; line < 4; line++) {
        uvec m[4];

        UNROLLED
        for (int i = 0; i < 4; i++)
            memcpy(&m[i], from + (4 * line + i) * step, sizeof *m);
        x[line][0] = m[0] + m[1] + m[2];
        x[line][1] = m[1] - m[2] - m[3];
    }
    UNROLLED
    for (int i = 0; i < 2; i++) {
        const ivec upper = (ivec)(x[0][i] + x[1][i] + x[2][i]) >> 2;
        const ivec lower = (ivec)(x[1][i] - x[2][i] - x[3][i]) >> 2;

        memcpy(to + i * pixel_step, &upper, sizeof upper);
        memcpy(to + i * pixel_step + line_step, &lower, sizeof lower);
    }
}

static void transform_results(const workbench *bench, int64_t columns)
{
    const int64_t step = bench->plan->dense.weights.multiplier->panel_columns;
    const int64_t width = length_of(bench->at.pixels), line_step = 2 * width * step;
    const uint32_t *from = bench->sums;

    for (int64_t y = 0; y < length_of(bench->at.lines); y++)
        for (int64_t x = 0; x < width; x++, from += step)
            for (int64_t column = 0; column < columns; column += LANES)
                transform_sums(bench->results + 2 * (y * line_step + x * step) + column, step,
                               line_step, from + column, bench->sum_step);
}

static void finish_lines(const job *work, const workbench *bench, range columns)
{
    const low_winograd *plan = bench->plan;
    const low_matrix *matrix = &plan->dense.weights;
    const patch *at = &bench->at;
    const int64_t left = 2 * at->pixels.begin, step = matrix->multiplier->panel_columns;
    const float *bias = job_input(work, OAR_PRODUCT_BIAS);
    const held addend = held_input(work, LOW_ADDEND, matrix->columns);
    const held output = held_output(work, matrix->columns);
    raw_sums sums = {.data = bench->results,
                     .step = step,
                     .rows = smaller(2 * at->pixels.end, plan->pixels) - left,
                     .columns = length_of(columns),
                     .bias = bias ? bias + columns.begin : NULL,
                     .scales = matrix->scales + columns.begin,
                     .totals = matrix->totals + columns.begin,
                     .all.scale = plan->dense.grid.scale};

    for (int64_t y = 2 * at->lines.begin; y < smaller(2 * at->lines.end, plan->lines); y++) {
        const int64_t pixel = (at->image * plan->lines + y) * plan->pixels + left;
        const held from = held_at(addend, pixel, columns.begin),
                   to = held_at(output, pixel, columns.begin);

        finish_sums(&plan->dense.ending, &sums, &from, &to);
        sums.data = (const uint32_t *)sums.data + 2 * length_of(at->pixels) * step;
    }
}

static void convolve_patches(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const low_winograd *plan = work->kernel->state;
    const low_matrix *matrix = &plan->dense.weights;
    const int64_t count = patch_count(&plan->tiles);
    float *scratch = thread_scratch(work, thread, area_start(plan, AREA_COUNT));
    workbench bench = {
        .plan = plan,
        .copy = (int16_t *)scratch,
        .inputs = (int16_t *)(scratch + area_start(plan, INPUTS)),
        .sums = (uint32_t *)(scratch + area_start(plan, SUMS)),
        .results = (uint32_t *)(scratch + area_start(plan, RESULTS)),
        .input_step = most_tiles(plan) * plan->tile_step + 2 * LINE_FLOATS,
        .sum_step = (most_tiles(plan) + 1) * matrix->multiplier->panel_columns,
    };

    for (int64_t item = begin; item < end; item++) {
        const range panels = part_of(low_panels(matrix), plan->panel_parts, item / count);

        bench.at = patch_at(&plan->tiles, item % count);
        copy_patch(&plan->tiles, &bench.at,
                   (held){(char *)bench.copy, 0, SHORTS, plan->dense.grid, false},
                   held_input(work, OAR_PRODUCT_X, 0));
        transform_inputs(&bench);
        for (int64_t panel = panels.begin; panel < panels.end; panel++) {
            const range columns = low_columns(matrix, (range){panel, panel + 1});

            multiply_positions(&bench, columns);
            transform_results(&bench, length_of(columns));
            finish_lines(work, &bench, columns);
        }
    }
}

static void run_winograd(job *work)
{
    const low_winograd *plan = work->kernel->state;
    run_items(work, patch_count(&plan->tiles) * plan->panel_parts, convolve_patches);
}

const kernel_type low_winograd_kernel = {OP_BIT(OAR_OP_CONV), offer_winograd, sizeof(low_winograd),
                                         prepare_winograd, run_winograd};
