#include "product.h"

#include "../common/neighbours.h"

oar_status propose_product(const oar_request *request, oar_candidate candidate,
                           int32_t input_layout, int32_t layout)
{
    const oar_value *const *values = request->inputs;
    const oar_value *x = values[OAR_PRODUCT_X], *weight = values[OAR_PRODUCT_WEIGHT];
    const oar_value *residual = values[OAR_PRODUCT_RESIDUAL];
    const oar_operand inputs[] = {
        {x, {.layout = input_layout}},
        {weight->is_constant ? NULL : weight, {0}},
        {values[OAR_PRODUCT_BIAS], {0}},
        {residual, {.layout = layout}},
    };
    const oar_operand output = {request->outputs[0], {.layout = layout}};
    const int64_t results = floats_of(output.value);

    candidate.size = sizeof candidate;
    candidate.inputs = inputs;
    candidate.input_count = sizeof inputs / sizeof *inputs;
    candidate.outputs = &output;
    candidate.output_count = 1;
    if (residual && residual != x && residual != weight && residual != values[OAR_PRODUCT_BIAS])
        candidate.in_place = 1u << OAR_PRODUCT_RESIDUAL;

    /* Most of the moving is hidden behind the arithmetic. */
    candidate.cost_us += function_cost(request->nodes[0]->attrs.epilogue.activation.kind, results) +
                         moving_cost(floats_of(x) + floats_of(residual) + results) / 4;
    return core->propose(request, &candidate);
}

bool is_pointwise(const oar_node *node)
{
    window_axis axes[OAR_MAX_SPATIAL];

    if (node->op != OAR_OP_CONV || node->attrs.conv.groups != 1)
        return false;
    window_axes(node, &node->attrs.conv.window, axes);
    for (const window_axis *axis = axes; axis < axes + OAR_MAX_SPATIAL; axis++)
        if (axis->size != 1 || axis->stride != 1 || axis->input != axis->output)
            return false;
    return true;
}

/* ---- Weights ---- */

weight_matrices conv_matrices(const oar_node *conv)
{
    const oar_shape *shape = &conv->inputs[OAR_PRODUCT_WEIGHT]->shape;
    const int64_t groups = conv->attrs.conv.groups, filters = shape->dims[0] / groups;
    const int64_t depth = oar_shape_product(shape, 1, shape->rank);

    return (weight_matrices){
        {NULL, depth, filters, 1, depth, conv->attrs.epilogue.scale}, groups, filters * depth};
}

weight_matrices matmul_matrices(const oar_node *matmul)
{
    const oar_shape *shape = &matmul->inputs[OAR_PRODUCT_WEIGHT]->shape;
    const bool is_transposed = matmul->attrs.matmul.transpose_b;
    const int64_t depth = shape->dims[shape->rank - (is_transposed ? 1 : 2)];
    const int64_t columns = shape->dims[shape->rank - (is_transposed ? 2 : 1)];

    return (weight_matrices){{NULL, depth, columns, is_transposed ? 1 : columns,
                              is_transposed ? depth : 1, matmul->attrs.epilogue.scale},
                             oar_shape_product(shape, 0, shape->rank - 2),
                             depth * columns};
}

typedef struct packer {
    const weight_matrices *matrices;
    const float *from;
    float *to;
} packer;

/* An item is one panel of one matrix. */
static void pack_panels(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const packer *task = context;
    const weight_matrices *all = task->matrices;
    const int64_t panels = panel_count(all->first.columns);
    (void)thread;

    for (int64_t item = begin; item < end; item++) {
        const int64_t index = item / panels, panel = item % panels;
        const range columns = panel_columns(all->first.columns, (range){panel, panel + 1});
        plain_matrix part = all->first;

        part.data = task->from + index * all->step + columns.begin * part.column_step;
        part.columns = columns.end - columns.begin;
        pack_matrix(task->to + index * matrix_floats(all) + columns.begin * part.depth, &part);
    }
}

static float packing_cost(const weight_matrices *matrices)
{
    return moving_cost(2 * matrices->count * matrix_floats(matrices));
}

static void pack_all(int32_t threads, packer task)
{
    core->parallel_for(useful_threads(threads, packing_cost(task.matrices)),
                       task.matrices->count * panel_count(task.matrices->first.columns),
                       pack_panels, &task);
}

