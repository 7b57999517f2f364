/* The plugin's table: which ops it takes, and the life of a kernel. */
#include "blocks.h"
#include "kernel.h"

const oar_core *core;

static offer_fn *const offers[OAR_OP_COUNT] = {
    [OAR_OP_CONVERT] = offer_convert,
    [OAR_OP_CONV] = offer_conv,
    [OAR_OP_CONV_TRANSPOSE] = offer_conv,
    [OAR_OP_MATMUL] = offer_matmul,
    [OAR_OP_POOL] = offer_pool,
    [OAR_OP_UNARY] = offer_unary,
    [OAR_OP_BINARY] = offer_binary,
    [OAR_OP_REDUCE] = offer_reduce,
    [OAR_OP_SOFTMAX] = offer_softmax,
    [OAR_OP_RESIZE] = offer_resize,
    [OAR_OP_CONCAT] = offer_concat,
    [OAR_OP_RESHAPE] = offer_reshape,
    [OAR_OP_SLICE] = offer_rearrangement,
    [OAR_OP_TRANSPOSE] = offer_rearrangement,
    [OAR_OP_EXPAND] = offer_rearrangement,
    [OAR_OP_COMPARE] = offer_mixed,
    [OAR_OP_SELECT] = offer_mixed,
    [OAR_OP_QUANTIZE] = offer_mixed,
    [OAR_OP_DEQUANTIZE] = offer_mixed,
    [OAR_OP_NORMALIZE] = offer_normalize,
    [OAR_OP_PAD] = offer_pad,
    [OAR_OP_RECURRENT] = offer_recurrent,
    [OAR_OP_SNAP] = offer_unary,
};

#define X(name) &name##_kernel,
static const kernel_type *const kernel_types[] = {KERNEL_TYPES(X)};
#undef X

/* One clone's means of calling a kernel's primitives. */
typedef struct instance {
    const kernel *kernel;
    int32_t caller_count;
    caller *callers[];
} instance;

static oar_status list_devices(uint32_t index, const oar_device_info **info)
{
    static const oar_place place = {OAR_FLOAT32, OAR_LAYOUT_NHWC};
    static oar_device_info processor = {
        .size = sizeof processor, .places = &place, .place_count = 1, .is_cpu = 1};

    if (index > 0)
        return core->fail(OAR_BAD_PLACE, "cpu_onednn has one device");
    if (!processor.name)
        TRY(onednn_start(&processor.name));
    *info = &processor;
    return OAR_OK;
}

/* Moving data needs only an element's size, and shapes are put together from int32. */
static bool takes_type(oar_op op, uint32_t operand, oar_dtype dtype)
{
    switch (op) {
    case OAR_OP_RESHAPE:
        return true;
    case OAR_OP_CONVERT:
    case OAR_OP_CONCAT:
    case OAR_OP_SLICE:
    case OAR_OP_TRANSPOSE:
    case OAR_OP_EXPAND:
        return dtype == OAR_FLOAT32 || dtype == OAR_INT32;
    case OAR_OP_SELECT:
        return dtype == OAR_FLOAT32 || operand == 0;
    case OAR_OP_QUANTIZE:
    case OAR_OP_DEQUANTIZE:
        return dtype != OAR_INT32;
    case OAR_OP_RECURRENT:
        return dtype == OAR_FLOAT32 || operand == OAR_RECURRENT_STARTS ||
               operand == OAR_RECURRENT_LENGTHS;
    default:
        return dtype == OAR_FLOAT32;
    }
}

static oar_status check_operands(const oar_node *node)
{
    for (uint32_t i = 0; i < node->input_count; i++) {
        const oar_value *input = node->inputs[i];
        if (!input)
            continue;
        if (!takes_type(node->op, i, input->dtype))
            return core->fail(OAR_UNSUPPORTED, "it has no kernel for this op on %s",
                              oar_dtype_name(input->dtype));
        if (oar_shape_count(&input->shape) == 0 && node->op != OAR_OP_CONCAT &&
            node->op != OAR_OP_CONVERT)
            return core->fail(OAR_UNSUPPORTED, "an input is empty");
    }
    return OAR_OK;
}

static oar_status offer(void *device, const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    (void)device;

    if (node->op >= OAR_OP_COUNT || !offers[node->op])
        return core->fail(OAR_UNSUPPORTED, "it has no kernel for this op");
    if (!has_functions(node, UNARY_KINDS, BINARY_KINDS))
        return core->fail(OAR_UNSUPPORTED, "it has no kernel for this function");
    TRY(check_operands(node));
    return offers[node->op](request);
}

static void release(void *object)
{
    kernel *self = object;

    for (int32_t i = 0; i < self->primitive_count; i++) {
        primitive_destroy(self->primitives[i]);
        core->free(self->weights[i].origins);
    }
    core->free(self->state);
    core->free(self);
}

static oar_status prepare(void *device, const oar_preparation *preparation, void **object)
{
    kernel *self = core->allocate(sizeof *self);
    (void)device;

    if (!self)
        return OAR_NO_MEMORY;
    self->type = kernel_types[preparation->candidate->variant];
    self->node = preparation->candidate->nodes[0];
    self->threads = self->calling_threads = preparation->threads;

    const oar_status status = self->type->prepare ? self->type->prepare(self, preparation) : OAR_OK;
    if (status == OAR_OK)
        *object = self;
    else
        release(self);
    return status;
}

static void unbind(void *object)
{
    instance *self = object;

    for (int32_t i = 0; i < self->caller_count; i++)
        caller_destroy(self->callers[i]);
    core->free(self);
}

static oar_status bind(void *prepared, const oar_binding *binding, void **object)
{
    const kernel *original = prepared;
    const int32_t count = original->calling_threads * original->primitive_count;
    instance *self = core->allocate(sizeof *self + (size_t)count * sizeof *self->callers);
    (void)binding;

    if (!self)
        return OAR_NO_MEMORY;
    self->kernel = original;
    self->caller_count = count;
    for (int32_t i = 0; i < count; i++) {
        const oar_status status =
            caller_create(original->primitives[i % original->primitive_count], &self->callers[i]);
        if (status != OAR_OK) {
            unbind(self);
            return status;
        }
    }
    *object = self;
    return OAR_OK;
}

static oar_status run(void *object, const oar_binding *binding)
{
    const instance *self = object;
    _Atomic int failure = 0;
    job work = {self->kernel, binding, self->callers, &failure, OAR_OK};

    self->kernel->type->run(&work);
    TRY(work.status);
    return onednn_status(failure);
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static const oar_plugin plugin = {
        .size = sizeof plugin,
        .version = OAR_PLUGIN_VERSION,
        .role = OAR_ROLE_CPU,
        .list = list_devices,
        .offer = offer,
        .prepare = prepare,
        .release = release,
        .bind = bind,
        .run = run,
        .unbind = unbind,
    };

    core = services;
    return &plugin;
}
