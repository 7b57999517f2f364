/* Makes each step's kernel, and puts each constant into the forms that the steps read. */
#include "base/status.h"
#include "graph/constants.h"
#include "plan/routes.h"

typedef struct conversion {
    oar_workshop *workshop;
    const oar_copy *copy;
} conversion;

static oar_status fill(const conversion *job, void *block)
{
    const void *plain;

    OAR_TRY(oar__compute(job->workshop->graph, job->copy->value, &plain));
    return oar__follow_route(job->workshop, job->copy->value, (oar_buffer){(void *)plain, 0},
                             job->copy->hop, block);
}

static oar_status convert(void *context, oar_stored *entry)
{
    const conversion *job = context;
    const oar_copy *copy = job->copy;
    void *block;

    OAR_TRY(oar__allocate_block(copy->form.device, &copy->storage, &block));

    const oar_status status = copy->hop ? fill(job, block) : OAR_OK;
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
        if (!step->work.option || oar__is_view(step))
            continue;
        oar__require(planner->graph,
                     oar__prepare(&planner->workshop, step->work.option, &step->kernel));
        step->is_prepared = true;
        oar__drop_bulk(planner->graph);
    }
}
