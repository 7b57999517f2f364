/* The accelerator as Oarlock sees it. It has two options:
 *
 *     math=exact|tf32   whether a matmul keeps all bits of its factors; exact by default
 *     memory_mb=N       the size of the device's memory; 1024 by default */
#include "sim.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

const oar_core *core;

/* ---- The device ---- */

typedef struct accelerator {
    const oar_runtime *runtime;
    bool uses_tf32;
    uint64_t capacity;
    _Atomic uint64_t used; /* clones allocate at the same time */
} accelerator;

static oar_status list(uint32_t index, const oar_device_info **info)
{
    static const oar_place place = {OAR_FLOAT32, LAYOUT_STRIPS};
    static const oar_device_info device = {
        .size = sizeof device, .name = "simulated accelerator", .places = &place, .place_count = 1};

    *info = &device;
    return index == 0 ? OAR_OK : FAIL(OAR_BAD_PLACE, "there is one device");
}

static oar_status read_math(const oar_runtime *runtime, bool *uses_tf32)
{
    const char *math = core->option(runtime, "math");

    *uses_tf32 = math && strcmp(math, "tf32") == 0;
    if (math && !*uses_tf32 && strcmp(math, "exact") != 0)
        return FAIL(OAR_BAD_ARGUMENT, "math is '%s', but must be exact or tf32", math);
    return OAR_OK;
}

static oar_status read_capacity(const oar_runtime *runtime, uint64_t *capacity)
{
    const char *text = core->option(runtime, "memory_mb");
    char *rest;
    const long megabytes = strtol(text ? text : "1024", &rest, 10);

    if (*rest || megabytes < 1 || megabytes > 65536)
        return FAIL(OAR_BAD_ARGUMENT, "memory_mb is '%s', but must be from 1 to 65536", text);
    *capacity = (uint64_t)megabytes << 20;
    return OAR_OK;
}

static oar_status open_device(const oar_runtime *runtime, uint32_t index, void **device)
{
    (void)index;
    accelerator chip = {.runtime = runtime};

    TRY(read_math(runtime, &chip.uses_tf32));
    TRY(read_capacity(runtime, &chip.capacity));
    *device = core->allocate(sizeof chip);
    if (!*device)
        return OAR_NO_MEMORY;
    *(accelerator *)*device = chip;
    return OAR_OK;
}

static void close_device(void *device)
{
    core->free(device);
}

/* ---- Memory ---- */

typedef struct block {
    uint64_t bytes;
    float data[];
} block;

static float *address_of(oar_buffer buffer)
{
    return buffer.base ? ((block *)buffer.base)->data + buffer.offset / sizeof(float) : NULL;
}

static oar_status measure(void *device, oar_form form, const oar_shape *shape, oar_storage *storage)
{
    (void)device;
    (void)form;
    const operand tensor = operand_of(shape, 0);

    *storage = (oar_storage){OAR_STORAGE_LINEAR, 1, floats_in_strips(&tensor) * sizeof(float), 1};
    return OAR_OK;
}

static oar_status allocate(void *device, const oar_storage *storage, void **handle)
{
    accelerator *chip = device;
    const uint64_t bytes = storage->width;
    const bool fits = atomic_fetch_add(&chip->used, bytes) + bytes <= chip->capacity;
    block *made = fits ? core->allocate(sizeof *made + bytes) : NULL;

    if (!made) {
        atomic_fetch_sub(&chip->used, bytes);
        return FAIL(OAR_NO_MEMORY, "no room for %" PRIu64 " more bytes in its %" PRIu64 " MB",
                    bytes, chip->capacity >> 20);
    }
    made->bytes = bytes;
    *handle = made;
    return OAR_OK;
}

static void free_block(void *device, void *handle)
{
    atomic_fetch_sub(&((accelerator *)device)->used, ((block *)handle)->bytes);
    core->free(handle);
}

static oar_status upload(void *queue, oar_buffer to, const void *from, uint64_t bytes,
                         int32_t threads)
{
    (void)threads;
    submit(queue, (command){.to = address_of(to), .from = from, .bytes = bytes});
    return OAR_OK;
}

static oar_status download(void *queue, void *to, oar_buffer from, uint64_t bytes, int32_t threads)
{
    (void)threads;
    submit(queue, (command){.to = to, .from = address_of(from), .bytes = bytes});
    return OAR_OK;
}

/* ---- Offers ---- */

