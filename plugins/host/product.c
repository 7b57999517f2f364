/* The matrix product, a tile of the output at a time.
 *
 * A block of 4 by 8 sums fills eight 128-bit registers, which every 64-bit processor can spare. It
 * runs over one panel in float32 and is then added to the tile in float64, so the error of a sum
 * does not grow with its length. */
#include "product.h"

#define BLOCK_ROWS 4
#define BLOCK_COLUMNS 8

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
    host_unary_row(&epilogue->activation, y, y, elements.count);
}

typedef struct product_tile {
    int64_t batch;
    host_range rows, columns;
    double sums[HOST_TILE][HOST_TILE];
} product_tile;

/* Adds the product of `height` rows of the left matrix and the panel to as many rows of sums.
 * Inlined with a constant `height`, the block stays in registers. */
__attribute__((always_inline)) static inline void
multiply_rows(double (*sums)[HOST_TILE], int height, const host_product *product, const float *left,
              const host_panel *panel, int64_t terms, int64_t columns)
{
    for (int64_t column = 0; column < columns; column += BLOCK_COLUMNS) {
        float block[BLOCK_ROWS][BLOCK_COLUMNS] = {{0}};

        for (int64_t term = 0; term < terms; term++)
#pragma GCC unroll 4
            for (int i = 0; i < height; i++) {
                const float factor = left[i * product->row_step + term * product->term_step];
                for (int j = 0; j < BLOCK_COLUMNS; j++)
                    block[i][j] += factor * panel->at[term][column + j];
            }
        for (int i = 0; i < height; i++)
            for (int j = 0; j < BLOCK_COLUMNS; j++)
                sums[i][column + j] += block[i][j];
    }
}

static void sum_tile(const host_product *product, product_tile *tile, host_panel *panel)
{
    const int64_t rows = tile->rows.count, columns = tile->columns.count;

    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < HOST_TILE; column++)
            tile->sums[row][column] = 0;

    for (int64_t piece = 0; piece < host_piece_count(product->terms, HOST_TILE); piece++) {
        const host_range terms = host_piece(product->terms, HOST_TILE, piece);
        const float *left = product->left(product->context, tile->batch) +
                            tile->rows.first * product->row_step + terms.first * product->term_step;
        int64_t row = 0;

        product->right(product->context, tile->batch, terms, tile->columns, panel);
        for (; row + BLOCK_ROWS <= rows; row += BLOCK_ROWS)
            multiply_rows(tile->sums + row, BLOCK_ROWS, product, left + row * product->row_step,
                          panel, terms.count, columns);
        for (; row < rows; row++)
            multiply_rows(tile->sums + row, 1, product, left + row * product->row_step, panel,
                          terms.count, columns);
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
    host_panel panel = {0}; /* the last block of a row may read past the columns that were filled */
    product_tile tile;

    for (int64_t item = begin; item < end; item++) {
        const int64_t strip = item / job->tiles_down;

        tile.batch = strip / job->tiles_across;
        tile.rows = host_piece(product->rows, HOST_TILE, item % job->tiles_down);
        tile.columns = host_piece(product->columns, HOST_TILE, strip % job->tiles_across);
        sum_tile(product, &tile, &panel);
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
