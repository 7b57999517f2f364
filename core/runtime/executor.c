#include "runtime/executor.h"

#include "base/status.h"
#include "base/threads.h"

#include <string.h>

typedef struct bound_step {
    oar_binding binding;
    oar_buffer *buffers; /* the inputs', then the outputs' */
    oar_queue *queue;
    void *instance;
} bound_step;

typedef struct oar_bound_plan {
    oar_arena arena; /* holds this struct too */
    oar_shared_plan *shared;
    const oar_plan *plan;
    void **bases; /* of the plan's areas */
    bound_step *steps;
    size_t bound_count; /* the steps before this one have their instances */
} bound_plan;

/* ---- Addresses ---- */

static oar_buffer locate(const bound_plan *bound, const oar_copy *copy)
{
    if (!copy)
        return (oar_buffer){0};

    const oar_copy *owner = oar__owner(copy);
    if (owner->constant)
        return (oar_buffer){owner->constant, 0};

    char *base = bound->bases[owner->area];
    if (owner->form.device)
        return (oar_buffer){base, owner->offset};
    return (oar_buffer){base ? base + owner->offset : NULL, 0};
}

static void locate_operands(const bound_plan *bound)
{
    for (size_t s = 0; s < bound->plan->steps.count; s++) {
        const oar_step *step = &bound->plan->steps.items[s];
        oar_buffer *buffer = bound->steps[s].buffers;

        for (uint32_t i = 0; i < step->input_count; i++)
            *buffer++ = locate(bound, step->inputs[i]);
        for (uint32_t i = 0; i < step->output_count; i++)
            *buffer++ = locate(bound, step->outputs[i]);
        bound->steps[s].binding.scratch = locate(bound, step->scratch);
    }
}

/* ---- Binding ---- */

static void unbind(bound_plan *bound)
{
    while (bound && bound->bound_count) {
        const oar_step *step = &bound->plan->steps.items[--bound->bound_count];
        if (step->is_prepared)
            oar__unbind(step->option, bound->steps[bound->bound_count].instance);
    }
}

static oar_status bind(bound_plan *bound)
{
    for (; bound->bound_count < bound->plan->steps.count; bound->bound_count++) {
        const oar_step *step = &bound->plan->steps.items[bound->bound_count];
        bound_step *mine = &bound->steps[bound->bound_count];
        if (step->is_prepared)
            OAR_TRY(oar__bind(step->option, step->kernel, &mine->binding, &mine->instance));
    }
    return OAR_OK;
}

static void destroy_bound(oar_executor *executor, bound_plan *bound)
{
    if (!bound)
        return;
    unbind(bound);
    oar__release_plan(executor->family, bound->shared);
    oar__arena_clear(&bound->arena);
}

static oar_status add_steps(oar_executor *executor, bound_plan *bound)
{
    const oar_plan *plan = bound->plan;

    bound->bases = OAR_NEW(&bound->arena, void *, plan->areas.count);
    bound->steps = OAR_NEW(&bound->arena, bound_step, plan->steps.count);
    if (!bound->bases || !bound->steps)
        return OAR_NO_MEMORY;

    for (size_t s = 0; s < plan->steps.count; s++) {
        const oar_step *step = &plan->steps.items[s];
        bound_step *mine = &bound->steps[s];

        mine->buffers = OAR_NEW(&bound->arena, oar_buffer, step->input_count + step->output_count);
        if (!mine->buffers)
            return OAR_NO_MEMORY;
        OAR_TRY(oar__find_queue(&executor->queues, step->device, &mine->queue));
        mine->binding = (oar_binding){
            .size = sizeof mine->binding,
            .candidate = step->option ? &step->option->candidate : NULL,
            .inputs = mine->buffers,
            .outputs = mine->buffers + step->input_count,
            .queue = mine->queue->handle,
            .threads = executor->family->settings.places.threads,
        };
    }
    return OAR_OK;
}

