/* conv, as one matrix product for each group of each picture.
 *
 * The left matrix is the group's weights as they lie. The right one has a row for each (channel,
 * tap) and a column for each output position, and is gathered from the input a panel at a time. */
#include "product.h"
#include "window.h"

typedef struct conv_job {
    host_tensor x;
    host_window window;
    int64_t groups, taps;
    int64_t channels, filters; /* of one group: in, and out */
} conv_job;

static int64_t group_weights(const void *context, int64_t batch)
{
    const conv_job *job = context;
    return batch % job->groups * job->filters * job->channels * job->taps;
}

/* The output positions of a panel that lie on one line. */
typedef struct segment {
    host_range columns;       /* of the panel */
    int64_t start[HOST_AXES]; /* where the first window starts in the input */
} segment;

/* Columns of a panel whose elements lie one stride apart in a plane of the input. */
typedef struct stretch {
    host_range columns;
    int64_t source;
} stretch;

static int cut_into_segments(const host_window *window, host_range positions, segment *segments)
{
    const host_axis *axes = window->axes;
    const int64_t width = axes[HOST_WIDTH].out;
    int count = 0;

    for (int64_t done = 0; done < positions.count; done += segments[count++].columns.count) {
        const int64_t position = positions.first + done;
        const host_line line = host_line_at(window, position / width);
        const int64_t at[HOST_AXES] = {line.depth, line.height, position % width};

        segments[count].columns =
            (host_range){done, smaller(width - at[HOST_WIDTH], positions.count - done)};
        for (int i = 0; i < HOST_AXES; i++)
            segments[count].start[i] = at[i] * axes[i].stride - axes[i].pad_begin;
    }
    return count;
}

/* The part of a segment whose tap lies in the input, and not in its padding. */
static stretch locate_tap(const host_window *window, const segment *line, const int64_t *tap)
{
    const host_axis *axes = window->axes;
    int64_t at[HOST_AXES];

    for (int i = 0; i < HOST_AXES; i++)
        at[i] = line->start[i] + tap[i] * axes[i].dilation;
    for (int i = 0; i < HOST_WIDTH; i++)
        if (at[i] < 0 || at[i] >= axes[i].in)
            return (stretch){0};

    const int64_t stride = axes[HOST_WIDTH].stride;
    const host_range inside =
        host_steps_within(at[HOST_WIDTH], stride, line->columns.count, axes[HOST_WIDTH].in);
    if (inside.count == 0)
        return (stretch){0};
    return (stretch){{line->columns.first + inside.first, inside.count},
                     host_row_start(window, 0, at[HOST_DEPTH], at[HOST_HEIGHT]) + at[HOST_WIDTH] +
                         inside.first * stride};
}

static void gather_panel(const void *context, int64_t batch, host_range terms, host_range positions,
                         host_panel *panel)
{
    const conv_job *job = context;
    const host_axis *axes = job->window.axes;
    const int64_t width = axes[HOST_WIDTH].taps, height = axes[HOST_HEIGHT].taps;
    segment segments[HOST_TILE];
    const int segment_count = cut_into_segments(&job->window, positions, segments);
    const host_tensor x = job->x; /* a copy, which no write to the panel can change */

    memset(panel, 0, terms.count * HOST_TILE * oar_dtype_size(x.dtype));

    /* Rows that lie `taps` apart are one tap in successive channels, so it is located once. */
    for (int64_t first = 0; first < smaller(job->taps, terms.count); first++) {
        const int64_t channel = (terms.first + first) / job->taps;
        const int64_t index = (terms.first + first) % job->taps;
        const int64_t tap[HOST_AXES] = {index / width / height, index / width % height,
                                        index % width};

        for (int i = 0; i < segment_count; i++) {
            const stretch part = locate_tap(&job->window, &segments[i], tap);
            int64_t source = (batch * job->channels + channel) * job->window.in + part.source;

            for (int64_t row = first; part.columns.count && row < terms.count;
                 row += job->taps, source += job->window.in)
                host_fill_panel(panel, row, part.columns, &x, source, axes[HOST_WIDTH].stride);
        }
    }
}

void host_conv(const host_call *call)
{
    const oar_conv_attrs *conv = &call->attrs->conv;
    const host_tensor x = host_input(call, OAR_PRODUCT_X);
    const host_tensor weight = host_input(call, OAR_PRODUCT_WEIGHT);
    const conv_job job = {
        .x = x,
        .window = host_window_of(call, &conv->window),
        .groups = conv->groups,
        .taps = oar_shape_product(weight.shape, 2, weight.shape->rank),
        .channels = weight.shape->dims[1],
        .filters = weight.shape->dims[0] / conv->groups,
    };
    const host_product product = {
        .batches = x.shape->dims[0] * job.groups,
        .rows = job.filters,
        .terms = job.channels * job.taps,
        .columns = job.window.out,
        .row_step = job.channels * job.taps,
        .term_step = 1,
        .left = weight,
        .left_start = group_weights,
        .right = gather_panel,
        .context = &job,
    };
    host_multiply(call, &product);
}
