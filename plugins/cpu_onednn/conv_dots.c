/* conv with a window that is large beside the output, as dot products. The gradient of a filter is
 * such a conv: its channels are the batch, and its weights change with each run.
 *
 * In nhwc the window is a few long *runs* of adjacent numbers, in x and in the weights alike. So
 * vectors lie along the sum, nothing is packed or gathered, and few outputs leave no lane idle.
 *
 * A tile is 4 pixels by 3 filters: twelve sums and four operands fill AVX's sixteen registers. An
 * item is a block of tiles over one *part* of the window, and the parts are added in order. */
#include "product.h"

#define TILE_PIXELS 4
#define TILE_FILTERS 3
#define BLOCK_PIXELS 48
#define BLOCK_FILTERS 48

/* A tile takes runs of about this many numbers in all before it adds up its lanes. */
#define CHUNK_FLOATS 1024

/* Parts do not depend on the threads, so that neither does the result. */
#define WANTED_ITEMS 16

typedef int32_t lane_mask __attribute__((vector_size(sizeof(vector))));

typedef struct dots {
    window_axis axes[OAR_MAX_SPATIAL];
    int64_t channels, pixels, filters;
    int64_t run_length, run_count, chunk_runs, parts;
    int64_t down, across; /* in blocks */
    int64_t effort;
    int64_t run_offsets[]; /* in x, from a window's first tap */
} dots;

typedef struct tile {
    const float *windows[TILE_PIXELS], *filters[TILE_FILTERS];
    range runs;
    float totals[TILE_PIXELS][TILE_FILTERS];
} tile;

/* ---- Planning ---- */

static int64_t taps_of_run(const dots *plan)
{
    return plan->axes[WIDTH].dilation == 1 ? plan->axes[WIDTH].size : 1;
}

static void plan_dots(const oar_node *node, dots *plan)
{
    const oar_shape *weights = &node->inputs[OAR_PRODUCT_WEIGHT]->shape;
    const int64_t outputs = oar_shape_count(&node->outputs[0]->shape);
    const int64_t depth = oar_shape_product(weights, 1, weights->rank);

    window_axes(node, &node->attrs.conv.window, plan->axes);
    plan->filters = weights->dims[0];
    plan->channels = weights->dims[1];
    plan->pixels = outputs / plan->filters;
    plan->run_length = plan->channels * taps_of_run(plan);
    plan->run_count = depth / plan->run_length;
    plan->chunk_runs = divide_up(CHUNK_FLOATS, plan->run_length);
    plan->down = divide_up(plan->pixels, BLOCK_PIXELS);
    plan->across = divide_up(plan->filters, BLOCK_FILTERS);
    plan->parts = smaller(divide_up(plan->run_count, plan->chunk_runs),
                          divide_up(WANTED_ITEMS, plan->down * plan->across));
    plan->effort = product_effort(outputs, depth);
}

static bool suits_dots(const oar_node *node, const dots *plan)
{
    int64_t taps = 1, positions = 1;

    for (int i = 0; i < OAR_MAX_SPATIAL; i++) {
        if (plan->axes[i].pad_begin || plan->axes[i].pad_end)
            return false;
        taps *= plan->axes[i].size;
        positions *= plan->axes[i].output;
    }
    return node->attrs.conv.groups == 1 && plan->run_length >= LANES && taps >= positions;
}

oar_status offer_conv_dots(const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    dots plan;

    if (node->op != OAR_OP_CONV || node->inputs[OAR_PRODUCT_WEIGHT]->is_constant)
        return OAR_UNSUPPORTED;
    plan_dots(node, &plan);
    if (!suits_dots(node, &plan))
        return OAR_UNSUPPORTED;
    return propose_product(
        request,
        (oar_candidate){.name = "conv_dots",
                        .variant = VARIANT_conv_dots,
                        .scratch_bytes =
                            (uint64_t)(plan.parts * plan.pixels * plan.filters) * sizeof(float),
                        .cost_us = (float)plan.effort / ELEMENTS_PER_US},
        OAR_LAYOUT_NHWC, OAR_LAYOUT_NHWC);
}

/* Where x has tap number `index` of the first window or, with `of_window`, that window's start. */
static int64_t offset_in_x(const dots *plan, int64_t index, bool of_window)
{
    int64_t offset = 0, step = plan->channels;

    for (int i = WIDTH; i >= DEPTH; i--) {
        const window_axis *axis = &plan->axes[i];
        const int64_t count = of_window ? axis->output : axis->size;

        offset += index % count * (of_window ? axis->stride : axis->dilation) * step;
        index /= count;
        step *= axis->input;
    }
    return offset + index * step;
}

static oar_status prepare_dots(kernel *self, const oar_preparation *preparation)
{
    dots sizes;
    (void)preparation;

    plan_dots(self->node, &sizes);
    dots *plan = new_state(self, sizeof *plan + (size_t)sizes.run_count * sizeof(int64_t));
    if (!plan)
        return OAR_NO_MEMORY;
    *plan = sizes;
    for (int64_t run = 0; run < plan->run_count; run++)
        plan->run_offsets[run] = offset_in_x(plan, run * taps_of_run(plan), false);
    return OAR_OK;
}

/* ---- Running ---- */

/* One vector of each window and filter. Lanes outside `mask` are cleared on both sides, where an
 * infinity would otherwise make a NaN. */
