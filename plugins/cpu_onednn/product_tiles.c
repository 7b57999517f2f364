/* Any product with packed weights, as oneDNN's pointwise convolution over tiles of pixels.
 *
 * The op is seen as a matrix product. Each *cell* of the output gives one row, which holds the
 * input's channels at every tap of the cell's window. The weights are cut by group, and large ones
 * by columns too, into *panels*. An item multiplies one tile of rows by one panel. Rows are
 * gathered, and results scattered, only where they do not already lie as a matrix.
 *
 * A cell is one pixel, except in conv_transpose. There it is a box of stride-many pixels, its
 * *phases*, which all depend on the same few input pixels: so that op is an ordinary convolution
 * with a column for each phase and channel, and no two cells write the same place. */
#include "product.h"

#include <string.h>

/* oneDNN's kernels take 3, 4 or 6 rows at a time, and 8, 16 or 24 columns. */
#define ROW_MULTIPLE 12
#define COLUMN_MULTIPLE 16

/* With fewer rows, a tile would not repay reading its weights. */
#define LEAST_TILE_ROWS 48

/* oneDNN counts bytes in 32 bits. */
#define MOST_PANEL_FLOATS (1 << 28)

/* Panels may hold this many numbers for each weight. The others are zeros between its taps. */
#define MOST_SPREAD 64

/* Cell i's phase p lies at i * count + p - crop along an axis of the output, if that has it. */
typedef struct phase_axis {
    int64_t count, crop, size;
} phase_axis;

typedef struct tiles {
    window_axis axes[OAR_MAX_SPATIAL]; /* from the input to the cells */
    phase_axis phases[OAR_MAX_SPATIAL];
    int64_t groups, group_inputs, group_outputs; /* the last two in channels */
    int64_t rows, depth, columns;                /* of one group's matrix product */
    int64_t phase_columns;                       /* those that stay together in the output */
    int64_t tile_rows, tile_count;
    int64_t panel_columns, group_panels;
    bool gathers, scatters;
    int64_t effort;
} tiles;

/* A thread's scratch, as offsets in floats. Gathered rows come first. */
typedef struct scratch_layout {
    int64_t results, bias, for_onednn;
} scratch_layout;

/* The part of a tile that lies in one line of cells. */
typedef struct stretch {
    int64_t picture, cell[OAR_MAX_SPATIAL], length;
} stretch;

/* ---- Planning ---- */

static int64_t divide_down(int64_t a, int64_t b)
{
    return a >= 0 ? a / b : -divide_up(-a, b);
}

/* Output position q * stride + p - pad_begin gets tap p + j * stride of input position q - j. */
static phase_axis untranspose(window_axis *axis)
{
    const int64_t stride = axis->stride, first_cell = divide_down(axis->pad_begin, stride);
    const phase_axis phases = {stride, axis->pad_begin - first_cell * stride, axis->output};

    if (stride > 1) {
        axis->size = divide_up(window_span(axis), stride);
        axis->dilation = axis->stride = 1;
    }
    axis->output = divide_up(phases.crop + phases.size, stride);
    axis->pad_begin = window_span(axis) - 1 - first_cell;
    return phases;
}

/* Where a cell's phases along the width all lie in the output, they can move as one wide pixel. */
static void join_phases(tiles *plan)
{
    phase_axis *width = &plan->phases[WIDTH];

    plan->phase_columns = plan->group_outputs;
    if (plan->groups == 1 && width->crop == 0 && width->size % width->count == 0) {
        plan->phase_columns *= width->count;
        *width = (phase_axis){1, 0, width->size / width->count};
    }
}

