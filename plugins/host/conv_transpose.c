/* conv_transpose, a line of the output at a time, so that no two threads add to one element. */
#include "product.h"
#include "window.h"

typedef struct transpose_job {
    const host_call *call;
    const float *x, *weights;
    host_window window;
    int64_t groups, taps;
    int64_t channels, filters; /* of one group: in, and out */
} transpose_job;

/* The input position whose `tap` lands on output `position`; negative if there is none. */
static int64_t source_of(const host_axis *axis, int64_t position, int64_t tap)
{
    const int64_t scaled = position + axis->pad_begin - tap * axis->dilation;
    return scaled % axis->stride == 0 && scaled / axis->stride < axis->in ? scaled / axis->stride
                                                                          : -1;
}

/* Adds what one row of each of the group's channels gives to some `columns` of an output line.
 * `x` and `weights` are that row, and its row of taps, in the first of the channels. */
static void add_rows(const transpose_job *job, const float *x, const float *weights,
                     host_range columns, double *sums)
{
    const host_axis *axis = &job->window.axes[HOST_WIDTH];
    double landing[HOST_CHUNK];

    for (int64_t tap = 0; tap < axis->taps; tap++) {
        const int64_t start = tap * axis->dilation - axis->pad_begin - columns.first;
        const host_range from = host_steps_within(start, axis->stride, axis->in, columns.count);

        for (int64_t i = 0; i < from.count; i++)
            landing[i] = 0;
        for (int64_t channel = 0; channel < job->channels; channel++) {
            const double weight = weights[channel * job->filters * job->taps + tap];
            const float *row = x + channel * job->window.in + from.first;
            for (int64_t i = 0; i < from.count; i++)
                landing[i] += weight * row[i];
        }
        for (int64_t i = 0; i < from.count; i++)
            sums[start + (from.first + i) * axis->stride] += landing[i];
    }
}

static void sum_line(const transpose_job *job, host_line line, host_range columns, double *sums)
{
    const host_axis *axes = job->window.axes;
    const int64_t batch = line.plane / job->filters; /* one group of one picture */
    const int64_t filter =
        batch % job->groups * job->channels * job->filters + line.plane % job->filters;

    for (int64_t i = 0; i < columns.count; i++)
        sums[i] = 0;
    for (int64_t d = 0; d < axes[HOST_DEPTH].taps; d++)
        for (int64_t h = 0; h < axes[HOST_HEIGHT].taps; h++) {
            const int64_t depth = source_of(&axes[HOST_DEPTH], line.depth, d);
            const int64_t height = source_of(&axes[HOST_HEIGHT], line.height, h);
            const int64_t tap = (d * axes[HOST_HEIGHT].taps + h) * axes[HOST_WIDTH].taps;

            if (depth >= 0 && height >= 0 && job->channels > 0)
                add_rows(job,
                         job->x +
                             host_row_start(&job->window, batch * job->channels, depth, height),
                         job->weights + filter * job->taps + tap, columns, sums);
        }
}

static void transpose_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const transpose_job *job = context;
    const int64_t width = job->window.axes[HOST_WIDTH].out;
    double sums[HOST_CHUNK];

    for (int64_t index = begin; index < end; index++)
        for (int64_t piece = 0; piece < divide_up(width, HOST_CHUNK); piece++) {
            const host_line line = host_line_at(&job->window, index);
            const host_range columns = host_piece(width, HOST_CHUNK, piece);

            sum_line(job, line, columns, sums);
            host_finish(job->call, sums, (host_range){index * width + columns.first, columns.count},
                        line.plane, 0);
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

    host_parallel(call, host_line_count(call, &job.window),
                  job.window.axes[HOST_WIDTH].in * job.channels * job.taps, transpose_lines, &job);
}
