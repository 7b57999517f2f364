/* A whole backend: dense layers, which are matmuls with a constant weight.
 *
 * The weight is packed once into panels of 16 columns. A tile is 4 rows by one panel, so that its
 * sums stay in the registers of AVX or NEON. One thread sums a tile, always in one order, so the
 * bits do not depend on the number of threads. */
#include <oarlock/plugin_helpers.h>

enum { ROWS = 4, PANEL = 16 };

const oar_core *core;

static int64_t last_size(const oar_value *value)
{
    return value->shape.dims[value->shape.rank - 1];
}

static oar_status list(uint32_t index, const oar_device_info **info)
{
    static const oar_place place = {OAR_FLOAT32, OAR_LAYOUT_NCHW};
    static const oar_device_info device = {sizeof device, "dense layers", &place, 1, true, NULL};

    *info = &device;
    return index == 0 ? OAR_OK : FAIL(OAR_BAD_PLACE, "there is one device");
}

static oar_status offer(void *device, const oar_request *request)
{
    (void)device;
    const oar_node *node = request->nodes[0];
    if (node->op != OAR_OP_MATMUL || node->outputs[0]->dtype != OAR_FLOAT32)
        return DECLINE("only matmul of float32");

    const oar_value *weight = node->inputs[OAR_PRODUCT_WEIGHT];
    if (!weight->is_constant || oar_shape_product(&weight->shape, 0, weight->shape.rank - 2) != 1)
        return DECLINE("the weight is not one constant matrix");
    if (node->attrs.matmul.transpose_a)
        return DECLINE("the input is transposed");
    if (!has_functions(node, KIND(OAR_UNARY_IDENTITY) | KIND(OAR_UNARY_RELU), 0))
        return DECLINE("no activation but relu"); /* the core then asks again without it */

    /* The weight is left out, so that the core keeps no copy of it for this kernel. */
    const oar_operand inputs[] = {
        [OAR_PRODUCT_X] = {.value = node->inputs[OAR_PRODUCT_X]},
        [OAR_PRODUCT_BIAS] = {.value = node->inputs[OAR_PRODUCT_BIAS]},
        [OAR_PRODUCT_RESIDUAL] = {.value = node->inputs[OAR_PRODUCT_RESIDUAL]},
    };
    const oar_candidate candidate = {
        .size = sizeof candidate, .name = "dense", .inputs = inputs, .input_count = LENGTH(inputs)};
    return core->propose(request, &candidate);
}

/* Makes [panel][term][PANEL], with zeros after the last column. */
static oar_status pack_panels(void *context, const void *data, oar_packed *packed)
{
    const oar_node *node = context;
    const int64_t terms = last_size(node->inputs[0]), columns = last_size(node->outputs[0]);
    const uint64_t bytes = round_up(columns, PANEL) * terms * sizeof(float);
    const float *weight = data;
    float *panels = core->allocate(bytes);

    if (!panels)
        return OAR_NO_MEMORY;
    for (int64_t n = 0; n < columns; n++)
        for (int64_t k = 0; k < terms; k++)
            panels[(n / PANEL * terms + k) * PANEL + n % PANEL] =
                weight[node->attrs.matmul.transpose_b ? n * terms + k : k * columns + n];
    *packed = (oar_packed){panels, bytes, core->free};
    return OAR_OK;
}

/* The kernel is just the panels. The core owns those, so there is nothing to release. */
static oar_status prepare(void *device, const oar_preparation *preparation, void **kernel)
{
    (void)device;
    const oar_node *node = preparation->candidate->nodes[0];
    const int32_t packing = node->attrs.matmul.transpose_b;

    return core->pack(preparation, node->inputs[OAR_PRODUCT_WEIGHT], &packing, sizeof packing,
                      pack_panels, (void *)node, kernel);
}

typedef struct layer {
    const oar_epilogue *epilogue;
    const float *x, *panels, *bias, *residual;
    float *y;
    int64_t rows, terms, columns;
} layer;

static void finish(const layer *job, int64_t row, int64_t column, float sum)
{
    const int64_t at = row * job->columns + column;
    const float y = job->epilogue->scale * sum + (job->bias ? job->bias[column] : 0) +
                    (job->residual ? job->residual[at] : 0);

    job->y[at] = y < 0 && job->epilogue->activation.kind == OAR_UNARY_RELU ? 0 : y;
}

static void multiply_tiles(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const layer *job = context;
    const int64_t tiles_down = divide_up(job->rows, ROWS), terms = job->terms;

    for (int64_t tile = begin; tile < end; tile++) {
        const int64_t row = tile % tiles_down * ROWS, column = tile / tiles_down * PANEL;
        const float *panel = job->panels + column * terms;
        float sums[ROWS][PANEL] = {{0}};

        for (int64_t k = 0; k < terms; k++)
#pragma GCC unroll 4
            for (int i = 0; i < ROWS; i++) /* past the last row, that one is read again */
                for (int j = 0; j < PANEL; j++)
                    sums[i][j] +=
                        job->x[smaller(row + i, job->rows - 1) * terms + k] * panel[k * PANEL + j];
        for (int i = 0; i < smaller(ROWS, job->rows - row); i++)
            for (int j = 0; j < smaller(PANEL, job->columns - column); j++)
                finish(job, row + i, column + j, sums[i][j]);
    }
}

static oar_status run(void *panels, const oar_binding *binding)
{
    const oar_node *node = binding->candidate->nodes[0];
    layer job = {.epilogue = &node->attrs.epilogue,
                 .x = binding->inputs[OAR_PRODUCT_X].base,
                 .panels = panels,
                 .bias = binding->inputs[OAR_PRODUCT_BIAS].base,
                 .residual = binding->inputs[OAR_PRODUCT_RESIDUAL].base,
                 .y = binding->outputs[0].base,
                 .rows = oar_shape_count(&node->outputs[0]->shape) / last_size(node->outputs[0]),
                 .terms = last_size(node->inputs[0]),
                 .columns = last_size(node->outputs[0])};
    const int64_t tiles = divide_up(job.rows, ROWS) * divide_up(job.columns, PANEL);

    core->parallel_for(binding->threads, tiles, multiply_tiles, &job);
    return OAR_OK;
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static const oar_plugin plugin = {.size = sizeof plugin,
                                      .version = OAR_PLUGIN_VERSION,
                                      .list = list,
                                      .offer = offer,
                                      .prepare = prepare,
                                      .run = run};
    core = services;
    return &plugin;
}
