/* Transposed convolution over one or two axes, in one group.
 *
 * conv_taps makes an output line as a sum of products, one for each tap that reaches it: an input
 * line times the tap's matrix, written a stride apart. Where windows lie side by side, each output
 * has one such term, and the epilogue goes with it.
 *
 * conv_spread is for such windows when the filters are too few to fill a vector. One product has a
 * column for each filter and tap, and its results are then moved to their places. */
#include "product.h"

#define SPREAD_PIXELS 192

typedef struct transposed {
    window_axis down, across;
    int64_t images, channels, filters, taps;
    bool is_tiled; /* the windows lie side by side, and fill the output */
    bool spreads;
    weights weights;
} transposed;

static bool tiles_axis(const window_axis *axis)
{
    return axis->size == axis->stride && window_span(axis) == axis->size && !axis->pad_begin &&
           !axis->pad_end;
}

static transposed plan_transposed(const oar_node *node)
{
    const oar_shape *x = &node->inputs[OAR_PRODUCT_X]->shape;
    const int64_t filters = node->outputs[0]->shape.dims[1];
    const float scale = node->attrs.epilogue.scale;
    window_axis axes[OAR_MAX_SPATIAL];

    window_axes(node, &node->attrs.conv.window, axes);

    const int64_t taps = axes[HEIGHT].size * axes[WIDTH].size, columns = filters * taps;
    const bool is_tiled = tiles_axis(&axes[HEIGHT]) && tiles_axis(&axes[WIDTH]);
    const bool spreads = is_tiled && filters <= LANES / 2;
    const weight_matrices whole = {{NULL, x->dims[1], columns, columns, 1, scale}, 1, 0};
    const weight_matrices by_tap = {{NULL, x->dims[1], filters, columns, taps, scale}, taps, 1};

    return (transposed){axes[HEIGHT], axes[WIDTH], x->dims[0],
                        x->dims[1],   filters,     taps,
                        is_tiled,     spreads,     {.matrices = spreads ? whole : by_tap}};
}

static int64_t spread_floats(const transposed *plan)
{
    return plan->spreads ? packed_floats(SPREAD_PIXELS, plan->filters * plan->taps) : 0;
}

static oar_status offer_transposed(const oar_request *request)
{
    const oar_node *node = request->nodes[0];

    if (node->inputs[OAR_PRODUCT_X]->shape.rank > 4 || node->attrs.conv.groups > 1)
        return core->fail(OAR_UNSUPPORTED, "it takes one group, and at most two axes");

    const transposed plan = plan_transposed(node);
    const weight_matrices *matrices = &plan.weights.matrices;
    const int64_t passes = !plan.is_tiled ? 2 : plan.spreads ? 3 : 0;

    return propose_product(
        request,
        (oar_candidate){.name = plan.spreads ? "conv_spread" : "conv_taps",
                        .variant = VARIANT_conv_transpose,
                        .scratch_bytes = scratch_for(request->threads, spread_floats(&plan)) +
                                         weights_scratch(node, matrices),
                        .cost_us =
                            with_weights((float)(plan.images * plan.down.input * matrices->count) *
                                             multiply_cost(plan.across.input, plan.channels,
                                                           matrices->first.columns),
                                         node, matrices) +
                            moving_cost(passes * oar_shape_count(&node->outputs[0]->shape))},
        OAR_LAYOUT_NHWC, OAR_LAYOUT_NHWC);
}

static oar_status prepare_transposed(kernel *self, const oar_preparation *preparation)
{
    transposed *plan = self->state;

    *plan = plan_transposed(self->node);
    return prepare_weights(preparation, &plan->weights);
}

/* Pixel x of input line number `line`, counted through all images. */
static const float *input_at(const job *work, int64_t line, int64_t x)
{
    const transposed *plan = work->kernel->state;
    return job_input(work, OAR_PRODUCT_X) + (line * plan->across.input + x) * plan->channels;
}

/* ---- A product for each tap ---- */

/* Writes the bias and the residual. */
static void start_line(const transposed *plan, const product *line)
{
    for (int64_t x = 0; x < plan->across.output; x++)
        for (int64_t filter = 0; filter < plan->filters; filter += LANES) {
            const int64_t at = x * plan->filters + filter, left = plan->filters - filter;
            const vec bias = line->bias ? vec_load_up_to(line->bias + filter, left) : vec_zero();

            vec_store_up_to(
                line->output + at,
                line->residual ? bias + vec_load_up_to(line->residual + at, left) : bias, left);
        }
}

