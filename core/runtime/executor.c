#include "runtime/executor.h"

#include "base/memory.h"
#include "base/shape.h"
#include "base/status.h"
#include "base/threads.h"

#include <string.h>

/* What the executor has for the stages of one depth. */
typedef struct oar_depth {
    oar_kept_stages kept;
    oar_room room; /* what the stage hands to the next: two lists of tensors, and then data */
    const oar_tensor *handed;
} oar_depth;

oar_stage *oar__current_stage(const oar_executor *executor, size_t depth)
{
    return executor->depths.items[depth].kept.items[0].stage;
}

const oar_tensor *oar__stage_inputs(const oar_executor *executor, size_t depth,
                                    const oar_tensor *inputs)
{
    return depth ? executor->depths.items[depth - 1].handed : inputs;
}

static void drop_instance(oar_executor *executor, oar_kept_stage dropped)
{
    oar__instance_destroy(dropped.instance);
    if (dropped.stage)
        oar__release_stage(executor->family, dropped.stage);
}

void oar__executor_clear(oar_executor *executor)
{
    for (size_t depth = 0; depth < executor->depths.count; depth++) {
        for (size_t i = 0; i < OAR_KEPT_PLANS; i++)
            drop_instance(executor, executor->depths.items[depth].kept.items[i]);
        oar__free(executor->depths.items[depth].room.data);
    }
    oar__workspace_clear(&executor->workspace);
    oar__destroy_queues(&executor->queues);
    oar__arena_clear(&executor->arena);
}

/* ---- Getting a stage ready ---- */

static oar_status add_instance(oar_executor *executor, oar_kept_stages *kept, oar_stage *previous,
                               const oar_tensor *inputs)
{
    oar_family *family = executor->family;
    oar_kept_stage added;

    /* A race reads the inputs through queues of its own. */
    OAR_TRY(oar__finish_queues(executor->queues, OAR_OK));
    OAR_TRY(oar__acquire_stage(family, previous, inputs, &executor->loans, &added.stage));

    const oar_status status = oar__instance_create(
        added.stage, &executor->queues, family->settings.places.threads, &added.instance);
    if (status == OAR_OK)
        drop_instance(executor, oar__keep_stage(kept, added));
    else
        oar__release_stage(family, added.stage);
    return status;
}

static void unbind_all(oar_executor *executor)
{
    for (size_t depth = 0; depth < executor->depths.count; depth++) {
        const oar_kept_stage *kept = executor->depths.items[depth].kept.items;
        for (size_t i = 0; i < OAR_KEPT_PLANS && kept[i].instance; i++)
            oar__instance_unbind(kept[i].instance);
    }
}

void oar__forget_block(oar_executor *executor, const void *block)
{
    for (size_t depth = 0; depth < executor->depths.count; depth++) {
        const oar_kept_stage *kept = executor->depths.items[depth].kept.items;
        for (size_t i = 0; i < OAR_KEPT_PLANS && kept[i].instance; i++)
            oar__instance_forget(kept[i].instance, block);
    }
}

static oar_status get_ready(oar_executor *executor, oar_instance *instance)
{
    if (instance->is_ready && instance->generation == executor->workspace.generation)
        return OAR_OK;
    if (!oar__keeps_device_blocks(&executor->workspace, instance->plan))
        unbind_all(executor); /* plugins' instances hold on to device blocks */
    return oar__instance_bind(instance, &executor->workspace);
}

/* ---- Running ---- */

static oar_status run_instance(oar_executor *executor, oar_instance *instance,
                               const oar_tensor *inputs, const oar_tensor *outputs)
{
    instance->watcher = executor->watcher;

    const int32_t threads = oar__begin_run(executor->family->settings.places.threads);
    const oar_status status =
        oar__instance_run(instance, executor->queues, threads, inputs, outputs);

    oar__end_run();
    return status;
}

static void copy_output(const oar_instance *instance, size_t index, const oar_tensor *room)
{
    const void *data = oar__instance_output(instance, index);

    if (data && data != room->data && !instance->plan->outputs[index]->form.device)
        memcpy((void *)room->data, data, oar__tensor_bytes(room->dtype, &room->shape));
}

/* An output needs no room if it lies in something that lasts to the end of the run. */
static bool lasts(const oar_plan *plan, size_t output)
{
    const oar_copy *owner = oar__owner(plan->outputs[output]);
    return owner->constant || (owner->area < oar__port_count(plan) &&
                               owner->area != plan->graph.inputs.count + output);
}

static size_t room_for(const oar_plan *plan, size_t output)
{
    return lasts(plan, output) ? 0
                               : oar__round_up(plan->outputs[output]->storage.width, OAR_ALIGNMENT);
}

/* Runs a stage that is not the last, and lists what it hands on. */
static oar_status run_earlier_stage(oar_executor *executor, oar_depth *depth,
                                    const oar_tensor *inputs)
{
    oar_instance *instance = depth->kept.items[0].instance;
    const oar_plan *plan = instance->plan;
    const size_t count = plan->graph.outputs.count;
    const size_t list_bytes = oar__round_up(2 * count * sizeof(oar_tensor), OAR_ALIGNMENT);
    size_t bytes = list_bytes;

    for (size_t i = 0; i < count; i++)
        bytes += room_for(plan, i);
    OAR_TRY(oar__make_room(&depth->room, bytes));

    oar_tensor *rooms = depth->room.data, *handed = rooms + count;
    const char *next = (char *)depth->room.data + list_bytes;
    for (size_t i = 0; i < count; next += room_for(plan, i++))
        rooms[i] =
            (oar_tensor){plan->outputs[i]->value->dtype, plan->outputs[i]->value->shape, next};

    OAR_TRY(run_instance(executor, instance, inputs, rooms));
    for (size_t i = 0; i < count; i++) {
        handed[i] = rooms[i];
        if (lasts(plan, i))
            handed[i].data = oar__instance_output(instance, i);
        else
            copy_output(instance, i, &rooms[i]);
    }
    depth->handed = handed;
    return OAR_OK;
}

oar_status oar__reach_last_stage(oar_executor *executor, const oar_tensor *inputs)
{
    oar_stage *previous = NULL;

    for (executor->last = 0;; executor->last++) {
        if (executor->last == executor->depths.count &&
            !OAR_APPEND(&executor->arena, executor->depths, (oar_depth){0}))
            return OAR_NO_MEMORY;

        oar_depth *depth = &executor->depths.items[executor->last];
        if (!oar__recall_stage(&depth->kept, previous, inputs, &executor->loans))
            OAR_TRY(add_instance(executor, &depth->kept, previous, inputs));
        OAR_TRY(get_ready(executor, depth->kept.items[0].instance));
        if (oar__is_last(depth->kept.items[0].stage))
            return OAR_OK;

        OAR_TRY(run_earlier_stage(executor, depth, inputs));
        previous = depth->kept.items[0].stage;
        inputs = depth->handed;
    }
}

oar_status oar__run_last_stage(oar_executor *executor, const oar_tensor *inputs,
                               const oar_tensor *outputs)
{
    oar_instance *instance = executor->depths.items[executor->last].kept.items[0].instance;

    OAR_TRY(run_instance(executor, instance, oar__stage_inputs(executor, executor->last, inputs),
                         outputs));
    for (size_t i = 0; i < instance->plan->graph.outputs.count; i++)
        copy_output(instance, i, &outputs[i]);
    return OAR_OK;
}
