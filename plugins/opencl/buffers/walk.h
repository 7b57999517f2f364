/* Where the elements of a tensor lie in a buffer that holds them in some other order.
 *
 * The digits are those of an element's row-major index. So a reshape changes nothing, a transpose
 * reorders digits, and a layout is one more transpose. */
#ifndef OPENCL_BUFFERS_WALK_H
#define OPENCL_BUFFERS_WALK_H

#include "buffers/runs.h"
#include "recipe/digits.h"

#include <oarlock/ops.h>
#include <stdbool.h>

/* Over the result of a slice or an expand, whose operand is held in `layout`. */
tensor_walk walk_part(const oar_node *node, int32_t layout);

/* Over a whole tensor that is held in `layout`. */
tensor_walk walk_whole(const oar_shape *shape, int32_t layout);

/* Makes a walk over `shape` one over its transpose. False if an axis ends inside a digit that it
 * does not divide. */
bool transpose_walk(tensor_walk *walk, const oar_shape *shape, const int32_t *order);

/* The same, to the order in which `layout` holds the elements. */
bool lay_out_walk(tensor_walk *walk, const oar_shape *shape, int32_t layout);

/* Whether it takes the buffer's first elements in their own order. */
bool is_straight(const tensor_walk *walk);

/* The digits as a kernel takes them. False if there are too many. */
bool list_runs(const tensor_walk *walk, run_walk *runs);

#endif
