/* softmax, a bundle of lanes at a time. */
#include "lanes.h"

#include <math.h>

typedef struct softmax_job {
    const float *x;
    float *y;
    host_lanes lanes;
} softmax_job;

/* `lanes` softmaxes, each over `size` elements that lie `step` apart. `y` may be `x`. */
HOST_INLINE void softmax_lanes(float *y, const float *x, int64_t size, int64_t step, int64_t lanes)
{
    float peaks[HOST_CHUNK]; /* subtracted first, so that exp cannot overflow */
    double sums[HOST_CHUNK];

    for (int64_t lane = 0; lane < lanes; lane++) {
        peaks[lane] = -INFINITY;
        sums[lane] = 0;
    }
    for (int64_t at = 0; at < size * step; at += step)
        for (int64_t lane = 0; lane < lanes; lane++)
            peaks[lane] = x[at + lane] > peaks[lane] ? x[at + lane] : peaks[lane];
    for (int64_t at = 0; at < size * step; at += step)
        for (int64_t lane = 0; lane < lanes; lane++) {
            y[at + lane] = expf(x[at + lane] - peaks[lane]);
            sums[lane] += y[at + lane];
        }
    for (int64_t at = 0; at < size * step; at += step)
        for (int64_t lane = 0; lane < lanes; lane++)
            y[at + lane] /= (float)sums[lane];
}

static void softmax_bundles(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const softmax_job *job = context;
    const int64_t size = job->lanes.size, inner = job->lanes.inner;

    for (int64_t item = begin; item < end; item++) {
        const host_bundle bundle = host_bundle_at(&job->lanes, item);
        const int64_t first = host_bundle_offset(&job->lanes, &bundle, 0);
        if (inner == 1) /* the same, with constants that take the inner loops away */
            softmax_lanes(job->y + first, job->x + first, size, 1, 1);
        else
            softmax_lanes(job->y + first, job->x + first, size, inner, bundle.lanes.count);
    }
}

void host_softmax(const host_call *call)
{
    const host_tensor x = host_input(call, 0);
    softmax_job job = {x.data, host_output(call, 0).data,
                       host_lanes_along(x.shape, call->attrs->softmax.axis, HOST_CHUNK)};

    host_parallel(call, host_bundle_count(&job.lanes), job.lanes.size * job.lanes.width,
                  softmax_bundles, &job);
}
