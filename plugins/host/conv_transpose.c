/* conv_transpose, a plane of the output at a time, so that no two threads add to one element.
 *
 * Each tap is spread from the inputs whose products land inside the plane. So the time is that of
 * the products, however far the strides and dilations reach. */
#include "product.h"
#include "window.h"

typedef struct transpose_job {
    const host_call *call;
    const float *x, *weights;
    host_window window;
    int64_t groups, taps;
    int64_t channels, filters; /* of one group: in, and out */
} transpose_job;

/* Along one axis, the `inputs` whose tap lands in the output, and where the first of them does. */
typedef struct reach {
    host_range inputs;
    int64_t landing;
} reach;

oar_status host_offer_conv_transpose(const oar_request *request, oar_candidate *candidate)
{
    const oar_shape *y = &request->outputs[0]->shape;

    return host_offer_scratch(request, candidate, oar_shape_product(y, 0, 2),
                              oar_shape_product(y, 2, y->rank) * sizeof(double));
}

static reach reach_of(const host_axis *axis, int64_t tap)
{
    const int64_t start = tap * axis->dilation - axis->pad_begin;
    const host_range inputs = host_steps_within(start, axis->stride, axis->in, axis->out);

    return (reach){inputs, start + inputs.first * axis->stride};
}

/* `x` and `weight` are those of the first of the group's channels. */
static void spread_row(const transpose_job *job, const float *x, const float *weight, int64_t count,
                       double *sums)
{
    const int64_t stride = job->window.axes[HOST_WIDTH].stride;

    for (int64_t channel = 0; channel < job->channels; channel++) {
        const double factor = weight[channel * job->filters * job->taps];
        const float *row = x + channel * job->window.in;

        for (int64_t i = 0; i < count; i++)
            sums[i * stride] += factor * row[i];
    }
}

static void spread_tap(const transpose_job *job, int64_t first_plane, const float *weights,
                       int64_t tap, double *sums)
{
    const host_axis *depth = &job->window.axes[HOST_DEPTH], *height = depth + 1, *width = depth + 2;
    const reach slices = reach_of(depth, tap / width->taps / height->taps);
    const reach rows = reach_of(height, tap / width->taps % height->taps);
    const reach columns = reach_of(width, tap % width->taps);

    for (int64_t d = 0; columns.inputs.count && rows.inputs.count && d < slices.inputs.count; d++)
        for (int64_t h = 0; h < rows.inputs.count; h++) {
            const int64_t from = host_row_start(&job->window, first_plane, slices.inputs.first + d,
                                                rows.inputs.first + h);
            const int64_t line = (slices.landing + d * depth->stride) * height->out + rows.landing +
                                 h * height->stride;

            spread_row(job, job->x + from + columns.inputs.first, weights + tap,
                       columns.inputs.count, sums + line * width->out + columns.landing);
        }
}

static void transpose_planes(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const transpose_job *job = context;
    const int64_t size = job->window.out;
    double *sums = host_scratch(job->call, thread);

    for (int64_t plane = begin; plane < end; plane++) {
        const int64_t batch = plane / job->filters; /* one group of one picture */
        const int64_t filter =
            batch % job->groups * job->channels * job->filters + plane % job->filters;

        memset(sums, 0, size * sizeof *sums);
        for (int64_t tap = 0; job->channels && tap < job->taps; tap++)
            spread_tap(job, batch * job->channels, job->weights + filter * job->taps, tap, sums);
        host_finish(job->call, sums, (host_range){plane * size, size}, plane, 0);
    }
}

void host_conv_transpose(const host_call *call)
{
    const oar_conv_attrs *conv = &call->attrs->conv;
    const host_tensor weight = host_input(call, OAR_PRODUCT_WEIGHT);
    transpose_job job = {
        .call = call,
        .x = host_input(call, OAR_PRODUCT_X).data,
        .weights = weight.data,
        .window = host_window_of(call, &conv->window),
        .groups = conv->groups,
        .taps = oar_shape_product(weight.shape, 2, weight.shape->rank),
        .channels = weight.shape->dims[0] / conv->groups,
        .filters = weight.shape->dims[1],
    };

    host_parallel(call, oar_shape_product(host_output(call, 0).shape, 0, 2),
                  job.window.in * job.channels * job.taps, transpose_planes, &job);
}
