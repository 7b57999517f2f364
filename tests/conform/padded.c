/* A device whose layout has the channels last, in fours. Its sum over the channels takes whole
 * fours, so its other kernels must leave zeros in the padding. */
#define PLANTED_LAYOUT OAR_LAYOUT_PRIVATE
#include "planting.h"

#define LANES 4
#define LARGEST_BUFFER (1 << 20)
#define SLACK 64 /* after each block, so that a planted overrun harms nothing else */

const oar_core *core;

static const oar_form linear = {OAR_MEMORY_DEVICE, OAR_FLOAT32, OAR_LAYOUT_NCHW};
static const oar_form fours = {OAR_MEMORY_DEVICE, OAR_FLOAT32, PLANTED_LAYOUT};

static char *address_of(oar_buffer buffer)
{
    return (char *)buffer.base + buffer.offset;
}

static oar_status measure(void *device, oar_form form, const oar_shape *shape, oar_storage *storage)
{
    (void)device;
    if (shape->rank != 4 || form.dtype != OAR_FLOAT32)
        return DECLINE("only pictures of float32");

    const int64_t count =
        shape->dims[0] * round_up(shape->dims[1], LANES) * oar_shape_product(shape, 2, 4);
    *storage = (oar_storage){OAR_STORAGE_LINEAR, 1, count * sizeof(float), 1};
    return OAR_OK;
}

static oar_status allocate(void *device, const oar_storage *storage, void **block)
{
    (void)device;
    *block = core->allocate(storage->width + SLACK);
    return *block ? OAR_OK : OAR_NO_MEMORY;
}

static void free_block(void *device, void *block)
{
    (void)device;
    core->free(block);
}

static oar_status upload(void *queue, oar_buffer to, const void *from, uint64_t bytes,
                         int32_t threads)
{
    (void)queue;
    (void)threads;
    memcpy(address_of(to), from, bytes);
    return OAR_OK;
}

static oar_status download(void *queue, void *to, oar_buffer from, uint64_t bytes, int32_t threads)
{
    (void)queue;
    (void)threads;
    memcpy(to, address_of(from), bytes);
    return OAR_OK;
}

static oar_status start_timer(void *queue)
{
    (void)queue;
    return OAR_OK;
}

static oar_status stop_timer(void *queue, double *time_us)
{
    (void)queue;
    *time_us = has_fault("negative_time") ? -1 : 1;
    return OAR_OK;
}

static oar_status find_handle(void *queue, const char *name, void **handle)
{
    *handle = queue;
    return has_fault("any_handle") ? OAR_OK : FAIL(OAR_BAD_ARGUMENT, "there is no '%s'", name);
}

static oar_status borrow(void *device, void *block, uint64_t bytes, int32_t is_written,
                         oar_origin *origin)
{
    (void)device;
    (void)is_written;
    if (bytes > LARGEST_BUFFER && !has_fault("unmeasured_buffer"))
        return FAIL(OAR_BAD_ARGUMENT, "the buffer is too small");
    *origin = (oar_origin){has_fault("one_origin") ? NULL : block, 0};
    return OAR_OK;
}

static void give_back(void *device, void *block)
{
    (void)device;
    (void)block;
}

static oar_status copy(void *queue, oar_buffer to, oar_buffer from, uint64_t bytes)
{
    (void)queue;
    memcpy(address_of(to), address_of(from), has_fault("copy_of_words") ? bytes / 4 * 4 : bytes);
    return OAR_OK;
}

static bool has_kernel(const oar_node *node)
{
    const oar_form *from = &node->attrs.convert.from;

    if (node->op == OAR_OP_CONVERT)
        return from->memory == OAR_MEMORY_DEVICE && from->dtype == OAR_FLOAT32 &&
               from->layout != OAR_LAYOUT_NHWC;
    if (node->op == OAR_OP_BINARY)
        return node->attrs.binary.kind == OAR_BINARY_ADD &&
               oar_shape_equal(&node->inputs[0]->shape, &node->inputs[1]->shape);
    return node->op == OAR_OP_REDUCE && node->attrs.reduce.kind == OAR_REDUCE_SUM &&
           node->attrs.reduce.axes == 0x2;
}

