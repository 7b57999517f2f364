/* reduce. Totals are kept in the wide type, and combined with the loops of binary.
 *
 * A chunk of totals runs side by side. They belong to neighbouring results or, where the reduced
 * elements lie in long rows, all to one result, and are then folded into it at the end. */
#include "walk.h"

#include <math.h>

/* From this length on, a row of reduced elements is worth reading as a row. */
#define LONG_ROW 32

static const struct {
    const char *name;
    int32_t binary_kind;
    double neutral;
} kinds[OAR_REDUCE_COUNT] = {
    [OAR_REDUCE_SUM] = {"sum", OAR_BINARY_ADD, 0},
    [OAR_REDUCE_MEAN] = {"mean", OAR_BINARY_ADD, 0},
    [OAR_REDUCE_MAX] = {"max", OAR_BINARY_MAX, -INFINITY},
    [OAR_REDUCE_MIN] = {"min", OAR_BINARY_MIN, INFINITY},
    [OAR_REDUCE_PRODUCT] = {"product", OAR_BINARY_MUL, 1},
};

oar_status host_offer_reduce(const oar_request *request, oar_candidate *candidate)
{
    const int32_t kind = request->nodes[0]->attrs.reduce.kind;

    if (request->inputs[0]->dtype == OAR_BOOL &&
        !host_binary_row(kinds[kind].binary_kind, OAR_BOOL))
        return host_decline_type(request, kinds[kind].name);
    return core->propose(request, candidate);
}

typedef struct reduce_job {
    host_tensor x, y;
    int32_t kind;
    oar_dtype wide;
    host_binary_fn *combine;
    host_wide neutral;
    host_walk kept, reduced;
    host_loop row; /* taken out of one of those: the loop along which the totals lie */
    int64_t terms; /* of each result */
} reduce_job;

/* Casting saturates, which turns an infinity into an integer type's bound. */
static host_wide neutral_of(int32_t kind, oar_dtype dtype)
{
    const host_wide real = {.real = kinds[kind].neutral};
    host_wide element, neutral;

    if (dtype == OAR_BOOL)
        return (host_wide){.integer = real.real > 0};
    host_narrow(&element, dtype, &real, OAR_FLOAT64, 1);
    host_widen(&neutral, &element, dtype, 1, 1);
    return neutral;
}

static void start(const reduce_job *job, host_wide *totals, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        totals[i] = job->neutral;
}

/* Takes `count` elements along the job's row into as many totals, from each reduced position. */
static void accumulate(const reduce_job *job, host_wide *totals, int64_t first, int64_t count)
{
    host_cursor cursor = {0};
    host_wide terms[HOST_CHUNK];

    for (int64_t left = host_walk_count(&job->reduced); left > 0; left--) {
        host_widen(terms, host_element(&job->x, first + cursor.offsets[HOST_A]), job->x.dtype,
                   job->row.steps[HOST_A], count);
        job->combine(totals, totals, 1, terms, 1, count);
        host_walk_advance(&job->reduced, &cursor);
    }
}

static void finish(const reduce_job *job, host_wide *totals, int64_t first, int64_t count)
{
    if (job->kind == OAR_REDUCE_MEAN) {
        host_wide divisor;
        host_narrow(&divisor, job->wide, &(host_wide){.integer = job->terms}, OAR_INT64, 1);
        host_binary_row(OAR_BINARY_DIV, job->wide)(totals, totals, 1, &divisor, 0, count);
    }
    host_narrow(host_element(&job->y, first), job->y.dtype, totals, job->wide, count);
}

/* An item is a chunk of neighbouring results. */
static void reduce_across_rows(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const reduce_job *job = context;
    const int64_t chunks = divide_up(job->row.size, HOST_CHUNK);
    host_wide totals[HOST_CHUNK];

    for (int64_t item = begin; item < end; item++) {
        const host_cursor at = host_walk_seek(&job->kept, item / chunks);
        const host_range chunk = host_piece(job->row.size, HOST_CHUNK, item % chunks);

        start(job, totals, chunk.count);
        accumulate(job, totals, at.offsets[HOST_A] + chunk.first * job->row.steps[HOST_A],
                   chunk.count);
        finish(job, totals, item / chunks * job->row.size + chunk.first, chunk.count);
    }
}

/* An item is one result. */
static void reduce_along_rows(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const reduce_job *job = context;
    const int64_t length = job->row.size, lanes = smaller(length, HOST_CHUNK);
    host_cursor at = host_walk_seek(&job->kept, begin);
    host_wide totals[HOST_CHUNK];

    for (int64_t item = begin; item < end; item++) {
        start(job, totals, lanes);
        for (int64_t done = 0; done < length; done += lanes)
            accumulate(job, totals, at.offsets[HOST_A] + done, smaller(lanes, length - done));
        for (int64_t left = lanes; left > 1; left -= left / 2)
            job->combine(totals, totals, 1, totals + left - left / 2, 1, left / 2);
        finish(job, totals, item, 1);
        host_walk_advance(&job->kept, &at);
    }
}

/* A walk over the `axes` of a tensor of this shape. */
static host_walk walk_over_axes(const oar_shape *shape, uint32_t axes)
{
    host_walk walk = host_walk_over(shape);

    host_walk_follow(&walk, HOST_A, shape);
    for (int32_t axis = 0; axis < shape->rank; axis++)
        if (!(axes >> axis & 1))
            walk.loops[axis].size = 1;
    host_walk_merge(&walk);
    return walk;
}

void host_reduce(const host_call *call)
{
    const oar_reduce_attrs *reduce = &call->attrs->reduce;
    const host_tensor x = host_input(call, 0);
    const oar_dtype wide = host_wide_dtype(x.dtype);
    reduce_job job = {
        .x = x,
        .y = host_output(call, 0),
        .kind = reduce->kind,
        .wide = wide,
        .combine = host_binary_row(kinds[reduce->kind].binary_kind, wide),
        .neutral = neutral_of(reduce->kind, x.dtype),
        .kept = walk_over_axes(x.shape, ~reduce->axes),
        .reduced = walk_over_axes(x.shape, reduce->axes),
    };
    job.terms = host_walk_count(&job.reduced);

    const host_loop *innermost = &job.reduced.loops[job.reduced.depth - 1];
    if (job.terms > 0 && innermost->steps[HOST_A] == 1 && innermost->size >= LONG_ROW) {
        job.row = host_walk_pop(&job.reduced);
        host_parallel(call, host_walk_count(&job.kept), job.terms, reduce_along_rows, &job);
    } else {
        job.row = host_walk_pop(&job.kept);
        host_parallel(call, host_walk_count(&job.kept) * divide_up(job.row.size, HOST_CHUNK),
                      job.terms * smaller(job.row.size, HOST_CHUNK), reduce_across_rows, &job);
    }
}
