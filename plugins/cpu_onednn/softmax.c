/* softmax along any axis, in either layout. */
#include "blocks.h"
#include "kernel.h"

#define BLOCK_COLUMNS 128

/* The tensor in memory, as [outer, length, inner]. */
typedef struct softmax {
    int64_t outer, length, inner;
} softmax;

static const oar_unary_attrs exponential = {.kind = OAR_UNARY_EXP};

oar_status offer_softmax(const oar_request *request)
{
    const oar_shape *x = &request->inputs[0]->shape;
    const int64_t count = oar_shape_count(x), last = x->dims[x->rank - 1];
    const int64_t rows =
        request->nodes[0]->attrs.softmax.axis == x->rank - 1 ? count / larger(last, 1) : 0;

    /* Folding a row takes as long as forty elements. */
    return propose_in_each_layout(
        request, (oar_candidate){.name = "softmax",
                                 .variant = VARIANT_softmax,
                                 .in_place = 1,
                                 .cost_us = (float)(4 * count + 40 * rows) / ELEMENTS_PER_US});
}

static oar_status prepare_softmax(kernel *self, const oar_preparation *preparation)
{
    const oar_shape *shape = &self->node->inputs[0]->shape;
    const int32_t layout = preparation->candidate->inputs[0].form.layout;
    const int32_t axis = self->node->attrs.softmax.axis;
    softmax *plan = new_state(self, sizeof *plan);

    if (!plan)
        return OAR_NO_MEMORY;
    plan->outer = count_outside(shape, layout, axis);
    plan->length = shape->dims[axis];
    plan->inner = oar_shape_count(shape) / plan->outer / plan->length;
    return OAR_OK;
}

/* The axis runs along each row of the block, and the rows are adjacent. */
static void softmax_of_rows(block to, const float *from)
{
    float totals[BLOCK_COLUMNS];
    const source each_row = {totals, 1, 0};

    for (int64_t row = 0; row < to.rows; row++)
        totals[row] = fold_row(OAR_BINARY_MAX, from + row * to.columns, to.columns);
    combine_blocks(OAR_BINARY_SUB, to, (source){from, to.columns, 1}, each_row);
    apply_function(&exponential, to.data, to.data, to.rows * to.columns);
    for (int64_t row = 0; row < to.rows; row++)
        totals[row] = fold_row(OAR_BINARY_ADD, to.data + row * to.columns, to.columns);
    combine_blocks(OAR_BINARY_DIV, to, block_source(to), each_row);
}

/* The axis runs down each column of the block. */
static void softmax_of_columns(block to, const float *from)
{
    float totals[BLOCK_COLUMNS];
    const block total_row = {totals, 0, 1, to.columns};

    copy_block(total_row, (source){from, 0, 1});
    accumulate_rows(OAR_BINARY_MAX, totals, to.columns, from, to.row_step, to.rows);
    combine_blocks(OAR_BINARY_SUB, to, (source){from, to.row_step, 1}, block_source(total_row));
    for (int64_t row = 0; row < to.rows; row++)
        apply_function(&exponential, to.data + row * to.row_step, to.data + row * to.row_step,
                       to.columns);
    fill_block(total_row, 0);
    accumulate_rows(OAR_BINARY_ADD, totals, to.columns, to.data, to.row_step, to.rows);
    combine_blocks(OAR_BINARY_DIV, to, block_source(to), block_source(total_row));
}

static void row_items(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const int64_t length = ((const softmax *)work->kernel->state)->length;
    const int64_t at_once = smaller(BLOCK_COLUMNS, divide_up(4096, length));
    (void)thread;

    for (int64_t row = begin; row < end; row += at_once)
        softmax_of_rows(
            (block){job_output(work) + row * length, length, smaller(at_once, end - row), length},
            job_input(work, 0) + row * length);
}

static void column_items(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const softmax *plan = work->kernel->state;
    const int64_t across = divide_up(plan->inner, BLOCK_COLUMNS);
    (void)thread;

    for (int64_t item = begin; item < end; item++) {
        const int64_t column = item % across * BLOCK_COLUMNS;
        const int64_t offset = item / across * plan->length * plan->inner + column;

        softmax_of_columns((block){job_output(work) + offset, plan->inner, plan->length,
                                   smaller(BLOCK_COLUMNS, plan->inner - column)},
                           job_input(work, 0) + offset);
    }
}

static void run_softmax(job *work)
{
    const softmax *plan = work->kernel->state;

    run_items(work, plan->outer * divide_up(plan->inner, BLOCK_COLUMNS),
              8 * plan->outer * plan->length * plan->inner,
              plan->inner == 1 ? row_items : column_items);
}

const kernel_type softmax_kernel = {prepare_softmax, run_softmax};
