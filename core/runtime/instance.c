#include "runtime/instance.h"

#include "base/cancel.h"
#include "base/status.h"

typedef struct oar_bound_step {
    oar_binding binding;
    oar_buffer *buffers; /* the inputs', then the outputs' */
    oar_queue *queue;
    void *instance; /* the plugin's, if `is_bound` */
    bool is_bound;
    bool lacks_block; /* of an input or an output of the stage */
} bound_step;

/* ---- Addresses ---- */

static oar_buffer locate(const oar_instance *instance, const oar_copy *copy)
{
    if (!copy)
        return (oar_buffer){0};

    const oar_copy *owner = oar__owner(copy);
    if (owner->constant)
        return (oar_buffer){owner->constant, 0};

    char *base = instance->bases[owner->area];
    if (owner->form.device)
        return (oar_buffer){base, owner->offset};
    return (oar_buffer){base ? base + owner->offset + oar__inset(copy) : NULL, 0};
}

static void unbind_step(const oar_step *step, bound_step *mine)
{
    if (mine->is_bound)
        oar__unbind(step->work.option, mine->instance);
    mine->is_bound = false;
}

/* A plugin's instance holds on to device blocks, so it goes when one of them changes. */
static void locate_operands(const oar_instance *instance)
{
    for (size_t s = 0; s < instance->plan->steps.count; s++) {
        const oar_step *step = &instance->plan->steps.items[s];
        bound_step *mine = &instance->steps[s];

        mine->lacks_block = false;
        for (uint32_t i = 0; i < step->input_count + step->output_count; i++) {
            const oar_copy *copy =
                i < step->input_count ? step->inputs[i] : step->outputs[i - step->input_count];
            const oar_buffer buffer = locate(instance, copy);

            if (copy && copy->form.device) {
                mine->lacks_block |= !buffer.base;
                if (buffer.base != mine->buffers[i].base)
                    unbind_step(step, mine);
            }
            mine->buffers[i] = buffer;
        }
        mine->binding.scratch = locate(instance, step->scratch);
    }
}

const void *oar__instance_output(const oar_instance *instance, size_t index)
{
    return locate(instance, instance->plan->outputs[index]).base;
}

/* ---- Creating and binding ---- */

static oar_status add_steps(oar_instance *instance, oar_queue **queues, int32_t threads)
{
    const oar_plan *plan = instance->plan;

    instance->bases = OAR_NEW(&instance->arena, void *, plan->areas.count);
    instance->steps = OAR_NEW(&instance->arena, bound_step, plan->steps.count);
    if (!instance->bases || !instance->steps)
        return OAR_NO_MEMORY;

    for (size_t s = 0; s < plan->steps.count; s++) {
        const oar_step *step = &plan->steps.items[s];
        bound_step *mine = &instance->steps[s];

        mine->buffers =
            OAR_NEW(&instance->arena, oar_buffer, step->input_count + step->output_count);
        if (!mine->buffers)
            return OAR_NO_MEMORY;
        OAR_TRY(oar__find_queue(queues, step->work.place->device, &mine->queue));
        mine->binding = (oar_binding){
            .size = sizeof mine->binding,
            .candidate = step->work.option ? &step->work.option->candidate : NULL,
            .inputs = mine->buffers,
            .outputs = mine->buffers + step->input_count,
            .queue = mine->queue->handle,
            .threads = threads,
        };
    }
    for (size_t i = 0; i < plan->graph.outputs.count; i++)
        if (plan->outputs[i]->form.device)
            OAR_TRY(
                oar__find_queue(queues, plan->outputs[i]->form.device, &instance->output_queue));
    return OAR_OK;
}

oar_status oar__instance_create(oar_stage *stage, oar_queue **queues, int32_t threads,
                                oar_instance **instance)
{
    oar_arena arena = {0};
    oar_instance *made = OAR_NEW(&arena, oar_instance, 1);

    if (!made)
        return OAR_NO_MEMORY;
    *made = (oar_instance){.arena = arena, .stage = stage, .plan = &stage->plan};

    const oar_status status = add_steps(made, queues, threads);
    if (status == OAR_OK)
        *instance = made;
    else
        oar__instance_destroy(made);
    return status;
}

void oar__instance_destroy(oar_instance *instance)
{
    if (!instance)
        return;
    oar__instance_unbind(instance);
    oar__arena_clear(&instance->arena);
}

