/* 3x3 convolution by Winograd's method, on square tiles of 2, 4 or 6 outputs a side.
 *
 * A tile of m needs (m + 2)^2 products of matrices instead of 9 m^2, but as many matrices of
 * weights, and its error grows with m. So each size is a candidate of its own.
 *
 * A block of tiles is transformed, multiplied point by point, and transformed back. Each thread
 * does that for blocks of its own, in its cache. If tiles are too few for that, the team takes the
 * three steps together on one block, and each thread reads only a part of the weights. */
#include "product.h"
#include "winograd.h"

#include <string.h>

#define BLOCK_FLOATS 49152
#define RUN_FLOATS 32
#define TILE_GRAIN 12 /* fewer tiles than this wait for their weights */
#define MOST_BLOCK_TILES 96
#define MOST_WEIGHT_FLOATS (1 << 24)

typedef struct winograd {
    const struct tile_size *size;
    window_axis down, across;
    int64_t channels, filters;
    int64_t tiles_down, tiles_across, tiles;
    int64_t points, blocks;
    bool is_shared;       /* the team works on one block */
    int64_t row_floats;   /* of a tile at one point: inputs or products */
    int64_t point_floats; /* of a block at one point */
    const float *weights; /* a packed matrix for each point */
    const float *zeros;   /* a pixel of the padding */
} winograd;

typedef struct block {
    const job *work;
    range tiles;
    float *inputs, *products;
} block;

typedef struct tile_size {
    int outputs;
    const char *name;
    void (*pack)(const winograd *plan, const float *panel, int64_t width, float *to);
    void (*enter)(const block *at, int64_t tile);
    void (*leave)(const block *at, int64_t tile);
} tile_size;

/* ---- The three transforms ---- */

/* From one packed panel of the plain filters. */
INLINED void transform_panel(int outputs, const winograd *plan, const float *panel, int64_t width,
                             float *to)
{
    const int side = outputs + 2;
    const int64_t step = packed_floats(plan->channels, plan->filters);

    for (int64_t channel = 0; channel < plan->channels; channel++)
        for (int64_t column = 0; column < width; column += LANES) {
            const float *from = panel + channel * 9 * width + column;
            vec columns[3][MOST_POINTS], values[MOST_POINTS];

            for (int x = 0; x < 3; x++)
                transform_filter(outputs,
                                 (vec[]){vec_load(from + x * width),
                                         vec_load(from + (3 + x) * width),
                                         vec_load(from + (6 + x) * width)},
                                 columns[x]);
            for (int y = 0; y < side; y++) {
                transform_filter(outputs, (vec[]){columns[0][y], columns[1][y], columns[2][y]},
                                 values);
                UNROLLED
                for (int x = 0; x < side; x++)
                    vec_store(to + (y * side + x) * step + channel * width + column, values[x]);
            }
        }
}

typedef struct corner {
    int64_t image, y, x;
} corner;

static corner corner_of(const winograd *plan, int64_t tile)
{
    const int32_t line = (int32_t)tile / (int32_t)plan->tiles_across;
    const int32_t image = line / (int32_t)plan->tiles_down;

    return (corner){image, (line - image * plan->tiles_down) * plan->size->outputs,
                    (tile - line * plan->tiles_across) * plan->size->outputs};
}

/* The tile's inputs, column by column. */
INLINED void find_pixels(int side, const block *at, int64_t tile, const float **pixels)
{
    const winograd *plan = at->work->kernel->state;
    const float *input = job_input(at->work, OAR_PRODUCT_X);
    const int64_t height = plan->down.input, width = plan->across.input;
    const corner first = corner_of(plan, tile);
    const int64_t top = first.y - plan->down.pad_begin, left = first.x - plan->across.pad_begin;

    for (int y = 0; y < side; y++) {
        const int64_t line = (first.image * height + top + y) * width + left;
        const uint64_t inside = (uint64_t)(top + y) < (uint64_t)height ? (uint64_t)width : 0;

        UNROLLED
        for (int x = 0; x < side; x++)
            pixels[x * side + y] =
                (uint64_t)(left + x) < inside ? input + (line + x) * plan->channels : plan->zeros;
    }
}

