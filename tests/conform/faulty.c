/* relu in host memory, by way of its scratch, with a fault for each check. */
#define PLANTED_LAYOUT OAR_LAYOUT_NCHW
#include "planting.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#define LANES 4

const oar_core *core;

typedef struct relu_kernel {
    int64_t count;
    float *shared; /* room for a tensor, which no clone should use */
    struct relu_instance *latest;
} relu_kernel;

typedef struct relu_instance {
    relu_kernel *kernel;
    float *own;
    bool has_run;
} relu_instance;

static bool is_relu(const oar_node *node)
{
    return node && node->op == OAR_OP_UNARY && node->attrs.unary.kind == OAR_UNARY_RELU &&
           node->outputs[0]->dtype == OAR_FLOAT32;
}

/* It would be right if the reader were a relu too. */
static oar_status propose_wrong_block(const oar_request *request)
{
    const oar_node *nodes[] = {request->nodes[0],
                               private_reader(request->outputs[0], OAR_OP_UNARY)};

    if (!nodes[1])
        return OAR_OK;
    return core->propose(
        request, &(oar_candidate){.size = sizeof(oar_candidate),
                                  .name = "block",
                                  .nodes = nodes,
                                  .node_count = 2,
                                  .outputs = &(oar_operand){.value = nodes[1]->outputs[0]},
                                  .output_count = 1,
                                  .scratch_bytes =
                                      oar_shape_count(&request->inputs[0]->shape) * sizeof(float)});
}

static oar_status offer(void *device, const oar_request *request)
{
    (void)device;
    if (!is_relu(request->nodes[0]) || has_fault("nothing"))
        return DECLINE("%s", has_fault("markup") ? "<b a='\"'>&\033[31m\xff" : "only relu");

    oar_candidate candidate = {.size = sizeof candidate,
                               .name = "relu",
                               .in_place = 1,
                               .cost_us = 1,
                               .scratch_bytes =
                                   oar_shape_count(&request->inputs[0]->shape) * sizeof(float)};
    TRY(core->propose(request, &candidate));
    if (has_fault("block"))
        return propose_wrong_block(request);
    if (!has_fault("dear_candidate") && !has_fault("markup"))
        return OAR_OK;

    candidate.name = has_fault("markup") ? "]]></failure>&\033\xff" : "dear";
    candidate.cost_us = 1e6F;
    candidate.variant = 1;
    return core->propose(request, &candidate);
}

static void release(void *kernel)
{
    if (!has_fault("leak"))
        core->free(((relu_kernel *)kernel)->shared);
    core->free(kernel);
}

static oar_status prepare(void *device, const oar_preparation *preparation, void **made)
{
    relu_kernel *kernel = *made = core->allocate(sizeof *kernel);

    (void)device;
    if (!kernel && has_fault("unchecked_allocation"))
        raise(SIGSEGV);
    if (!kernel)
        return has_fault("wrong_status") ? OAR_DEVICE_FAILED : OAR_NO_MEMORY;
    kernel->count = oar_shape_count(&preparation->candidate->inputs[0].value->shape);
    kernel->shared = core->allocate(kernel->count * sizeof(float));
    if (kernel->shared)
        return OAR_OK;
    if (!has_fault("leak_on_failure"))
        core->free(kernel);
    return OAR_NO_MEMORY;
}

static oar_status bind(void *kernel, const oar_binding *binding, void **made)
{
    relu_instance *instance = *made = core->allocate(sizeof *instance);

    (void)binding;
    if (!instance)
        return OAR_NO_MEMORY;
    instance->kernel = kernel;
    instance->own = malloc(instance->kernel->count * sizeof(float));
    if (has_fault("latest_clone"))
        instance->kernel->latest = instance;
    return OAR_OK;
}

static void unbind(void *instance)
{
    if (!has_fault("malloc_leak"))
        free(((relu_instance *)instance)->own);
    core->free(instance);
}

static int64_t first_count(int64_t count)
{
    static int64_t first;

    first = first ? first : count;
    return first;
}

static void misbehave(const oar_binding *binding, int64_t count)
{
    volatile float *in = binding->inputs[0].base, *out = binding->outputs[0].base,
                   *scratch = binding->scratch.base;

    if (has_fault("overrun"))
        out[count] = 0;
    if (has_fault("underrun"))
        out[-1] = 0;
    if (has_fault("scratch_overrun"))
        scratch[count] = 0;
    if (has_fault("overread"))
        scratch[0] = in[count];
    if (has_fault("input_write"))
        in[0] = 0;
    if (has_fault("threads") && binding->threads == 1)
        out[0] += 1e-6F;
    if (has_fault("first_size") && count != first_count(count))
        out[0] = -1;
    if (has_fault("allocating"))
        core->free(core->allocate(1));
    if (has_fault("chatter"))
        puts("relu");
    if (has_fault("crash") && count > 100)
        abort();
    if (has_fault("exit"))
        _exit(0);
    while (has_fault("hang"))
        pause();
}

static oar_status run(void *handle, const oar_binding *binding)
{
    relu_instance *instance = handle;
    const relu_kernel *kernel = instance->kernel;
    const int64_t count = kernel->count;
    const int64_t done = has_fault("tail") && count > LANES ? count / LANES * LANES : count;
    const float *in = binding->inputs[0].base;
    float *between = has_fault("shared_buffer") ? kernel->shared : binding->scratch.base;
    float *out = binding->outputs[0].base;

    if (has_fault("kept_input") && count)
        in = instance->has_run ? instance->own : memcpy(instance->own, in, count * sizeof *in);
    instance->has_run = true;
    if (has_fault("in_place"))
        memset(out, 0, count * sizeof *out);
    for (int64_t i = 0; i < count; i++)
        between[i] = in[i] + (has_fault("stale_scratch") ? 0 * between[i] : 0);
    if (kernel->latest && kernel->latest != instance)
        memset(between, 0, count * sizeof *between);
    if (has_fault("system_call") && getrandom(out, 1, 0) < 0) /* which is no fault */
        return FAIL(OAR_DEVICE_FAILED, "the output cannot be written");
    for (int64_t i = 0; i < count; i++)
        out[i] = i >= done || binding->candidate->variant ? -1 : between[i] < 0 ? 0 : between[i];
    misbehave(binding, count);
    return OAR_OK;
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static const oar_plugin plugin = {
        .size = sizeof plugin,
        .version = OAR_PLUGIN_VERSION,
        .option_names = option_names,
        .option_count = LENGTH(option_names),
        .list = list_device,
        .open = open_device,
        .offer = offer,
        .prepare = prepare,
        .release = release,
        .bind = bind,
        .run = run,
        .unbind = unbind,
    };

    if (getenv("FAULTY_CRASHES_ON_LOADING"))
        abort();
    core = services;
    return &plugin;
}