static size_t packed_bytes(const weight_matrices *matrices)
{
    return (size_t)(matrices->count * matrix_floats(matrices)) * sizeof(float);
}

static oar_status make_packed(void *context, const void *data, oar_packed *packed)
{
    const weight_matrices *matrices = context;
    float *result = core->allocate(packed_bytes(matrices));

    if (!result)
        return OAR_NO_MEMORY;
    pack_all(1, (packer){matrices, data, result});
    *packed = (oar_packed){result, packed_bytes(matrices), core->free};
    return OAR_OK;
}

oar_status pack_constant(const oar_preparation *preparation, const oar_value *constant,
                         const weight_matrices *matrices, packed_matrix *first)
{
    weight_matrices copy = *matrices;
    const plain_matrix *plain = &copy.first;
    const struct {
        int64_t sizes[6];
        double scale;
    } key = {{plain->depth, plain->columns, plain->depth_step, plain->column_step, copy.count,
              copy.step},
             plain->scale};
    void *data;

    TRY(core->pack(preparation, constant, &key, sizeof key, make_packed, &copy, &data));
    *first = (packed_matrix){data, plain->depth, plain->columns};
    return OAR_OK;
}

uint64_t weights_scratch(const oar_node *node, const weight_matrices *matrices)
{
    return node->inputs[OAR_PRODUCT_WEIGHT]->is_constant ? 0 : packed_bytes(matrices);
}

float with_weights(float cost_us, const oar_node *node, const weight_matrices *matrices)
{
    return node->inputs[OAR_PRODUCT_WEIGHT]->is_constant
               ? with_fetching(cost_us, matrices->count * matrix_floats(matrices))
               : cost_us + packing_cost(matrices);
}

oar_status prepare_weights(const oar_preparation *preparation, weights *self)
{
    const oar_value *weight = preparation->candidate->nodes[0]->inputs[OAR_PRODUCT_WEIGHT];

    return weight->is_constant
               ? pack_constant(preparation, weight, &self->matrices, &self->constant)
               : OAR_OK;
}

static float *fresh_weights(const job *work, const weights *self)
{
    return (float *)work->binding->scratch.base +
           (work->kernel->candidate->scratch_bytes - packed_bytes(&self->matrices)) / sizeof(float);
}

void refresh_weights(const job *work, const weights *self)
{
    if (!self->constant.data)
        pack_all(work->binding->threads,
                 (packer){&self->matrices, job_input(work, OAR_PRODUCT_WEIGHT),
                          fresh_weights(work, self)});
}

packed_matrix weights_matrix(const job *work, const weights *self, int64_t index)
{
    const float *first = self->constant.data ? self->constant.data : fresh_weights(work, self);

    return (packed_matrix){first + index * matrix_floats(&self->matrices),
                           self->matrices.first.depth, self->matrices.first.columns};
}

/* ---- Runs ---- */

product product_at(const job *work, int64_t row, int64_t column, int64_t step)
{
    const float *bias = job_input(work, OAR_PRODUCT_BIAS);
    const float *residual = job_input(work, OAR_PRODUCT_RESIDUAL);

    return (product){.bias = bias ? bias + column : NULL,
                     .residual = residual ? residual + row * step + column : NULL,
                     .residual_step = step,
                     .activation = work->kernel->node->attrs.epilogue.activation,
                     .output = job_output(work) + row * step + column,
                     .output_step = step};
}

/* The grid whose largest part is quickest. Threads that share rows fetch them from each other's
 * caches, which takes about twice as long as fetching weights. */
sharing share_product(int32_t threads, int64_t rows, int64_t depth, int64_t columns)
{
    const int64_t panels = panel_count(columns);
    sharing best = {1, 1};
    float least = INFINITY;

    for (int64_t parts = 1; parts <= smaller(threads, panels); parts++) {
        const sharing trial = {smaller(threads / parts, rows), parts};
        const int64_t height = divide_up(rows, trial.row_parts);
        const int64_t width = smaller(divide_up(panels, parts) * PANEL_COLUMNS, columns);
        const float cost =
            multiply_cost(height, depth, width) + moving_cost(depth * (2 * height + width));

        if (cost < least) {
            least = cost;
            best = trial;
        }
    }
    return best;
}
