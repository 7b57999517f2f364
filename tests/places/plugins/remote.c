/* A device as far from the host as the interface allows.
 *
 * Nothing happens until its queue is finished, so a missing wait gives a wrong answer. Its kernels
 * take only a private layout, which holds the elements last to first. It logs "remote: EVENT" for
 * each upload, download, conversion and wait, for the tests to count. */
#include "elementwise.h"

#include <string.h>

#define LAYOUT_REVERSED OAR_LAYOUT_PRIVATE
#define MAX_INPUTS 2
#define MAX_COMMANDS 1024

typedef struct block {
    uint64_t bytes;
    char *data;
} block;

/* A kernel or, without a candidate, a copy. The buffers hold real addresses. */
typedef struct command {
    const oar_candidate *candidate;
    oar_buffer inputs[MAX_INPUTS], output;
    uint64_t bytes;
} command;

typedef struct command_queue {
    const oar_runtime *runtime;
    command commands[MAX_COMMANDS];
    size_t count;
} command_queue;

static const oar_form linear_form = {OAR_MEMORY_DEVICE, OAR_FLOAT32, OAR_LAYOUT_NCHW};
static const oar_form reversed_form = {OAR_MEMORY_DEVICE, OAR_FLOAT32, LAYOUT_REVERSED};

/* ---- The device, which is just its runtime ---- */

static oar_status list(uint32_t index, const oar_device_info **info)
{
    static const oar_place place = {OAR_FLOAT32, LAYOUT_REVERSED};
    static const oar_device_info device = {sizeof device, "test accelerator", &place, 1, 0, NULL};

    *info = &device;
    return index == 0 ? OAR_OK : core->fail(OAR_BAD_PLACE, "there is one device");
}

static oar_status measure(void *device, oar_form form, const oar_shape *shape, oar_storage *storage)
{
    (void)device;
    (void)form;
    *storage = (oar_storage){OAR_STORAGE_LINEAR, 1, oar_shape_count(shape) * sizeof(float), 1};
    return OAR_OK;
}

static oar_status allocate(void *device, const oar_storage *storage, void **handle)
{
    const uint64_t bytes = storage->cell_bytes * storage->width * storage->height;
    block *made = core->allocate(sizeof *made + bytes);

    (void)device;
    if (!made)
        return OAR_NO_MEMORY;
    *made = (block){bytes, memset(made + 1, 0xff, bytes)};
    *handle = made;
    return OAR_OK;
}

static void free_block(void *device, void *handle)
{
    (void)device;
    core->free(handle);
}

/* Its base is NULL if the block does not hold that many bytes. */
static oar_buffer address_of(oar_buffer buffer, uint64_t bytes)
{
    const block *holder = buffer.base;
    const bool fits = buffer.offset % 256 == 0 && buffer.offset + bytes <= holder->bytes;

    return (oar_buffer){fits ? holder->data + buffer.offset : NULL, 0};
}

/* ---- Kernels ---- */

static bool is_bare_matmul(const oar_node *node)
{
    const oar_matmul_attrs *matmul = &node->attrs.matmul;

    return node->op == OAR_OP_MATMUL && node->inputs[0]->shape.rank == 2 && !matmul->transpose_a &&
           !matmul->transpose_b && !node->inputs[OAR_PRODUCT_BIAS] &&
           !node->inputs[OAR_PRODUCT_RESIDUAL] && matmul->epilogue.scale == 1 &&
           matmul->epilogue.activation.kind == OAR_UNARY_IDENTITY;
}

static oar_status offer(void *device, const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    oar_operand inputs[MAX_INPUTS], output = {node->outputs[0], reversed_form};
    oar_form from = reversed_form;

    (void)device;
    if (node->op == OAR_OP_CONVERT) {
        from = node->attrs.convert.from;
        if (from.memory != OAR_MEMORY_DEVICE || from.layout == OAR_LAYOUT_NHWC ||
            output.value->dtype != OAR_FLOAT32 || oar_dtype_size(from.dtype) == 2)
            return core->fail(OAR_UNSUPPORTED, "only to and from its own layout");
        if (from.layout == LAYOUT_REVERSED)
            output.form = linear_form;
    } else if (!is_elementwise(node) && !is_bare_matmul(node)) {
        return core->fail(OAR_UNSUPPORTED, "only linear, relu, add, and matmul with no epilogue");
    }

    const uint32_t input_count = node->input_count < MAX_INPUTS ? node->input_count : MAX_INPUTS;
    for (uint32_t i = 0; i < input_count; i++)
        inputs[i] = (oar_operand){node->inputs[i], from};
    return core->propose(request, &(oar_candidate){.size = sizeof(oar_candidate),
                                                   .name = "remote",
                                                   .inputs = inputs,
                                                   .input_count = input_count,
                                                   .outputs = &output,
                                                   .output_count = 1,
                                                   .in_place = is_elementwise(node)});
}

