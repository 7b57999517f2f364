/* The gradients of the op set's arithmetic and layers, made of the op set. Each function takes g,
 * the gradient of the forward result, and gives gradients with the shapes of the forward operands.
 * One that nothing reads is dropped with its nodes. For use inside oar__build. */
#ifndef OAR_IMPORT_GRADIENTS_H
#define OAR_IMPORT_GRADIENTS_H

#include "graph/graph.h"

/* Of the two operands of a product. */
typedef struct oar_gradient_pair {
    const oar_value *x, *y;
} oar_gradient_pair;

/* ---- Element-wise ops ---- */

/* 1 where x is above 0, else 0. It is made of unary ops, which more places have than compare. */
const oar_value *oar__step(oar_graph *graph, const oar_value *x);

/* `kind` is one of add, sub, mul, div, max, min and pow. Of equal elements, y is the extreme. */
oar_gradient_pair oar__binary_gradients(oar_graph *graph, int32_t kind, const oar_value *x,
                                        const oar_value *y, const oar_value *g);

/* ---- Products ---- */

oar_gradient_pair oar__matmul_gradients(oar_graph *graph, const oar_value *x, const oar_value *y,
                                        bool transpose_x, bool transpose_y, const oar_value *g);

/* ---- Along axes ---- */

/* `kind` is a sum or a mean, and g may lack the reduced axes. */
const oar_value *oar__reduce_gradient(oar_graph *graph, int32_t kind, const oar_shape *shape,
                                      uint32_t axes, const oar_value *g);

/* Of taking rows from a matrix that has `rows` of them. g has a row for each of the positions. */
const oar_value *oar__take_gradient(oar_graph *graph, int64_t rows, const oar_value *positions,
                                    const oar_value *g);

/* These two take the forward result. */
const oar_value *oar__softmax_gradient(oar_graph *graph, const oar_value *y, int64_t axis,
                                       const oar_value *g);
const oar_value *oar__log_softmax_gradient(oar_graph *graph, const oar_value *y, int64_t axis,
                                           const oar_value *g);

/* What a batch norm has normalized x with. */
typedef struct oar_applied_norm {
    const oar_value *scale, *mean, *inverse_deviation;
    int32_t channel_axis;
    bool is_of_batch; /* the statistics are x's own, so that they change with it */
} oar_applied_norm;

typedef struct oar_norm_gradients {
    const oar_value *x, *scale, *bias;
} oar_norm_gradients;

oar_norm_gradients oar__batch_norm_gradients(oar_graph *graph, const oar_value *x,
                                             const oar_applied_norm *norm, const oar_value *g);

/* ---- Sequences ---- */

/* Of oar__pool_sequences. Of equal largest elements, the first takes the whole gradient. */
const oar_value *oar__sequence_pool_gradient(oar_graph *graph, int32_t kind, const oar_value *x,
                                             const oar_value *offsets, const oar_value *g);

#endif
