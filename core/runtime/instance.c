#include "runtime/instance.h"

#include "base/status.h"

typedef struct oar_bound_step {
    oar_binding binding;
    oar_buffer *buffers; /* the inputs', then the outputs' */
    oar_queue *queue;
    void *instance; /* the plugin's */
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

static void locate_operands(const oar_instance *instance)
{
    for (size_t s = 0; s < instance->plan->steps.count; s++) {
        const oar_step *step = &instance->plan->steps.items[s];
        oar_buffer *buffer = instance->steps[s].buffers;

        for (uint32_t i = 0; i < step->input_count; i++)
            *buffer++ = locate(instance, step->inputs[i]);
        for (uint32_t i = 0; i < step->output_count; i++)
            *buffer++ = locate(instance, step->outputs[i]);
        instance->steps[s].binding.scratch = locate(instance, step->scratch);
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

oar_status oar__instance_bind(oar_instance *instance, oar_workspace *workspace)
{
    instance->is_ready = false;
    OAR_TRY(oar__reserve(workspace, instance->plan, instance->bases));
    locate_operands(instance);

    for (; instance->bound_count < instance->plan->steps.count; instance->bound_count++) {
        const oar_step *step = &instance->plan->steps.items[instance->bound_count];
        bound_step *mine = &instance->steps[instance->bound_count];
        if (step->is_prepared)
            OAR_TRY(oar__bind(step->work.option, step->kernel, &mine->binding, &mine->instance));
    }
    instance->is_ready = true;
    instance->generation = workspace->generation;
    return OAR_OK;
}

void oar__instance_unbind(oar_instance *instance)
{
    instance->is_ready = false;
    while (instance->bound_count) {
        const oar_step *step = &instance->plan->steps.items[--instance->bound_count];
        if (step->is_prepared)
            oar__unbind(step->work.option, instance->steps[instance->bound_count].instance);
    }
}

/* ---- Running ---- */

static oar_status run_step(oar_queue *queues, const oar_step *step, const bound_step *mine)
{
    if (oar__is_view(step))
        return OAR_OK;
    OAR_TRY(oar__enter_queue(queues, mine->queue, step->touches_host));
    return step->work.option ? oar__run(step->work.option, mine->instance, &mine->binding)
                             : oar__transfer(mine->queue, step->work.is_upload, mine->buffers[0],
                                             mine->buffers[1], step->work.bytes);
}

oar_status oar__run_watched(const oar_watched_step *step)
{
    return oar__finish_queues(step->queue, run_step(NULL, step->step, step->bound));
}

static oar_status run_steps(oar_queue *queues, const oar_instance *instance, int32_t threads)
{
    const oar_watcher *watcher = instance->watcher;

    if (watcher)
        OAR_TRY(watcher->begin_stage(watcher->context, instance->stage));
    for (size_t s = 0; s < instance->plan->steps.count; s++) {
        const oar_step *step = &instance->plan->steps.items[s];
        bound_step *mine = &instance->steps[s];

        mine->binding.threads = threads;
        OAR_TRY(watcher ? watcher->run_step(watcher->context,
                                            &(oar_watched_step){step, mine->binding.inputs,
                                                                mine->binding.outputs, mine->queue,
                                                                mine})
                        : run_step(queues, step, mine));
    }
    return OAR_OK;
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
        locate_operands(instance);
    return oar__finish_queues(queues, run_steps(queues, instance, threads));
}
