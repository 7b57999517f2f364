#include "runtime/stage.h"

#include "base/memory.h"
#include "base/shape.h"

#include <string.h>

oar_status oar__make_stage(oar_stage_order order, oar_stage **stage)
{
    oar_stage *previous = order.previous, *made = oar__allocate(sizeof *made);

    if (!made)
        return OAR_NO_MEMORY;
    *made = (oar_stage){.previous = previous,
                        .depth = previous ? previous->depth + 1 : 0,
                        .loans = order.job.loans.key,
                        .references = 1};
    if (previous)
        previous->references++;

    order.trace.from = previous ? &previous->end : NULL;
    order.trace.to = &made->end;
    order.job.lower = oar__lower_stage;
    order.job.context = &order.trace;
    order.job.depth = made->depth;

    const oar_status status = oar__make_plan(&order.job, &made->plan);
    if (status == OAR_OK)
        *stage = made;
    else
        oar__drop_stage(made);
    return status;
}

void oar__drop_stage(oar_stage *stage)
{
    while (stage && --stage->references == 0) {
        oar_stage *previous = stage->previous;
        oar__plan_clear(&stage->plan);
        oar__free(stage);
        stage = previous;
    }
}

/* ---- Keeping them ---- */

static bool fits(const oar_stage *stage, const oar_stage *previous, const oar_tensor *inputs,
                 const oar_loans *loans)
{
    if (!stage || stage->previous != previous || !oar__same_key(stage->loans, loans->key))
        return false;

    for (size_t i = 0; i < stage->plan.graph.inputs.count; i++) {
        const oar_value *planned = stage->plan.graph.inputs.items[i];
        if (planned->dtype != inputs[i].dtype ||
            !oar_shape_equal(&planned->shape, &inputs[i].shape))
            return false;
        if (oar__value(planned)->is_consulted &&
            memcmp(oar__value(planned)->contents, inputs[i].data,
                   oar__tensor_bytes(planned->dtype, &planned->shape)) != 0)
            return false;
    }
    return true;
}

/* Returns what stood at `freed`. */
static oar_kept_stage put_first(oar_kept_stages *kept, oar_kept_stage first, size_t freed)
{
    const oar_kept_stage replaced = kept->items[freed];

    memmove(kept->items + 1, kept->items, freed * sizeof *kept->items);
    kept->items[0] = first;
    return replaced;
}

bool oar__recall_stage(oar_kept_stages *kept, const oar_stage *previous, const oar_tensor *inputs,
                       const oar_loans *loans)
{
    for (size_t at = 0; at < OAR_KEPT_PLANS; at++) {
        if (fits(kept->items[at].stage, previous, inputs, loans)) {
            put_first(kept, kept->items[at], at);
            return true;
        }
    }
    return false;
}

oar_kept_stage oar__keep_stage(oar_kept_stages *kept, oar_kept_stage added)
{
    return put_first(kept, added, OAR_KEPT_PLANS - 1);
}
