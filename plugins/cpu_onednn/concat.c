/* concat along any axis, in either layout.
 *
 * In memory, the output is a matrix of which each operand gives some columns. All operands are
 * copied into one block of it before the next, so that each cache line is written once. */
#include "blocks.h"
#include "kernel.h"

#define BLOCK_ELEMENTS 2048

typedef struct concat {
    int64_t rows, columns, block_rows, across;
    int64_t starts[]; /* each operand's first column, and then the end */
} concat;

oar_status offer_concat(const oar_request *request)
{
    return propose_in_each_layout(request,
                                  (oar_candidate){.name = "concat", .variant = VARIANT_concat});
}

static oar_status prepare_concat(kernel *self, const oar_preparation *preparation)
{
    const oar_node *node = self->node;
    const oar_shape *shape = &node->outputs[0]->shape;
    concat *plan = new_state(self, sizeof *plan + (node->input_count + 1) * sizeof *plan->starts);

    if (!plan)
        return OAR_NO_MEMORY;
    plan->rows = count_outside(shape, preparation->candidate->outputs[0].form.layout,
                               node->attrs.concat.axis);
    plan->columns = oar_shape_count(shape) / plan->rows;
    plan->block_rows = larger(1, BLOCK_ELEMENTS / plan->columns);
    plan->across = divide_up(plan->columns, BLOCK_ELEMENTS);
    for (uint32_t i = 0; i < node->input_count; i++)
        plan->starts[i + 1] =
            plan->starts[i] + oar_shape_count(&node->inputs[i]->shape) / plan->rows;
    return OAR_OK;
}

static void concat_blocks(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const job *work = context;
    const concat *plan = work->kernel->state;
    uint32_t part = 0;
    (void)thread;

    for (int64_t item = begin; item < end; item++) {
        const int64_t row = item / plan->across * plan->block_rows;
        const int64_t first = item % plan->across * BLOCK_ELEMENTS;
        const int64_t last = smaller(first + BLOCK_ELEMENTS, plan->columns);

        if (first == 0)
            part = 0;
        for (int64_t column = first; column < last;) {
            while (plan->starts[part + 1] <= column)
                part++;

            const int64_t start = plan->starts[part], width = plan->starts[part + 1] - start;
            const block to = {job_output(work) + row * plan->columns + column, plan->columns,
                              smaller(plan->block_rows, plan->rows - row),
                              smaller(last, start + width) - column};
            copy_block(to,
                       (source){job_input(work, part) + row * width + column - start, width, 1});
            column += to.columns;
        }
    }
}

static void run_concat(job *work)
{
    const concat *plan = work->kernel->state;
    run_items(work, divide_up(plan->rows, plan->block_rows) * plan->across,
              2 * plan->rows * plan->columns, concat_blocks);
}

const kernel_type concat_kernel = {prepare_concat, run_concat};
