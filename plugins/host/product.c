/* The matrix product, a tile of the output at a time.
 *
 * A panel of 64 by 64 floats stays in the first cache while each row of the tile passes over it.
 * Its terms are summed in their own type and then added to the tile in float64, so the error of a
 * sum does not grow with its length. */
#include "product.h"

/* ---- The loops of each type ---- */

/* An int32 sum is exact in a double, as long as it is wrapped after each addition. */
static inline int32_t wrap(double sum)
{
    return (int32_t)(int64_t)sum;
}

/* Adds one row of the left matrix, times the panel, to one row of sums. It takes eight terms at a
 * time, so that `part` is not loaded and stored for each. */
#define MULTIPLY_ROW(name, type, settle)                                                           \
    static void multiply_##name(double *sums, const void *row, int64_t step,                       \
                                const host_panel *panel, int64_t terms, int64_t columns)           \
    {                                                                                              \
        const type *left = row;                                                                    \
        type part[HOST_TILE] = {0};                                                                \
        int64_t term = 0;                                                                          \
                                                                                                   \
        for (; term + 8 <= terms; term += 8) {                                                     \
            const type(*b)[HOST_TILE] = &panel->name[term];                                        \
            const type *a = left + term * step;                                                    \
            for (int64_t i = 0; i < columns; i++)                                                  \
                part[i] += a[0 * step] * b[0][i] + a[1 * step] * b[1][i] + a[2 * step] * b[2][i] + \
                           a[3 * step] * b[3][i] + a[4 * step] * b[4][i] + a[5 * step] * b[5][i] + \
                           a[6 * step] * b[6][i] + a[7 * step] * b[7][i];                          \
        }                                                                                          \
        for (; term < terms; term++)                                                               \
            for (int64_t i = 0; i < columns; i++)                                                  \
                part[i] += left[term * step] * panel->name[term][i];                               \
        for (int64_t i = 0; i < columns; i++)                                                      \
            sums[i] = settle(sums[i] + part[i]);                                                   \
    }

#define LOOPS(name, type, panel_type, settle)                                                      \
    MULTIPLY_ROW(name, panel_type, settle)                                                         \
    static void add_##name(double *sums, const void *x, int64_t step, int64_t count)               \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++)                                                        \
            sums[i] += ((const type *)x)[i * step];                                                \
    }                                                                                              \
    static void store_##name(void *y, const double *sums, int64_t count)                           \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((type *)y)[i] = (type)settle(sums[i]);                                                \
    }

LOOPS(float32, float, float, (double))
LOOPS(float64, double, double, (double))
LOOPS(int32, int32_t, uint32_t, wrap)

static const struct {
    void (*multiply)(double *sums, const void *row, int64_t step, const host_panel *panel,
                     int64_t terms, int64_t columns);
    void (*add)(double *sums, const void *x, int64_t step, int64_t count);
    void (*store)(void *y, const double *sums, int64_t count);
} loops[HOST_DTYPE_COUNT] = {
    [OAR_FLOAT32] = {multiply_float32, add_float32, store_float32},
    [OAR_FLOAT64] = {multiply_float64, add_float64, store_float64},
    [OAR_INT32] = {multiply_int32, add_int32, store_int32},
};

/* ---- The epilogue ---- */

oar_status host_offer_product(const oar_request *request, oar_candidate *candidate)
{
    const oar_epilogue *epilogue = &request->nodes[0]->attrs.epilogue;
    const oar_dtype dtype = request->inputs[0]->dtype;

    if ((dtype == OAR_INT32 || dtype == OAR_INT64) &&
        (epilogue->scale != 1 || epilogue->activation.kind != OAR_UNARY_IDENTITY))
        return host_decline_type(request, "a product with a scale or an activation");
    if (dtype == OAR_INT64 &&
        (request->inputs[OAR_PRODUCT_BIAS] || request->inputs[OAR_PRODUCT_RESIDUAL]))
        return host_decline_type(request, "a product with a bias or a residual");
    return core->propose(request, candidate);
}

void host_finish(const host_call *call, double *sums, host_range elements, int64_t channel,
                 int64_t channel_step)
{
    const oar_epilogue *epilogue = &call->attrs->epilogue;
    const host_tensor bias = host_input(call, OAR_PRODUCT_BIAS);
    const host_tensor residual = host_input(call, OAR_PRODUCT_RESIDUAL), y = host_output(call, 0);
    void *results = host_element(&y, elements.first);

    for (int64_t i = 0; i < elements.count; i++)
        sums[i] *= epilogue->scale;
    if (bias.data)
        loops[y.dtype].add(sums, host_element(&bias, channel % bias.shape->dims[0]), channel_step,
                           elements.count);
    if (residual.data)
        loops[y.dtype].add(sums, host_element(&residual, elements.first), 1, elements.count);
    loops[y.dtype].store(results, sums, elements.count);
    if (epilogue->activation.kind != OAR_UNARY_IDENTITY)
        host_unary_row(&epilogue->activation, y.dtype, results, results, elements.count);
}

/* ---- Tiles ---- */

typedef struct product_tile {
    int64_t batch;
    host_range rows, columns;
    double sums[HOST_TILE][HOST_TILE];
} product_tile;

static void sum_tile(const host_product *product, product_tile *tile)
{
    const host_tensor *left = &product->left;
    const int64_t first =
        product->left_start(product->context, tile->batch) + tile->rows.first * product->row_step;
    host_panel panel;

    memset(tile->sums, 0, tile->rows.count * sizeof *tile->sums);
    for (int64_t piece = 0; piece < divide_up(product->terms, HOST_TILE); piece++) {
        const host_range terms = host_piece(product->terms, HOST_TILE, piece);
        const int64_t corner = first + terms.first * product->term_step;

        product->right(product->context, tile->batch, terms, tile->columns, &panel);
        for (int64_t row = 0; row < tile->rows.count; row++)
            loops[left->dtype].multiply(
                tile->sums[row], host_element(left, corner + row * product->row_step),
                product->term_step, &panel, terms.count, tile->columns.count);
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
    product_job job = {call, product, divide_up(product->rows, HOST_TILE),
                       divide_up(product->columns, HOST_TILE)};
    const int64_t area = smaller(product->rows, HOST_TILE) * smaller(product->columns, HOST_TILE);

    host_parallel(call, product->batches * job.tiles_down * job.tiles_across, area * product->terms,
                  multiply_tiles, &job);
}
