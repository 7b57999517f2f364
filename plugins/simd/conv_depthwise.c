/* Depthwise convolution, alone or in a chain with its neighbours:
 *
 *     [pointwise: expand] -> depthwise -> [pointwise: project | the average of each channel]
 *
 * Each thread takes a patch of the output and goes down it a band of lines at a time. Expanded
 * lines wait in a ring until no window needs them, and a band is projected as soon as it is made,
 * so the wide tensors never leave the thread's cache. Patches expand the rims that they share
 * twice, which the cost includes. */
#include "channel_sums.h"
#include "depthwise.h"
#include "neighbours.h"

#define BAND_PIXELS 48    /* enough rows for a product to repay fetching its weights */
#define RING_FLOATS 49152 /* the ring and the band should stay in the second-level cache */
#define LEAST_WIDTH 16

/* Those of a depthwise conv alone are where the node has them. */
enum { CHAIN_X, EXPAND_BIAS, DEPTHWISE_BIAS, CHAIN_RESIDUAL, PROJECT_BIAS, CHAIN_OPERANDS };

/* The patches of an image. Channels are shared out by panels, unless they are projected. Lines that
 * are averaged are not cut. */
typedef struct grid {
    int64_t down, across, deep;
} grid;

typedef struct chain {
    const oar_node *depthwise, *expand, *project, *average;
    window_axis down, across;
    int64_t images, channels;

    grid parts;
    int64_t bands;      /* of a patch */
    int64_t pixel_step; /* in the ring and the band */
    int64_t ring_lines, ring_floats, band_floats;
    float cost;

    const float *filters;
    packed_matrix expander, projector;
} chain;

typedef struct patch {
    int64_t image;
    range lines, pixels, panels, channels;
    range source_lines, source_pixels; /* of the depthwise conv's input */
    float *ring, *band;
} patch;

static int64_t length_of(range span)
{
    return span.end - span.begin;
}

/* The inputs that some outputs reach. */
static range reached(const window_axis *axis, range outputs)
{
    const int64_t begin = smaller(larger(tap_position(axis, outputs.begin, 0), 0), axis->input);
    const int64_t end =
        smaller(tap_position(axis, outputs.end - 1, axis->size - 1) + 1, axis->input);

    return (range){begin, larger(begin, end)};
}

static int64_t most_reached(const window_axis *axis, int64_t outputs)
{
    return smaller((outputs - 1) * axis->stride + window_span(axis), axis->input);
}

/* ---- Planning ---- */

static const oar_node *last_product(const chain *plan)
{
    return plan->project ? plan->project : plan->depthwise;
}

static const oar_value *chain_input(const chain *plan)
{
    return (plan->expand ? plan->expand : plan->depthwise)->inputs[OAR_PRODUCT_X];
}

static float pointwise_cost(const oar_node *conv, int64_t calls, int64_t rows, int64_t columns)
{
    const int64_t depth = conv->inputs[OAR_PRODUCT_X]->shape.dims[1];

    return with_fetching((float)calls * multiply_cost(divide_up(rows, calls), depth, columns),
                         depth * columns) +
           function_cost(conv->attrs.epilogue.activation.kind, rows * columns);
}

static int64_t band_count(int64_t lines, int64_t pixels)
{
    return smaller(larger(lines * pixels / BAND_PIXELS, 1), lines);
}

/* That of the largest patch. One that is not whole lines multiplies a line at a time. */
static float patch_cost(const chain *plan, grid parts)
{
    const int64_t lines = divide_up(plan->down.output, parts.down);
    const int64_t channels = length_of(panel_columns(
        plan->channels, part_of(panel_count(plan->channels), parts.deep, parts.deep - 1)));
    window_axis across = plan->across;

    across.output = divide_up(across.output, parts.across);

    const int64_t pixels = lines * across.output, height = most_reached(&plan->down, lines);
    const int64_t bands = band_count(lines, across.output);
    float cost =
        (float)lines * line_cost(&across, smaller(plan->down.size, plan->down.input), channels) +
        function_cost(plan->depthwise->attrs.epilogue.activation.kind, pixels * channels);

    if (plan->expand)
        cost += pointwise_cost(plan->expand, parts.across > 1 ? height : bands,
                               height * most_reached(&across, across.output), channels);
    if (plan->project)
        cost += pointwise_cost(plan->project, parts.across > 1 ? lines : bands, pixels,
                               plan->project->outputs[0]->shape.dims[1]);
    if (plan->average)
        cost += (float)(2 * pixels * divide_up(channels, LANES)) / STEPS_PER_US;
    return cost;
}

