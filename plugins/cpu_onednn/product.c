#include "product.h"

#include <math.h>
#include <string.h>

/* Everything that packed weights depend on, without gaps. */
typedef struct packing {
    int64_t variant, op;
    double scale;
    int64_t shape[sizeof((panels *)0)->shape / sizeof(int64_t)];
    weight_format format;
} packing;

typedef struct packer {
    const kernel *kernel;
    const primitive *primitive;
    const panels *weights;
    float scale;
} packer;

typedef struct repacking {
    const float *plain, *origins;
    float *packed;
    float scale;
} repacking;

/* Weights that change are packed by a table, which is made by packing their labels. Weight i's
 * label is the float with the bits FIRST_LABEL + i, a normal number that any copy leaves as it is.
 * Padding comes out as 0. */
#define FIRST_LABEL 0x00800000
#define LABEL_COUNT (0x7f800000 - FIRST_LABEL)

bool has_large_weights(const oar_node *node)
{
    return oar_shape_count(&node->inputs[OAR_PRODUCT_WEIGHT]->shape) > 4 * CACHE_FLOATS;
}

oar_status offer_conv(const oar_request *request)
{
    const oar_value *weight = request->inputs[OAR_PRODUCT_WEIGHT];

    if (!weight->is_constant && oar_shape_count(&weight->shape) > LABEL_COUNT)
        return core->fail(OAR_UNSUPPORTED, "its weights are too many to pack on each run");

    oar_status status = offer_conv_dots(request);
    if (status == OAR_UNSUPPORTED)
        status = offer_conv_bands(request);
    return status == OAR_UNSUPPORTED ? offer_product_tiles(request) : status;
}

