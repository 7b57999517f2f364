/* Convolution over one or two axes, with any strides, dilations and groups.
 *
 * The output is cut into patches. The part of the input that a patch needs is copied, with its
 * padding, so that every window has its terms at the same offsets; an unpadded input is read where
 * it lies. An input of a few channels may be in nchw, which spares an image its conversion. */
#include "product.h"

#include <string.h>

#define PATCH_PIXELS 2048
#define COPY_FLOATS 49152       /* a copy should stay in the second-level cache */
#define MOST_COPY_FLOATS 0x1p24 /* that of a single window must stay below this */
#define MOST_PLANES 4

/* The distances between the neighbours in an image. */
typedef struct steps {
    int64_t channel, line, pixel;
} steps;

typedef struct direct {
    window_axis down, across;
    int64_t images, channels, filters;
    bool is_planar, copies;
    steps input, source;   /* the source is the copy, or else the input */
    int64_t height, width; /* the most that a patch has */
    int64_t bands, columns, panel_parts;
    int64_t copy_floats;
    float cost;
    weights weights;
    const int32_t *starts, *terms; /* of the largest patch; the others are a start of it */
} direct;

typedef struct patch {
    int64_t image;
    range lines, pixels;
} patch;

/* ---- Planning ---- */

/* The inputs that a run of `outputs` reaches. */
static int64_t reach(const window_axis *axis, int64_t outputs)
{
    return (outputs - 1) * axis->stride + window_span(axis);
}

static steps steps_of(bool is_planar, int64_t channels, int64_t height, int64_t width)
{
    return is_planar ? (steps){height * width, width, 1} : (steps){1, width * channels, channels};
}

/* Pixels whose distance is a large power of two would fight for a few sets of the cache. */
static int64_t spaced_channels(const direct *plan)
{
    return plan->channels + (plan->channels % 128 == 0 ? LINE_FLOATS : 0);
}

static double copy_size(const direct *plan, int64_t height, int64_t width)
{
    return (double)reach(&plan->down, height) * (double)reach(&plan->across, width) *
           (double)spaced_channels(plan);
}

/* Each patch reads all the weights, so large ones are worth a larger copy. */
static bool fits(const direct *plan, int64_t height, int64_t width)
{
    const double room = (double)larger(COPY_FLOATS, matrix_floats(&plan->weights.matrices) / 4);

    return height * width <= PATCH_PIXELS &&
           (!plan->copies ||
            copy_size(plan, height, width) <= fmax(room, 4 * copy_size(plan, 1, 1)));
}

/* A patch is whole lines, or a part of one. Their number is a multiple of `parts` if it can be. */
static void cut_patches(direct *plan, int64_t parts)
{
    const int64_t lines = plan->down.output, pixels = plan->across.output;
    int64_t height = 1, width = smaller(pixels, PATCH_PIXELS);

    while (!fits(plan, 1, width))
        width = divide_up(width, 2);
    while (width == pixels && height < lines && fits(plan, height + 1, width))
        height++;

    plan->bands = divide_up(lines, height);
    plan->columns = divide_up(pixels, width);
    if (plan->images % parts != 0 && lines == 1)
        plan->columns = smaller(round_up(plan->columns, parts), pixels);
    else if (plan->images % parts != 0)
        plan->bands = smaller(round_up(plan->bands, parts), lines);
    plan->height = divide_up(lines, plan->bands);
    plan->width = divide_up(pixels, plan->columns);
}

static direct describe(const oar_node *node, int32_t layout)
{
    const oar_shape *x = &node->inputs[OAR_PRODUCT_X]->shape;
    window_axis axes[OAR_MAX_SPATIAL];

    window_axes(node, &node->attrs.conv.window, axes);
    return (direct){
        .down = axes[HEIGHT],
        .across = axes[WIDTH],
        .images = x->dims[0],
        .channels = x->dims[1],
        .filters = node->outputs[0]->shape.dims[1],
        .is_planar = layout == OAR_LAYOUT_NCHW,
        .copies = axes[HEIGHT].pad_begin || axes[HEIGHT].pad_end || axes[WIDTH].pad_begin ||
                  axes[WIDTH].pad_end,
        .weights.matrices = conv_matrices(node),
    };
}

