/* What the ops of several formats have in common, made of the op set. For use inside oar__build. */
#ifndef OAR_IMPORT_COMPOSE_H
#define OAR_IMPORT_COMPOSE_H

#include "graph/graph.h"
#include "graph/window.h"

/* ---- Arithmetic ---- */

/* The binary op `kind` of x, which is int64, and one number. */
const oar_value *oar__with_integer(oar_graph *graph, int32_t kind, const oar_value *x,
                                   int64_t integer);

/* x * factor + offset. For integers, both numbers are first cast to x's type. */
const oar_value *oar__affine(oar_graph *graph, const oar_value *x, double factor, double offset);

/* x * x_factor + y * y_factor. */
const oar_value *oar__weighted_sum(oar_graph *graph, const oar_value *x, double x_factor,
                                   const oar_value *y, double y_factor);

/* min(max(x, least), most), for any type of number. */
const oar_value *oar__clip(oar_graph *graph, const oar_value *x, double least, double most);

/* -1, 0 or 1, for any type of number. */
const oar_value *oar__sign(oar_graph *graph, const oar_value *x);

const oar_value *oar__power(oar_graph *graph, const oar_value *x, double exponent);

/* x < 0 ? x * slopes : x. One slope for all makes an activation, which a product can absorb. */
const oar_value *oar__prelu(oar_graph *graph, const oar_value *x, const oar_value *slopes);

const oar_value *oar__log_softmax(oar_graph *graph, const oar_value *x, int64_t axis);

/* `values`, which holds one number for each position along `axis` of x, shaped to broadcast. */
const oar_value *oar__per_channel(oar_graph *graph, const oar_value *values, const oar_value *x,
                                  int32_t axis);

typedef struct oar_batch_norm {
    const oar_value *scale, *bias, *mean, *variance;
    double epsilon;
    int32_t channel_axis;
} oar_batch_norm;

/* One product and one sum, by values that follow from the weights: the form that passes fold. */
const oar_value *oar__batch_norm(oar_graph *graph, const oar_value *x, const oar_batch_norm *norm);

/* ---- Dropout ---- */

/* A bool for each of oar__random_numbers, which is false with the probability `rate`. */
const oar_value *oar__dropout_mask(oar_graph *graph, const oar_value *numbers, double rate);

/* x * factor where the mask, of any type, is 1, and 0 where it is 0. */
const oar_value *oar__masked(oar_graph *graph, const oar_value *x, const oar_value *mask,
                             double factor);

/* ---- Shapes ---- */

const oar_value *oar__reshape_to(oar_graph *graph, const oar_value *x, const int64_t *dims,
                                 size_t rank);

/* A reshape in which a 0 keeps x's dimension, and one -1 takes what is left. */
const oar_value *oar__reshape_inferred(oar_graph *graph, const oar_value *x, const int64_t *dims,
                                       size_t rank);

/* A matrix whose rows count through the axes before `axis`, which is from 0 to the rank. */
const oar_value *oar__as_matrix(oar_graph *graph, const oar_value *x, int32_t axis);

/* `axis` is a position in the result. */
const oar_value *oar__insert_axis(oar_graph *graph, const oar_value *x, int64_t axis);

/* Bit i is set where `axes`, counted from either end, names axis i. */
uint32_t oar__axis_set(oar_graph *graph, const int64_t *axes, size_t count, int32_t rank);

const oar_value *oar__move_axis(oar_graph *graph, const oar_value *x, int64_t from, int64_t to);

/* `times` copies of x, one after the other along `axis`. */
const oar_value *oar__repeat(oar_graph *graph, const oar_value *x, int32_t axis, int32_t times);

/* ---- Windows ---- */

/* Pads so that an input of `size` has ceil(size / stride) windows. An odd pixel goes at the end. */
void oar__pad_same(oar_window *window, int32_t spatial_axis, int64_t size);

#endif
