#include "runtime/stage.h"

#include "base/memory.h"
#include "base/shape.h"

#include <string.h>

oar_status oar__make_stage(oar_stage_order order, oar_stage **stage)
{
    oar_stage *previous = order.previous, *made = oar__allocate(sizeof *made);

    if (!made)
        return OAR_NO_MEMORY;
    *made = (oar_stage){
        .previous = previous, .depth = previous ? previous->depth + 1 : 0, .references = 1};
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

bool oar__stage_fits(const oar_stage *stage, const oar_stage *previous, const oar_tensor *inputs)
{
    if (!stage || stage->previous != previous)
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