static void describe_conv(const oar_node *node, tiles *plan)
{
    const oar_shape *input = &node->inputs[0]->shape;

    plan->groups = node->attrs.conv.groups;
    plan->depth = plan->group_inputs = input->dims[1] / plan->groups;
    plan->columns = plan->group_outputs = node->outputs[0]->shape.dims[1] / plan->groups;
    plan->rows = input->dims[0];
    plan->gathers = plan->scatters = plan->groups > 1;
    window_axes(node, &node->attrs.conv.window, plan->axes);

    for (int i = 0; i < OAR_MAX_SPATIAL; i++) {
        window_axis *axis = &plan->axes[i];

        plan->phases[i] = node->op == OAR_OP_CONV_TRANSPOSE ? untranspose(axis)
                                                            : (phase_axis){1, 0, axis->output};
        plan->rows *= axis->output;
        /* Capped, so that an outsize window is declined and does not overflow. */
        plan->depth = smaller(plan->depth, MOST_PANEL_FLOATS + 1) *
                      smaller(axis->size, MOST_PANEL_FLOATS + 1);
        plan->columns = smaller(plan->columns, MOST_PANEL_FLOATS + 1) * plan->phases[i].count;
        plan->gathers |= axis->size > 1 || axis->stride > 1 || axis->pad_begin != 0 ||
                         axis->output != axis->input;
        plan->scatters |= plan->phases[i].count > 1;
    }
}

/* A matrix is one line of pixels. */
static void describe_matmul(const oar_node *node, tiles *plan)
{
    const oar_shape *a = &node->inputs[0]->shape, *output = &node->outputs[0]->shape;

    plan->groups = 1;
    plan->depth = plan->group_inputs = a->dims[a->rank - 1];
    plan->columns = plan->group_outputs = output->dims[output->rank - 1];
    plan->rows = oar_shape_product(a, 0, a->rank - 1);
    for (int i = 0; i < OAR_MAX_SPATIAL; i++) {
        const int64_t size = i == WIDTH ? plan->rows : 1;
        plan->axes[i] = (window_axis){size, size, 1, 1, 1, 0, 0};
        plan->phases[i] = (phase_axis){1, 0, size};
    }
}

/* Panels depend on the weights alone, so that every input shape shares them. */
static void cut_panels(const oar_node *node, tiles *plan)
{
    plan->panel_columns = plan->columns;
    if (has_large_weights(node)) {
        const int64_t widest = larger(64, 2 * CACHE_FLOATS / plan->depth);
        const int64_t count = round_up(divide_up(plan->columns, widest), 2);
        plan->panel_columns =
            smaller(plan->columns, round_up(divide_up(plan->columns, count), COLUMN_MULTIPLE));
    }
    plan->group_panels = divide_up(plan->columns, plan->panel_columns);
    plan->scatters |= plan->group_panels > 1;
}

static int64_t ideal_tile_rows(const tiles *plan)
{
    const int64_t fitting = CACHE_FLOATS / (plan->depth + plan->panel_columns);

    /* Where the weights stay in the cache, it pays to keep the scratch nearer still. */
    if ((plan->gathers || plan->scatters) && plan->depth * plan->columns < CACHE_FLOATS)
        return round_up(larger(fitting / 4, 1), ROW_MULTIPLE);
    return round_up(larger(fitting, LEAST_TILE_ROWS), ROW_MULTIPLE);
}

/* Many tiles all have the size that suits the cache, and so use code that oneDNN already has. A few
 * are made equal, and as many as keep each thread busy. */
static void cut_tiles(tiles *plan, int32_t threads)
{
    const int64_t team = useful_threads(threads, plan->effort);

    plan->tile_rows = ideal_tile_rows(plan);
    if (plan->rows < 16 * team * plan->tile_rows) {
        int64_t count = larger(1, (plan->rows + plan->tile_rows / 2) / plan->tile_rows);
        if (plan->groups * plan->group_panels % team != 0)
            count = round_up(count, team);
        plan->tile_rows = smaller(plan->rows, round_up(divide_up(plan->rows, count), 4));
    }
    plan->tile_count = divide_up(plan->rows, plan->tile_rows);
}

static bool is_mostly_gaps(const oar_node *node, const tiles *plan)
{
    const int64_t weights = oar_shape_count(&node->inputs[OAR_PRODUCT_WEIGHT]->shape);
    return plan->groups * plan->depth * plan->columns > larger(MOST_SPREAD * weights, CACHE_FLOATS);
}