static bool is_same_format(const weight_format *a, const weight_format *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

void add_needs(primitive_needs *needs, const implementation *found)
{
    needs->thread_bytes = larger(needs->thread_bytes, found->scratch_bytes);
    for (int32_t i = 0; i < needs->format_count; i++)
        if (is_same_format(&needs->formats[i], &found->format))
            return;
    needs->formats[needs->format_count++] = found->format;
}

uint64_t product_scratch_bytes(const oar_request *request, const primitive_needs *needs,
                               int64_t panel_count)
{
    int64_t bytes = needs->thread_bytes * request->threads;

    if (!request->inputs[OAR_PRODUCT_WEIGHT]->is_constant)
        for (int32_t i = 0; i < needs->format_count; i++)
            bytes += panel_count * needs->formats[i].floats * (int64_t)sizeof(float);
    return (uint64_t)bytes;
}

/* A convolution's filters fill whole vectors, and a lone or partial one is slow. Constant weights
 * arrive from main memory during the arithmetic, and others are packed before it. Most other
 * traffic is hidden behind it. */
static float full_cost(const oar_node *node, float arithmetic_us, bool packs)
{
    const oar_value *weight = node->inputs[OAR_PRODUCT_WEIGHT];
    const oar_shape *output = &node->outputs[0]->shape;
    const float weights_us = (float)oar_shape_count(&weight->shape) / ELEMENTS_PER_US;
    const int64_t moved = oar_shape_count(&node->inputs[OAR_PRODUCT_X]->shape) +
                          oar_shape_count(output) * (node->inputs[OAR_PRODUCT_RESIDUAL] ? 2 : 1);

    if (node->op == OAR_OP_CONV && packs && (output->dims[1] == 8 || output->dims[1] % 8 != 0))
        arithmetic_us *= (float)(round_up(output->dims[1], 8) + 4) / (float)output->dims[1];
    return (float)moved / (8 * ELEMENTS_PER_US) +
           (weight->is_constant ? hypotf(arithmetic_us, weights_us)
                                : arithmetic_us + (packs ? 3 : 1) * weights_us);
}

oar_status propose_product(const oar_request *request, oar_candidate candidate, int32_t layout,
                           int32_t weight_layout)
{
    const oar_value *const *values = request->inputs;
    const oar_value *weight = values[OAR_PRODUCT_WEIGHT], *residual = values[OAR_PRODUCT_RESIDUAL];
    const bool packs = weight_layout == PACKED;
    const oar_operand inputs[] = {
        {values[OAR_PRODUCT_X], {.layout = layout}},
        {packs && weight->is_constant ? NULL : weight,
         {.layout = packs ? OAR_LAYOUT_NCHW : weight_layout}},
        {values[OAR_PRODUCT_BIAS], {0}},
        {residual, {.layout = layout}},
    };
    const oar_operand output = {request->outputs[0], {.layout = layout}};

    candidate.size = sizeof candidate;
    candidate.cost_us = full_cost(request->nodes[0], candidate.cost_us, packs);
    candidate.inputs = inputs;
    candidate.input_count = sizeof inputs / sizeof *inputs;
    candidate.outputs = &output;
    candidate.output_count = 1;
    if (residual && residual != values[OAR_PRODUCT_X] && residual != weight)
        candidate.in_place = 1u << OAR_PRODUCT_RESIDUAL;
    return core->propose(request, &candidate);
}

convolution with_epilogue(const oar_node *node, convolution conv)
{
    conv.has_bias = node->inputs[OAR_PRODUCT_BIAS];
    conv.accumulates = node->inputs[OAR_PRODUCT_RESIDUAL];
    if (is_post_op(&node->attrs.epilogue.activation))
        conv.activation = node->attrs.epilogue.activation;
    return conv;
}

void finish_activation(const oar_node *node, float *values, int64_t count)
{
    if (!is_post_op(&node->attrs.epilogue.activation))
        apply_function(&node->attrs.epilogue.activation, values, values, count);
}

static oar_status pack_panels(void *context, const void *data, oar_packed *packed)
{
    const packer *task = context;
    const panels *weights = task->weights;
    const oar_unary_attrs scaling = {OAR_UNARY_LINEAR, task->scale, 0};
    const int64_t panel_floats = primitive_weight_format(task->primitive)->floats;
    const size_t bytes = (size_t)(weights->count * panel_floats) * sizeof(float);
    float *result = core->allocate(bytes);
    float *plain = core->allocate((size_t)weights->plain_floats * sizeof *plain);
    oar_status status = result && plain ? OAR_OK : OAR_NO_MEMORY;

    for (int64_t panel = 0; panel < weights->count && status == OAR_OK; panel++) {
        weights->arrange(task->kernel, data, panel, plain);
        if (scaling.alpha != 1)
            apply_function(&scaling, plain, plain, weights->plain_floats);
        status = primitive_pack(task->primitive, plain, result + panel * panel_floats);
    }
    core->free(plain);
    if (status == OAR_OK)
        *packed = (oar_packed){result, bytes, core->free};
    else
        core->free(result);
    return status;
}

static oar_status pack_constant(const oar_preparation *preparation, packer *task,
                                packed_weights *result)
{
    const oar_node *node = task->kernel->node;
    void *packed = NULL;
    packing key = {.variant = preparation->candidate->variant,
                   .op = node->op,
                   .scale = task->scale,
                   .format = *primitive_weight_format(task->primitive)};

    memcpy(key.shape, task->weights->shape, sizeof key.shape);
    TRY(core->pack(preparation, node->inputs[OAR_PRODUCT_WEIGHT], &key, sizeof key, pack_panels,
                   task, &packed));
    result->constant = packed;
    return OAR_OK;
}

static oar_status trace_origins(packer *task, packed_weights *result)
{
    const int64_t count = oar_shape_count(&task->kernel->node->inputs[OAR_PRODUCT_WEIGHT]->shape);
    float *labels = core->allocate((size_t)count * sizeof *labels);
    oar_packed table = {0};

    if (!labels)
        return OAR_NO_MEMORY;
    for (int64_t i = 0; i < count; i++)
        memcpy(&labels[i], &(int32_t){(int32_t)(FIRST_LABEL + i)}, sizeof *labels);

    const oar_status status = pack_panels(task, labels, &table);
    core->free(labels);
    result->origins = table.object;
    result->count = (int64_t)(table.bytes / sizeof(float));
    return status;
}

oar_status add_primitive(kernel *self, const oar_preparation *preparation, const convolution *conv,
                         const panels *weights)
{
    const int32_t index = self->primitive_count;
    packed_weights *result = &self->weights[index];

    TRY(primitive_create(conv, &self->primitives[index]));
    self->primitive_count++;

    const primitive *added = self->primitives[index];
    if (self->node->inputs[OAR_PRODUCT_WEIGHT]->is_constant)
        return pack_constant(
            preparation, &(packer){self, added, weights, self->node->attrs.epilogue.scale}, result);

    for (int32_t i = 0; i < index; i++)
        if (is_same_format(primitive_weight_format(self->primitives[i]),
                           primitive_weight_format(added))) {
            result->offset = self->weights[i].offset;
            return OAR_OK;
        }
    TRY(trace_origins(&(packer){self, added, weights, 1}, result));
    result->offset = self->shared_floats;
    self->shared_floats += result->count;
    return OAR_OK;
}

static void repack(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const repacking task = *(const repacking *)context;
    (void)thread;

    for (int64_t i = begin; i < end; i++) {
        int32_t label;

        memcpy(&label, &task.origins[i], sizeof label);
        task.packed[i] = label ? task.scale * task.plain[label - FIRST_LABEL] : 0;
    }
}

void refresh_weights(const job *work)
{
    const kernel *self = work->kernel;

    for (int32_t i = 0; i < self->primitive_count; i++) {
        const packed_weights *weights = &self->weights[i];

        if (weights->origins)
            core->parallel_for(useful_threads(work->binding->threads, 4 * weights->count),
                               weights->count, repack,
                               &(repacking){job_input(work, OAR_PRODUCT_WEIGHT), weights->origins,
                                            (float *)work->binding->scratch.base + weights->offset,
                                            self->node->attrs.epilogue.scale});
    }
}

void run_primitive(const job *work, int32_t thread, int32_t index, int64_t panel,
                   call_arguments arguments)
{
    const kernel *self = work->kernel;
    const packed_weights *weights = &self->weights[index];
    const float *first = weights->constant
                             ? weights->constant
                             : (const float *)work->binding->scratch.base + weights->offset;

    arguments.weights = first + panel * primitive_weight_format(self->primitives[index])->floats;
    caller_run(work->callers[thread * self->primitive_count + index], arguments, work->failure);
}