/* A tile between its two axes, for a run of channels. Channels are the innermost loop, so that each
 * cache line is used up at once: a tile's lines often compete for one set. */
typedef vec halfway[MOST_POINTS][MOST_POINTS][RUN_FLOATS / LANES];

INLINED void enter_column(int outputs, const float *const *pixels, int64_t channel, int64_t lanes,
                          halfway to, int x, int64_t v)
{
    vec inputs[MOST_POINTS], values[MOST_POINTS];

    UNROLLED
    for (int y = 0; y < outputs + 2; y++)
        inputs[y] = vec_load_up_to(pixels[y] + channel, lanes);
    transform_inputs(outputs, inputs, values);
    UNROLLED
    for (int y = 0; y < outputs + 2; y++)
        to[y][x][v] = values[y];
}

INLINED void enter_columns(int outputs, const float *const *pixels, range run, int64_t next_tile,
                           halfway to)
{
    const int side = outputs + 2;

    for (int x = 0; x < side; x++, pixels += side) {
        int64_t channel = run.begin, v = 0;

        for (; channel + LANES <= run.end; channel += LANES, v++) {
            if (x >= 2 && v * LANES % LINE_FLOATS == 0) {
                UNROLLED
                for (int y = 0; y < side; y++)
                    __builtin_prefetch(pixels[y] + channel + next_tile, 0, 2);
            }
            enter_column(outputs, pixels, channel, LANES, to, x, v);
        }
        if (channel < run.end)
            enter_column(outputs, pixels, channel, run.end - channel, to, x, v);
    }
}

INLINED void enter_rows(int outputs, halfway from, int64_t vectors, float *to, int64_t step)
{
    const int side = outputs + 2;

    for (int y = 0; y < side; y++)
        for (int64_t v = 0; v < vectors; v++) {
            float *point = to + y * side * step + v * LANES;
            vec inputs[MOST_POINTS], values[MOST_POINTS];

            UNROLLED
            for (int x = 0; x < side; x++)
                inputs[x] = from[y][x][v];
            transform_inputs(outputs, inputs, values);
            UNROLLED
            for (int x = 0; x < side; x++, point += step) {
                KEEP_IN_REGISTER(point);
                vec_store(point, values[x]);
            }
        }
}

INLINED void enter_tile(int outputs, const block *at, int64_t tile)
{
    const winograd *plan = at->work->kernel->state;
    float *to = at->inputs + (tile - at->tiles.begin) * plan->row_floats;
    const float *pixels[MOST_POINTS * MOST_POINTS];
    halfway between;

    find_pixels(outputs + 2, at, tile, pixels);
    for (int64_t channel = 0; channel < plan->channels; channel += RUN_FLOATS) {
        const int64_t count = smaller(RUN_FLOATS, plan->channels - channel);

        enter_columns(outputs, pixels, (range){channel, channel + count}, outputs * plan->channels,
                      between);
        enter_rows(outputs, between, divide_up(count, LANES), to + channel, plan->point_floats);
    }
}

/* The part of a tile that the output has. */
typedef struct target {
    product first; /* the epilogue at its corner */
    int64_t height, width, line_step;
} target;

INLINED void leave_rows(int outputs, const float *from, int64_t step, int64_t vectors, halfway to)
{
    const int side = outputs + 2;

    for (int y = 0; y < side; y++)
        for (int64_t v = 0; v < vectors; v++) {
            const float *point = from + y * side * step + v * LANES;
            vec values[MOST_POINTS], results[MOST_POINTS];

            UNROLLED
            for (int x = 0; x < side; x++, point += step) {
                KEEP_IN_REGISTER(point);
                values[x] = vec_load(point);
            }
            transform_products(outputs, values, results);
            UNROLLED
            for (int x = 0; x < outputs; x++)
                to[y][x][v] = results[x];
        }
}

