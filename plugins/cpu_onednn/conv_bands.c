/* conv as oneDNN's own convolution, over bands of output rows.
 *
 * In nhwc a band is a picture of its own. Bands differ only in how much padding they have above and
 * below, so a few primitives serve them all. */
#include "product.h"

#include <string.h>

typedef struct band {
    int64_t first_input, input_rows, output_rows, pad_above, pad_below;
} band;

typedef struct bands {
    window_axis axes[OAR_MAX_SPATIAL];
    int64_t pictures, input_channels, output_channels;
    int64_t rows, count;        /* of each band but the last; for each picture */
    band kinds[MAX_PRIMITIVES]; /* one for each primitive */
    int32_t kind_count;
    int64_t effort;
} bands;

static band band_at(const bands *plan, int64_t index)
{
    const window_axis *axis = &plan->axes[HEIGHT];
    const int64_t rows = smaller(plan->rows, axis->output - index * plan->rows);
    const int64_t top = index * plan->rows * axis->stride - axis->pad_begin;
    const int64_t bottom = top + (rows - 1) * axis->stride + window_span(axis);
    const int64_t first = larger(top, 0), end = smaller(bottom, axis->input);

    return (band){first, end - first, rows, first - top, bottom - end};
}

/* The primitive that fits the band, or kind_count. */
static int32_t kind_of(const bands *plan, const band *wanted)
{
    int32_t i = 0;

    while (i < plan->kind_count && (plan->kinds[i].output_rows != wanted->output_rows ||
                                    plan->kinds[i].pad_above != wanted->pad_above ||
                                    plan->kinds[i].pad_below != wanted->pad_below))
        i++;
    return i;
}

/* Each kind of band costs generating its code, so there are no more bands than the threads need,
 * unless a pass over the output comes before or after the primitive. */
static int64_t wanted_bands(const oar_node *node, const bands *plan, int32_t threads)
{
    const oar_unary_attrs *activation = &node->attrs.epilogue.activation;
    const int64_t team = useful_threads(threads, plan->effort);
    const int64_t for_threads = plan->pictures % team ? team : 1;
    const int64_t picture_size = oar_shape_count(&node->outputs[0]->shape) / plan->pictures;

    if (activation->kind == OAR_UNARY_IDENTITY || is_post_op(activation))
        return for_threads;
    return round_up(divide_up(picture_size, CACHE_FLOATS), for_threads);
}

static bool plan_bands(const oar_node *node, int32_t threads, bands *plan)
{
    const oar_shape *input = &node->inputs[0]->shape, *output = &node->outputs[0]->shape;
    const oar_shape *weights = &node->inputs[OAR_PRODUCT_WEIGHT]->shape;

    *plan = (bands){.pictures = input->dims[0],
                    .input_channels = input->dims[1],
                    .output_channels = output->dims[1]};
    plan->effort =
        product_effort(oar_shape_count(output), oar_shape_product(weights, 1, weights->rank));
    window_axes(node, &node->attrs.conv.window, plan->axes);
    plan->rows = divide_up(plan->axes[HEIGHT].output, wanted_bands(node, plan, threads));
    plan->count = divide_up(plan->axes[HEIGHT].output, plan->rows);

    for (int64_t i = 0; i < plan->count; i++) {
        const band next = band_at(plan, i);
        if (kind_of(plan, &next) < plan->kind_count)
            continue;
        if (plan->kind_count == MAX_PRIMITIVES)
            return false;
        plan->kinds[plan->kind_count++] = next;
    }
    return true;
}

static convolution band_convolution(const oar_node *node, const bands *plan, const band *part)
{
    const window_axis *height = &plan->axes[HEIGHT], *width = &plan->axes[WIDTH];

    return with_epilogue(node, (convolution){.groups = node->attrs.conv.groups,
                                             .input_channels = plan->input_channels,
                                             .output_channels = plan->output_channels,
                                             .input = {part->input_rows, width->input},
                                             .output = {part->output_rows, width->output},
                                             .size = {height->size, width->size},
                                             .stride = {height->stride, width->stride},
                                             .dilation = {height->dilation, width->dilation},
                                             .pad_begin = {part->pad_above, width->pad_begin},
                                             .pad_end = {part->pad_below, width->pad_end}});
}

/* oneDNN is fast and well tried on windows that always hold a part of the picture. Version 3
 * fails to generate code for a stride that is far longer than the picture. */
static bool has_ordinary_window(const oar_node *node)
{
    window_axis axes[OAR_MAX_SPATIAL];

    window_axes(node, &node->attrs.conv.window, axes);
    for (int i = HEIGHT; i <= WIDTH; i++)
        if (larger(axes[i].pad_begin, axes[i].pad_end) >= window_span(&axes[i]) ||
            axes[i].dilation > axes[i].input ||
            axes[i].stride > axes[i].input + window_span(&axes[i]))
            return false;
    return true;
}

