/* Convolution to so few channels that a vector of them would be mostly empty. Its vectors run over
 * the input's channels instead: each filter is a depthwise convolution, summed over the channels.
 */
#include "depthwise.h"
#include "neighbours.h"

typedef struct narrow {
    window_axis down, across;
    int64_t images, channels, filters, taps;
    const float *packed;
} narrow;

static narrow describe(const oar_node *node)
{
    const oar_shape *x = &node->inputs[OAR_PRODUCT_X]->shape;
    window_axis axes[OAR_MAX_SPATIAL];

    window_axes(node, &node->attrs.conv.window, axes);
    return (narrow){.down = axes[HEIGHT],
                    .across = axes[WIDTH],
                    .images = x->dims[0],
                    .channels = x->dims[1],
                    .filters = node->outputs[0]->shape.dims[1],
                    .taps = axes[HEIGHT].size * axes[WIDTH].size};
}

static int64_t line_floats(const narrow *plan)
{
    return plan->across.output * plan->channels;
}

static oar_status offer_narrow(const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    const narrow plan = describe(node);

    if (node->inputs[OAR_PRODUCT_X]->shape.rank > 4 || node->attrs.conv.groups != 1 ||
        !node->inputs[OAR_PRODUCT_WEIGHT]->is_constant || plan.filters >= LANES ||
        plan.channels < LANES || !is_tiled(&plan.across) || plan.down.size > MOST_WINDOW_LINES)
        return OAR_UNSUPPORTED;

    const int64_t summing = plan.across.output * (2 * plan.channels / LANES + 12);
    return propose_product(
        request,
        (oar_candidate){.name = "conv_narrow",
                        .variant = VARIANT_conv_narrow,
                        .scratch_bytes = scratch_for(request->threads, line_floats(&plan)),
                        .cost_us = (float)(plan.images * plan.down.output * plan.filters) *
                                   (line_cost(&plan.across, plan.down.size, plan.channels) +
                                    (float)summing / STEPS_PER_US)},
        OAR_LAYOUT_NHWC, OAR_LAYOUT_NHWC);
}

static oar_status prepare_narrow(kernel *self, const oar_preparation *preparation)
{
    narrow *plan = self->state;

    *plan = describe(self->node);
    return pack_filters(preparation, self->node, plan->filters, &plan->packed);
}

static float sum_channels(const float *pixel, int64_t channels)
{
    vec sum = vec_zero();

    for (int64_t at = 0; at < channels; at += LANES)
        sum += vec_load_up_to(pixel + at, channels - at);
    return vec_sum(sum);
}

/* An item is a line of the output. */
static void run_line(const job *work, int64_t item, depthwise_line *line)
{
    const narrow *plan = work->kernel->state;
    const int64_t y = item % plan->down.output, count = plan->across.output * plan->filters;
    const float *bias = job_input(work, OAR_PRODUCT_BIAS);
    const float *residual = job_input(work, OAR_PRODUCT_RESIDUAL);
    const range taps = taps_inside(&plan->down, y);
    float *to = job_output(work) + item * count;

    line->line_count = taps.end - taps.begin;
    for (int64_t i = 0; i < line->line_count; i++) {
        const int64_t source = item / plan->down.output * plan->down.input +
                               tap_position(&plan->down, y, taps.begin + i);
        line->lines[i] =
            job_input(work, OAR_PRODUCT_X) + source * plan->across.input * plan->channels;
    }
    for (int64_t filter = 0; filter < plan->filters; filter++) {
        line->filters = plan->packed + filter * filter_floats(plan->channels, plan->taps) +
                        taps.begin * plan->across.size * LANES;
        convolve_line(line);
        for (int64_t x = 0, at = filter; at < count; x++, at += plan->filters)
            to[at] = sum_channels(line->output + x * plan->channels, plan->channels) +
                     (bias ? bias[filter] : 0) + (residual ? residual[item * count + at] : 0);
    }
    apply_function(&work->kernel->node->attrs.epilogue.activation, to, to, count);
}

static void run_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const narrow *plan = work->kernel->state;
    depthwise_line line = {.across = plan->across,
                           .channels = plan->channels,
                           .input_step = plan->channels,
                           .output_step = plan->channels,
                           .taps = plan->taps,
                           .output = thread_scratch(work, thread, line_floats(plan))};

    for (int64_t item = begin; item < end; item++)
        run_line(work, item, &line);
}

static void run_narrow(job *work)
{
    const narrow *plan = work->kernel->state;
    run_items(work, plan->images * plan->down.output, run_lines);
}

const kernel_type conv_narrow_kernel = {OP_BIT(OAR_OP_CONV), offer_narrow, sizeof(narrow),
                                        prepare_narrow, run_narrow};
