/* Makes each step's kernel, and puts each constant into the forms that the steps read. */
#include "base/shape.h"
#include "base/status.h"
#include "graph/constants.h"
#include "plan/routes.h"

#include <string.h>

typedef struct conversion {
    oar_workshop *workshop;
    const oar_copy *copy;
} conversion;

static oar_status take_hop(oar_workshop *workshop, const oar_hop *hop, uint64_t bytes, void *from,
                           void *to)
{
    const oar_buffer source = {from, 0}, target = {to, 0};
    oar_queue *queue;

    if (hop->option)
        return oar__run_once(workshop, hop->option, &source, &target);
    OAR_TRY(oar__find_queue(&workshop->queues, hop->place->device, &queue));
    OAR_TRY(oar__enter_queue(workshop->queues, queue, true));
    return oar__finish_queues(
        workshop->queues, oar__transfer(queue, hop->form.device != NULL, source, target, bytes));
}

/* Fills `block` with the constant as it is after `hop`. */
static oar_status fill(oar_workshop *workshop, const oar_value *constant, const oar_hop *hop,
                       void *block)
{
    const oar_hop *previous = hop->previous;
    const size_t bytes = oar__tensor_bytes(hop->form.dtype, &constant->shape);

    if (!previous || !previous->previous) {
        const void *plain;
        OAR_TRY(oar__compute(workshop->graph, constant, &plain));
        if (previous)
            return take_hop(workshop, hop, bytes, (void *)plain, block);
        memcpy(block, plain, bytes);
        return OAR_OK;
    }

    oar_storage storage;
    void *halfway;
    OAR_TRY(oar__measure(previous->form, &constant->shape, &storage));
    OAR_TRY(oar__allocate_block(previous->form.device, &storage, &halfway));

    oar_status status = fill(workshop, constant, previous, halfway);
    if (status == OAR_OK)
        status = take_hop(workshop, hop, bytes, halfway, block);
    oar__free_block(previous->form.device, halfway);
    return status;
}

static oar_status convert(void *context, oar_stored *entry)
{
    const conversion *job = context;
    const oar_copy *copy = job->copy;
    void *block;

    OAR_TRY(oar__allocate_block(copy->form.device, &copy->storage, &block));

    const oar_status status =
        copy->hop ? fill(job->workshop, copy->value, copy->hop, block) : OAR_OK;
    if (status != OAR_OK) {
        oar__free_block(copy->form.device, block);
        return status;
    }
    entry->memory = copy->form.device;
    entry->packed = (oar_packed){.object = block, .bytes = oar__storage_bytes(&copy->storage)};
    return OAR_OK;
}

static oar_status place_constant(oar_workshop *workshop, oar_copy *copy)
{
    const oar_value_record *constant = oar__value(copy->value);
    const oar_value_record *source = oar__unreshaped(copy->value);

    /* Data that the model or the graph already has is used where it lies. */
    if (!source->recipe && oar__same_form(copy->form, oar__plain_form(copy->value))) {
        copy->constant = (void *)source->data;
        return OAR_OK;
    }

    const uintptr_t form[] = {(uintptr_t)copy->form.device, (uintptr_t)copy->form.dtype,
                              (uintptr_t)copy->form.layout};
    return oar__hold(workshop->holdings, oar__hash_more(constant->key, form, sizeof form), convert,
                     &(conversion){workshop, copy}, &copy->constant);
}

void oar__prepare_steps(oar_planner *planner)
{
    const oar_plan *plan = planner->plan;

    for (size_t i = 0; i < plan->copies.count; i++) {
        oar_copy *copy = plan->copies.items[i];
        if (oar__is_constant(copy)) {
            oar__require(planner->graph, place_constant(&planner->workshop, copy));
            oar__drop_bulk(planner->graph);
        }
        copy->hop = NULL; /* hops die with the planner */
    }
    for (size_t i = 0; i < plan->steps.count; i++) {
        oar_step *step = &plan->steps.items[i];
        if (!step->option || oar__is_view(step))
            continue;
        oar__require(planner->graph, oar__prepare(&planner->workshop, step->option, &step->kernel));
        step->is_prepared = true;
        oar__drop_bulk(planner->graph);
    }
}
