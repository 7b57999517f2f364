#include "neighbours.h"

#define MOST_OPERANDS 3

oar_status propose_in(const oar_request *request, oar_candidate candidate, int32_t layout)
{
    const oar_operand output = {request->outputs[0], {.layout = layout}};
    oar_operand inputs[MOST_OPERANDS];

    for (uint32_t i = 0; i < request->input_count; i++) {
        const oar_value *value = request->inputs[i];
        const bool is_alike = value && value->shape.rank == output.value->shape.rank;
        inputs[i] = (oar_operand){value, {.layout = is_alike ? layout : OAR_LAYOUT_NCHW}};
    }
    candidate.size = sizeof candidate;
    candidate.inputs = inputs;
    candidate.input_count = request->input_count;
    candidate.outputs = &output;
    candidate.output_count = 1;
    return core->propose(request, &candidate);
}