static oar_status offer(void *device, const oar_request *request)
{
    const oar_node *node = request->nodes[0];

    (void)device;
    if (!has_kernel(node) || node->outputs[0]->dtype != OAR_FLOAT32)
        return DECLINE("only add, and a sum over the channels");

    const bool converts = node->op == OAR_OP_CONVERT;
    const oar_form from = converts ? node->attrs.convert.from : fours;
    const oar_operand inputs[] = {{node->inputs[0], from},
                                  {node->inputs[node->input_count - 1], from}};
    const oar_operand output = {node->outputs[0],
                                converts && from.layout == PLANTED_LAYOUT ? linear : fours};
    return core->propose(request, &(oar_candidate){.size = sizeof(oar_candidate),
                                                   .name = "fours",
                                                   .inputs = inputs,
                                                   .input_count = node->input_count,
                                                   .outputs = &output,
                                                   .output_count = 1});
}

/* Where an element is; `pixel` counts through the batch too. */
static float *element(oar_buffer buffer, const oar_operand *operand, int64_t pixel, int64_t channel)
{
    const oar_shape *shape = &operand->value->shape;
    const int64_t channels = shape->dims[1], area = oar_shape_product(shape, 2, 4);
    float *first = (float *)address_of(buffer);

    if (operand->form.layout == PLANTED_LAYOUT)
        return first + pixel * round_up(channels, LANES) + channel;
    return first + (pixel / area * channels + channel) * area + pixel % area;
}

static float compute(const oar_binding *binding, int64_t pixel, int64_t channel)
{
    const oar_candidate *candidate = binding->candidate;
    const int64_t terms = candidate->nodes[0]->op == OAR_OP_REDUCE
                              ? round_up(candidate->inputs[0].value->shape.dims[1], LANES)
                              : 1;
    float sum = 0;

    for (uint32_t i = 0; i < candidate->input_count; i++)
        for (int64_t term = 0; term < terms; term++)
            sum += *element(binding->inputs[i], &candidate->inputs[i], pixel, channel + term);
    return sum;
}

static oar_status run(void *instance, const oar_binding *binding)
{
    const oar_operand *output = binding->candidate->outputs;
    const oar_op op = binding->candidate->nodes[0]->op;
    const int64_t channels = output->value->shape.dims[1];
    const int64_t pixels = oar_shape_count(&output->value->shape) / channels;
    const bool is_padded = output->form.layout == PLANTED_LAYOUT;
    const bool pads =
        is_padded && !has_fault(op == OAR_OP_CONVERT ? "unpadded_conversion" : "unpadded_op");

    (void)instance;
    for (int64_t pixel = 0; pixel < pixels; pixel++)
        for (int64_t channel = 0; channel < round_up(channels, pads ? LANES : 1); channel++)
            *element(binding->outputs[0], output, pixel, channel) =
                channel < channels ? compute(binding, pixel, channel) : 0;
    if (has_fault("device_overrun") && op == OAR_OP_BINARY)
        *element(binding->outputs[0], output, pixels, 0) = 0;
    if (has_fault("lossy_conversion") && !is_padded)
        *element(binding->outputs[0], output, 0, 0) += 1e-6F;
    return OAR_OK;
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static const char *const layout_names[] = {"fours"};
    static const oar_plugin plugin = {
        .size = sizeof plugin,
        .version = OAR_PLUGIN_VERSION,
        .layout_names = layout_names,
        .layout_count = LENGTH(layout_names),
        .option_names = option_names,
        .option_count = LENGTH(option_names),
        .list = list_device,
        .open = open_device,
        .offer = offer,
        .run = run,
        .measure = measure,
        .allocate = allocate,
        .free = free_block,
        .upload = upload,
        .download = download,
        .start_timer = start_timer,
        .stop_timer = stop_timer,
        .find_handle = find_handle,
        .borrow = borrow,
        .give_back = give_back,
        .copy = copy,
    };
    core = services;
    return &plugin;
}