/* `height` and `lanes` are constants where they are whole. */
INLINED void leave_column(int outputs, halfway from, int x, int64_t filter, const target *to,
                          int64_t height, int64_t lanes)
{
    const product *first = &to->first;
    const int64_t at = x * first->output_step + filter;
    const vec bias = first->bias ? vec_load_up_to(first->bias + filter, lanes) : vec_zero();
    vec values[MOST_POINTS], results[MOST_POINTS];

    UNROLLED
    for (int y = 0; y < outputs + 2; y++)
        values[y] = from[y][x][(uint64_t)filter % RUN_FLOATS / LANES];
    transform_products(outputs, values, results);
    UNROLLED
    for (int y = 0; y < outputs; y++)
        results[y] += bias;
    if (first->residual) {
        UNROLLED
        for (int y = 0; y < outputs; y++)
            if (y < height)
                results[y] += vec_load_up_to(first->residual + at + y * to->line_step, lanes);
    }
    activate_quickly(&first->activation, results, outputs);
    UNROLLED
    for (int y = 0; y < outputs; y++)
        if (y < height)
            vec_store_up_to(first->output + at + y * to->line_step, results[y], lanes);
}

INLINED void leave_columns(int outputs, halfway from, range run, const target *to)
{
    for (int x = 0; x < to->width; x++)
        for (int64_t filter = run.begin; filter < run.end; filter += LANES) {
            if (to->height == outputs && run.end - filter >= LANES)
                leave_column(outputs, from, x, filter, to, outputs, LANES);
            else
                leave_column(outputs, from, x, filter, to, to->height, run.end - filter);
        }
}

INLINED void leave_tile(int outputs, const block *at, int64_t tile)
{
    const winograd *plan = at->work->kernel->state;
    const int64_t height = plan->down.output, width = plan->across.output, filters = plan->filters;
    const float *from = at->products + (tile - at->tiles.begin) * plan->row_floats;
    const corner first = corner_of(plan, tile);
    const target to = {
        product_at(at->work, (first.image * height + first.y) * width + first.x, 0, filters),
        smaller(outputs, height - first.y), smaller(outputs, width - first.x), width * filters};
    halfway between;

    for (int64_t filter = 0; filter < filters; filter += RUN_FLOATS) {
        const int64_t count = smaller(RUN_FLOATS, filters - filter);

        leave_rows(outputs, from + filter, plan->point_floats, divide_up(count, LANES), between);
        leave_columns(outputs, between, (range){filter, filter + count}, &to);
    }
    if (!is_quick(to.first.activation.kind))
        activate_slowly(&to.first.activation, to.first.output, to.height, to.width * filters,
                        to.line_step);
}

#define TILE_SIZES(X) X(2) X(4) X(6)

#define X(outputs)                                                                                 \
    static void pack_##outputs(const winograd *plan, const float *panel, int64_t width, float *to) \
    {                                                                                              \
        transform_panel(outputs, plan, panel, width, to);                                          \
    }                                                                                              \
    static void enter_##outputs(const block *at, int64_t tile)                                     \
    {                                                                                              \
        enter_tile(outputs, at, tile);                                                             \
    }                                                                                              \
    static void leave_##outputs(const block *at, int64_t tile)                                     \
    {                                                                                              \
        leave_tile(outputs, at, tile);                                                             \
    }
TILE_SIZES(X)
#undef X

