/* resize in nhwc, by tables of source positions. oneDNN knows only the half-pixel rule. */
#include "blocks.h"
#include "kernel.h"

#include <string.h>

/* Along one axis, an output position mixes `first` with the next by `fraction`. */
typedef struct sample {
    int64_t first;
    float fraction;
} sample;

typedef struct resize {
    window_axis axes[OAR_MAX_SPATIAL];
    int64_t channels, rows;
    const sample *samples[OAR_MAX_SPATIAL]; /* by axis, then by output position */
    sample storage[];
} resize;

oar_status offer_resize(const oar_request *request)
{
    return propose(request, (oar_candidate){.name = "resize", .variant = VARIANT_resize},
                   OAR_LAYOUT_NHWC, OAR_LAYOUT_NHWC);
}

static sample sample_at(const oar_resize_attrs *attrs, int32_t spatial_axis, int64_t position,
                        int64_t size)
{
    const float at = oar_resize_source(attrs, spatial_axis, position, size);

    /* Past 2^24 elements, the float that stands for the last position may lie beyond it. */
    if (!(at < (float)(size - 1)))
        return (sample){size - 1, 0};
    return (sample){(int64_t)at, attrs->kind == OAR_RESIZE_LINEAR ? at - (float)(int64_t)at : 0};
}

static oar_status prepare_resize(kernel *self, const oar_preparation *preparation)
{
    const oar_shape *input = &self->node->inputs[0]->shape;
    const int32_t missing = OAR_MAX_SPATIAL + 2 - input->rank;
    window_axis axes[OAR_MAX_SPATIAL];
    (void)preparation;

    window_axes(self->node, &(oar_window){0}, axes);
    const int64_t positions = axes[DEPTH].output + axes[HEIGHT].output + axes[WIDTH].output;
    resize *plan = new_state(self, sizeof *plan + (size_t)positions * sizeof(sample));
    if (!plan)
        return OAR_NO_MEMORY;

    sample *next = plan->storage;
    for (int32_t i = 0; i < OAR_MAX_SPATIAL; i++) {
        plan->axes[i] = axes[i];
        plan->samples[i] = next;
        for (int64_t position = 0; position < axes[i].output; position++, next++)
            if (i >= missing)
                *next = sample_at(&self->node->attrs.resize, i - missing, position, axes[i].input);
    }
    plan->channels = input->dims[1];
    plan->rows = input->dims[0] * axes[DEPTH].output * axes[HEIGHT].output;
    return OAR_OK;
}

VECTORISED static void pick_pixels(const resize *plan, float *to, const float *row)
{
    const int64_t channels = plan->channels;

    for (int64_t x = 0; x < plan->axes[WIDTH].output; x++, to += channels) {
        const float *pixel = row + plan->samples[WIDTH][x].first * channels;
#pragma omp simd
        for (int64_t c = 0; c < channels; c++)
            to[c] = pixel[c];
    }
}

VECTORISED static void add_mixed_pixels(const resize *plan, float *to, const float *row,
                                        float weight)
{
    const int64_t channels = plan->channels;

    for (int64_t x = 0; x < plan->axes[WIDTH].output; x++, to += channels) {
        const sample at = plan->samples[WIDTH][x];
        const float *left = row + at.first * channels;
        const float *right = at.fraction > 0 ? left + channels : left;
        const float left_weight = weight * (1 - at.fraction), right_weight = weight * at.fraction;

#pragma omp simd
        for (int64_t c = 0; c < channels; c++)
            to[c] += left_weight * left[c] + right_weight * right[c];
    }
}

/* Mixes the up to four input rows around an output row, of which `nearest` is the first. */
static void mix_rows(const resize *plan, float *to, const float *nearest, sample depth,
                     sample height)
{
    const int64_t row_size = plan->axes[WIDTH].input * plan->channels;

    memset(to, 0, (size_t)(plan->axes[WIDTH].output * plan->channels) * sizeof *to);
    for (int d = 0; d <= (depth.fraction > 0); d++)
        for (int h = 0; h <= (height.fraction > 0); h++)
            add_mixed_pixels(plan, to, nearest + (d * plan->axes[HEIGHT].input + h) * row_size,
                             (d ? depth.fraction : 1 - depth.fraction) *
                                 (h ? height.fraction : 1 - height.fraction));
}

static void resize_rows(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const resize *plan = work->kernel->state;
    const window_axis *axes = plan->axes;
    (void)thread;

    for (int64_t row = begin; row < end; row++) {
        const int64_t plane = row / axes[HEIGHT].output, picture = plane / axes[DEPTH].output;
        const sample depth = plan->samples[DEPTH][plane % axes[DEPTH].output];
        const sample height = plan->samples[HEIGHT][row % axes[HEIGHT].output];
        const int64_t source_row =
            (picture * axes[DEPTH].input + depth.first) * axes[HEIGHT].input + height.first;
        const float *from = job_input(work, 0) + source_row * axes[WIDTH].input * plan->channels;
        float *to = job_output(work) + row * axes[WIDTH].output * plan->channels;

        if (work->kernel->node->attrs.resize.kind == OAR_RESIZE_NEAREST)
            pick_pixels(plan, to, from);
        else
            mix_rows(plan, to, from, depth, height);
    }
}

static void run_resize(job *work)
{
    const resize *plan = work->kernel->state;
    run_items(work, plan->rows, 2 * plan->rows * plan->axes[WIDTH].output * plan->channels,
              resize_rows);
}

const kernel_type resize_kernel = {prepare_resize, run_resize};