static int64_t patch_count(const chain *plan, grid parts)
{
    return plan->images * parts.down * parts.across * parts.deep;
}

static float border_cost(const chain *plan)
{
    const oar_node *last = last_product(plan);

    return moving_cost(floats_of(chain_input(plan)) + floats_of(last->outputs[0]) +
                       floats_of(last->inputs[OAR_PRODUCT_RESIDUAL])) /
           4;
}

/* The grid that the threads finish soonest. The ops before and after share out whole lines, so any
 * other cut makes threads fetch from each other's caches. */
static grid share_chain(const chain *plan, int32_t threads)
{
    const int64_t panels = plan->project ? 1 : panel_count(plan->channels);
    const int64_t pixels = plan->average ? 1 : plan->across.output;
    grid best = {1, 1, 1};
    float least = INFINITY;

    for (int64_t deep = 1; deep <= smaller(threads, panels); deep++)
        for (int64_t across = 1; across <= smaller(threads / deep, pixels); across++) {
            const int64_t down = plan->images % threads ? threads / deep / across : 1;
            const grid trial = {smaller(down, plan->down.output), across, deep};
            const float cost =
                (float)divide_up(patch_count(plan, trial), threads) * patch_cost(plan, trial) +
                (across * deep > 1 ? border_cost(plan) / (float)threads : 0);

            if (cost < least) {
                least = cost;
                best = trial;
            }
        }
    return best;
}

static int64_t own_floats(const chain *plan)
{
    return plan->ring_floats + plan->band_floats;
}

/* Returns the width of a patch. */
static int64_t size_buffers(chain *plan)
{
    const int64_t width = divide_up(plan->across.output, plan->parts.across);
    const int64_t lines = divide_up(plan->down.output, plan->parts.down);

    plan->bands = band_count(plan->down.output / plan->parts.down, width);

    const int64_t height = divide_up(lines, plan->bands);
    plan->ring_lines = plan->expand ? most_reached(&plan->down, height) : 0;
    const int64_t reach =
        plan->parts.across > 1 ? most_reached(&plan->across, width) : plan->across.input;
    plan->ring_floats = plan->ring_lines * reach * plan->pixel_step;
    plan->band_floats = plan->project ? height * width * plan->pixel_step : 0;
    return width;
}

static void plan_chain(chain *plan, int32_t threads)
{
    const float whole = (float)plan->images * patch_cost(plan, plan->parts) + border_cost(plan);

    /* Pixels whose distance is a large power of two would fight for a few sets of the cache. */
    plan->pixel_step = round_up(plan->channels, LANES) + (plan->channels % 64 ? 0 : LINE_FLOATS);
    plan->parts = share_chain(plan, useful_threads(threads, whole));
    plan->cost = plan->expand || plan->project
                     ? (float)patch_count(plan, plan->parts) * patch_cost(plan, plan->parts) +
                           border_cost(plan)
                     : whole;

    /* A cut for the cache's sake repays its rims. */
    while (size_buffers(plan) >= 2 * LEAST_WIDTH &&
           own_floats(plan) / plan->parts.deep > RING_FLOATS) {
        if (!plan->project && plan->channels / plan->parts.deep >= 4 * PANEL_COLUMNS)
            plan->parts.deep *= 2;
        else if (!plan->average)
            plan->parts.across *= 2;
        else
            break;
    }
}

static chain describe(const oar_node *depthwise)
{
    const oar_shape *x = &depthwise->inputs[OAR_PRODUCT_X]->shape;
    window_axis axes[OAR_MAX_SPATIAL];

    window_axes(depthwise, &depthwise->attrs.conv.window, axes);
    return (chain){.depthwise = depthwise,
                   .down = axes[HEIGHT],
                   .across = axes[WIDTH],
                   .images = x->dims[0],
                   .channels = x->dims[1],
                   .parts = {1, 1, 1}};
}

/* ---- Offers ---- */

static const oar_value *bias_of(const oar_node *conv)
{
    return conv ? conv->inputs[OAR_PRODUCT_BIAS] : NULL;
}

