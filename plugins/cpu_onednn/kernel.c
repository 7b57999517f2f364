#include "kernel.h"

/* Waking the team costs about as much as moving this many elements. */
#define TEAM_EFFORT 24576

void *new_state(kernel *self, size_t bytes)
{
    self->state = core->allocate(bytes);
    return self->state;
}

int32_t useful_threads(int32_t threads, int64_t effort)
{
    return effort < TEAM_EFFORT ? 1 : threads;
}

int32_t threads_for_items(int32_t threads, int64_t count, int64_t effort)
{
    return (int32_t)smaller(useful_threads(threads, effort), larger(count, 1));
}

void run_items(job *work, int64_t count, int64_t effort, oar_loop_fn *body)
{
    core->parallel_for(threads_for_items(work->binding->threads, count, effort), count, body, work);
}

oar_status propose(const oar_request *request, oar_candidate candidate, int32_t input_layout,
                   int32_t output_layout)
{
    oar_operand *inputs = core->allocate(request->input_count * sizeof *inputs);
    if (!inputs)
        return OAR_NO_MEMORY;

    const oar_operand output = {request->outputs[0], {.layout = output_layout}};
    float elements = (float)oar_shape_count(&output.value->shape);
    for (uint32_t i = 0; i < request->input_count; i++) {
        inputs[i] = (oar_operand){request->inputs[i], {.layout = input_layout}};
        elements += inputs[i].value ? (float)oar_shape_count(&inputs[i].value->shape) : 0;
    }

    candidate.size = sizeof candidate;
    candidate.inputs = inputs;
    candidate.input_count = request->input_count;
    candidate.outputs = &output;
    candidate.output_count = 1;
    if (candidate.cost_us == 0 && !candidate.is_view)
        candidate.cost_us = elements / ELEMENTS_PER_US;

    const oar_status status = core->propose(request, &candidate);
    core->free(inputs);
    return status;
}

oar_status propose_in_each_layout(const oar_request *request, oar_candidate candidate)
{
    for (int32_t layout = last_layout(&request->outputs[0]->shape); layout >= 0; layout--)
        TRY(propose(request, candidate, layout, layout));
    return OAR_OK;
}