static oar_status plan_tiles(const oar_node *node, int32_t threads, tiles *plan)
{
    *plan = (tiles){0};
    if (node->op == OAR_OP_MATMUL)
        describe_matmul(node, plan);
    else
        describe_conv(node, plan);

    if (plan->depth > MOST_PANEL_FLOATS / (2 * LEAST_TILE_ROWS) ||
        plan->columns > MOST_PANEL_FLOATS / larger(plan->depth, 2 * LEAST_TILE_ROWS))
        return core->fail(OAR_UNSUPPORTED, "its weights are too large for oneDNN's 32-bit offsets");
    if (is_mostly_gaps(node, plan))
        return core->fail(OAR_UNSUPPORTED,
                          "its stride or dilation leaves too wide gaps between its taps");
    plan->effort = product_effort(plan->rows * plan->columns * plan->groups, plan->depth);
    join_phases(plan);
    cut_panels(node, plan);
    cut_tiles(plan, threads);
    return OAR_OK;
}

static int64_t item_count(const tiles *plan)
{
    return plan->tile_count * plan->groups * plan->group_panels;
}

static int64_t rows_of_tile(const tiles *plan, int64_t tile)
{
    return smaller(plan->tile_rows, plan->rows - tile * plan->tile_rows);
}

/* Primitive 0 is for whole tiles, and primitive 1 for a shorter last one. */
static int32_t primitive_count(const tiles *plan)
{
    return plan->rows % plan->tile_rows ? 2 : 1;
}

static convolution tile_convolution(const oar_node *node, const tiles *plan, int32_t index)
{
    const int64_t rows = index ? plan->rows % plan->tile_rows : plan->tile_rows;

    return with_epilogue(node, (convolution){.groups = 1,
                                             .input_channels = plan->depth,
                                             .output_channels = plan->panel_columns,
                                             .input = {1, rows},
                                             .output = {1, rows},
                                             .size = {1, 1},
                                             .stride = {1, 1},
                                             .dilation = {1, 1}});
}

static scratch_layout lay_out_scratch(const tiles *plan)
{
    const int64_t columns = plan->scatters ? plan->panel_columns : 0;
    scratch_layout layout;

    layout.results = plan->gathers ? round_up(plan->tile_rows * plan->depth, 16) : 0;
    layout.bias = layout.results + round_up(plan->tile_rows * columns, 16);
    layout.for_onednn = layout.bias + round_up(columns, 16);
    return layout;
}

/* Columns take whole vectors, rows may be gathered and scattered, and most activations take more
 * than a step or two. With few rows the time goes into fetching the weights. */
static float tiles_cost(const oar_node *node, const tiles *plan)
{
    const int64_t rows = plan->rows * plan->groups;
    const int64_t extra =
        (node->attrs.epilogue.activation.kind > OAR_UNARY_CLIP ? plan->columns / 2 : 0) +
        (plan->gathers ? plan->depth / 2 : 0) +
        (plan->scatters ? plan->columns / 2 + COLUMN_MULTIPLE : 0);
    const int64_t effort = product_effort(rows * round_up(plan->columns, 8), plan->depth);

    return (float)larger(effort + rows * extra, plan->groups * plan->depth * plan->columns) /
           ELEMENTS_PER_US;
}

oar_status offer_product_tiles(const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    primitive_needs needs = {0};
    tiles plan;

    TRY(plan_tiles(node, request->threads, &plan));
    for (int32_t i = 0; i < primitive_count(&plan); i++) {
        const convolution conv = tile_convolution(node, &plan, i);
        implementation found;

        TRY(find_implementation(&conv, &found));
        add_needs(&needs, &found);
    }
    needs.thread_bytes += lay_out_scratch(&plan).for_onednn * (int64_t)sizeof(float);

    const char *name = node->op == OAR_OP_MATMUL           ? "matmul_packed"
                       : node->op == OAR_OP_CONV_TRANSPOSE ? "conv_phases"
                       : plan.gathers                      ? "conv_patches"
                                                           : "conv_pointwise";
    return propose_product(request,
                           (oar_candidate){.name = name,
                                           .variant = VARIANT_product_tiles,
                                           .scratch_bytes = product_scratch_bytes(
                                               request, &needs, plan.groups * plan.group_panels),
                                           .cost_us = tiles_cost(node, &plan)},
                           node->op == OAR_OP_MATMUL ? OAR_LAYOUT_NCHW : OAR_LAYOUT_NHWC, PACKED);
}

/* ---- Weights ---- */

