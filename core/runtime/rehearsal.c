#include "runtime/rehearsal.h"

#include "base/shape.h"
#include "base/status.h"

#include <string.h>

typedef struct rehearsal {
    oar_predictor *predictor;
    const oar_watcher *watcher;
    oar_arena arena;
    const oar_stage **stages; /* as the report has them */
    size_t stage_count;
    oar_tensor *inputs, *outputs;
    size_t input_count, used_up_count; /* a run may overwrite the first so many, on the host */
    size_t output_count;
    oar_workspace output_blocks;
} rehearsal;

static bool is_used_up(const rehearsal *r, size_t input)
{
    return input < r->used_up_count && !r->predictor->inputs.ports[input].block;
}

static oar_status give_room(rehearsal *r, oar_tensor *tensor)
{
    tensor->data = oar__arena_aligned(&r->arena, oar__tensor_bytes(tensor->dtype, &tensor->shape));
    return tensor->data ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status set_up(rehearsal *r)
{
    const oar_executor *executor = &r->predictor->executor;
    const oar_plan *first = &oar__current_stage(executor, 0)->plan;
    const oar_graph *last = &oar__current_stage(executor, executor->last)->plan.graph;

    r->stage_count = executor->last + 1;
    r->input_count = first->graph.inputs.count;
    r->used_up_count = first->reuse == OAR_REUSE_ALL ? r->predictor->inputs.count : 0;
    r->stages = OAR_NEW(&r->arena, const oar_stage *, r->stage_count);
    r->inputs = OAR_NEW(&r->arena, oar_tensor, r->input_count);
    r->outputs = OAR_NEW(&r->arena, oar_tensor, last->outputs.count);
    if (!r->stages || !r->inputs || !r->outputs)
        return OAR_NO_MEMORY;

    for (size_t i = 0; i < r->stage_count; i++)
        r->stages[i] = oar__current_stage(executor, i);
    for (size_t i = 0; i < r->input_count; i++) {
        r->inputs[i] = r->predictor->inputs.tensors[i];
        if (is_used_up(r, i))
            OAR_TRY(give_room(r, &r->inputs[i]));
    }
    for (size_t i = 0; i < last->outputs.count; i++) {
        const oar_value *output = last->outputs.items[i];
        r->outputs[i] = (oar_tensor){output->dtype, output->shape, NULL};
        OAR_TRY(give_room(r, &r->outputs[i]));
    }
    r->output_count = last->outputs.count;
    return oar__reserve_outputs(&r->output_blocks, &r->stages[executor->last]->plan, r->outputs);
}

/* Only a kernel whose results vary from run to run can lead to another stage than the report's. */
static oar_status begin_stage(void *context, const oar_stage *stage)
{
    const rehearsal *r = context;

    if (stage->depth >= r->stage_count || stage != r->stages[stage->depth])
        return oar__fail(OAR_DEVICE_FAILED, "the same inputs gave other shapes in stage %zu",
                         stage->depth);
    return r->watcher->begin_stage ? r->watcher->begin_stage(r->watcher->context, stage) : OAR_OK;
}

static oar_status run_step(void *context, const oar_watched_step *step)
{
    const oar_watcher *watcher = ((const rehearsal *)context)->watcher;
    return watcher->run_step(watcher->context, step);
}

static oar_status run_once(const rehearsal *r)
{
    oar_executor *executor = &r->predictor->executor;

    for (size_t i = 0; i < r->used_up_count; i++) {
        const oar_tensor *input = &r->predictor->inputs.tensors[i];
        if (is_used_up(r, i) && oar_shape_count(&input->shape))
            memcpy((void *)r->inputs[i].data, input->data,
                   oar__tensor_bytes(input->dtype, &input->shape));
    }
    OAR_TRY(oar__reach_last_stage(executor, r->inputs));
    return oar__run_last_stage(executor, r->inputs, r->outputs);
}

oar_status oar__rehearse(oar_predictor *predictor, const oar_watcher *watcher, size_t runs)
{
    rehearsal r = {.predictor = predictor, .watcher = watcher};
    oar_status status = set_up(&r);

    predictor->executor.watcher = &(oar_watcher){begin_stage, run_step, &r};
    for (size_t i = 0; i < runs && status == OAR_OK; i++)
        status = run_once(&r);
    predictor->executor.watcher = NULL;
    for (size_t i = 0; r.output_blocks.blocks && i < r.output_count; i++)
        oar__forget_block(&predictor->executor, r.outputs[i].data);
    oar__workspace_clear(&r.output_blocks);
    oar__arena_clear(&r.arena);
    return status;
}
