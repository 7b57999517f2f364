/* What conv, conv_transpose and matmul share: the matrix product, and the epilogue. */
#ifndef HOST_PRODUCT_H
#define HOST_PRODUCT_H

#include "host.h"

#include <string.h>

/* The side of the square pieces in which a product is computed. */
#define HOST_TILE 64

typedef struct host_panel {
    float at[HOST_TILE][HOST_TILE];
} host_panel;

/* For filling a panel: to[i] = from[i * step]. */
static inline void host_fill_panel(float *restrict to, const float *from, int64_t step,
                                   int64_t count)
{
    if (step == 1)
        memcpy(to, from, count * sizeof *to);
    else
        for (int64_t i = 0; i < count; i++)
            to[i] = from[i * step];
}

/* For each batch: output [rows, columns] = left [rows, terms] times right [terms, columns].
 *
 * The left matrix is read where it lies. The right one is asked for a panel at a time, so it need
 * not exist anywhere as a whole. */
typedef struct host_product {
    int64_t batches, rows, terms, columns;
    int64_t row_step, term_step; /* of the left matrix */
    bool has_column_bias;        /* else the bias runs along the rows of successive batches */

    const float *(*left)(const void *context, int64_t batch);
    void (*right)(const void *context, int64_t batch, host_range terms, host_range columns,
                  host_panel *panel);
    const void *context;
} host_product;

/* Computes the product, and writes it to the call's output through the epilogue. */
void host_multiply(const host_call *call, const host_product *product);

/* Applies the epilogue to `sums`, which become the output's `elements`. Sum i takes the bias of
 * channel + i * channel_step, where channels count on through the batch. Overwrites `sums`. */
void host_finish(const host_call *call, double *sums, host_range elements, int64_t channel,
                 int64_t channel_step);

#endif