/* The tap of conv_transpose's filter that a cell's `tap` applies in `phase`, or -1 if none. */
static int64_t transposed_tap(const oar_node *node, const tiles *plan, int64_t tap, int64_t phase)
{
    window_axis filter[OAR_MAX_SPATIAL];
    int64_t index = 0, step = 1;

    window_axes(node, &node->attrs.conv.window, filter);
    for (int i = WIDTH; i >= DEPTH; i--) {
        const window_axis *axis = &plan->axes[i];
        const int64_t back = (axis->size - 1 - tap % axis->size) * axis->dilation;
        const int64_t reach = phase % filter[i].stride + back * filter[i].stride;

        if (reach % filter[i].dilation || reach >= window_span(&filter[i]))
            return -1;
        index += reach / filter[i].dilation * step;
        step *= filter[i].size;
        tap /= axis->size;
        phase /= filter[i].stride;
    }
    return index;
}

/* Where the model's weights hold one column's factors for the channels at one tap. */
static source locate_weights(const kernel *self, const float *weights, int64_t group,
                             int64_t column, int64_t tap)
{
    static const float zero = 0;
    const oar_node *node = self->node;
    const tiles *plan = self->state;
    const oar_shape *shape = &node->inputs[OAR_PRODUCT_WEIGHT]->shape;
    const int64_t taps = oar_shape_product(shape, 2, shape->rank);

    if (column >= plan->columns)
        return (source){&zero, 0, 0};
    if (node->op == OAR_OP_MATMUL)
        return node->attrs.matmul.transpose_b ? (source){weights + column * plan->depth, 0, 1}
                                              : (source){weights + column, 0, plan->columns};
    if (node->op == OAR_OP_CONV)
        return (source){weights + (group * plan->columns + column) * plan->depth + tap, 0, taps};

    const int64_t index = transposed_tap(node, plan, tap, column / plan->group_outputs);
    const int64_t filter =
        group * plan->group_inputs * plan->group_outputs + column % plan->group_outputs;
    return index < 0 ? (source){&zero, 0, 0}
                     : (source){weights + filter * taps + index, 0, plan->group_outputs * taps};
}

static void arrange_panel(const kernel *self, const float *weights, int64_t panel, float *plain)
{
    const tiles *plan = self->state;
    const int64_t first = panel % plan->group_panels * plan->panel_columns;

    for (int64_t column = first; column < first + plan->panel_columns; column++)
        for (int64_t tap = 0; tap < plan->depth / plan->group_inputs; tap++) {
            copy_block((block){plain, 0, 1, plan->group_inputs},
                       locate_weights(self, weights, panel / plan->group_panels, column, tap));
            plain += plan->group_inputs;
        }
}

static oar_status prepare_tiles(kernel *self, const oar_preparation *preparation)
{
    const oar_node *node = self->node;
    tiles *plan = new_state(self, sizeof *plan);

    if (!plan)
        return OAR_NO_MEMORY;
    TRY(plan_tiles(node, self->threads, plan));
    self->calling_threads = threads_for_items(self->threads, item_count(plan), plan->effort);

    panels weights = {plan->groups * plan->group_panels,
                      plan->panel_columns * plan->depth,
                      arrange_panel,
                      {plan->groups, plan->group_inputs, plan->columns, plan->panel_columns,
                       node->op == OAR_OP_MATMUL && node->attrs.matmul.transpose_b}};
    for (int i = 0; i < OAR_MAX_SPATIAL && node->op == OAR_OP_CONV_TRANSPOSE; i++) {
        weights.shape[5 + 2 * i] = node->attrs.conv.window.strides[i];
        weights.shape[6 + 2 * i] = node->attrs.conv.window.dilations[i];
    }
    for (int32_t i = 0; i < primitive_count(plan); i++) {
        const convolution conv = tile_convolution(node, plan, i);
        TRY(add_primitive(self, preparation, &conv, &weights));
    }
    return OAR_OK;
}

/* ---- Running ---- */

static stretch stretch_at(const tiles *plan, int64_t row, int64_t end)
{
    stretch line = {.picture = row};

    for (int i = WIDTH; i >= DEPTH; i--) {
        line.cell[i] = line.picture % plan->axes[i].output;
        line.picture /= plan->axes[i].output;
    }
    line.length = smaller(end - row, plan->axes[WIDTH].output - line.cell[WIDTH]);
    return line;
}

/* Gathers some cells of a stretch from one line of the input, `taps` adjacent pixels at a time.
 * The line is NULL in the padding. */