static direct plan_direct(const oar_node *node, int32_t layout, int32_t threads)
{
    direct plan = describe(node, layout);
    const weight_matrices *matrices = &plan.weights.matrices;
    const int64_t pixels = plan.down.output * plan.across.output;
    const int64_t depth = matrices->first.depth, filters = matrices->first.columns;

    plan.cost =
        with_weights((float)(plan.images * matrices->count) * multiply_cost(pixels, depth, filters),
                     node, matrices);

    const sharing parts =
        share_product(useful_threads(threads, plan.cost), plan.images * pixels, depth, filters);
    plan.panel_parts = parts.panel_parts;
    cut_patches(&plan, parts.row_parts);

    plan.source = plan.input =
        steps_of(plan.is_planar, plan.channels, plan.down.input, plan.across.input);
    if (plan.copies) {
        plan.source = steps_of(plan.is_planar, spaced_channels(&plan),
                               reach(&plan.down, plan.height), reach(&plan.across, plan.width));
        plan.copy_floats = (int64_t)copy_size(&plan, plan.height, plan.width);
        plan.cost += moving_cost(plan.images * plan.bands * plan.columns * plan.copy_floats);
    }
    return plan;
}

static oar_status offer_from(const oar_request *request, int32_t layout)
{
    const oar_node *node = request->nodes[0];
    const direct plan = plan_direct(node, layout, request->threads);

    return propose_product(
        request,
        (oar_candidate){.name = plan.is_planar ? "conv_stem" : "conv_direct",
                        .variant = VARIANT_conv_direct,
                        .scratch_bytes = scratch_for(request->threads, plan.copy_floats) +
                                         weights_scratch(node, &plan.weights.matrices),
                        .cost_us = plan_direct(node, layout, 1).cost},
        layout, OAR_LAYOUT_NHWC);
}

static oar_status offer_direct(const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    const direct plan = describe(node, OAR_LAYOUT_NHWC);

    if (node->inputs[OAR_PRODUCT_X]->shape.rank > 4)
        return core->fail(OAR_UNSUPPORTED, "its windows slide over at most two axes");
    if (plan.copies && copy_size(&plan, 1, 1) > MOST_COPY_FLOATS)
        return core->fail(OAR_UNSUPPORTED, "a window spans too much of the padded input");
    if (plan.channels <= MOST_PLANES)
        TRY(offer_from(request, OAR_LAYOUT_NCHW));
    return is_pointwise(node) ? OAR_UNSUPPORTED : offer_from(request, OAR_LAYOUT_NHWC);
}

static void list_starts(const direct *plan, int32_t *start)
{
    for (int64_t y = 0; y < plan->height; y++)
        for (int64_t x = 0; x < plan->width; x++)
            *start++ = (int32_t)(y * plan->down.stride * plan->source.line +
                                 x * plan->across.stride * plan->source.pixel);
}

static void list_terms(const direct *plan, int32_t *term)
{
    for (int64_t channel = 0; channel < plan->channels / plan->weights.matrices.count; channel++)
        for (int64_t y = 0; y < plan->down.size; y++)
            for (int64_t x = 0; x < plan->across.size; x++)
                *term++ = (int32_t)(channel * plan->source.channel +
                                    y * plan->down.dilation * plan->source.line +
                                    x * plan->across.dilation * plan->source.pixel);
}

static oar_status prepare_direct(kernel *self, const oar_preparation *preparation)
{
    direct *plan = self->state;

    *plan =
        plan_direct(self->node, self->candidate->inputs[OAR_PRODUCT_X].form.layout, self->threads);

    const int64_t pixels = plan->height * plan->width;
    int32_t *table = kernel_allocate(self, (size_t)(pixels + plan->weights.matrices.first.depth) *
                                               sizeof *table);
    if (!table)
        return OAR_NO_MEMORY;

    list_starts(plan, table);
    list_terms(plan, table + pixels);
    plan->starts = table;
    plan->terms = table + pixels;
    return prepare_weights(preparation, &plan->weights);
}

/* ---- Running ---- */

static void clear(float *to, int64_t floats)
{
    if (floats > 0)
        memset(to, 0, (size_t)floats * sizeof *to);
}

