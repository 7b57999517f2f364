/* convert: the steps between the public forms in host memory. Each changes one thing. */
#include "host.h"

static oar_status propose_step(const oar_request *request, oar_candidate candidate,
                               const char *name, oar_form to)
{
    const oar_operand input = {request->inputs[0], request->nodes[0]->attrs.convert.from};
    const oar_operand output = {request->outputs[0], to};

    candidate.name = name;
    candidate.inputs = &input;
    candidate.outputs = &output;
    candidate.input_count = candidate.output_count = 1;
    return core->propose(request, &candidate);
}

oar_status host_offer_convert(const oar_request *request, oar_candidate *candidate)
{
    static const struct {
        oar_dtype from, to;
        const char *name;
    } precisions[] = {
        {OAR_FLOAT32, OAR_FLOAT16, "float32_to_float16"},
        {OAR_FLOAT32, OAR_BFLOAT16, "float32_to_bfloat16"},
        {OAR_FLOAT16, OAR_FLOAT32, "float16_to_float32"},
        {OAR_BFLOAT16, OAR_FLOAT32, "bfloat16_to_float32"},
        {OAR_FLOAT32, OAR_UINT8, "float32_to_uint8"},
        {OAR_UINT8, OAR_FLOAT32, "uint8_to_float32"},
    };
    const oar_form from = request->nodes[0]->attrs.convert.from;
    if (from.memory != OAR_MEMORY_HOST || from.layout >= OAR_LAYOUT_PRIVATE)
        return core->fail(OAR_UNSUPPORTED, "only nchw and nhwc in host memory are converted");

    const bool has_bytes = request->inputs[0]->quantization.scale > 0;
    const bool is_nchw = from.layout == OAR_LAYOUT_NCHW;
    const oar_form turned = {from.memory, from.dtype, is_nchw ? OAR_LAYOUT_NHWC : OAR_LAYOUT_NCHW};
    oar_status status =
        propose_step(request, *candidate, is_nchw ? "nchw_to_nhwc" : "nhwc_to_nchw", turned);

    if (request->inputs[0]->dtype != OAR_FLOAT32) /* no other value is held in another type */
        return status;
    for (size_t i = 0; status == OAR_OK && i < LENGTH(precisions); i++)
        if (precisions[i].from == from.dtype &&
            (has_bytes || (from.dtype != OAR_UINT8 && precisions[i].to != OAR_UINT8)))
            status = propose_step(request, *candidate, precisions[i].name,
                                  (oar_form){from.memory, precisions[i].to, from.layout});
    return status;
}

/* Either way, the channels of each picture change places with its positions. */
static void change_layout(const host_call *call, int32_t from)
{
    const oar_shape *shape = host_input(call, 0).shape;
    const int64_t batch = shape->rank > 0 ? shape->dims[0] : 1;
    const int64_t channels = shape->rank > 1 ? shape->dims[1] : 1;
    const int64_t positions = oar_shape_product(shape, 2, shape->rank);
    const oar_shape nchw = {3, {batch, channels, positions}};
    const oar_shape nhwc = {3, {batch, positions, channels}};

    host_permute(call, from == OAR_LAYOUT_NCHW ? &nchw : &nhwc, (const int32_t[]){0, 2, 1});
}

void host_convert(const host_call *call)
{
    const oar_candidate *candidate = call->binding->candidate;
    const oar_form from = candidate->inputs[0].form, to = candidate->outputs[0].form;

    if (from.dtype == to.dtype)
        change_layout(call, from.layout);
    else if (from.dtype == OAR_UINT8 || to.dtype == OAR_UINT8)
        host_convert_bytes(call);
    else
        host_cast(call);
}
