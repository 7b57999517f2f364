/* Visiting the elements of several tensors in step, whatever their order in memory.
 *
 * Broadcasting, slicing and transposing are all one nest of loops, with other steps. */
#ifndef HOST_WALK_H
#define HOST_WALK_H

#include "host.h"

/* The tensors of a walk: the result, and up to three operands. */
enum { HOST_Y, HOST_A, HOST_B, HOST_C, HOST_WALKERS };

/* One loop of the nest. Steps are in elements; 0 repeats an element. */
typedef struct host_loop {
    int64_t size;
    int64_t steps[HOST_WALKERS];
} host_loop;

/* One for each axis, and two with which transpose rearranges them. */
#define HOST_MAX_LOOPS (OAR_MAX_RANK + 2)

/* The outermost loop comes first. */
typedef struct host_walk {
    int32_t depth;
    host_loop loops[HOST_MAX_LOOPS];
} host_walk;

/* A position in a walk, and each tensor's offset there. All zeros is the start. */
typedef struct host_cursor {
    int64_t indices[HOST_MAX_LOOPS];
    int64_t offsets[HOST_WALKERS];
} host_cursor;

/* One loop for each axis of `shape`, with steps of 0. */
host_walk host_walk_over(const oar_shape *shape);

/* Gives `walker` the steps of a row-major tensor that repeats along its axes of size 1. */
void host_walk_follow(host_walk *walk, int walker, const oar_shape *shape);

/* A walk over the call's output, which its inputs follow. */
host_walk host_walk_broadcast(const host_call *call);

/* Drops loops of size 1 and joins neighbours that run as one. At least one loop is left. */
void host_walk_merge(host_walk *walk);

/* Takes the innermost loop out of the walk. */
host_loop host_walk_pop(host_walk *walk);

int64_t host_walk_count(const host_walk *walk);
host_cursor host_walk_seek(const host_walk *walk, int64_t position);
void host_walk_advance(const host_walk *walk, host_cursor *cursor);

/* Does a stretch of the innermost loop, from each tensor's `offsets` on. */
typedef void host_row_fn(const void *context, const int64_t *offsets, const host_loop *row);

/* Merges the walk and does all of it, row by row, on the run's threads. If `call` is NULL, one
 * thread does the rows in order. */
void host_walk_rows(const host_call *call, host_walk walk, host_row_fn *body, const void *context);

/* Some elements of each tensor of a walk, in their wide types. */
typedef struct host_chunks {
    host_wide of[HOST_WALKERS][HOST_CHUNK];
} host_chunks;

/* Computes the first `count` of the result's chunk from those of the operands. */
typedef void host_chunk_fn(const host_call *call, host_chunks *chunks, int64_t count);

/* Runs an element-wise op whose inputs broadcast, on whatever types they have. */
void host_walk_wide(const host_call *call, host_chunk_fn *body);

#endif