static const tile_size tile_sizes[] = {
#define X(outputs)                                                                                 \
    {outputs, "conv_winograd_" #outputs, pack_##outputs, enter_##outputs, leave_##outputs},
    TILE_SIZES(X)
#undef X
};

#define SIZE_COUNT (sizeof tile_sizes / sizeof *tile_sizes)

/* ---- Planning ---- */

static int64_t weight_floats(const winograd *plan)
{
    return plan->points * packed_floats(plan->channels, plan->filters);
}

/* The weights arrive while the multipliers work, as far as those have work. */
static float winograd_cost(const winograd *plan)
{
    const int64_t rows = divide_up(plan->tiles, plan->blocks);
    const float products = (float)(plan->blocks * plan->points) *
                           multiply_cost(rows, plan->channels, round_up(plan->filters, LANES));
    const int64_t vectors = divide_up(plan->channels, LANES) + divide_up(plan->filters, LANES);
    const float transforms = (float)(plan->tiles * plan->points) * (float)(9 * vectors + 4);

    return with_fetching(products, weight_floats(plan)) + transforms / STEPS_PER_US;
}

static void cut_blocks(winograd *plan, int32_t threads)
{
    const int64_t fitting = BLOCK_FLOATS / (plan->points * plan->row_floats);
    const int64_t least = weight_floats(plan) > 2 * BLOCK_FLOATS ? 2 * TILE_GRAIN : TILE_GRAIN;
    const int64_t most = smaller(larger(fitting, least), MOST_BLOCK_TILES);

    plan->blocks = larger((plan->tiles + most / 3) / most, 1);
    threads = useful_threads(threads, winograd_cost(plan));
    plan->is_shared = threads > 1 && plan->tiles < TILE_GRAIN * threads;
    plan->blocks = plan->is_shared ? 1 : round_up(plan->blocks, threads);

    const int64_t floats = divide_up(plan->tiles, plan->blocks) * plan->row_floats;
    plan->point_floats = in_odd_lines(floats * (int64_t)sizeof(float)) / (int64_t)sizeof(float);
}

static winograd plan_winograd(const oar_node *node, const tile_size *size, int32_t threads)
{
    const oar_shape *x = &node->inputs[OAR_PRODUCT_X]->shape;
    window_axis axes[OAR_MAX_SPATIAL];

    window_axes(node, &node->attrs.conv.window, axes);

    winograd plan = {.size = size,
                     .down = axes[HEIGHT],
                     .across = axes[WIDTH],
                     .channels = x->dims[1],
                     .filters = node->outputs[0]->shape.dims[1],
                     .tiles_down = divide_up(axes[HEIGHT].output, size->outputs),
                     .tiles_across = divide_up(axes[WIDTH].output, size->outputs),
                     .points = (size->outputs + 2) * (size->outputs + 2)};
    plan.tiles = x->dims[0] * plan.tiles_down * plan.tiles_across;
    plan.row_floats = round_up(larger(plan.channels, plan.filters), LANES);
    cut_blocks(&plan, threads);
    return plan;
}

/* A thread's products overwrite its inputs of the point before. */
static int64_t block_floats(const winograd *plan)
{
    return (plan->is_shared ? 2 * plan->points : plan->points + 1) * plan->point_floats;
}

static bool suits_winograd(const oar_node *node)
{
    const oar_value *weight = node->inputs[OAR_PRODUCT_WEIGHT];
    const oar_window *window = &node->attrs.conv.window;

    for (int axis = 0; axis < 2; axis++)
        if (window->sizes[axis] != 3 || window->strides[axis] != 1 || window->dilations[axis] != 1)
            return false;
    return weight->is_constant && weight->shape.rank == 4 && node->attrs.conv.groups == 1 &&
           weight->shape.dims[1] >= 8;
}

static oar_status offer_winograd(const oar_request *request)
{
    oar_status status = OAR_UNSUPPORTED;

    for (size_t i = 0; i < SIZE_COUNT && suits_winograd(request->nodes[0]); i++) {
        const winograd plan = plan_winograd(request->nodes[0], &tile_sizes[i], request->threads);
        const winograd alone = plan_winograd(request->nodes[0], &tile_sizes[i], 1);

        if (weight_floats(&plan) > MOST_WEIGHT_FLOATS)
            break;
        TRY(propose_product(
            request,
            (oar_candidate){.name = plan.size->name,
                            .variant = VARIANT_conv_winograd,
                            .scratch_bytes = scratch_for(plan.is_shared ? 1 : request->threads,
                                                         block_floats(&plan)),
                            .cost_us = winograd_cost(&alone)},
            OAR_LAYOUT_NHWC, OAR_LAYOUT_NHWC));
        status = OAR_OK;
    }
    return status;
}

static oar_status transform_weights(void *context, const void *data, oar_packed *packed)
{
    const kernel *self = context;
    const winograd *plan = self->state;
    const size_t bytes = (size_t)weight_floats(plan) * sizeof(float);
    plain_matrix part = conv_matrices(self->node).first;
    float *panel = core->allocate((size_t)part.depth * MOST_VECTORS * LANES * sizeof *panel);
    float *result = panel ? core->allocate(bytes) : NULL;

    for (int64_t i = 0; result && i < panel_count(plan->filters); i++) {
        const range columns = panel_columns(plan->filters, (range){i, i + 1});

        part.data = (const float *)data + columns.begin * part.column_step;
        part.columns = columns.end - columns.begin;
        pack_matrix(panel, &part);
        plan->size->pack(plan, panel, round_up(part.columns, LANES),
                         result + columns.begin * plan->channels);
    }
    core->free(panel);
    if (!result)
        return OAR_NO_MEMORY;
    *packed = (oar_packed){result, bytes, core->free};
    return OAR_OK;
}

static oar_status prepare_winograd(kernel *self, const oar_preparation *preparation)
{
    winograd *plan = self->state;
    const tile_size *size = tile_sizes;
    void *transformed;

    while (strcmp(size->name, self->candidate->name) != 0)
        size++;
    *plan = plan_winograd(self->node, size, self->threads);
    plan->zeros = kernel_allocate(self, (size_t)plan->channels * sizeof(float));
    if (!plan->zeros)
        return OAR_NO_MEMORY;

    const float key[] = {(float)size->outputs, self->node->attrs.epilogue.scale};
    TRY(core->pack(preparation, self->node->inputs[OAR_PRODUCT_WEIGHT], key, sizeof key,
                   transform_weights, self, &transformed));
    plan->weights = transformed;
    return OAR_OK;
}

/* ---- Running ---- */

static void enter_tiles(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const block *at = context;
    const winograd *plan = at->work->kernel->state;
    (void)thread;

    for (int64_t tile = begin; tile < end; tile++)
        plan->size->enter(at, tile);
}

/* An item is one panel of one point. */
static void multiply_points(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const block *at = context;
    const winograd *plan = at->work->kernel->state;
    const int64_t columns = round_up(plan->filters, LANES), panels = panel_count(columns);
    product whole = {.rows = at->tiles.end - at->tiles.begin,
                     .input_step = plan->row_floats,
                     .weights = {NULL, plan->channels, columns},
                     .output_step = plan->row_floats};
    (void)thread;

    for (int64_t point = begin / panels; point * panels < end; point++) {
        const range own = {larger(begin - point * panels, 0),
                           smaller(end - point * panels, panels)};

        whole.input = at->inputs + point * plan->point_floats;
        whole.weights.data = plan->weights + point * plan->channels * columns;
        whole.output = at->products + point * plan->point_floats;
        if (own.end - own.begin == panels)
            multiply(&whole);
        else
            multiply_part(&whole, (range){0, whole.rows}, own);
    }
}

static void leave_tiles(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const block *at = context;
    const winograd *plan = at->work->kernel->state;
    (void)thread;

    for (int64_t tile = begin; tile < end; tile++)
        plan->size->leave(at, tile);
}

static void convolve_blocks(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const winograd *plan = work->kernel->state;
    float *scratch = thread_scratch(work, thread, block_floats(plan));

    for (int64_t index = begin; index < end; index++) {
        block at = {work, part_of(plan->tiles, plan->blocks, index), scratch + plan->point_floats,
                    scratch};

        enter_tiles(&at, at.tiles.begin, at.tiles.end, thread);
        multiply_points(&at, 0, plan->points * panel_count(plan->filters), thread);
        leave_tiles(&at, at.tiles.begin, at.tiles.end, thread);
    }
}

static void run_winograd(job *work)
{
    const winograd *plan = work->kernel->state;

    if (!plan->is_shared) {
        run_items(work, plan->blocks, convolve_blocks);
        return;
    }

    const int32_t threads = job_threads(work);
    float *scratch = work->binding->scratch.base;
    block all = {work, {0, plan->tiles}, scratch + plan->points * plan->point_floats, scratch};

    core->parallel_for(threads, plan->tiles, enter_tiles, &all);
    core->parallel_for(threads, plan->points * panel_count(plan->filters), multiply_points, &all);
    core->parallel_for(threads, plan->tiles, leave_tiles, &all);
}

const kernel_type conv_winograd_kernel = {OP_BIT(OAR_OP_CONV), offer_winograd, sizeof(winograd),
                                          prepare_winograd, run_winograd};