static void gather_cells(const tiles *plan, int64_t first_cell, range cells, int64_t taps,
                         const float *input, float *rows)
{
    const window_axis *width = &plan->axes[WIDTH];
    const int64_t columns = taps * plan->group_inputs, pixel = plan->groups * plan->group_inputs;
    const int64_t count = cells.end - cells.begin;

    rows += cells.begin * plan->depth;
    for (int64_t tap = 0; tap < width->size && count > 0; tap += taps, rows += columns) {
        const int64_t x = tap_position(width, first_cell + cells.begin, tap);
        const range inside =
            input ? range_inside(x, width->stride, count, width->input) : (range){0, 0};

        if (inside.begin > 0)
            fill_block((block){rows, plan->depth, inside.begin, columns}, 0);
        if (inside.end > inside.begin)
            copy_block((block){rows + inside.begin * plan->depth, plan->depth,
                               inside.end - inside.begin, columns},
                       (source){input + (x + inside.begin * width->stride) * pixel,
                                width->stride * pixel, 1});
        if (inside.end < count)
            fill_block(
                (block){rows + inside.end * plan->depth, plan->depth, count - inside.end, columns},
                0);
    }
}

/* Away from the ends of a line, the taps of an ordinary window are one piece of memory. */
static void gather_line(const tiles *plan, const stretch *line, const float *input, float *rows)
{
    const window_axis *width = &plan->axes[WIDTH];
    const int64_t first = line->cell[WIDTH];
    range whole = {0, 0};

    if (plan->groups == 1 && width->dilation == 1)
        whole = range_inside(tap_position(width, first, 0), width->stride, line->length,
                             width->input - width->size + 1);
    gather_cells(plan, first, (range){0, whole.begin}, 1, input, rows);
    gather_cells(plan, first, whole, width->size, input, rows);
    gather_cells(plan, first, (range){whole.end, line->length}, 1, input, rows);
}

static void gather_tile(const tiles *plan, const float *input, int64_t tile, float *rows)
{
    const window_axis *depth = &plan->axes[DEPTH], *height = &plan->axes[HEIGHT];
    const int64_t line_size = plan->axes[WIDTH].input * plan->groups * plan->group_inputs;
    const int64_t first = tile * plan->tile_rows, end = first + rows_of_tile(plan, tile);

    for (int64_t row = first; row < end;) {
        const stretch line = stretch_at(plan, row, end);
        float *to = rows + (row - first) * plan->depth;

        for (int64_t d = 0; d < depth->size; d++) {
            const int64_t z = tap_position(depth, line.cell[DEPTH], d);
            for (int64_t h = 0; h < height->size; h++) {
                const int64_t y = tap_position(height, line.cell[HEIGHT], h);
                const bool is_inside = z >= 0 && z < depth->input && y >= 0 && y < height->input;
                const int64_t index = (line.picture * depth->input + z) * height->input + y;

                gather_line(plan, &line, is_inside ? input + index * line_size : NULL, to);
                to += plan->axes[WIDTH].size * plan->group_inputs;
            }
        }
        row += line.length;
    }
}

/* The cells of a stretch whose `phase` lies in the output, and the pixel of the first of them. */
static range place_phase(const tiles *plan, const stretch *line, int64_t phase, int64_t *pixel)
{
    int64_t at[OAR_MAX_SPATIAL];

    for (int i = WIDTH; i >= DEPTH; i--) {
        const phase_axis *axis = &plan->phases[i];

        at[i] = line->cell[i] * axis->count + phase % axis->count - axis->crop;
        phase /= axis->count;
        if (i != WIDTH && (at[i] < 0 || at[i] >= axis->size))
            return (range){0, 0};
    }

    const phase_axis *width = &plan->phases[WIDTH];
    const range inside = range_inside(at[WIDTH], width->count, line->length, width->size);
    const int64_t plane = line->picture * plan->phases[DEPTH].size + at[DEPTH];
    *pixel = (plane * plan->phases[HEIGHT].size + at[HEIGHT]) * width->size + at[WIDTH] +
             inside.begin * width->count;
    return inside;
}

