/* What conv, conv_transpose and matmul share: the matrix product, and the epilogue. */
#ifndef HOST_PRODUCT_H
#define HOST_PRODUCT_H

#include "host.h"

/* The side of the square pieces in which a product is computed. */
#define HOST_TILE 64

/* Elements of the product's type. An int32 is held without its sign, so that sums wrap around. */
typedef union host_panel {
    float float32[HOST_TILE][HOST_TILE];
    double float64[HOST_TILE][HOST_TILE];
    uint32_t int32[HOST_TILE][HOST_TILE];
} host_panel;

/* Fills some `columns` of a row with the elements of `x` that lie `step` apart, from `first` on. */
HOST_INLINE void host_fill_panel(host_panel *panel, int64_t row, host_range columns,
                                 const host_tensor *x, int64_t first, int64_t step)
{
    const host_tensor from = *x, to = {panel, from.dtype, NULL};
    const int64_t start = row * HOST_TILE + columns.first;

    if (step == 1)
        host_copy(&to, start, &from, first, columns.count);
    else if (x->dtype == OAR_FLOAT32)
        for (int64_t i = 0; i < columns.count; i++)
            panel->float32[row][columns.first + i] = ((const float *)from.data)[first + i * step];
    else
        for (int64_t i = 0; i < columns.count; i++)
            host_copy_element(&to, start + i, &from, first + i * step);
}

/* For each batch: output [rows, columns] = left [rows, terms] times right [terms, columns].
 *
 * The left matrix is read where it lies. The right one is asked for a panel at a time, so it need
 * not exist anywhere as a whole. */
typedef struct host_product {
    int64_t batches, rows, terms, columns;
    int64_t row_step, term_step; /* of the left matrix */
    bool has_column_bias;        /* else the bias runs along the rows of successive batches */

    host_tensor left;
    int64_t (*left_start)(const void *context, int64_t batch);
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
