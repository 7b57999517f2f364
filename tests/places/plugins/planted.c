/* A plugin with one fault on each of its devices. Its relu works in nhwc. */
#include "elementwise.h"

enum { FORGETS_BETA, COPIES_TO_NHWC, COPIES_FROM_NHWC, FAULT_COUNT };

static oar_status list(uint32_t index, const oar_device_info **info)
{
    return list_host_device(index < FAULT_COUNT ? 0 : index, info);
}

static oar_status open_device(const oar_runtime *runtime, uint32_t index, void **device)
{
    static int faults[] = {FORGETS_BETA, COPIES_TO_NHWC, COPIES_FROM_NHWC};

    (void)runtime;
    *device = &faults[index];
    return OAR_OK;
}

static oar_status propose(const oar_request *request, const char *name, int32_t from, int32_t to,
                          int32_t is_wrong)
{
    return core->propose(
        request, &(oar_candidate){.size = sizeof(oar_candidate),
                                  .name = name,
                                  .inputs = &(oar_operand){request->inputs[0], {.layout = from}},
                                  .outputs = &(oar_operand){request->outputs[0], {.layout = to}},
                                  .input_count = 1,
                                  .output_count = 1,
                                  .cost_us = 1e-6F,
                                  .variant = is_wrong});
}

static oar_status offer(void *device, const oar_request *request)
{
    const oar_node *node = request->nodes[0];
    const int fault = *(const int *)device;

    if (is_unary(node, OAR_UNARY_RELU))
        return propose(request, "relu", OAR_LAYOUT_NHWC, OAR_LAYOUT_NHWC, false);
    if (is_unary(node, OAR_UNARY_LINEAR) && fault == FORGETS_BETA)
        return propose(request, "planted_linear", OAR_LAYOUT_NCHW, OAR_LAYOUT_NCHW, true);
    if (node->op != OAR_OP_CONVERT || fault == FORGETS_BETA)
        return core->fail(OAR_UNSUPPORTED, "only linear and relu");

    const int32_t from = fault == COPIES_TO_NHWC ? OAR_LAYOUT_NCHW : OAR_LAYOUT_NHWC;
    const int32_t to = fault == COPIES_TO_NHWC ? OAR_LAYOUT_NHWC : OAR_LAYOUT_NCHW;
    if (node->attrs.convert.from.layout != from)
        return core->fail(OAR_UNSUPPORTED, "only the other way");
    return propose(request, "planted_copy", from, to, true);
}

static oar_status run(void *instance, const oar_binding *binding)
{
    const oar_node *node = binding->candidate->nodes[0];
    const float alpha = node->op == OAR_OP_UNARY ? node->attrs.unary.alpha : 1;
    const float *in = binding->inputs[0].base;
    float *out = binding->outputs[0].base;

    if (!binding->candidate->variant)
        return run_elements(instance, binding);
    for (int64_t i = 0; i < oar_shape_count(&node->outputs[0]->shape); i++)
        out[i] = alpha * in[i];
    return OAR_OK;
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static const oar_plugin plugin = {
        .size = sizeof plugin,
        .version = OAR_PLUGIN_VERSION,
        .list = list,
        .open = open_device,
        .offer = offer,
        .run = run,
    };
    core = services;
    return &plugin;
}
