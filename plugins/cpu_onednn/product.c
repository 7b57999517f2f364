#include "product.h"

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
} packer;

bool has_large_weights(const oar_node *node)
{
    return oar_shape_count(&node->inputs[OAR_PRODUCT_WEIGHT]->shape) > 4 * CACHE_FLOATS;
}

oar_status offer_conv(const oar_request *request)
{
    if (!request->inputs[OAR_PRODUCT_WEIGHT]->is_constant)
        return core->fail(OAR_UNSUPPORTED, "it packs filters once, and this one is no constant");

    const oar_status status = offer_conv_bands(request);
    return status == OAR_UNSUPPORTED ? offer_product_tiles(request) : status;
}

oar_status propose_product(const oar_request *request, oar_candidate candidate, int32_t layout,
                           bool packs_weights)
{
    const oar_value *const *values = request->inputs;
    const oar_value *residual = values[OAR_PRODUCT_RESIDUAL];
    const oar_operand inputs[] = {
        {values[OAR_PRODUCT_X], {.layout = layout}},
        {packs_weights ? NULL : values[OAR_PRODUCT_WEIGHT], {0}},
        {values[OAR_PRODUCT_BIAS], {0}},
        {residual, {.layout = layout}},
    };
    const oar_operand output = {request->outputs[0], {.layout = layout}};

    candidate.size = sizeof candidate;
    candidate.inputs = inputs;
    candidate.input_count = sizeof inputs / sizeof *inputs;
    candidate.outputs = &output;
    candidate.output_count = 1;
    if (residual && residual != values[OAR_PRODUCT_X] && residual != values[OAR_PRODUCT_WEIGHT])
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
    const oar_unary_attrs scaling = {OAR_UNARY_LINEAR, task->kernel->node->attrs.epilogue.scale, 0};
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

oar_status add_primitive(kernel *self, const oar_preparation *preparation, const convolution *conv,
                         const panels *weights)
{
    const int32_t index = self->primitive_count;
    void *packed = NULL;

    TRY(primitive_create(conv, &self->primitives[index]));
    self->primitive_count++;

    packer task = {self, self->primitives[index], weights};
    packing key = {.variant = preparation->candidate->variant,
                   .op = self->node->op,
                   .scale = self->node->attrs.epilogue.scale,
                   .format = *primitive_weight_format(task.primitive)};
    memcpy(key.shape, weights->shape, sizeof key.shape);
    TRY(core->pack(preparation, self->node->inputs[OAR_PRODUCT_WEIGHT], &key, sizeof key,
                   pack_panels, &task, &packed));
    self->weights[index] = packed;
    return OAR_OK;
}

void run_primitive(const job *work, int32_t thread, int32_t index, int64_t panel,
                   call_arguments arguments)
{
    const kernel *self = work->kernel;

    arguments.weights =
        self->weights[index] + panel * primitive_weight_format(self->primitives[index])->floats;
    caller_run(work->callers[thread * self->primitive_count + index], arguments, work->failure);
}