INLINED void add_products(vector sums[TILE_PIXELS][TILE_FILTERS], const tile *at, int64_t in_x,
                          int64_t in_filter, const lane_mask *mask)
{
    vector weights[TILE_FILTERS];

#pragma GCC unroll 3
    for (int j = 0; j < TILE_FILTERS; j++) {
        weights[j] = *(const vector *)(at->filters[j] + in_filter);
        if (mask)
            weights[j] = (vector)((lane_mask)weights[j] & *mask);
    }
#pragma GCC unroll 4
    for (int i = 0; i < TILE_PIXELS; i++) {
        vector numbers = *(const vector *)(at->windows[i] + in_x);
        if (mask)
            numbers = (vector)((lane_mask)numbers & *mask);
#pragma GCC unroll 3
        for (int j = 0; j < TILE_FILTERS; j++)
            sums[i][j] += numbers * weights[j];
    }
}

/* A run's last vector overlaps the one before. */
FUSED static void multiply_tile(const dots *plan, tile *at)
{
    const int64_t length = plan->run_length, last = length - LANES;
    const lane_mask is_new = (lane_mask){8, 7, 6, 5, 4, 3, 2, 1} <= (int32_t)(length % LANES);
    vector sums[TILE_PIXELS][TILE_FILTERS] = {0};

    for (int64_t run = at->runs.begin; run < at->runs.end; run++) {
        const int64_t in_x = plan->run_offsets[run], in_filter = run * length;

        for (int64_t i = 0; i <= last; i += LANES)
            add_products(sums, at, in_x + i, in_filter + i, NULL);
        if (length % LANES)
            add_products(sums, at, in_x + last, in_filter + last, &is_new);
    }
#pragma GCC unroll 4
    for (int i = 0; i < TILE_PIXELS; i++)
#pragma GCC unroll 3
        for (int j = 0; j < TILE_FILTERS; j++) {
            const vector v = sums[i][j];
            at->totals[i][j] = ((v[0] + v[4]) + (v[1] + v[5])) + ((v[2] + v[6]) + (v[3] + v[7]));
        }
}

/* Adds some runs to a block of totals. At its edges, a tile repeats the last pixel or filter. */
static void add_chunk(const dots *plan, const float *const *windows, const float *filters,
                      range runs, block totals)
{
    tile at = {.runs = runs};

    for (int64_t filter = 0; filter < totals.columns; filter += TILE_FILTERS) {
        for (int j = 0; j < TILE_FILTERS; j++)
            at.filters[j] = filters + smaller(filter + j, totals.columns - 1) * plan->run_count *
                                          plan->run_length;
        for (int64_t pixel = 0; pixel < totals.rows; pixel += TILE_PIXELS) {
            for (int i = 0; i < TILE_PIXELS; i++)
                at.windows[i] = windows[smaller(pixel + i, totals.rows - 1)];
            multiply_tile(plan, &at);
            for (int i = 0; i < smaller(TILE_PIXELS, totals.rows - pixel); i++)
                for (int j = 0; j < smaller(TILE_FILTERS, totals.columns - filter); j++)
                    totals.data[(pixel + i) * totals.row_step + filter + j] += at.totals[i][j];
        }
    }
}

static void multiply_parts(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const dots *plan = work->kernel->state;
    float *partial = work->binding->scratch.base;
    (void)thread;

    for (int64_t item = begin; item < end; item++) {
        const int64_t filter = item % plan->across * BLOCK_FILTERS;
        const int64_t pixel = item / plan->across % plan->down * BLOCK_PIXELS;
        const int64_t part = item / plan->across / plan->down;
        const int64_t end_run = (part + 1) * plan->run_count / plan->parts;
        const block totals = {partial + (part * plan->pixels + pixel) * plan->filters + filter,
                              plan->filters, smaller(BLOCK_PIXELS, plan->pixels - pixel),
                              smaller(BLOCK_FILTERS, plan->filters - filter)};
        const float *filters =
            job_input(work, OAR_PRODUCT_WEIGHT) + filter * plan->run_count * plan->run_length;
        const float *windows[BLOCK_PIXELS];

        for (int64_t i = 0; i < totals.rows; i++)
            windows[i] = job_input(work, OAR_PRODUCT_X) + offset_in_x(plan, pixel + i, true);
        fill_block(totals, 0);
        for (int64_t run = part * plan->run_count / plan->parts; run < end_run;
             run += plan->chunk_runs)
            add_chunk(plan, windows, filters,
                      (range){run, smaller(run + plan->chunk_runs, end_run)}, totals);
    }
}

static void finish_pixels(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const dots *plan = work->kernel->state;
    const oar_epilogue *epilogue = &work->kernel->node->attrs.epilogue;
    const float *bias = optional_input(work, OAR_PRODUCT_BIAS);
    const float *residual = optional_input(work, OAR_PRODUCT_RESIDUAL);
    const int64_t first = begin * plan->filters, count = (end - begin) * plan->filters;
    const int64_t part_size = plan->pixels * plan->filters;
    const block sums = {(float *)work->binding->scratch.base + first, plan->filters, end - begin,
                        plan->filters};
    (void)thread;

    if (plan->parts > 1)
        accumulate_rows(OAR_BINARY_ADD, sums.data, count, sums.data + part_size, part_size,
                        plan->parts - 1);
    if (epilogue->scale != 1)
        combine_blocks(OAR_BINARY_MUL, sums, block_source(sums), (source){&epilogue->scale, 0, 0});
    if (bias)
        combine_blocks(OAR_BINARY_ADD, sums, block_source(sums), (source){bias, 0, 1});
    if (residual)
        accumulate_rows(OAR_BINARY_ADD, sums.data, count, residual + first, 0, 1);
    apply_function(&epilogue->activation, job_output(work) + first, sums.data, count);
}

static void run_dots(job *work)
{
    const dots *plan = work->kernel->state;

    run_items(work, plan->parts * plan->down * plan->across, plan->effort, multiply_parts);
    run_items(work, plan->pixels, (plan->parts + 1) * plan->pixels * plan->filters, finish_pixels);
}

const kernel_type conv_dots_kernel = {prepare_dots, run_dots};
