/* gather and scatter. Both walk over the picked elements, and an index takes the place of the
 * walk's own step along the axis. Where the indices repeat, whole rows move at once. */
#include "walk.h"

#include <inttypes.h>

/* The tensors of the walk. The whole is what the indices point into. */
enum { WHOLE = HOST_Y, PICKED = HOST_A, INDICES = HOST_B };

typedef struct index_job {
    host_tensor whole, picked, indices;
    int64_t size, step;      /* of the whole, along the axis */
    host_binary_fn *combine; /* for scatter; NULL replaces */
} index_job;

/* ---- Indices ---- */

static inline int64_t index_at(const host_tensor *indices, int64_t at)
{
    return indices->dtype == OAR_INT32 ? ((const int32_t *)indices->data)[at]
                                       : ((const int64_t *)indices->data)[at];
}

oar_status host_check_indices(const host_tensor *indices, int64_t least, int64_t most,
                              const char *what)
{
    const int64_t count = oar_shape_count(indices->shape);

    for (int64_t at = 0; at < count; at++) {
        const int64_t index = index_at(indices, at);
        if (index < least || index > most)
            return core->fail(OAR_BAD_ARGUMENT,
                              "%s %" PRId64 " is out of range: it must be from %" PRId64
                              " to %" PRId64,
                              what, index, least, most);
    }
    return OAR_OK;
}

static oar_status check_along(const host_call *call, int32_t axis, bool forbids_negative)
{
    const host_tensor indices = host_input(call, 1);
    const int64_t size = host_input(call, 0).shape->dims[axis];

    return host_check_indices(&indices, forbids_negative ? 0 : -size, size - 1, "index");
}

/* Where element `i` of a row of the walk lies in the whole. */
static inline int64_t locate(const index_job *job, const int64_t *offsets, const host_loop *row,
                             int64_t i)
{
    const int64_t index = index_at(&job->indices, offsets[INDICES] + i * row->steps[INDICES]);
    return offsets[WHOLE] + i * row->steps[WHOLE] +
           (index < 0 ? index + job->size : index) * job->step;
}

static bool is_contiguous(const host_loop *row)
{
    return row->steps[INDICES] == 0 && row->steps[WHOLE] == 1;
}

/* Completes `job`, whose tensors are given. */
static host_walk walk_over_picked(index_job *job, int32_t axis)
{
    host_walk walk = host_walk_over(job->picked.shape);

    host_walk_follow(&walk, WHOLE, job->whole.shape);
    host_walk_follow(&walk, PICKED, job->picked.shape);
    host_walk_follow(&walk, INDICES, job->indices.shape);
    job->size = job->whole.shape->dims[axis];
    job->step = walk.loops[axis].steps[WHOLE];
    walk.loops[axis].steps[WHOLE] = 0;
    return walk;
}

/* ---- gather ---- */

oar_status host_check_gather(const host_call *call)
{
    return check_along(call, call->attrs->gather.axis, call->attrs->gather.forbids_negative);
}

static void gather_row(const void *context, const int64_t *offsets, const host_loop *row)
{
    const index_job job = *(const index_job *)context;

    if (is_contiguous(row))
        host_copy(&job.picked, offsets[PICKED], &job.whole, locate(&job, offsets, row, 0),
                  row->size);
    else
        for (int64_t i = 0; i < row->size; i++)
            host_copy_element(&job.picked, offsets[PICKED] + i, &job.whole,
                              locate(&job, offsets, row, i));
}

void host_gather(const host_call *call)
{
    index_job job = {host_input(call, 0), host_output(call, 0), .indices = host_input(call, 1)};

    host_walk_rows(call, walk_over_picked(&job, call->attrs->gather.axis), gather_row, &job);
}

/* ---- scatter ---- */

static host_binary_fn *combiner(int32_t kind, oar_dtype dtype)
{
    static const int32_t binary_kinds[OAR_SCATTER_COUNT] = {
        [OAR_SCATTER_ADD] = OAR_BINARY_ADD,
        [OAR_SCATTER_MUL] = OAR_BINARY_MUL,
        [OAR_SCATTER_MAX] = OAR_BINARY_MAX,
        [OAR_SCATTER_MIN] = OAR_BINARY_MIN,
    };
    return kind == OAR_SCATTER_REPLACE ? NULL : host_binary_row(binary_kinds[kind], dtype);
}

oar_status host_offer_scatter(const oar_request *request, oar_candidate *candidate)
{
#define HOST_X(id, name) "scatter " #name,
    static const char *const names[] = {OAR_SCATTER_KINDS(HOST_X)};
#undef HOST_X
    const int32_t kind = request->nodes[0]->attrs.scatter.kind;

    if (kind != OAR_SCATTER_REPLACE && !combiner(kind, request->inputs[0]->dtype))
        return host_decline_type(request, names[kind]);
    return core->propose(request, candidate);
}

oar_status host_check_scatter(const host_call *call)
{
    return check_along(call, call->attrs->scatter.axis, false);
}

static void scatter_row(const void *context, const int64_t *offsets, const host_loop *row)
{
    const index_job *job = context;
    const int64_t count = is_contiguous(row) ? row->size : 1;

    for (int64_t i = 0; i < row->size; i += count) {
        const int64_t to = locate(job, offsets, row, i), from = offsets[PICKED] + i;
        void *target = host_element(&job->whole, to);

        if (job->combine)
            job->combine(target, target, 1, host_element(&job->picked, from), 1, count);
        else
            host_copy(&job->whole, to, &job->picked, from, count);
    }
}

/* Updates may meet in one element, so one thread applies them all, in order. */
void host_scatter(const host_call *call)
{
    const oar_scatter_attrs *scatter = &call->attrs->scatter;
    const host_tensor x = host_input(call, 0), y = host_output(call, 0);
    index_job job = {y, host_input(call, 2), host_input(call, 1),
                     .combine = combiner(scatter->kind, y.dtype)};

    host_copy(&y, 0, &x, 0, oar_shape_count(y.shape));
    host_walk_rows(NULL, walk_over_picked(&job, scatter->axis), scatter_row, &job);
}
