/* The matrix product, a tile of the output at a time.
 *
 * A panel of 64 by 64 floats stays in the first cache while each row of the tile passes over it.
 * Its terms are summed in float32 and then added to the tile in float64, so the error of a sum does
 * not grow with its length. */
#include "product.h"

void host_finish(const host_call *call, double *sums, host_range elements, int64_t channel,
                 int64_t channel_step)
{
    const oar_epilogue *epilogue = &call->attrs->epilogue;
    const host_tensor bias = host_input(call, OAR_PRODUCT_BIAS);
    const float *residual = host_input(call, OAR_PRODUCT_RESIDUAL).data;
    float *y = (float *)host_output(call, 0).data + elements.first;

    for (int64_t i = 0; i < elements.count; i++)
        sums[i] *= epilogue->scale;
    if (bias.data) {
        const float *biases = (const float *)bias.data + channel % bias.shape->dims[0];
        for (int64_t i = 0; i < elements.count; i++)
            sums[i] += biases[i * channel_step];
    }
    if (residual)
        for (int64_t i = 0; i < elements.count; i++)
            sums[i] += residual[elements.first + i];
    for (int64_t i = 0; i < elements.count; i++)
        y[i] = (float)sums[i];
    host_unary_row(&epilogue->activation, OAR_FLOAT32, y, y, elements.count);
}

typedef struct product_tile {
    int64_t batch;
    host_range rows, columns;
    double sums[HOST_TILE][HOST_TILE];
} product_tile;

/* Adds one row of the left matrix, times the panel, to one row of sums. */
static void multiply_row(double *sums, const float *left, int64_t step, const host_panel *panel,
                         int64_t terms, int64_t columns)
{
    float part[HOST_TILE] = {0};
    int64_t term = 0;

    /* Eight terms at a time, so that `part` is not loaded and stored for each. */
    for (; term + 8 <= terms; term += 8) {
        const float(*b)[HOST_TILE] = &panel->at[term];
        const float *a = left + term * step;
        for (int64_t i = 0; i < columns; i++)
            part[i] += a[0 * step] * b[0][i] + a[1 * step] * b[1][i] + a[2 * step] * b[2][i] +
                       a[3 * step] * b[3][i] + a[4 * step] * b[4][i] + a[5 * step] * b[5][i] +
                       a[6 * step] * b[6][i] + a[7 * step] * b[7][i];
    }
    for (; term < terms; term++)
        for (int64_t i = 0; i < columns; i++)
            part[i] += left[term * step] * panel->at[term][i];
    for (int64_t i = 0; i < columns; i++)
        sums[i] += part[i];
}

static void sum_tile(const host_product *product, product_tile *tile)
{
    host_panel panel;

    memset(tile->sums, 0, tile->rows.count * sizeof *tile->sums);
    for (int64_t piece = 0; piece < host_piece_count(product->terms, HOST_TILE); piece++) {
        const host_range terms = host_piece(product->terms, HOST_TILE, piece);
        const float *left = product->left(product->context, tile->batch) +
                            tile->rows.first * product->row_step + terms.first * product->term_step;

        product->right(product->context, tile->batch, terms, tile->columns, &panel);
        for (int64_t row = 0; row < tile->rows.count; row++)
            multiply_row(tile->sums[row], left + row * product->row_step, product->term_step,
                         &panel, terms.count, tile->columns.count);
    }
}

static void finish_tile(const host_call *call, const host_product *product, product_tile *tile)
{
    for (int64_t i = 0; i < tile->rows.count; i++) {
        const int64_t row = tile->batch * product->rows + tile->rows.first + i;
        const host_range elements = {row * product->columns + tile->columns.first,
                                     tile->columns.count};
        if (product->has_column_bias)
            host_finish(call, tile->sums[i], elements, tile->columns.first, 1);
        else
            host_finish(call, tile->sums[i], elements, row, 0);
    }
}

typedef struct product_job {
    const host_call *call;
    const host_product *product;
    int64_t tiles_down, tiles_across;
} product_job;

static void multiply_tiles(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const product_job *job = context;
    const host_product *product = job->product;
    product_tile tile;

    for (int64_t item = begin; item < end; item++) {
        const int64_t strip = item / job->tiles_down;

        tile.batch = strip / job->tiles_across;
        tile.rows = host_piece(product->rows, HOST_TILE, item % job->tiles_down);
        tile.columns = host_piece(product->columns, HOST_TILE, strip % job->tiles_across);
        sum_tile(product, &tile);
        finish_tile(job->call, product, &tile);
    }
}

void host_multiply(const host_call *call, const host_product *product)
{
    product_job job = {call, product, host_piece_count(product->rows, HOST_TILE),
                       host_piece_count(product->columns, HOST_TILE)};
    const int64_t area = host_min(product->rows, HOST_TILE) * host_min(product->columns, HOST_TILE);

    host_parallel(call, product->batches * job.tiles_down * job.tiles_across, area * product->terms,
                  multiply_tiles, &job);
}