/* Reversing both operands reverses the product, so the layout needs no thought. */
static void multiply(const oar_node *node, const float *a, const float *b, float *out)
{
    const int64_t rows = node->inputs[0]->shape.dims[0], terms = node->inputs[0]->shape.dims[1];
    const int64_t columns = node->inputs[1]->shape.dims[1];

    for (int64_t i = 0; i < rows * columns; i++) {
        out[i] = 0;
        for (int64_t k = 0; k < terms; k++)
            out[i] += a[i / columns * terms + k] * b[k * columns + i % columns];
    }
}

static void reverse(const float *in, float *out, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = in[count - 1 - i];
}

static void execute(const command *work)
{
    const oar_node *node = work->candidate ? work->candidate->nodes[0] : NULL;

    if (!node)
        memcpy(work->output.base, work->inputs[0].base, work->bytes);
    else if (node->op == OAR_OP_CONVERT)
        reverse(work->inputs[0].base, work->output.base, oar_shape_count(&node->inputs[0]->shape));
    else if (node->op == OAR_OP_MATMUL)
        multiply(node, work->inputs[0].base, work->inputs[1].base, work->output.base);
    else
        compute_elements(work->candidate, work->inputs, &work->output);
}

/* ---- The queue ---- */

static oar_status create_queue(void *device, void **handle)
{
    command_queue *queue = core->allocate(sizeof *queue);

    if (!queue)
        return OAR_NO_MEMORY;
    queue->runtime = device;
    *handle = queue;
    return OAR_OK;
}

static void destroy_queue(void *queue)
{
    core->free(queue);
}

/* `event` is NULL for an op of the model. */
static oar_status enqueue(command_queue *queue, const char *event, command work)
{
    const uint32_t input_count = work.candidate ? work.candidate->input_count : 1;

    if (!work.output.base || !work.inputs[0].base || !work.inputs[input_count - 1].base)
        return core->fail(OAR_DEVICE_FAILED, "a tensor does not lie within its block");
    if (queue->count == MAX_COMMANDS)
        return core->fail(OAR_DEVICE_FAILED, "the queue is full");

    if (event)
        core->log(queue->runtime, OAR_LOG_INFO, "remote: %s %d", event,
                  (int)(work.bytes / sizeof(float)));
    else
        log_computing(queue->runtime, "remote", work.candidate);
    queue->commands[queue->count++] = work;
    return OAR_OK;
}

static oar_status finish(void *handle)
{
    command_queue *queue = handle;

    core->log(queue->runtime, OAR_LOG_INFO, "remote: wait");
    for (size_t i = 0; i < queue->count; i++)
        execute(&queue->commands[i]);
    queue->count = 0;
    return OAR_OK;
}

static oar_status upload(void *queue, oar_buffer to, const void *from, uint64_t bytes,
                         int32_t threads)
{
    (void)threads;
    return enqueue(queue, "upload",
                   (command){NULL, {{.base = (void *)from}}, address_of(to, bytes), bytes});
}

static oar_status download(void *queue, void *to, oar_buffer from, uint64_t bytes, int32_t threads)
{
    (void)threads;
    return enqueue(queue, "download",
                   (command){NULL, {address_of(from, bytes)}, {.base = to}, bytes});
}

static oar_buffer address_of_operand(oar_buffer buffer, const oar_operand *operand)
{
    return address_of(buffer, oar_shape_count(&operand->value->shape) * sizeof(float));
}

static oar_status run(void *instance, const oar_binding *binding)
{
    const oar_candidate *candidate = binding->candidate;
    command work = {.candidate = candidate,
                    .output = address_of_operand(binding->outputs[0], &candidate->outputs[0]),
                    .bytes = oar_shape_count(&candidate->outputs[0].value->shape) * sizeof(float)};

    (void)instance;
    for (uint32_t i = 0; i < candidate->input_count; i++)
        work.inputs[i] = address_of_operand(binding->inputs[i], &candidate->inputs[i]);
    return enqueue(binding->queue, candidate->nodes[0]->op == OAR_OP_CONVERT ? "convert" : NULL,
                   work);
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static const char *const layout_names[] = {"reversed"};
    static const oar_plugin plugin = {
        .size = sizeof plugin,
        .version = OAR_PLUGIN_VERSION,
        .layout_names = layout_names,
        .layout_count = 1,
        .list = list,
        .open = open_as_runtime,
        .offer = offer,
        .run = run,
        .measure = measure,
        .allocate = allocate,
        .free = free_block,
        .upload = upload,
        .download = download,
        .create_queue = create_queue,
        .finish = finish,
        .destroy_queue = destroy_queue,
    };
    core = services;
    return &plugin;
}