static oar_status propose_chain(const oar_request *request, chain plan)
{
    static const char *const names[2][3] = {
        {"conv_depthwise", "depthwise_project", "depthwise_average"},
        {"expand_depthwise", "expand_depthwise_project", "expand_depthwise_average"}};
    const oar_node *nodes[3] = {plan.depthwise},
                   *after = plan.project ? plan.project : plan.average;
    const oar_operand inputs[CHAIN_OPERANDS] = {
        [CHAIN_X] = in_nhwc(chain_input(&plan)),
        [EXPAND_BIAS] = {.value = bias_of(plan.expand)},
        [DEPTHWISE_BIAS] = {.value = bias_of(plan.depthwise)},
        [PROJECT_BIAS] = {.value = bias_of(plan.project)},
        [CHAIN_RESIDUAL] = in_nhwc(last_product(&plan)->inputs[OAR_PRODUCT_RESIDUAL]),
    };
    const oar_operand outputs[] = {in_nhwc(last_product(&plan)->outputs[0]),
                                   in_nhwc(plan.average ? plan.average->outputs[0] : NULL)};
    uint32_t count = 1;

    if (plan.expand)
        nodes[count++] = plan.expand;
    if (after)
        nodes[count++] = after;
    plan_chain(&plan, request->threads);

    const uint64_t sums = plan.average ? sums_bytes(&plan.depthwise->outputs[0]->shape) : 0;
    return core->propose(
        request,
        &(oar_candidate){.size = sizeof(oar_candidate),
                         .name = names[plan.expand != NULL][plan.project ? 1 : 2 * (after != NULL)],
                         .variant = VARIANT_conv_depthwise,
                         .nodes = nodes,
                         .node_count = count,
                         .inputs = inputs,
                         .input_count = plan.project ? CHAIN_OPERANDS : PROJECT_BIAS,
                         .outputs = outputs,
                         .output_count = plan.average ? 2 : 1,
                         .scratch_bytes = scratch_for(request->threads, own_floats(&plan)) + sums,
                         .cost_us = plan.cost});
}

/* Proposes the chain as it is, and with each end that it could have. */
static oar_status propose_ends(const oar_request *request, chain plan)
{
    const oar_value *result = plan.depthwise->outputs[0];
    const oar_node *reader = private_reader(result, OAR_OP_CONV);

    TRY(propose_chain(request, plan));
    if (plan.depthwise->inputs[OAR_PRODUCT_RESIDUAL])
        return OAR_OK;
    if (is_plain_pointwise(reader) && reader->inputs[OAR_PRODUCT_X] == result)
        plan.project = reader;
    for (uint32_t i = 0; i < result->reader_count && !plan.average; i++)
        if (is_global_average(result->readers[i]))
            plan.average = result->readers[i];
    return plan.project || plan.average ? propose_chain(request, plan) : OAR_OK;
}

static oar_status offer_depthwise(const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    const oar_value *x = node->inputs[OAR_PRODUCT_X];
    const int64_t groups = node->attrs.conv.groups;

    if (x->shape.rank > 4 || groups != x->shape.dims[1] ||
        groups != node->outputs[0]->shape.dims[1] || !node->inputs[OAR_PRODUCT_WEIGHT]->is_constant)
        return OAR_UNSUPPORTED;

    chain plan = describe(node);
    if (plan.down.size > MOST_WINDOW_LINES)
        return OAR_UNSUPPORTED;
    TRY(propose_ends(request, plan));

    plan.expand = private_producer(x, OAR_OP_CONV);
    return is_plain_pointwise(plan.expand) && !plan.expand->inputs[OAR_PRODUCT_RESIDUAL]
               ? propose_ends(request, plan)
               : OAR_OK;
}

/* ---- Preparing ---- */

static oar_status pack_pointwise(const oar_preparation *preparation, const oar_node *conv,
                                 packed_matrix *packed)
{
    if (!conv)
        return OAR_OK;

    const weight_matrices matrices = conv_matrices(conv);
    return pack_constant(preparation, conv->inputs[OAR_PRODUCT_WEIGHT], &matrices, packed);
}