/* Copies the pixels of `inside` from the first of them at `from`, and clears the others. */
static void copy_line(const direct *plan, float *to, const float *from, range inside, int64_t width)
{
    const int64_t to_step = plan->source.pixel, from_step = plan->input.pixel;
    const int64_t count = inside.end - inside.begin;

    clear(to, inside.begin * to_step);
    to += inside.begin * to_step;
    if (to_step == from_step)
        memcpy(to, from, (size_t)(count * from_step) * sizeof *to);
    else
        for (int64_t x = 0; x < count; x++)
            memcpy(to + x * to_step, from + x * from_step, (size_t)from_step * sizeof *to);
    clear(to + count * to_step, (width - inside.end) * to_step);
}

static void copy_source(const direct *plan, const patch *at, const float *image, float *copy)
{
    const int64_t top = tap_position(&plan->down, at->lines.begin, 0);
    const int64_t left = tap_position(&plan->across, at->pixels.begin, 0);
    const int64_t height = reach(&plan->down, at->lines.end - at->lines.begin);
    const int64_t width = reach(&plan->across, at->pixels.end - at->pixels.begin);
    const range inside = range_inside(left, 1, width, plan->across.input);

    for (int64_t plane = 0; plane < (plan->is_planar ? plan->channels : 1); plane++)
        for (int64_t y = top; y < top + height; y++) {
            float *to = copy + plane * plan->source.channel + (y - top) * plan->source.line;

            if (y < 0 || y >= plan->down.input || inside.begin == inside.end)
                clear(to, width * plan->source.pixel);
            else
                copy_line(plan, to,
                          image + plane * plan->input.channel + y * plan->input.line +
                              (left + inside.begin) * plan->input.pixel,
                          inside, width);
        }
}

/* The first term of the patch's first window. */
static const float *find_source(const job *work, const patch *at, int32_t thread)
{
    const direct *plan = work->kernel->state;
    const float *image = job_input(work, OAR_PRODUCT_X) +
                         at->image * plan->channels * plan->down.input * plan->across.input;

    if (!plan->copies)
        return image + at->lines.begin * plan->down.stride * plan->input.line +
               at->pixels.begin * plan->across.stride * plan->input.pixel;

    float *copy = thread_scratch(work, thread, plan->copy_floats);
    copy_source(plan, at, image, copy);
    return copy;
}

static void convolve_patch(const job *work, const patch *at, range panels, int32_t thread)
{
    const direct *plan = work->kernel->state;
    const int64_t groups = plan->weights.matrices.count;
    const int64_t first =
        (at->image * plan->down.output + at->lines.begin) * plan->across.output + at->pixels.begin;
    const float *source = find_source(work, at, thread);
    const int64_t count = (at->lines.end - at->lines.begin) * (at->pixels.end - at->pixels.begin);

    for (int64_t group = 0; group < groups; group++) {
        product whole = product_at(work, first, group * (plan->filters / groups), plan->filters);

        whole.input = source + group * (plan->channels / groups) * plan->source.channel;
        whole.starts = plan->starts;
        whole.terms = plan->terms;
        whole.weights = weights_matrix(work, &plan->weights, group);

        multiply_part(&whole, (range){0, count}, panels);
    }
}

static int64_t patch_count(const direct *plan)
{
    return plan->images * plan->bands * plan->columns;
}

static void convolve_patches(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const direct *plan = work->kernel->state;
    const int64_t panels = panel_count(plan->weights.matrices.first.columns);

    for (int64_t item = begin; item < end; item++) {
        const int64_t index = item % patch_count(plan), band = index / plan->columns;
        const patch at = {band / plan->bands,
                          part_of(plan->down.output, plan->bands, band % plan->bands),
                          part_of(plan->across.output, plan->columns, index % plan->columns)};

        convolve_patch(work, &at, part_of(panels, plan->panel_parts, item / patch_count(plan)),
                       thread);
    }
}

static void run_direct(job *work)
{
    const direct *plan = work->kernel->state;

    refresh_weights(work, &plan->weights);
    run_items(work, patch_count(plan) * plan->panel_parts, convolve_patches);
}

const kernel_type conv_direct_kernel = {OP_BIT(OAR_OP_CONV), offer_direct, sizeof(direct),
                                        prepare_direct, run_direct};
