/* matmul where the second operand cannot be packed: oneDNN's sgemm, a block of the output at a
 * time. */
#include "product.h"
#include "walk.h"

/* sgemm copies both operands on each call, which blocks of this size repay. */
#define BLOCK_ROWS 192
#define BLOCK_COLUMNS 256

typedef struct matmul {
    int64_t rows, columns, depth;
    int64_t down, across, batch; /* blocks, and matrices */
    strides a, b;
    int64_t effort;
} matmul;

static matmul plan_matmul(const oar_node *node)
{
    const oar_shape *a = &node->inputs[0]->shape, *output = &node->outputs[0]->shape;
    const int32_t rank = output->rank;
    matmul plan = {.rows = output->dims[rank - 2],
                   .columns = output->dims[rank - 1],
                   .depth = a->dims[node->attrs.matmul.transpose_a ? rank - 2 : rank - 1],
                   .batch = oar_shape_product(output, 0, rank - 2),
                   .a = strides_of(a, OAR_LAYOUT_NCHW),
                   .b = strides_of(&node->inputs[1]->shape, OAR_LAYOUT_NCHW)};

    plan.down = divide_up(plan.rows, BLOCK_ROWS);
    plan.across = divide_up(plan.columns, BLOCK_COLUMNS);
    plan.effort = product_effort(oar_shape_count(output), plan.depth);
    return plan;
}

oar_status offer_matmul(const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    const oar_value *b = node->inputs[OAR_PRODUCT_WEIGHT];

    if (b->is_constant && oar_shape_product(&b->shape, 0, b->shape.rank - 2) == 1 &&
        !node->attrs.matmul.transpose_a)
        return offer_product_tiles(request);
    return propose_product(
        request,
        (oar_candidate){.name = "matmul",
                        .variant = VARIANT_matmul,
                        .cost_us = (float)plan_matmul(node).effort / ELEMENTS_PER_US},
        OAR_LAYOUT_NCHW, OAR_LAYOUT_NCHW);
}

static oar_status prepare_matmul(kernel *self, const oar_preparation *preparation)
{
    matmul *plan = new_state(self, sizeof *plan);
    (void)preparation;

    if (!plan)
        return OAR_NO_MEMORY;
    *plan = plan_matmul(self->node);
    return OAR_OK;
}

/* Operand `index` of one matrix product in the batch, from `row` and `column` of the matrix as it
 * is multiplied. */
static matrix operand_at(const job *work, uint32_t index, int64_t in_batch, int64_t row,
                         int64_t column)
{
    const oar_node *node = work->kernel->node;
    const matmul *plan = work->kernel->state;
    const oar_shape *output = &node->outputs[0]->shape;
    const strides *layout = index ? &plan->b : &plan->a;
    matrix result = {job_input(work, index), node->inputs[index]->shape.dims[output->rank - 1],
                     index ? node->attrs.matmul.transpose_b : node->attrs.matmul.transpose_a};

    for (int32_t axis = output->rank - 3; axis >= 0; axis--) {
        result.data += in_batch % output->dims[axis] * layout->steps[axis];
        in_batch /= output->dims[axis];
    }
    result.data +=
        result.is_transposed ? column * result.row_step + row : row * result.row_step + column;
    return result;
}

static void multiply_blocks(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const matmul *plan = work->kernel->state;
    const oar_epilogue *epilogue = &work->kernel->node->attrs.epilogue;
    const float *bias = optional_input(work, OAR_PRODUCT_BIAS);
    const float *residual = optional_input(work, OAR_PRODUCT_RESIDUAL);
    (void)thread;

    for (int64_t item = begin; item < end; item++) {
        const int64_t column = item % plan->across * BLOCK_COLUMNS;
        const int64_t row = item / plan->across % plan->down * BLOCK_ROWS;
        const int64_t in_batch = item / plan->across / plan->down;
        const int64_t offset = (in_batch * plan->rows + row) * plan->columns + column;
        const block to = {job_output(work) + offset, plan->columns,
                          smaller(BLOCK_ROWS, plan->rows - row),
                          smaller(BLOCK_COLUMNS, plan->columns - column)};

        if (residual && residual != job_output(work))
            copy_block(to, (source){residual + offset, plan->columns, 1});
        multiply_matrices(&(matrix_product){to.rows, to.columns, plan->depth,
                                            operand_at(work, 0, in_batch, row, 0),
                                            operand_at(work, 1, in_batch, 0, column),
                                            epilogue->scale, residual != NULL, to.data,
                                            to.row_step},
                          work->failure);
        if (bias)
            combine_blocks(OAR_BINARY_ADD, to, block_source(to), (source){bias + column, 0, 1});
        for (int64_t i = 0; i < to.rows; i++)
            apply_function(&epilogue->activation, to.data + i * to.row_step,
                           to.data + i * to.row_step, to.columns);
    }
}

static void run_matmul(job *work)
{
    const matmul *plan = work->kernel->state;
    run_items(work, plan->batch * plan->down * plan->across, plan->effort, multiply_blocks);
}

const kernel_type matmul_kernel = {prepare_matmul, run_matmul};