static oar_status create_bound(oar_executor *executor, const oar_tensor *inputs,
                               bound_plan **result)
{
    oar_shared_plan *shared;
    OAR_TRY(oar__acquire_plan(executor->family, inputs, &shared));

    oar_arena arena = {0};
    bound_plan *bound = OAR_NEW(&arena, bound_plan, 1);
    if (!bound) {
        oar__release_plan(executor->family, shared);
        return OAR_NO_MEMORY;
    }
    *bound = (bound_plan){.arena = arena, .shared = shared, .plan = &shared->plan};

    const oar_status status = add_steps(executor, bound);
    if (status == OAR_OK)
        *result = bound;
    else
        destroy_bound(executor, bound);
    return status;
}

/* Puts the plan for these inputs first. */
static oar_status bring_forward(oar_executor *executor, const oar_tensor *inputs)
{
    bound_plan **list = executor->bound, *bound = NULL;
    size_t at = 0;

    while (at < OAR_KEPT_PLANS && !(list[at] && oar__plan_fits(list[at]->plan, inputs)))
        at++;
    if (at < OAR_KEPT_PLANS) {
        bound = list[at];
    } else {
        OAR_TRY(create_bound(executor, inputs, &bound));
        destroy_bound(executor, list[--at]);
    }
    memmove(list + 1, list, at * sizeof *list);
    list[0] = bound;
    return OAR_OK;
}

oar_status oar__select_plan(oar_executor *executor, const oar_tensor *inputs, const oar_plan **plan)
{
    if (!executor->is_ready || !oar__plan_fits(executor->bound[0]->plan, inputs)) {
        executor->is_ready = false;
        OAR_TRY(bring_forward(executor, inputs));

        bound_plan *bound = executor->bound[0];
        if (!oar__keeps_device_blocks(&executor->workspace, bound->plan))
            for (size_t i = 0; i < OAR_KEPT_PLANS; i++)
                unbind(executor->bound[i]); /* instances hold on to device blocks */
        OAR_TRY(oar__reserve(&executor->workspace, bound->plan, bound->bases));
        locate_operands(bound);
        OAR_TRY(bind(bound));
        executor->is_ready = true;
    }
    *plan = executor->bound[0]->plan;
    return OAR_OK;
}

void oar__executor_clear(oar_executor *executor)
{
    for (size_t i = 0; i < OAR_KEPT_PLANS; i++)
        destroy_bound(executor, executor->bound[i]);
    oar__workspace_clear(&executor->workspace);
    oar__destroy_queues(&executor->queues);
}

/* ---- Running ---- */

static oar_status run_steps(oar_queue *queues, const bound_plan *bound, int32_t threads)
{
    for (size_t s = 0; s < bound->plan->steps.count; s++) {
        const oar_step *step = &bound->plan->steps.items[s];
        bound_step *mine = &bound->steps[s];

        if (oar__is_view(step))
            continue;
        mine->binding.threads = threads;
        OAR_TRY(oar__enter_queue(queues, mine->queue, step->touches_host));
        OAR_TRY(step->option ? oar__run(step->option, mine->instance, &mine->binding)
                             : oar__transfer(mine->queue, step->outputs[0]->form.device != NULL,
                                             mine->buffers[0], mine->buffers[1],
                                             step->outputs[0]->storage.width));
    }
    return OAR_OK;
}

static void deliver_outputs(const bound_plan *bound)
{
    const oar_plan *plan = bound->plan;

    for (size_t i = 0; i < plan->graph.outputs.count; i++) {
        void *port = bound->bases[plan->graph.inputs.count + i];
        const void *data = locate(bound, plan->outputs[i]).base;
        if (data && data != port)
            memcpy(port, data, plan->outputs[i]->storage.width);
    }
}

oar_status oar__execute(oar_executor *executor, void *const *ports)
{
    const bound_plan *bound = executor->bound[0];
    const size_t port_bytes = oar__port_count(bound->plan) * sizeof *ports;

    if (memcmp(bound->bases, ports, port_bytes) != 0) {
        memcpy(bound->bases, ports, port_bytes);
        locate_operands(bound);
    }

    const int32_t threads = oar__begin_run(executor->family->settings.places.threads);
    const oar_status status =
        oar__finish_queues(executor->queues, run_steps(executor->queues, bound, threads));
    oar__end_run();

    if (status == OAR_OK)
        deliver_outputs(bound);
    return status;
}
