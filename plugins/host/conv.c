/* conv, as one matrix product for each group of each picture.
 *
 * The left matrix is the group's weights as they lie. The right one has a row for each (channel,
 * tap) and a column for each output position, and is gathered from the input a panel at a time. */
#include "product.h"
#include "window.h"

#define PADDING (-1)

typedef struct conv_job {
    const float *x, *weights;
    host_window window;
    int64_t groups, taps;
    int64_t channels, filters; /* of one group: in, and out */
} conv_job;

static const float *group_weights(const void *context, int64_t batch)
{
    const conv_job *job = context;
    return job->weights + batch % job->groups * job->filters * job->channels * job->taps;
}

/* Where in a plane of the input one tap of each of these output positions lies, or PADDING. */
static void locate_tap(const host_window *window, int64_t tap, host_range positions,
                       int64_t *offsets)
{
    const host_axis *axes = window->axes;
    int64_t index[HOST_AXES], reach[HOST_AXES];

    for (int64_t i = HOST_AXES - 1, position = positions.first; i >= 0; i--) {
        index[i] = position % axes[i].out;
        reach[i] = tap % axes[i].taps * axes[i].dilation - axes[i].pad_begin;
        position /= axes[i].out;
        tap /= axes[i].taps;
    }

    /* One line of the output at a time. */
    for (int64_t done = 0; done < positions.count;) {
        const host_axis across = axes[HOST_WIDTH];
        const int64_t count = host_min(across.out - index[HOST_WIDTH], positions.count - done);
        int64_t at[HOST_AXES];
        for (int i = 0; i < HOST_AXES; i++)
            at[i] = index[i] * axes[i].stride + reach[i];

        const bool has_row = host_is_within(at[HOST_DEPTH], axes[HOST_DEPTH].in) &&
                             host_is_within(at[HOST_HEIGHT], axes[HOST_HEIGHT].in);
        const int64_t row =
            has_row ? host_row_start(window, 0, at[HOST_DEPTH], at[HOST_HEIGHT]) : 0;
        for (int64_t i = 0; i < count; i++) {
            const int64_t column = at[HOST_WIDTH] + i * across.stride;
            offsets[done++] = has_row && host_is_within(column, across.in) ? row + column : PADDING;
        }

        index[HOST_WIDTH] = 0;
        if (++index[HOST_HEIGHT] == axes[HOST_HEIGHT].out) {
            index[HOST_HEIGHT] = 0;
            index[HOST_DEPTH]++;
        }
    }
}

static void gather_panel(const void *context, int64_t batch, host_range terms, host_range positions,
                         host_panel *panel)
{
    const conv_job *job = context;
    int64_t offsets[HOST_TILE];

    /* Rows that lie `taps` apart are one tap in successive channels, and share their offsets. */
    for (int64_t first = 0; first < host_min(job->taps, terms.count); first++) {
        int64_t plane = batch * job->channels + (terms.first + first) / job->taps;

        locate_tap(&job->window, (terms.first + first) % job->taps, positions, offsets);
        for (int64_t row = first; row < terms.count; row += job->taps, plane++) {
            const float *x = job->x + plane * job->window.in;
            for (int64_t i = 0; i < positions.count; i++)
                panel->at[row][i] = offsets[i] == PADDING ? 0 : x[offsets[i]];
        }
    }
}

void host_conv(const host_call *call)
{
    const oar_conv_attrs *conv = &call->attrs->conv;
    const host_tensor x = host_input(call, OAR_PRODUCT_X);
    const host_tensor weight = host_input(call, OAR_PRODUCT_WEIGHT);
    const conv_job job = {
        .x = x.data,
        .weights = weight.data,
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
        .left = group_weights,
        .right = gather_panel,
        .context = &job,
    };
    host_multiply(call, &product);
}
