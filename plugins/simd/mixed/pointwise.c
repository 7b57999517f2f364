#include "pointwise.h"

pointwise plan_pointwise(const multiplier *by, const ending *steps, number_format from)
{
    const oar_node *conv = steps->nodes[0];
    const plain_matrix matrix = conv_matrices(conv).first;

    return (pointwise){conv,
                       from,
                       by ? plan_dense(by, steps, matrix.depth, matrix.columns, from)
                          : (dense){.ending = *steps},
                       {NULL, matrix.depth, matrix.columns}};
}

float pointwise_cost(const pointwise *plan, int64_t calls, int64_t rows, int64_t columns)
{
    const int64_t each = divide_up(rows, calls), depth = plan->full.depth;

    if (plan->dense.weights.multiplier)
        return with_low_weights((float)calls * dense_cost(&plan->dense, plan->from, each, columns),
                                &plan->dense, columns);
    return with_fetching((float)calls * multiply_cost(each, depth, columns), depth * columns) +
           function_cost(plan->dense.ending.activation.kind, rows * columns);
}

oar_status prepare_pointwise(const oar_preparation *preparation, pointwise *plan)
{
    if (!plan->conv)
        return OAR_OK;

    const weight_matrices matrices = conv_matrices(plan->conv);
    const multiplier *by = plan->dense.weights.multiplier;
    const low_matrix *packed;

    if (!by)
        return pack_constant(preparation, plan->conv->inputs[OAR_PRODUCT_WEIGHT], &matrices,
                             &plan->full);
    TRY(pack_low(preparation, plan->conv, by, &matrices, AS_THEY_ARE, &packed));
    plan->dense.weights = *packed;
    return OAR_OK;
}

void run_pointwise(const pointwise *plan, const dense_task *task)
{
    if (plan->dense.weights.multiplier) {
        multiply_dense(&plan->dense, task);
        return;
    }

    const int64_t size = sizeof(float);
    const product whole = {.input = (const float *)task->input.data,
                           .input_step = task->input.step / size,
                           .weights = plan->full,
                           .bias = task->bias,
                           .residual = (const float *)task->addend.data,
                           .residual_step = task->addend.step / size,
                           .activation = plan->dense.ending.activation,
                           .output = (float *)task->output.data,
                           .output_step = task->output.step / size};
    const range columns = task->columns;

    multiply_part(&whole, (range){0, task->rows},
                  (range){columns.begin / PANEL_COLUMNS, columns.end == plan->full.columns
                                                             ? panel_count(columns.end)
                                                             : columns.end / PANEL_COLUMNS});
}
