/* The ops that move elements without looking at them. Each is a copy along a walk. */
#include "walk.h"

#include <string.h>

/* ---- Copying ---- */

typedef struct copy_job {
    char *to;
    const char *from;
    int64_t size; /* of an element */
} copy_job;

/* Inlined with a constant `size`, the memcpy is one load and one store. */
HOST_INLINE void copy_elements(char *to, const char *from, host_loop row, int64_t size)
{
    for (int64_t i = 0; i < row.size; i++)
        memcpy(to + i * row.steps[HOST_Y] * size, from + i * row.steps[HOST_A] * size, size);
}

static void copy_row(const void *context, const int64_t *offsets, const host_loop *row)
{
    const copy_job *job = context;
    char *to = job->to + offsets[HOST_Y] * job->size;
    const char *from = job->from + offsets[HOST_A] * job->size;

    if (row->steps[HOST_Y] == 1 && row->steps[HOST_A] == 1)
        memcpy(to, from, row->size * job->size);
    else if (job->size == 1)
        copy_elements(to, from, *row, 1);
    else if (job->size == 2)
        copy_elements(to, from, *row, 2);
    else if (job->size == 4)
        copy_elements(to, from, *row, 4);
    else
        copy_elements(to, from, *row, 8);
}

/* Copies along `walk`, from element `x_first` of `x` on to element `y_first` of the output. */
static void copy(const host_call *call, const host_walk *walk, const host_tensor *x,
                 int64_t x_first, int64_t y_first)
{
    const host_tensor y = host_output(call, 0);

    if (host_walk_count(walk) > 0)
        host_walk_rows(call, *walk, copy_row,
                       &(copy_job){host_element(&y, y_first), host_element(x, x_first),
                                   (int64_t)oar_dtype_size(y.dtype)});
}

/* A walk over the whole output, which reads `x` in its own order. */
static host_walk plain_walk(const oar_shape *y, const oar_shape *x)
{
    host_walk walk = host_walk_over(y);

    host_walk_follow(&walk, HOST_Y, y);
    host_walk_follow(&walk, HOST_A, x);
    return walk;
}

/* ---- Transposing ---- */

/* A row of the output takes each element from another cache line. So rows are cut into strips of
 * this many, and a strip moves along those lines while they are still in the cache. */
#define STRIP 32

/* Takes the loop along which the input is contiguous out of the walk. */
static host_loop take_input_row(host_walk *walk)
{
    host_loop row = {.size = 1};

    for (int32_t level = 0; level < walk->depth; level++)
        if (walk->loops[level].steps[HOST_A] == 1) {
            row = walk->loops[level];
            walk->loops[level].size = 1;
        }
    return row;
}

static void copy_in_strips(const host_call *call, host_walk walk, const host_tensor *x)
{
    host_loop along = host_walk_pop(&walk);
    host_loop across = take_input_row(&walk);

    /* Rows of a few elements, such as the colours of a pixel, would be all overhead. */
    if (along.size < 8 && across.size > along.size) {
        const host_loop shorter = along;
        along = across;
        across = shorter;
    }

    const int64_t y_step = along.steps[HOST_Y], x_step = along.steps[HOST_A];
    const int64_t strips = along.size / STRIP, done = strips * STRIP;
    host_loop *inner = &walk.loops[walk.depth];
    walk.depth += 3;

    inner[0] = (host_loop){strips, {STRIP * y_step, STRIP * x_step}};
    inner[1] = across;
    inner[2] = (host_loop){STRIP, {y_step, x_step}};
    copy(call, &walk, x, 0, 0);

    inner[0].size = 1;
    inner[2].size = along.size - done;
    copy(call, &walk, x, done * x_step, done * y_step);
}

void host_permute(const host_call *call, const oar_shape *shape, const int32_t *order)
{
    const host_tensor x = host_input(call, 0);
    const host_walk source = plain_walk(shape, shape);

    oar_shape permuted = {.rank = shape->rank};
    for (int32_t axis = 0; axis < shape->rank; axis++)
        permuted.dims[axis] = shape->dims[order[axis]];

    host_walk walk = plain_walk(&permuted, &permuted);
    for (int32_t axis = 0; axis < shape->rank; axis++)
        walk.loops[axis].steps[HOST_A] = source.loops[order[axis]].steps[HOST_A];

    host_walk_merge(&walk);
    if (walk.loops[walk.depth - 1].steps[HOST_A] > 1)
        copy_in_strips(call, walk, &x);
    else
        copy(call, &walk, &x, 0, 0);
}

/* ---- The ops ---- */

void host_transpose(const host_call *call)
{
    host_permute(call, host_input(call, 0).shape, call->attrs->transpose.order);
}

void host_expand(const host_call *call)
{
    const host_tensor x = host_input(call, 0);
    const host_walk walk = plain_walk(host_output(call, 0).shape, x.shape);

    copy(call, &walk, &x, 0, 0);
}

void host_slice(const host_call *call)
{
    const oar_slice_attrs *slice = &call->attrs->slice;
    const host_tensor x = host_input(call, 0);
    host_walk walk = plain_walk(host_output(call, 0).shape, x.shape);
    int64_t first = 0;

    for (int32_t axis = 0; axis < walk.depth; axis++) {
        int64_t *step = &walk.loops[axis].steps[HOST_A];
        first += *step * slice->starts[axis];
        *step *= slice->steps[axis];
    }
    copy(call, &walk, &x, first, 0);
}

void host_pad(const host_call *call)
{
    const oar_pad_attrs *pad = &call->attrs->pad;
    const host_tensor x = host_input(call, 0), y = host_output(call, 0);
    host_walk walk = plain_walk(y.shape, &(oar_shape){0});
    host_wide filler;
    int64_t first = 0;

    host_narrow(&filler, y.dtype, &(host_wide){.real = pad->value}, OAR_FLOAT64, 1);
    copy(call, &walk, &(host_tensor){&filler, y.dtype, NULL}, 0, 0);

    host_walk_follow(&walk, HOST_A, x.shape);
    for (int32_t axis = 0; axis < walk.depth; axis++) {
        walk.loops[axis].size = x.shape->dims[axis];
        first += walk.loops[axis].steps[HOST_Y] * pad->begins[axis];
    }
    copy(call, &walk, &x, 0, first);
}

void host_concat(const host_call *call)
{
    const int32_t axis = call->attrs->concat.axis;
    const oar_shape *joined = host_output(call, 0).shape;
    int64_t first = 0;

    for (uint32_t i = 0; i < call->binding->candidate->input_count; i++) {
        const host_tensor part = host_input(call, i);
        host_walk walk = plain_walk(joined, part.shape);

        walk.loops[axis].size = part.shape->dims[axis];
        copy(call, &walk, &part, 0, first);
        first += oar_shape_product(part.shape, axis, joined->rank);
    }
}
