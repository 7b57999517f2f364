/* softmax, on a tensor seen as [outer, size, inner]. Neighbours along `inner` go side by side. */
#include "host.h"

#include <math.h>

typedef struct softmax_job {
    const float *x;
    float *y;
    int64_t size, inner;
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

static void softmax_chunks(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const softmax_job *job = context;
    const int64_t chunks = host_piece_count(job->inner, HOST_CHUNK);

    for (int64_t item = begin; item < end; item++) {
        const host_range lanes = host_piece(job->inner, HOST_CHUNK, item % chunks);
        const int64_t first = item / chunks * job->size * job->inner + lanes.first;
        if (job->inner == 1) /* the same, with constants that take the inner loops away */
            softmax_lanes(job->y + first, job->x + first, job->size, 1, 1);
        else
            softmax_lanes(job->y + first, job->x + first, job->size, job->inner, lanes.count);
    }
}

void host_softmax(const host_call *call)
{
    const int32_t axis = call->attrs->softmax.axis;
    const host_tensor x = host_input(call, 0);
    const int64_t outer = oar_shape_product(x.shape, 0, axis);
    const int64_t inner = oar_shape_product(x.shape, axis + 1, x.shape->rank);
    softmax_job job = {x.data, host_output(call, 0).data, x.shape->dims[axis], inner};

    host_parallel(call, outer * host_piece_count(inner, HOST_CHUNK),
                  job.size * host_min(inner, HOST_CHUNK), softmax_chunks, &job);
}
