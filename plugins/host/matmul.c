/* matmul: the matrix product, with a walk that broadcasts the batch axes. */
#include "product.h"
#include "walk.h"

typedef struct matmul_job {
    host_tensor b;
    host_walk batches;
    int64_t term_step, column_step; /* of b */
} matmul_job;

static int64_t start_of_a(const void *context, int64_t batch)
{
    const matmul_job *job = context;
    return host_walk_seek(&job->batches, batch).offsets[HOST_A];
}

static void panel_of_b(const void *context, int64_t batch, host_range terms, host_range columns,
                       host_panel *panel)
{
    const matmul_job *job = context;
    const int64_t first = host_walk_seek(&job->batches, batch).offsets[HOST_B] +
                          terms.first * job->term_step + columns.first * job->column_step;

    for (int64_t term = 0; term < terms.count; term++)
        host_fill_panel(panel, term, (host_range){0, columns.count}, &job->b,
                        first + term * job->term_step, job->column_step);
}

/* A double cannot hold an int64 sum, so this type does not go through the tiles. */
static void multiply_int64(const host_call *call, const host_product *product,
                           const matmul_job *job)
{
    const uint64_t *a = product->left.data, *b = job->b.data;
    uint64_t *y = host_output(call, 0).data;

    for (int64_t line = 0; line < product->batches * product->rows; line++, y += product->columns) {
        const int64_t batch = line / product->rows;
        const int64_t row = start_of_a(job, batch) + line % product->rows * product->row_step;
        const int64_t matrix = host_walk_seek(&job->batches, batch).offsets[HOST_B];

        memset(y, 0, product->columns * sizeof *y);
        for (int64_t term = 0; term < product->terms; term++)
            for (int64_t i = 0; i < product->columns; i++)
                y[i] += a[row + term * product->term_step] *
                        b[matrix + term * job->term_step + i * job->column_step];
    }
}

void host_matmul(const host_call *call)
{
    const oar_matmul_attrs *matmul = &call->attrs->matmul;
    const host_tensor a = host_input(call, OAR_PRODUCT_X), b = host_input(call, OAR_PRODUCT_WEIGHT);
    const oar_shape *y = host_output(call, 0).shape;
    const int64_t rows = y->dims[y->rank - 2], columns = y->dims[y->rank - 1];
    const int64_t terms = a.shape->dims[y->rank - (matmul->transpose_a ? 2 : 1)];

    matmul_job job = {
        .b = b,
        .batches = host_walk_over(y),
        .term_step = matmul->transpose_b ? 1 : columns,
        .column_step = matmul->transpose_b ? terms : 1,
    };
    host_walk_follow(&job.batches, HOST_A, a.shape);
    host_walk_follow(&job.batches, HOST_B, b.shape);
    job.batches.depth -= 2;

    const host_product product = {
        .batches = host_walk_count(&job.batches),
        .rows = rows,
        .terms = terms,
        .columns = columns,
        .row_step = matmul->transpose_a ? 1 : terms,
        .term_step = matmul->transpose_a ? rows : 1,
        .has_column_bias = true,
        .left = a,
        .left_start = start_of_a,
        .right = panel_of_b,
        .context = &job,
    };
    if (a.dtype == OAR_INT64)
        multiply_int64(call, &product, &job);
    else
        host_multiply(call, &product);
}
