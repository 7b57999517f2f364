/* normalize. The mean is taken off before the squares are summed, so that a large mean does not
 * drown a small spread. */
#include "blocks.h"
#include "kernel.h"

#include <math.h>

/* So many numbers are summed as floats, and those sums as doubles. */
#define CHUNK 512

oar_status offer_normalize(const oar_request *request)
{
    return propose(
        request, (oar_candidate){.name = "normalize", .variant = VARIANT_normalize, .in_place = 1},
        OAR_LAYOUT_NCHW, OAR_LAYOUT_NCHW);
}

/* The mean of x - center, or of its square. */
static double moment(const float *x, int64_t length, float center, bool is_squared)
{
    float terms[CHUNK];
    double total = 0;

    for (int64_t first = 0; first < length; first += CHUNK) {
        const block chunk = {terms, 0, 1, smaller(CHUNK, length - first)};

        combine_blocks(OAR_BINARY_SUB, chunk, (source){x + first, 0, 1}, (source){&center, 0, 0});
        if (is_squared)
            combine_blocks(OAR_BINARY_MUL, chunk, block_source(chunk), block_source(chunk));
        total += fold_row(OAR_BINARY_ADD, terms, chunk.columns);
    }
    return total / (double)length;
}

static int64_t row_length(const job *work)
{
    const oar_shape *shape = &work->kernel->node->inputs[0]->shape;
    return shape->dims[shape->rank - 1];
}

static void normalize_rows(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const oar_normalize_attrs *attrs = &work->kernel->node->attrs.normalize;
    const float *scale = optional_input(work, 1), *bias = optional_input(work, 2);
    const int64_t length = row_length(work);
    (void)thread;

    for (int64_t row = begin; row < end; row++) {
        const float *x = job_input(work, 0) + row * length;
        const block y = {job_output(work) + row * length, 0, 1, length};
        const float mean = attrs->is_centered ? (float)(x[0] + moment(x, length, x[0], false)) : 0;
        const float factor = (float)(1 / sqrt(moment(x, length, mean, true) + attrs->epsilon));

        combine_blocks(OAR_BINARY_SUB, y, (source){x, 0, 1}, (source){&mean, 0, 0});
        combine_blocks(OAR_BINARY_MUL, y, block_source(y), (source){&factor, 0, 0});
        if (scale)
            combine_blocks(OAR_BINARY_MUL, y, block_source(y), (source){scale, 0, 1});
        if (bias)
            combine_blocks(OAR_BINARY_ADD, y, block_source(y), (source){bias, 0, 1});
    }
}

static void run_normalize(job *work)
{
    const int64_t count = oar_shape_count(&work->kernel->node->inputs[0]->shape);
    run_items(work, count / row_length(work), 4 * count, normalize_rows);
}

const kernel_type normalize_kernel = {NULL, run_normalize};