static oar_status prepare_chain(kernel *self, const oar_preparation *preparation)
{
    chain *plan = self->state;

    *plan = describe(self->node);
    for (uint32_t i = 1; i < self->candidate->node_count; i++) {
        const oar_node *node = self->candidate->nodes[i];

        if (node->outputs[0] == self->node->inputs[OAR_PRODUCT_X])
            plan->expand = node;
        else
            *(node->op == OAR_OP_CONV ? &plan->project : &plan->average) = node;
    }
    plan_chain(plan, self->threads);

    TRY(pack_pointwise(preparation, plan->expand, &plan->expander));
    TRY(pack_filters(preparation, self->node, 1, &plan->filters));
    return pack_pointwise(preparation, plan->project, &plan->projector);
}

/* ---- Running ---- */

/* The first of a patch's `pixels` on line y, counted from the start of a tensor. */
static int64_t output_pixel(const chain *plan, const patch *at, int64_t y)
{
    return (at->image * plan->down.output + y) * plan->across.output + at->pixels.begin;
}

static int64_t source_pixel(const chain *plan, const patch *at, int64_t y)
{
    return (at->image * plan->down.input + y) * plan->across.input + at->source_pixels.begin;
}

static int64_t ring_slot(const chain *plan, const patch *at, int64_t y)
{
    return (int32_t)(y - at->source_lines.begin) % (int32_t)plan->ring_lines;
}

/* Lines that follow each other, in the input and in the ring, are one product. */
static void expand_lines(const job *work, const patch *at, range lines)
{
    const chain *plan = work->kernel->state;
    const int64_t width = length_of(at->source_pixels), depth = plan->expander.depth;

    for (int64_t y = lines.begin, count; width && y < lines.end; y += count) {
        const int64_t slot = ring_slot(plan, at, y);
        const product whole = {
            .input = job_input(work, CHAIN_X) + source_pixel(plan, at, y) * depth,
            .input_step = depth,
            .weights = plan->expander,
            .bias = job_input(work, EXPAND_BIAS),
            .activation = plan->expand->attrs.epilogue.activation,
            .output = at->ring + slot * width * plan->pixel_step,
            .output_step = plan->pixel_step,
        };

        count = width == plan->across.input ? smaller(lines.end - y, plan->ring_lines - slot) : 1;
        multiply_part(&whole, (range){0, count * width}, at->panels);
    }
}

static void project_lines(const job *work, const patch *at, range lines)
{
    const chain *plan = work->kernel->state;
    const int64_t width = length_of(at->pixels), columns = plan->projector.columns;
    const int64_t count = width == plan->across.output ? length_of(lines) : 1;
    const float *residual = job_input(work, CHAIN_RESIDUAL);

    for (int64_t y = lines.begin; y < lines.end; y += count) {
        const int64_t first = output_pixel(plan, at, y) * columns;

        multiply(&(product){.rows = count * width,
                            .input = at->band + (y - lines.begin) * width * plan->pixel_step,
                            .input_step = plan->pixel_step,
                            .weights = plan->projector,
                            .bias = job_input(work, PROJECT_BIAS),
                            .residual = residual ? residual + first : NULL,
                            .residual_step = columns,
                            .activation = plan->project->attrs.epilogue.activation,
                            .output = job_output(work) + first,
                            .output_step = columns});
    }
}

static const float *own_residual(const job *work)
{
    const chain *plan = work->kernel->state;
    return plan->project ? NULL : job_input(work, CHAIN_RESIDUAL);
}

/* What all the lines of a patch have in common. A residual comes before the activation. */
static depthwise_line start_lines(const job *work, const patch *at)
{
    const chain *plan = work->kernel->state;
    const float *bias = job_input(work, DEPTHWISE_BIAS);
    depthwise_line line = {
        .across = plan->across,
        .channels = length_of(at->channels),
        .input_step = plan->expand ? plan->pixel_step : plan->channels,
        .output_step = plan->project ? plan->pixel_step : plan->channels,
        .taps = plan->down.size * plan->across.size,
        .bias = bias ? bias + at->channels.begin : NULL,
    };

    line.across.input = length_of(at->source_pixels);
    line.across.output = length_of(at->pixels);
    line.across.pad_begin =
        at->source_pixels.begin - tap_position(&plan->across, at->pixels.begin, 0);
    if (!own_residual(work))
        line.activation = plan->depthwise->attrs.epilogue.activation;
    return line;
}

