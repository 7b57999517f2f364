/* pool. A window is cut to the input along each axis first, so the loops over taps test nothing. */
#include "window.h"

#include <float.h>
#include <math.h>

oar_status host_offer_pool(const oar_request *request, oar_candidate *candidate)
{
    if (request->nodes[0]->attrs.pool.kind == OAR_POOL_AVERAGE &&
        request->inputs[0]->dtype != OAR_FLOAT32)
        return host_decline_type(request, "average pool");
    return host_core->propose(request, candidate);
}

typedef struct pool_job {
    const oar_pool_attrs *pool;
    host_window window;
    host_tensor x, y;
} pool_job;

/* The taps of one window along one axis that lie in the input. */
typedef struct span {
    int64_t first, count, step;
    int64_t divisor; /* this axis' factor in the divisor of an average */
} span;

static span span_of(const pool_job *job, int which, int64_t position)
{
    const host_axis *axis = &job->window.axes[which];

    if (job->pool->adaptive) {
        const int64_t first = position * axis->in / axis->out;
        const int64_t count = host_piece_count((position + 1) * axis->in, axis->out) - first;
        return (span){first, count, 1, count};
    }

    const int64_t start = position * axis->stride - axis->pad_begin;
    const host_range inside = host_steps_within(start, axis->dilation, axis->taps, axis->in);
    const host_range padded = host_steps_within(start + axis->pad_begin, axis->dilation, axis->taps,
                                                axis->pad_begin + axis->in + axis->pad_end);
    return (span){start + inside.first * axis->dilation, inside.count, axis->dilation,
                  job->pool->count_padding ? padded.count : inside.count};
}

static inline double real_at(const void *row, oar_dtype dtype, int64_t at)
{
    if (dtype == OAR_FLOAT32)
        return ((const float *)row)[at];
    return dtype == OAR_INT8 ? ((const int8_t *)row)[at] : ((const uint8_t *)row)[at];
}

static double largest(double peak, const void *row, oar_dtype dtype, const span *taps)
{
    for (int64_t i = 0; i < taps->count; i++) {
        const double x = real_at(row, dtype, taps->first + i * taps->step);
        peak = isnan(x) ? x : x > peak ? x : peak;
    }
    return peak;
}

static double sum(double total, const float *row, const span *taps)
{
    for (int64_t i = 0; i < taps->count; i++)
        total += row[taps->first + i * taps->step];
    return total;
}

/* Pools `count` windows of an output line, which differ only in their `columns`. */
static void pool_line(const pool_job *job, host_line line, const span *columns, int64_t count,
                      void *y)
{
    const bool is_max = job->pool->kind == OAR_POOL_MAX;
    const span slices = span_of(job, HOST_DEPTH, line.depth);
    const span rows = span_of(job, HOST_HEIGHT, line.height);
    host_wide totals[HOST_CHUNK];

    for (int64_t i = 0; i < count; i++)
        totals[i].real = is_max ? -INFINITY : 0;

    for (int64_t d = 0; d < slices.count; d++)
        for (int64_t h = 0; h < rows.count; h++) {
            const int64_t depth = slices.first + d * slices.step;
            const int64_t height = rows.first + h * rows.step;
            const void *row =
                host_element(&job->x, host_row_start(&job->window, line.plane, depth, height));
            for (int64_t i = 0; i < count; i++)
                totals[i].real = is_max ? largest(totals[i].real, row, job->x.dtype, &columns[i])
                                        : sum(totals[i].real, row, &columns[i]);
        }

    const double line_divisor = (double)slices.divisor * (double)rows.divisor;
    for (int64_t i = 0; i < count; i++) {
        if (!slices.count || !rows.count || !columns[i].count)
            totals[i].real = is_max ? -FLT_MAX : 0;
        else if (!is_max)
            totals[i].real /= line_divisor * (double)columns[i].divisor;
    }
    host_narrow(y, job->y.dtype, totals, OAR_FLOAT64, count);
}

static void pool_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const pool_job *job = context;
    const int64_t width = job->window.axes[HOST_WIDTH].out;
    span columns[HOST_CHUNK];

    for (int64_t first = 0; first < width; first += HOST_CHUNK) {
        const int64_t count = host_min(HOST_CHUNK, width - first);
        for (int64_t i = 0; i < count; i++)
            columns[i] = span_of(job, HOST_WIDTH, first + i);
        for (int64_t line = begin; line < end; line++)
            pool_line(job, host_line_at(&job->window, line), columns, count,
                      host_element(&job->y, line * width + first));
    }
}

void host_pool(const host_call *call)
{
    const oar_pool_attrs *pool = &call->attrs->pool;
    const host_tensor x = host_input(call, 0);
    pool_job job = {pool, host_window_of(call, &pool->window), x, host_output(call, 0)};
    const int64_t lines = host_line_count(call, &job.window);

    host_parallel(call, lines, oar_shape_count(x.shape) / lines, pool_lines, &job);
}
