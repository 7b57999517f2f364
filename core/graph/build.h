/* One function for each op, to build graphs with; oarlock/ops.h gives the meanings.
 *
 * They are more lenient than the op set: negative axes count from the end, and ranks are matched
 * as NumPy does. One that would change nothing returns its operand and adds no node. */
#ifndef OAR_GRAPH_BUILD_H
#define OAR_GRAPH_BUILD_H

#include "graph/graph.h"

/* The epilogue that does nothing. */
#define OAR_NO_EPILOGUE ((oar_epilogue){.scale = 1})

/* `axis` counted from the front; refuses one outside -rank to rank - 1. */
int32_t oar__axis(oar_graph *graph, int64_t axis, int32_t rank);

/* Refuses more than OAR_MAX_RANK dimensions. */
oar_shape oar__shape(oar_graph *graph, const int64_t *dims, size_t rank);

/* The window's sizes are taken from `weight`, and `bias` may be NULL. */
const oar_value *oar__conv(oar_graph *graph, const oar_value *x, const oar_value *weight,
                           const oar_value *bias, const oar_window *window, int64_t groups);
const oar_value *oar__conv_transpose(oar_graph *graph, const oar_value *x, const oar_value *weight,
                                     const oar_value *bias, const oar_window *window,
                                     int64_t groups);

/* NumPy's matmul: an operand of rank 1 is a vector, and is never transposed. */
const oar_value *oar__matmul(oar_graph *graph, const oar_value *a, const oar_value *b,
                             bool transpose_a, bool transpose_b);

/* `sizes` is the output's size along each spatial axis. Adaptive pooling whose windows are all
 * alike, global pooling among it, becomes plain pooling. */
const oar_value *oar__pool(oar_graph *graph, const oar_value *x, const oar_pool_attrs *pool,
                           const int64_t *sizes);
const oar_value *oar__resize(oar_graph *graph, const oar_value *x, const oar_resize_attrs *resize,
                             const int64_t *sizes);

/* Unary ops take floating-point types only. */
const oar_value *oar__unary(oar_graph *graph, int32_t kind, const oar_value *x);
const oar_value *oar__unary_with(oar_graph *graph, int32_t kind, const oar_value *x, float alpha,
                                 float beta);
const oar_value *oar__binary(oar_graph *graph, int32_t kind, const oar_value *a,
                             const oar_value *b);
const oar_value *oar__cast(oar_graph *graph, const oar_value *x, oar_dtype dtype);

const oar_value *oar__reduce(oar_graph *graph, int32_t kind, const oar_value *x, uint32_t axes,
                             bool keep_axes);
const oar_value *oar__softmax(oar_graph *graph, const oar_value *x, int64_t axis);

const oar_value *oar__concat(oar_graph *graph, const oar_value *const *parts, size_t count,
                             int64_t axis);
const oar_value *oar__reshape(oar_graph *graph, const oar_value *x, const oar_shape *shape);
const oar_value *oar__transpose(oar_graph *graph, const oar_value *x, const int64_t *order,
                                size_t count);
const oar_value *oar__slice(oar_graph *graph, const oar_value *x, const oar_slice_attrs *slice,
                            const oar_shape *shape);
const oar_value *oar__expand(oar_graph *graph, const oar_value *x, const oar_shape *shape);

/* Positions [start, start + count) along one axis. */
const oar_value *oar__narrow(oar_graph *graph, const oar_value *x, int64_t axis, int64_t start,
                             int64_t count);

/* `x` at rank `rank`: its axes start at `axis`, and the others have size 1. */
const oar_value *oar__align(oar_graph *graph, const oar_value *x, int32_t axis, int32_t rank);

#endif