static void aim_window(const job *work, const patch *at, int64_t y, depthwise_line *line)
{
    const chain *plan = work->kernel->state;
    const window_axis *down = &plan->down;
    const range taps = taps_inside(down, y);

    line->line_count = length_of(taps);
    line->filters =
        plan->filters + at->channels.begin * line->taps + taps.begin * plan->across.size * LANES;
    for (int64_t i = 0; i < line->line_count; i++) {
        const int64_t source = tap_position(down, y, taps.begin + i);
        const float *first =
            plan->expand
                ? at->ring + ring_slot(plan, at, source) * line->across.input * plan->pixel_step
                : job_input(work, CHAIN_X) + source_pixel(plan, at, source) * plan->channels;
        line->lines[i] = first + at->channels.begin;
    }
}

static void add_residual(const job *work, const depthwise_line *line)
{
    const chain *plan = work->kernel->state;

    for (int64_t x = 0; x < line->across.output; x++) {
        float *to = line->output + x * line->output_step;
        const float *from = own_residual(work) + (to - job_output(work));

        for (int64_t at = 0, left = line->channels; left > 0; at += LANES, left -= LANES)
            vec_store_up_to(to + at,
                            vec_load_up_to(to + at, left) + vec_load_up_to(from + at, left), left);
        apply_function(&plan->depthwise->attrs.epilogue.activation, to, to, line->channels);
    }
}

/* They follow the threads' own scratch. */
static float *line_sums(const job *work)
{
    return thread_scratch(work, work->kernel->threads, own_floats(work->kernel->state));
}

static void convolve_band(const job *work, const patch *at, range band, depthwise_line *line)
{
    const chain *plan = work->kernel->state;

    for (int64_t y = band.begin; y < band.end; y++) {
        aim_window(work, at, y, line);
        line->output = plan->project
                           ? at->band + (y - band.begin) * line->across.output * plan->pixel_step
                           : job_output(work) + output_pixel(plan, at, y) * plan->channels +
                                 at->channels.begin;
        convolve_line(line);
        if (own_residual(work))
            add_residual(work, line);
        if (plan->average)
            sum_line(line_sums(work) +
                         (at->image * plan->down.output + y) * sums_step(plan->channels) +
                         at->channels.begin,
                     line->output, line->across.output, line->output_step, line->channels);
    }
}

static void run_patch(const job *work, const patch *at)
{
    const chain *plan = work->kernel->state;
    depthwise_line line = start_lines(work, at);
    int64_t expanded = 0;

    for (int64_t i = 0; i < plan->bands; i++) {
        const range part = part_of(length_of(at->lines), plan->bands, i);
        const range band = {at->lines.begin + part.begin, at->lines.begin + part.end};
        const range needed = reached(&plan->down, band);

        if (plan->expand)
            expand_lines(work, at, (range){larger(needed.begin, expanded), needed.end});
        expanded = needed.end;
        convolve_band(work, at, band, &line);
        if (plan->project)
            project_lines(work, at, band);
    }
}

static void run_patches(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const chain *plan = work->kernel->state;
    const grid parts = plan->parts;

    for (int64_t item = begin; item < end; item++) {
        const int64_t area = item / parts.deep, row = area / parts.across;
        patch at = {
            .image = row / parts.down,
            .lines = part_of(plan->down.output, parts.down, row % parts.down),
            .pixels = part_of(plan->across.output, parts.across, area % parts.across),
            .panels = part_of(panel_count(plan->channels), parts.deep, item % parts.deep),
        };

        at.channels = panel_columns(plan->channels, at.panels);
        at.source_lines = reached(&plan->down, at.lines);
        at.source_pixels =
            parts.across > 1 ? reached(&plan->across, at.pixels) : (range){0, plan->across.input};
        if (own_floats(plan)) {
            at.ring = thread_scratch(work, thread, own_floats(plan));
            at.band = at.ring + plan->ring_floats;
        }
        run_patch(work, &at);
    }
}

static void run_chain(job *work)
{
    const chain *plan = work->kernel->state;

    run_items(work, patch_count(plan, plan->parts), run_patches);
    if (plan->average)
        average_lines(work->binding->outputs[1].base, line_sums(work),
                      &plan->depthwise->outputs[0]->shape);
}

const kernel_type conv_depthwise_kernel = {OP_BIT(OAR_OP_CONV), offer_depthwise, sizeof(chain),
                                           prepare_chain, run_chain};
