#include "light.h"

#include "../low/offers.h"
#include "../neighbours.h"

static bool is_narrow(const oar_operand *operand)
{
    return operand->form.dtype != OAR_FLOAT32;
}

static oar_operand narrowed(const oar_request *request, const oar_operand *operand)
{
    return low_operand(request, operand->value, operand->form.layout, true);
}

/* False if the place cannot hold one of the images. */
static bool narrow_images(const oar_request *request, const oar_candidate *candidate,
                          uint32_t images, oar_operand *inputs)
{
    for (uint32_t i = 0; i < candidate->input_count; i++) {
        inputs[i] =
            images >> i & 1 ? narrowed(request, &candidate->inputs[i]) : candidate->inputs[i];
        if (images >> i & 1 && !is_narrow(&inputs[i]))
            return false;
    }
    return true;
}

static oar_status propose_result(const oar_request *request, oar_candidate candidate, light_op op,
                                 const oar_operand *output)
{
    candidate.size = sizeof candidate;
    candidate.outputs = output;
    candidate.output_count = 1;
    if (candidate.inputs->form.dtype != output->form.dtype)
        candidate.in_place = 0;
    candidate.cost_us = op.cost(&candidate);
    return core->propose(request, &candidate);
}

static oar_status propose_results(const oar_request *request, oar_candidate candidate, light_op op)
{
    const oar_operand narrow = narrowed(request, candidate.outputs);
    const oar_node *nodes[MOST_LIGHT_OPERANDS + 2];
    ending steps = {.output = narrow.value};

    TRY(propose_result(request, candidate, op, candidate.outputs));
    if (op.has_float_result)
        return OAR_OK;
    if (is_narrow(&narrow))
        TRY(propose_result(request, candidate, op, &narrow));
    if (request->place.precision != OAR_INT8 || !take_snap(&steps))
        return OAR_OK;

    const oar_operand snapped = low_operand(request, steps.output, narrow.form.layout, true);
    for (uint32_t i = 0; i < candidate.node_count; i++)
        nodes[i] = candidate.nodes[i];
    nodes[candidate.node_count++] = steps.nodes[0];
    candidate.nodes = nodes;
    return is_narrow(&snapped) ? propose_result(request, candidate, op, &snapped) : OAR_OK;
}

oar_status propose_light(const oar_request *request, oar_candidate candidate, light_op op)
{
    oar_operand inputs[MOST_LIGHT_OPERANDS] = {0};
    const bool has_narrow_images = narrow_images(request, &candidate, op.images, inputs);
    const oar_operand result = narrowed(request, candidate.outputs);

    if (request->place.precision == OAR_INT8 && !has_narrow_images &&
        (op.has_float_result || !is_narrow(&result)))
        return core->fail(OAR_UNSUPPORTED, "its tensors have no ranges, so they stay float32");
    TRY(propose_results(request, candidate, op));
    candidate.inputs = inputs;
    return has_narrow_images ? propose_results(request, candidate, op) : OAR_OK;
}

held light_output(const job *work, int64_t columns)
{
    ending steps = {.output = work->kernel->node->outputs[0]};
    held output = held_output(work, columns);

    if (ends_in_snap(work->kernel->candidate) && take_snap(&steps))
        output.grid = steps.last;
    return output;
}

oar_status propose_pooling(const oar_request *request, oar_candidate candidate, light_op op)
{
    const oar_operand output = in_nhwc(request->outputs[0]);
    const oar_operand input = in_nhwc(request->inputs[0]);

    candidate.nodes = request->nodes;
    candidate.node_count = candidate.input_count = 1;
    candidate.inputs = &input;
    candidate.outputs = &output;
    return propose_light(request, candidate, op);
}
