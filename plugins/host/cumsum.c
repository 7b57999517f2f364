/* cumsum. The running totals are kept in the wide type. */
#include "lanes.h"

typedef struct cumsum_job {
    host_tensor x, y;
    host_lanes lanes;
} cumsum_job;

static inline host_wide add(host_wide a, host_wide b, oar_dtype wide)
{
    if (wide == OAR_FLOAT64)
        return (host_wide){.real = a.real + b.real};
    return (host_wide){.integer = (int64_t)((uint64_t)a.integer + (uint64_t)b.integer)};
}

static void sum_bundle(const cumsum_job *job, host_bundle bundle)
{
    const oar_dtype dtype = job->x.dtype, wide = host_wide_dtype(dtype);
    const int64_t lanes = bundle.lanes.count;
    host_wide totals[HOST_CHUNK], chunk[HOST_CHUNK];

    memset(totals, 0, lanes * sizeof *totals);
    for (int64_t position = 0; position < job->lanes.size; position += bundle.depth) {
        const int64_t first = host_bundle_offset(&job->lanes, &bundle, position);
        const int64_t count = smaller(bundle.depth, job->lanes.size - position) * lanes;

        host_widen(chunk, host_element(&job->x, first), dtype, 1, count);
        for (int64_t row = 0; row < count; row += lanes)
            for (int64_t lane = 0; lane < lanes; lane++)
                chunk[row + lane] = totals[lane] = add(totals[lane], chunk[row + lane], wide);
        host_narrow(host_element(&job->y, first), dtype, chunk, wide, count);
    }
}

static void sum_bundles(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const cumsum_job *job = context;

    for (int64_t item = begin; item < end; item++)
        sum_bundle(job, host_bundle_at(&job->lanes, item));
}

void host_cumsum(const host_call *call)
{
    const host_tensor x = host_input(call, 0);
    cumsum_job job = {x, host_output(call, 0),
                      host_lanes_along(x.shape, call->attrs->cumsum.axis, HOST_CHUNK)};

    host_parallel(call, host_bundle_count(&job.lanes), job.lanes.size * job.lanes.width,
                  sum_bundles, &job);
}
