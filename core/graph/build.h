/* One function for each op, to build graphs with; docs/ops.md gives the meanings.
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

/* Refuses what no tensor could have, so that arithmetic on the result cannot overflow. */
oar_shape oar__shape(oar_graph *graph, const int64_t *dims, size_t rank);

/* The result of any op with one operand; see oar__add_node. */
const oar_value *oar__apply(oar_graph *graph, oar_op op, const void *attrs, const oar_value *x,
                            const oar_shape *shape);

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
const oar_value *oar__compare(oar_graph *graph, int32_t kind, const oar_value *a,
                              const oar_value *b);
const oar_value *oar__select(oar_graph *graph, const oar_value *condition, const oar_value *a,
                             const oar_value *b);
const oar_value *oar__quantize(oar_graph *graph, const oar_value *x, const oar_value *scale,
                               const oar_value *zero_point, const oar_quantize_attrs *quantize);
const oar_value *oar__dequantize(oar_graph *graph, const oar_value *x, const oar_value *scale,
                                 const oar_value *zero_point);
const oar_value *oar__cast(oar_graph *graph, const oar_value *x, oar_dtype dtype);

const oar_value *oar__reduce(oar_graph *graph, int32_t kind, const oar_value *x, uint32_t axes,
                             bool keep_axes);
const oar_value *oar__softmax(oar_graph *graph, const oar_value *x, int64_t axis);
const oar_value *oar__cumsum(oar_graph *graph, const oar_value *x, int64_t axis);

/* Over the axes from `axis` on. `scale` and `bias` may be NULL, and have as many elements. */
const oar_value *oar__normalize(oar_graph *graph, const oar_value *x, int64_t axis,
                                const oar_value *scale, const oar_value *bias,
                                const oar_normalize_attrs *normalize);

typedef struct oar_ranking {
    const oar_value *values, *positions;
} oar_ranking;

oar_ranking oar__top_k(oar_graph *graph, const oar_value *x, int64_t axis, int64_t k,
                       bool takes_smallest);

const oar_value *oar__grid_sample(oar_graph *graph, const oar_value *x, const oar_value *grid,
                                  const oar_grid_sample_attrs *sample);
const oar_value *oar__roi_align(oar_graph *graph, const oar_value *x, const oar_value *boxes,
                                const oar_value *images, const oar_roi_align_attrs *align,
                                int64_t rows, int64_t columns);

/* At most `most_kept` for each class. A negative `candidate_limit` is no limit. */
oar_ranking oar__suppress(oar_graph *graph, const oar_value *boxes, const oar_value *scores,
                          const oar_suppress_attrs *suppress, int64_t most_kept);

typedef struct oar_states {
    const oar_value *h, *last_h;
    const oar_value *c, *last_c; /* NULL unless it is an LSTM */
} oar_states;

oar_states oar__recurrent(oar_graph *graph, const oar_value *const operands[OAR_RECURRENT_OPERANDS],
                          const oar_recurrent_attrs *recurrent);

const oar_value *oar__concat(oar_graph *graph, const oar_value *const *parts, size_t count,
                             int64_t axis);
const oar_value *oar__reshape(oar_graph *graph, const oar_value *x, const oar_shape *shape);

/* All the elements along one axis. NULL stays NULL. */
const oar_value *oar__as_vector(oar_graph *graph, const oar_value *x);

const oar_value *oar__transpose(oar_graph *graph, const oar_value *x, const int64_t *order,
                                size_t count);
const oar_value *oar__slice(oar_graph *graph, const oar_value *x, const oar_slice_attrs *slice,
                            const oar_shape *shape);
const oar_value *oar__expand(oar_graph *graph, const oar_value *x, const oar_shape *shape);

/* One amount for each axis in both lists; a negative one cuts. */
const oar_value *oar__pad(oar_graph *graph, const oar_value *x, const int64_t *begins,
                          const int64_t *ends, double value);

const oar_value *oar__gather(oar_graph *graph, const oar_value *x, const oar_value *indices,
                             int64_t axis);
const oar_value *oar__scatter(oar_graph *graph, int32_t kind, const oar_value *x,
                              const oar_value *indices, const oar_value *updates, int64_t axis);

/* NumPy's take: the axis is replaced by those of `indices`, which has any rank. */
const oar_value *oar__take(oar_graph *graph, const oar_value *x, const oar_value *indices,
                           int64_t axis);

/* The same along the first axis, where a negative id fails the run. */
const oar_value *oar__look_up(oar_graph *graph, const oar_value *table, const oar_value *ids);

/* Positions [start, start + count) along one axis. */
const oar_value *oar__narrow(oar_graph *graph, const oar_value *x, int64_t axis, int64_t start,
                             int64_t count);

/* `x` at rank `rank`: its axes start at `axis`, and the others have size 1. */
const oar_value *oar__align(oar_graph *graph, const oar_value *x, int32_t axis, int32_t rank);

/* `x` without the axes whose bits are set. Refuses one whose size is not 1. */
const oar_value *oar__drop_axes(oar_graph *graph, const oar_value *x, uint32_t axes);

/* NumPy's rule: the missing axes are added in front. */
const oar_value *oar__raise_rank(oar_graph *graph, const oar_value *x, int32_t rank);

/* Known values that cost nothing until they are read: one number everywhere, and the int64 vector
 * 0, 1, ... of `count` elements. */
const oar_value *oar__filled(oar_graph *graph, oar_dtype dtype, const oar_shape *shape,
                             double number);
const oar_value *oar__iota(oar_graph *graph, int64_t count);

/* The int64 positions at which a bool vector is true. How many there are depends on the data, so
 * this ends a stage (see oar__integers). */
const oar_value *oar__true_positions(oar_graph *graph, const oar_value *mask);

#endif