/* The taps of one row of the window, from one input line to one output line. */
static void add_taps(const job *work, int64_t input_line, int64_t tap_row, int64_t output_line)
{
    const transposed *plan = work->kernel->state;
    const window_axis *across = &plan->across;

    for (int64_t tap = 0; tap < across->size; tap++) {
        const range inputs = range_inside(tap_position(across, 0, tap), across->stride,
                                          across->input, across->output);
        if (inputs.begin == inputs.end)
            continue;

        product task =
            product_at(work, output_line * across->output + tap_position(across, inputs.begin, tap),
                       0, plan->filters);
        if (!plan->is_tiled)
            task = (product){.residual = task.output, .output = task.output};
        task.rows = inputs.end - inputs.begin;
        task.input = input_at(work, input_line, inputs.begin);
        task.input_step = plan->channels;
        task.weights = weights_matrix(work, &plan->weights, tap_row * across->size + tap);
        task.output_step = task.residual_step = across->stride * plan->filters;
        multiply(&task);
    }
}

static void sum_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const transposed *plan = work->kernel->state;
    const window_axis *down = &plan->down;
    (void)thread;

    for (int64_t line = begin; line < end; line++) {
        const product whole = product_at(work, line * plan->across.output, 0, plan->filters);

        if (!plan->is_tiled)
            start_line(plan, &whole);
        for (int64_t tap = 0; tap < down->size; tap++) {
            const int64_t reach = line % down->output - tap_position(down, 0, tap);

            if (reach >= 0 && reach % down->stride == 0 && reach / down->stride < down->input)
                add_taps(work, line / down->output * down->input + reach / down->stride, tap, line);
        }
        if (!plan->is_tiled)
            apply_function(&whole.activation, whole.output, whole.output,
                           plan->across.output * plan->filters);
    }
}

/* ---- One product, spread out ---- */

/* Makes a part of an output line from the columns of one row of the window. */
static void spread_row(const transposed *plan, const product *from, int64_t tap_row,
                       const product *to)
{
    const int64_t count = from->rows, from_step = from->output_step;
    const int64_t to_step = plan->across.size * plan->filters;

    for (int64_t at = 0; at < to_step; at++) {
        const int64_t filter = at % plan->filters, tap = at / plan->filters;
        const float *sums = from->output + filter * plan->taps + tap_row * plan->across.size + tap;
        const float bias = to->bias ? to->bias[filter] : 0, *residual = to->residual;
        float *output = to->output;

        for (int64_t x = 0, i = at; x < count; x++, i += to_step)
            output[i] = sums[x * from_step] + (residual ? bias + residual[i] : bias);
    }
    apply_function(&to->activation, to->output, to->output, count * to_step);
}

static void spread_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const transposed *plan = work->kernel->state;
    product task = {.input_step = plan->channels,
                    .weights = weights_matrix(work, &plan->weights, 0),
                    .output = thread_scratch(work, thread, spread_floats(plan))};

    task.output_step = task.weights.columns = round_up(task.weights.columns, LANES);
    for (int64_t line = begin; line < end; line++)
        for (int64_t x = 0; x < plan->across.input; x += SPREAD_PIXELS) {
            task.input = input_at(work, line, x);
            task.rows = smaller(SPREAD_PIXELS, plan->across.input - x);
            multiply(&task);

            for (int64_t tap = 0; tap < plan->down.size; tap++) {
                const int64_t first = (line * plan->down.size + tap) * plan->across.output;
                const product to =
                    product_at(work, first + x * plan->across.size, 0, plan->filters);

                spread_row(plan, &task, tap, &to);
            }
        }
}

static void run_transposed(job *work)
{
    const transposed *plan = work->kernel->state;

    refresh_weights(work, &plan->weights);
    if (plan->spreads)
        run_items(work, plan->images * plan->down.input, spread_lines);
    else
        run_items(work, plan->images * plan->down.output, sum_lines);
}

const kernel_type conv_transpose_kernel = {OP_BIT(OAR_OP_CONV_TRANSPOSE), offer_transposed,
                                           sizeof(transposed), prepare_transposed, run_transposed};