static oar_status bind_steps(oar_instance *instance)
{
    instance->is_ready = false;
    locate_operands(instance);
    for (size_t s = 0; s < instance->plan->steps.count; s++) {
        const oar_step *step = &instance->plan->steps.items[s];
        bound_step *mine = &instance->steps[s];

        if (!step->is_prepared || mine->is_bound || mine->lacks_block)
            continue;
        OAR_TRY(oar__check_cancel());
        OAR_TRY(oar__bind(step->work.option, step->kernel, &mine->binding, &mine->instance));
        mine->is_bound = true;
    }
    instance->is_ready = true;
    return OAR_OK;
}

oar_status oar__instance_bind(oar_instance *instance, oar_workspace *workspace)
{
    instance->is_ready = false;

    const oar_status status = oar__reserve(workspace, instance->plan, instance->bases);
    if (status != OAR_OK)
        return oar__fail_within(status, "the working memory");
    instance->generation = workspace->generation;
    return bind_steps(instance);
}

void oar__instance_unbind(oar_instance *instance)
{
    instance->is_ready = false;
    for (size_t s = instance->steps ? instance->plan->steps.count : 0; s-- > 0;)
        unbind_step(&instance->plan->steps.items[s], &instance->steps[s]);
}

void oar__instance_forget(oar_instance *instance, const void *block)
{
    for (size_t i = 0; i < oar__port_count(instance->plan); i++) {
        if (instance->bases[i] == block) {
            instance->bases[i] = NULL;
            locate_operands(instance);
        }
    }
}

/* ---- Running ---- */

static oar_status run_step(oar_queue *queues, const oar_step *step, const bound_step *mine)
{
    if (oar__is_view(step))
        return OAR_OK;
    OAR_TRY(oar__enter_queue(queues, mine->queue, step->touches_host));
    return step->work.option
               ? oar__run(step->work.option, mine->instance, &mine->binding)
               : oar__transfer(mine->queue, step->work.is_upload, mine->buffers[0],
                               mine->buffers[1], step->work.bytes, mine->binding.threads);
}

oar_status oar__run_watched(const oar_watched_step *step)
{
    return oar__finish_queues(step->queue, run_step(NULL, step->step, step->bound));
}

/* Copies each output on a device that is an input, a constant or another output as well. */
static oar_status fill_device_outputs(const oar_instance *instance)
{
    const oar_plan *plan = instance->plan;
    oar_queue *queue = instance->output_queue;

    for (size_t i = 0; queue && i < plan->graph.outputs.count; i++) {
        const oar_copy *output = plan->outputs[i];
        const oar_buffer from = locate(instance, output);
        const oar_buffer room = {instance->bases[plan->graph.inputs.count + i], 0};

        if (!output->form.device || from.base == room.base)
            continue;
        OAR_TRY(oar__enter_queue(NULL, queue, false));
        OAR_TRY(queue->device->plugin->copy(queue->handle, room, from, output->storage.width));
    }
    return OAR_OK;
}

static oar_status run_steps(oar_queue *queues, const oar_instance *instance, int32_t threads)
{
    const oar_watcher *watcher = instance->watcher;

    if (watcher)
        OAR_TRY(watcher->begin_stage(watcher->context, instance->stage));
    for (size_t s = 0; s < instance->plan->steps.count; s++) {
        const oar_step *step = &instance->plan->steps.items[s];
        bound_step *mine = &instance->steps[s];

        OAR_TRY(oar__check_cancel());
        mine->binding.threads = threads;
        OAR_TRY(watcher ? watcher->run_step(watcher->context,
                                            &(oar_watched_step){step, mine->binding.inputs,
                                                                mine->binding.outputs, mine->queue,
                                                                mine})
                        : run_step(queues, step, mine));
    }
    return fill_device_outputs(instance);
}

/* Returns whether any address has changed. */
static bool point_at(void **bases, const oar_tensor *tensors, size_t count)
{
    bool has_moved = false;

    for (size_t i = 0; i < count; i++) {
        has_moved |= bases[i] != tensors[i].data;
        bases[i] = (void *)tensors[i].data;
    }
    return has_moved;
}

oar_status oar__instance_run(oar_instance *instance, oar_queue *queues, int32_t threads,
                             const oar_tensor *inputs, const oar_tensor *outputs)
{
    const oar_graph *graph = &instance->plan->graph;
    const bool inputs_moved = point_at(instance->bases, inputs, graph->inputs.count);

    if (point_at(instance->bases + graph->inputs.count, outputs, graph->outputs.count) ||
        inputs_moved)
        OAR_TRY(bind_steps(instance));
    return oar__finish_queues(queues, run_steps(queues, instance, threads));
}