static oar_status propose(const oar_request *request, const char *name, int32_t from, int32_t to)
{
    const uint32_t inputs = request->input_count, outputs = request->output_count;
    oar_operand *operands = core->allocate((inputs + outputs) * sizeof *operands);

    if (!operands)
        return OAR_NO_MEMORY;
    for (uint32_t i = 0; i < inputs; i++)
        operands[i] = (oar_operand){request->inputs[i], {OAR_MEMORY_DEVICE, OAR_FLOAT32, from}};
    for (uint32_t i = 0; i < outputs; i++)
        operands[inputs + i] =
            (oar_operand){request->outputs[i], {OAR_MEMORY_DEVICE, OAR_FLOAT32, to}};

    const oar_candidate candidate = {
        .size = sizeof candidate,
        .name = name,
        .inputs = operands,
        .outputs = operands + inputs,
        .input_count = inputs,
        .output_count = outputs,
    };
    const oar_status status = core->propose(request, &candidate);
    core->free(operands);
    return status;
}

static oar_status offer_conversion(const oar_request *request, oar_form from)
{
    if (from.memory == OAR_MEMORY_DEVICE && from.dtype == OAR_FLOAT32) {
        if (from.layout == OAR_LAYOUT_NCHW)
            return propose(request, "to_strips", OAR_LAYOUT_NCHW, LAYOUT_STRIPS);
        if (from.layout == LAYOUT_STRIPS)
            return propose(request, "from_strips", LAYOUT_STRIPS, OAR_LAYOUT_NCHW);
    }
    return DECLINE("only float32 on the device, between nchw and strips");
}

/* It is asked about each node alone, and then about each region of those that it took. */
static oar_status offer(void *device, const oar_request *request)
{
    (void)device;
    if (request->nodes[0]->op == OAR_OP_CONVERT)
        return offer_conversion(request, request->nodes[0]->attrs.convert.from);
    for (uint32_t i = 0; i < request->node_count; i++)
        if (opcode_of(request->nodes[i]) == NO_OPCODE)
            return DECLINE(
                "only linear, relu, sigmoid, tanh, add, sub, mul, and a bare matmul with "
                "one matrix, on float32");
    return propose(request, "region", LAYOUT_STRIPS, LAYOUT_STRIPS);
}

/* ---- Kernels ---- */

typedef struct kernel {
    accelerator *chip;
    program *code;
} kernel;

static oar_status prepare(void *device, const oar_preparation *preparation, void **handle)
{
    const oar_candidate *candidate = preparation->candidate;
    accelerator *chip = device;
    program *code;

    TRY(candidate->nodes[0]->op == OAR_OP_CONVERT
            ? compile_conversion(candidate, &code)
            : compile_region(chip->runtime, candidate, chip->uses_tf32, &code));
    *handle = core->allocate(sizeof(kernel));
    if (!*handle) {
        core->free(code);
        return OAR_NO_MEMORY;
    }
    *(kernel *)*handle = (kernel){chip, code};
    return OAR_OK;
}

static void release_kernel(void *handle)
{
    core->free(((kernel *)handle)->code);
    core->free(handle);
}

/* ---- Instances ---- */

/* The size of the working memory is known only after compiling, which is too late for a candidate's
 * `scratch_bytes`. So each clone allocates its own. */
typedef struct instance {
    const kernel *shared;
    void *work;
    float *arguments[];
} instance;

static oar_status bind(void *handle, const oar_binding *binding, void **bound)
{
    const kernel *shared = handle;
    const uint32_t inputs = binding->candidate->input_count;
    const uint32_t count = inputs + binding->candidate->output_count;
    const oar_storage work = {OAR_STORAGE_LINEAR, 1, shared->code->work_floats * sizeof(float), 1};
    instance *mine = core->allocate(sizeof *mine + (count + 1) * sizeof(float *));
    const oar_status status = mine ? allocate(shared->chip, &work, &mine->work) : OAR_NO_MEMORY;

    if (status != OAR_OK) {
        core->free(mine);
        return status;
    }
    mine->shared = shared;
    for (uint32_t i = 0; i < count; i++)
        mine->arguments[i] =
            address_of(i < inputs ? binding->inputs[i] : binding->outputs[i - inputs]);
    mine->arguments[count] = address_of((oar_buffer){mine->work, 0});
    *bound = mine;
    return OAR_OK;
}

static oar_status run(void *bound, const oar_binding *binding)
{
    const instance *mine = bound;

    submit(binding->queue, (command){.code = mine->shared->code, .arguments = mine->arguments});
    return OAR_OK;
}

static void unbind(void *bound)
{
    instance *mine = bound;

    free_block(mine->shared->chip, mine->work);
    core->free(mine);
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static const char *const layouts[] = {"strips"}, *const options[] = {"math", "memory_mb"};
    static const oar_plugin plugin = {
        .size = sizeof plugin,
        .version = OAR_PLUGIN_VERSION,
        .role = OAR_ROLE_ACCELERATOR,
        .compiles_regions = true,
        .layout_names = layouts,
        .option_names = options,
        .layout_count = LENGTH(layouts),
        .option_count = LENGTH(options),
        .list = list,
        .open = open_device,
        .close = close_device,
        .offer = offer,
        .prepare = prepare,
        .release = release_kernel,
        .bind = bind,
        .run = run,
        .unbind = unbind,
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