/* Copies an item's results to the output, or else the residual to where the results will be. */
static void exchange_results(const tiles *plan, int64_t tile, int64_t panel, float *results,
                             float *output, const float *residual)
{
    const int64_t channels = plan->groups * plan->phase_columns, width = plan->panel_columns;
    const int64_t cell_step = plan->phases[WIDTH].count * channels;
    const int64_t first_row = tile * plan->tile_rows,
                  end_row = first_row + rows_of_tile(plan, tile);
    const int64_t first_column = panel % plan->group_panels * width;
    const int64_t end_column = smaller(first_column + width, plan->columns);

    for (int64_t row = first_row; row < end_row;) {
        const stretch line = stretch_at(plan, row, end_row);

        for (int64_t column = first_column, count; column < end_column; column += count) {
            const int64_t channel = column % plan->phase_columns;
            int64_t pixel = 0;
            const range cells = place_phase(plan, &line, column / plan->phase_columns, &pixel);

            count = smaller(plan->phase_columns - channel, end_column - column);
            if (cells.begin == cells.end)
                continue;

            const int64_t at =
                pixel * channels + panel / plan->group_panels * plan->phase_columns + channel;
            const block part = {results + (row - first_row + cells.begin) * width + column -
                                    first_column,
                                width, cells.end - cells.begin, count};
            if (output)
                copy_block((block){output + at, cell_step, part.rows, count}, block_source(part));
            else
                copy_block(part, (source){residual + at, cell_step, 1});
        }
        row += line.length;
    }
}

static void spread_bias(const tiles *plan, const float *bias, int64_t panel, float *to)
{
    const float *group_bias = bias + panel / plan->group_panels * plan->group_outputs;
    int64_t channel = panel % plan->group_panels * plan->panel_columns % plan->group_outputs;

    for (int64_t i = 0; i < plan->panel_columns; i++) {
        to[i] = group_bias[channel];
        channel = channel + 1 < plan->group_outputs ? channel + 1 : 0;
    }
}

static void multiply_tile(const job *work, int32_t thread, int64_t tile, int64_t panel,
                          const float *rows)
{
    const tiles *plan = work->kernel->state;
    const scratch_layout layout = lay_out_scratch(plan);
    const int64_t row_count = rows_of_tile(plan, tile), count = row_count * plan->panel_columns;
    const float *bias = optional_input(work, OAR_PRODUCT_BIAS);
    const float *residual = optional_input(work, OAR_PRODUCT_RESIDUAL);
    float *scratch = thread_scratch(work, thread);
    call_arguments arguments = {
        .input = rows, .bias = bias, .scratch = scratch ? scratch + layout.for_onednn : NULL};

    if (plan->scatters) {
        arguments.output = scratch + layout.results;
        arguments.bias = scratch + layout.bias;
        if (bias)
            spread_bias(plan, bias, panel, scratch + layout.bias);
        if (residual)
            exchange_results(plan, tile, panel, arguments.output, NULL, residual);
    } else {
        const int64_t offset = tile * plan->tile_rows * plan->columns;
        arguments.output = job_output(work) + offset;
        if (residual && residual != job_output(work))
            memcpy(arguments.output, residual + offset, (size_t)count * sizeof *residual);
    }

    run_primitive(work, thread, row_count < plan->tile_rows, panel, arguments);
    finish_activation(work->kernel->node, arguments.output, count);
    if (plan->scatters)
        exchange_results(plan, tile, panel, arguments.output, job_output(work), NULL);
}

static void multiply_items(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const tiles *plan = work->kernel->state;
    const float *input = job_input(work, OAR_PRODUCT_X);
    const int64_t panel_count = plan->groups * plan->group_panels;
    float *gathered = thread_scratch(work, thread);

    for (int64_t item = begin; item < end; item++) {
        const int64_t tile = item / panel_count, panel = item % panel_count;

        /* The panels of one group share their rows. */
        if (plan->gathers && (item == begin || panel % plan->group_panels == 0))
            gather_tile(plan, input + panel / plan->group_panels * plan->group_inputs, tile,
                        gathered);
        multiply_tile(work, thread, tile, panel,
                      plan->gathers ? gathered : input + tile * plan->tile_rows * plan->depth);
    }
}

static void run_tiles(job *work)
{
    const tiles *plan = work->kernel->state;

    refresh_weights(work);
    run_items(work, item_count(plan), plan->effort, multiply_items);
}

const kernel_type product_tiles_kernel = {prepare_tiles, run_tiles};