static bool suits_bands(const oar_node *node)
{
    const oar_shape *weights = &node->inputs[OAR_PRODUCT_WEIGHT]->shape;
    const bool is_pointwise = oar_shape_product(weights, 2, weights->rank) == 1;

    return node->op == OAR_OP_CONV && weights->rank <= 4 && has_ordinary_window(node) &&
           oar_shape_count(&node->inputs[0]->shape) < INT32_MAX / 4 &&
           oar_shape_count(&node->outputs[0]->shape) < INT32_MAX / 4 &&
           (node->attrs.conv.groups > 1 || !(is_pointwise || has_large_weights(node)));
}

/* oneDNN 2's convolution for AVX2 goes over the picture once for every 8 input channels. From 64 of
 * them on, gathering patches for its pointwise one is up to a quarter faster. */
static bool is_slower_than_tiles(const oar_node *node, const implementation *found)
{
    const int64_t channels = node->inputs[OAR_PRODUCT_X]->shape.dims[1];

    if (node->attrs.conv.groups > 1)
        return false;
    return strstr(found->name, "gemm:") || (strcmp(found->name, "jit:avx2") == 0 && channels >= 64);
}

/* The depthwise kernel for processors without AVX2 touches memory past a last, partial vector. */
static bool strays(const convolution *conv, const implementation *found)
{
    return strcmp(found->name, "jit_dw:sse41") == 0 && conv->groups % 8 != 0;
}

oar_status offer_conv_bands(const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    primitive_needs needs = {0};
    bands plan;

    if (!suits_bands(node) || !plan_bands(node, request->threads, &plan))
        return OAR_UNSUPPORTED;
    for (int32_t i = 0; i < plan.kind_count; i++) {
        const convolution conv = band_convolution(node, &plan, &plan.kinds[i]);
        implementation found;

        TRY(find_implementation(&conv, &found));
        if (is_slower_than_tiles(node, &found) || strays(&conv, &found))
            return OAR_UNSUPPORTED;
        add_needs(&needs, &found);
    }

    const bool is_depthwise =
        node->attrs.conv.groups > 1 && node->attrs.conv.groups == plan.input_channels;
    return propose_product(
        request,
        (oar_candidate){.name = is_depthwise ? "conv_depthwise" : "conv_direct",
                        .variant = VARIANT_conv_bands,
                        .scratch_bytes = product_scratch_bytes(request, &needs, 1),
                        .cost_us = (float)plan.effort / ELEMENTS_PER_US},
        OAR_LAYOUT_NHWC, PACKED);
}

static void copy_weights(const kernel *self, const float *weights, int64_t panel, float *plain)
{
    const int64_t count = oar_shape_count(&self->node->inputs[OAR_PRODUCT_WEIGHT]->shape);
    (void)panel;

    memcpy(plain, weights, (size_t)count * sizeof *plain);
}

static oar_status prepare_bands(kernel *self, const oar_preparation *preparation)
{
    const oar_shape *shape = &self->node->inputs[OAR_PRODUCT_WEIGHT]->shape;
    const panels weights = {1,
                            oar_shape_count(shape),
                            copy_weights,
                            {self->node->attrs.conv.groups, shape->dims[0], shape->dims[1]}};
    bands *plan = new_state(self, sizeof *plan);

    if (!plan)
        return OAR_NO_MEMORY;
    plan_bands(self->node, self->threads, plan);
    self->calling_threads =
        threads_for_items(self->threads, plan->pictures * plan->count, plan->effort);
    for (int32_t i = 0; i < plan->kind_count; i++) {
        const convolution conv = band_convolution(self->node, plan, &plan->kinds[i]);
        TRY(add_primitive(self, preparation, &conv, &weights));
    }
    return OAR_OK;
}

static void convolve_bands(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const bands *plan = work->kernel->state;
    const window_axis *height = &plan->axes[HEIGHT], *width = &plan->axes[WIDTH];
    const int64_t input_row = width->input * plan->input_channels;
    const int64_t output_row = width->output * plan->output_channels;
    const float *residual = optional_input(work, OAR_PRODUCT_RESIDUAL);

    for (int64_t item = begin; item < end; item++) {
        const int64_t picture = item / plan->count, index = item % plan->count;
        const band part = band_at(plan, index);
        const int64_t from = (picture * height->input + part.first_input) * input_row;
        const int64_t to = (picture * height->output + index * plan->rows) * output_row;
        const call_arguments arguments = {.input = job_input(work, OAR_PRODUCT_X) + from,
                                          .bias = optional_input(work, OAR_PRODUCT_BIAS),
                                          .output = job_output(work) + to,
                                          .scratch = thread_scratch(work, thread)};

        if (residual && residual != job_output(work))
            memcpy(arguments.output, residual + to,
                   (size_t)(part.output_rows * output_row) * sizeof *residual);
        run_primitive(work, thread, kind_of(plan, &part), 0, arguments);
        finish_activation(work->kernel->node, arguments.output, part.output_rows * output_row);
    }
}

static void run_bands(job *work)
{
    const bands *plan = work->kernel->state;

    refresh_weights(work);
    run_items(work, plan->pictures * plan->count, plan->effort, convolve_bands);
}

const kernel_type conv_bands_kernel = {prepare_bands, run_bands};
