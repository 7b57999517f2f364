#include "walk.h"

host_walk host_walk_over(const oar_shape *shape)
{
    host_walk walk = {.depth = shape->rank};

    for (int32_t axis = 0; axis < shape->rank; axis++)
        walk.loops[axis].size = shape->dims[axis];
    return walk;
}

void host_walk_follow(host_walk *walk, int walker, const oar_shape *shape)
{
    int64_t step = 1;

    for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
        walk->loops[axis].steps[walker] = shape->dims[axis] == 1 ? 0 : step;
        step *= shape->dims[axis];
    }
}

host_walk host_walk_broadcast(const host_call *call)
{
    const oar_shape *y = host_output(call, 0).shape;
    host_walk walk = host_walk_over(y);

    host_walk_follow(&walk, HOST_Y, y);
    for (uint32_t i = 0; i < call->binding->candidate->input_count; i++)
        host_walk_follow(&walk, HOST_A + (int)i, host_input(call, i).shape);
    return walk;
}

static bool run_as_one(const host_loop *outer, const host_loop *inner)
{
    for (int walker = 0; walker < HOST_WALKERS; walker++)
        if (outer->steps[walker] != inner->steps[walker] * inner->size)
            return false;
    return true;
}

void host_walk_merge(host_walk *walk)
{
    int32_t depth = 0;

    for (int32_t level = 0; level < walk->depth; level++) {
        host_loop loop = walk->loops[level];
        if (loop.size == 1)
            continue;
        if (depth > 0 && run_as_one(&walk->loops[depth - 1], &loop))
            loop.size *= walk->loops[--depth].size;
        walk->loops[depth++] = loop;
    }
    if (depth == 0)
        walk->loops[depth++] = (host_loop){.size = 1};
    walk->depth = depth;
}

host_loop host_walk_pop(host_walk *walk)
{
    return walk->loops[--walk->depth];
}

int64_t host_walk_count(const host_walk *walk)
{
    int64_t count = 1;

    for (int32_t level = 0; level < walk->depth; level++)
        count *= walk->loops[level].size;
    return count;
}

static void move(int64_t *offsets, const host_loop *loop, int64_t distance)
{
    for (int walker = 0; walker < HOST_WALKERS; walker++)
        offsets[walker] += distance * loop->steps[walker];
}

host_cursor host_walk_seek(const host_walk *walk, int64_t position)
{
    host_cursor cursor = {0};

    for (int32_t level = walk->depth - 1; level >= 0 && position > 0; level--) {
        const host_loop *loop = &walk->loops[level];
        cursor.indices[level] = position % loop->size;
        move(cursor.offsets, loop, cursor.indices[level]);
        position /= loop->size;
    }
    return cursor;
}

void host_walk_advance(const host_walk *walk, host_cursor *cursor)
{
    for (int32_t level = walk->depth - 1; level >= 0; level--) {
        const host_loop *loop = &walk->loops[level];
        if (++cursor->indices[level] < loop->size) {
            move(cursor->offsets, loop, 1);
            return;
        }
        cursor->indices[level] = 0;
        move(cursor->offsets, loop, 1 - loop->size);
    }
}

typedef struct row_job {
    host_walk outer;
    host_loop row;
    host_row_fn *body;
    const void *context;
} row_job;

/* Threads share out elements and not rows, since a whole tensor is often one row. */
static void walk_elements(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const row_job *job = context;
    host_cursor cursor = host_walk_seek(&job->outer, begin / job->row.size);
    host_loop stretch = job->row;
    int64_t skipped = begin % job->row.size;

    for (int64_t at = begin; at < end; at += stretch.size, skipped = 0) {
        stretch.size = smaller(job->row.size - skipped, end - at);
        int64_t offsets[HOST_WALKERS];
        for (int walker = 0; walker < HOST_WALKERS; walker++)
            offsets[walker] = cursor.offsets[walker] + skipped * stretch.steps[walker];
        job->body(job->context, offsets, &stretch);
        host_walk_advance(&job->outer, &cursor);
    }
}

void host_walk_rows(const host_call *call, host_walk walk, host_row_fn *body, const void *context)
{
    const int64_t count = host_walk_count(&walk);
    if (count == 0)
        return;

    host_walk_merge(&walk);
    const host_loop row = host_walk_pop(&walk);
    row_job job = {walk, row, body, context};
    if (call)
        host_parallel(call, count, 1, walk_elements, &job);
    else
        walk_elements(&job, 0, count, 0);
}

typedef struct wide_job {
    const host_call *call;
    host_chunk_fn *body;
} wide_job;

static void wide_row(const void *context, const int64_t *offsets, const host_loop *row)
{
    const wide_job *job = context;
    const host_tensor y = host_output(job->call, 0);
    host_chunks chunks;

    for (int64_t done = 0; done < row->size; done += HOST_CHUNK) {
        const int64_t count = smaller(HOST_CHUNK, row->size - done);

        for (uint32_t i = 0; i < job->call->binding->candidate->input_count; i++) {
            const host_tensor x = host_input(job->call, i);
            const int64_t step = row->steps[HOST_A + i];
            if (step || !done) /* an element that repeats is still there */
                host_widen(chunks.of[HOST_A + i],
                           host_element(&x, offsets[HOST_A + i] + done * step), x.dtype, step,
                           count);
        }
        job->body(job->call, &chunks, count);
        host_narrow(host_element(&y, offsets[HOST_Y] + done), y.dtype, chunks.of[HOST_Y],
                    host_wide_dtype(y.dtype), count);
    }
}

void host_walk_wide(const host_call *call, host_chunk_fn *body)
{
    host_walk_rows(call, host_walk_broadcast(call), wide_row, &(wide_job){call, body});
}
