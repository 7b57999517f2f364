#include "backend/kernel.h"

#include "backend/storage.h"
#include "base/cancel.h"
#include "base/status.h"
#include "graph/constants.h"
#include "graph/op_table.h"

/* A plugin hands the preparation back to `pack`, which finds the rest here. */
typedef struct open_preparation {
    oar_preparation preparation;
    oar_workshop *workshop;
    const oar_device *device;
} open_preparation;

static const oar_plugin *plugin_of(const oar_option *option)
{
    return option->place->device->plugin;
}

static oar_status name_failure(const oar_option *option, oar_status status)
{
    const oar_node *node = option->candidate.nodes[0];

    if (status != OAR_OK)
        oar__add_context("%s '%s' on %s", oar__op_entry(node->op)->name, node->name,
                         option->place->name);
    return status;
}

oar_status oar__prepare(oar_workshop *workshop, const oar_option *option, void **kernel)
{
    const oar_device *device = option->place->device;
    const open_preparation open = {
        .preparation = {sizeof open.preparation, option->place->place, workshop->places->threads,
                        &option->candidate},
        .workshop = workshop,
        .device = device,
    };

    *kernel = NULL;
    OAR_TRY(oar__check_cancel());
    if (!device->plugin->prepare)
        return OAR_OK;
    return name_failure(option, device->plugin->prepare(device->handle, &open.preparation, kernel));
}

void oar__release(const oar_option *option, void *kernel)
{
    if (plugin_of(option)->release)
        plugin_of(option)->release(kernel);
}

oar_status oar__bind(const oar_option *option, void *kernel, const oar_binding *binding,
                     void **instance)
{
    *instance = kernel;
    if (!plugin_of(option)->bind)
        return OAR_OK;
    return name_failure(option, plugin_of(option)->bind(kernel, binding, instance));
}

oar_status oar__run(const oar_option *option, void *instance, const oar_binding *binding)
{
    return name_failure(option, plugin_of(option)->run(instance, binding));
}

void oar__unbind(const oar_option *option, void *instance)
{
    if (plugin_of(option)->unbind)
        plugin_of(option)->unbind(instance);
}

static oar_status bind_and_run(oar_workshop *workshop, const oar_option *option, void *kernel,
                               oar_binding *binding)
{
    oar_queue *queue;
    void *instance;

    OAR_TRY(oar__find_queue(&workshop->queues, option->place->device, &queue));
    binding->queue = queue->handle;
    OAR_TRY(oar__enter_queue(workshop->queues, queue, true));
    OAR_TRY(oar__bind(option, kernel, binding, &instance));

    const oar_status status =
        oar__finish_queues(workshop->queues, oar__run(option, instance, binding));
    oar__unbind(option, instance);
    return status;
}

oar_status oar__run_once(oar_workshop *workshop, const oar_option *option, const oar_buffer *inputs,
                         const oar_buffer *outputs)
{
    const oar_storage scratch = oar__linear_storage(option->candidate.scratch_bytes);
    oar_binding binding = {
        .size = sizeof binding,
        .candidate = &option->candidate,
        .inputs = inputs,
        .outputs = outputs,
        .threads = 1,
    };
    void *kernel;

    OAR_TRY(oar__prepare(workshop, option, &kernel));

    oar_status status = OAR_OK;
    if (scratch.width)
        status = oar__allocate_block(oar__scratch_memory(option), &scratch, &binding.scratch.base);
    if (status == OAR_OK)
        status = bind_and_run(workshop, option, kernel, &binding);
    oar__free_block(oar__scratch_memory(option), binding.scratch.base);
    oar__release(option, kernel);
    return status;
}

/* ---- Packing ---- */

typedef struct packing_job {
    oar_graph *graph;
    const oar_value *constant;
    oar_pack_fn *make;
    void *context;
} packing_job;

static void keep_forever(void *object)
{
    (void)object;
}

static oar_status make_packed(void *context, oar_stored *entry)
{
    const packing_job *job = context;
    const void *data;

    OAR_TRY(oar__compute(job->graph, job->constant, &data));
    OAR_TRY(job->make(job->context, data, &entry->packed));
    if (!entry->packed.destroy)
        entry->packed.destroy = keep_forever;
    return OAR_OK;
}

oar_status oar__pack(const oar_preparation *preparation, const oar_value *constant,
                     const void *packing, uint64_t packing_size, oar_pack_fn *make, void *context,
                     void **object)
{
    const open_preparation *open = (const open_preparation *)preparation;
    packing_job job = {open->workshop->graph, constant, make, context};

    if (!constant->is_constant)
        return oar__fail(OAR_BAD_PLUGIN, "it packs '%s', which is no constant", constant->name);

    oar_key key = oar__hash_more(oar__value(constant)->key, &open->device, sizeof open->device);
    key = oar__hash_more(key, packing, packing_size);
    return oar__hold(open->workshop->holdings, key, make_packed, &job, object);
}
