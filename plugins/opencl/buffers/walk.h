/* Where the elements of a tensor lie in a buffer that holds them in some other order.
 *
 * An element's row-major index is a number with mixed digits. Weighted by their strides, and from
 * `start` on, the digits give its place in the buffer. So a reshape changes nothing, a transpose
 * reorders digits, and a layout is one more transpose. */
#ifndef OPENCL_BUFFERS_WALK_H
#define OPENCL_BUFFERS_WALK_H

#include <oarlock/ops.h>
#include <stdbool.h>

/* Each digit counts to 2 at least, and a tensor has at most 2^30 elements. */
#define MAX_DIGITS 30

typedef struct walk_digit {
    int64_t count, stride;
} walk_digit;

/* A digit that continues the one before is merged with it. */
typedef struct buffer_walk {
    walk_digit digits[MAX_DIGITS]; /* the innermost first */
    int rank;
    int64_t start;
} buffer_walk;

/* Over the result of a slice or an expand, whose operand is held in `layout`. */
buffer_walk walk_part(const oar_node *node, int32_t layout);

/* Over a whole tensor that is held in `layout`. */
buffer_walk walk_whole(const oar_shape *shape, int32_t layout);

/* Makes a walk over `shape` one over its transpose. False if an axis ends inside a digit that it
 * does not divide. */
bool transpose_walk(buffer_walk *walk, const oar_shape *shape, const int32_t *order);

/* The same, to the order in which `layout` holds the elements. */
bool lay_out_walk(buffer_walk *walk, const oar_shape *shape, int32_t layout);

/* Whether it takes the buffer's first elements in their own order. */
bool is_straight(const buffer_walk *walk);

#endif
