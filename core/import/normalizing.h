/* The normalizations that several formats have. For use inside oar__build. */
#ifndef OAR_IMPORT_NORMALIZING_H
#define OAR_IMPORT_NORMALIZING_H

#include "import/compose.h"

/* The scale and the bias may be NULL. */
typedef struct oar_norm {
    const oar_value *scale, *bias;
    oar_normalize_attrs attrs;
} oar_norm;

/* Over the axes from `axis` on. The scale and the bias broadcast to x. */
const oar_value *oar__layer_norm(oar_graph *graph, const oar_value *x, int64_t axis,
                                 const oar_norm *norm);

/* Over each group of channels in each image of x [N, C, ...], with a scale and a bias for each
 * channel. Instance normalization has C groups. */
const oar_value *oar__group_norm(oar_graph *graph, const oar_value *x, int64_t groups,
                                 const oar_norm *norm);

/* Over the axes in the mask, which stay with size 1. The variance is the population's. */
typedef struct oar_moments {
    const oar_value *mean, *variance;
    const oar_value *centered; /* x - mean */
} oar_moments;

oar_moments oar__moments(oar_graph *graph, const oar_value *x, uint32_t axes);

/* Batch norm by the batch's own statistics, which come as vectors. */
typedef struct oar_normalized_batch {
    const oar_value *y;
    const oar_value *mean, *variance;
    const oar_value *inverse_deviation; /* 1 / sqrt(variance + epsilon) */
} oar_normalized_batch;

/* The mean and the variance in `norm` are not read. */
oar_normalized_batch oar__normalize_batch(oar_graph *graph, const oar_value *x,
                                          const oar_batch_norm *norm);

const oar_value *oar__inverse_deviation(oar_graph *graph, const oar_value *variance,
                                        double epsilon);

/* All of x's axes but one, as a mask. */
uint32_t oar__other_axes(oar_graph *graph, const oar_value *x, int64_t axis);

/* x / (bias + factor * sum) ^ exponent, where the sum is of the squares in `size` channels of
 * x [N, C, ...], from (size - 1) / 2 before the element's own. */
const oar_value *oar__local_response_norm(oar_graph *graph, const oar_value *x, int32_t size,
                                          double bias, double factor, double exponent);

#endif
