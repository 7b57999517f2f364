/* pool. A window is cut to the input along each axis first, so the loops over taps test nothing. */
#include "window.h"

#include <float.h>
#include <math.h>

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
        const int64_t count = divide_up((position + 1) * axis->in, axis->out) - first;
        return (span){first, count, 1, count};
    }

    const int64_t start = position * axis->stride - axis->pad_begin;
    const host_range inside = host_steps_within(start, axis->dilation, axis->taps, axis->in);
    const host_range padded = host_steps_within(start + axis->pad_begin, axis->dilation, axis->taps,
                                                axis->pad_begin + axis->in + axis->pad_end);
    return (span){start + inside.first * axis->dilation, inside.count, axis->dilation,
                  job->pool->count_padding ? padded.count : inside.count};
}

/* Takes one row of the input into the totals of `count` windows. */
typedef void row_fn(double *totals, const void *row, const span *columns, int64_t count);

#define ROW(name, type, formula)                                                                   \
    static void name(double *totals, const void *row, const span *columns, int64_t count)          \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++) {                                                      \
            double total = totals[i];                                                              \
            for (int64_t tap = 0; tap < columns[i].count; tap++) {                                 \
                const double x = ((const type *)row)[columns[i].first + tap * columns[i].step];    \
                total = (formula);                                                                 \
            }                                                                                      \
            totals[i] = total;                                                                     \
        }                                                                                          \
    }

ROW(sum_float32, float, total + x)
/* A NaN joins by addition, which leaves the maximum free of branches. -0.0 changes no number. */
ROW(largest_float32, float, HOST_AT_LEAST(total, x) + (isnan(x) ? x : -0.0))
ROW(largest_int8, int8_t, HOST_AT_LEAST(total, x))
ROW(largest_uint8, uint8_t, HOST_AT_LEAST(total, x))

static row_fn *const row_functions[OAR_POOL_COUNT][HOST_DTYPE_COUNT] = {
    [OAR_POOL_MAX] =
        {[OAR_FLOAT32] = largest_float32, [OAR_INT8] = largest_int8, [OAR_UINT8] = largest_uint8},
    [OAR_POOL_AVERAGE] = {[OAR_FLOAT32] = sum_float32},
};

oar_status host_offer_pool(const oar_request *request, oar_candidate *candidate)
{
    if (!row_functions[request->nodes[0]->attrs.pool.kind][request->inputs[0]->dtype])
        return host_decline_type(request, "average pool");
    return core->propose(request, candidate);
}

/* Pools `count` windows of an output line, which differ only in their `columns`. */
static void pool_line(const pool_job *job, host_line line, const span *columns, int64_t count,
                      void *y)
{
    const bool is_max = job->pool->kind == OAR_POOL_MAX;
    const span slices = span_of(job, HOST_DEPTH, line.depth);
    const span rows = span_of(job, HOST_HEIGHT, line.height);
    row_fn *const take_row = row_functions[job->pool->kind][job->x.dtype];
    double totals[HOST_CHUNK];
    host_wide results[HOST_CHUNK];

    for (int64_t i = 0; i < count; i++)
        totals[i] = is_max ? -INFINITY : 0;

    for (int64_t d = 0; d < slices.count; d++)
        for (int64_t h = 0; h < rows.count; h++) {
            const int64_t depth = slices.first + d * slices.step;
            const int64_t height = rows.first + h * rows.step;
            const int64_t start = host_row_start(&job->window, line.plane, depth, height);
            take_row(totals, host_element(&job->x, start), columns, count);
        }

    const double line_divisor = (double)slices.divisor * (double)rows.divisor;
    for (int64_t i = 0; i < count; i++) {
        if (!slices.count || !rows.count || !columns[i].count)
            results[i].real = is_max ? -FLT_MAX : 0;
        else
            results[i].real =
                is_max ? totals[i] : totals[i] / (line_divisor * (double)columns[i].divisor);
    }
    host_narrow(y, job->y.dtype, results, OAR_FLOAT64, count);
}

static void pool_lines(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const pool_job *job = context;
    const int64_t width = job->window.axes[HOST_WIDTH].out;
    span columns[HOST_CHUNK];

    for (int64_t first = 0; first < width; first += HOST_CHUNK) {
        const int64_t count = smaller(HOST_CHUNK, width - first);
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
