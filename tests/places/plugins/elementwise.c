#include "elementwise.h"

const oar_core *core;

bool is_unary(const oar_node *node, int32_t kind)
{
    return node->op == OAR_OP_UNARY && node->attrs.unary.kind == kind;
}

bool is_elementwise(const oar_node *node)
{
    if (node->outputs[0]->dtype != OAR_FLOAT32)
        return false;
    if (node->op == OAR_OP_BINARY)
        return node->attrs.binary.kind == OAR_BINARY_ADD &&
               oar_shape_equal(&node->inputs[0]->shape, &node->inputs[1]->shape);
    return is_unary(node, OAR_UNARY_LINEAR) || is_unary(node, OAR_UNARY_RELU);
}

static float element_of(const oar_value *value, int64_t index, const oar_candidate *candidate,
                        const oar_buffer *inputs)
{
    for (uint32_t i = 0; i < candidate->input_count; i++)
        if (candidate->inputs[i].value == value)
            return ((const float *)inputs[i].base)[index];

    const oar_node *node = value->producer;
    const float x = element_of(node->inputs[0], index, candidate, inputs);
    if (node->op == OAR_OP_BINARY)
        return x + element_of(node->inputs[1], index, candidate, inputs);
    if (is_unary(node, OAR_UNARY_RELU))
        return x < 0 ? 0 : x;
    return node->attrs.unary.alpha * x + node->attrs.unary.beta;
}

void compute_elements(const oar_candidate *candidate, const oar_buffer *inputs,
                      const oar_buffer *outputs)
{
    for (uint32_t i = 0; i < candidate->output_count; i++) {
        const oar_value *value = candidate->outputs[i].value;
        float *out = outputs[i].base;

        for (int64_t index = 0; index < oar_shape_count(&value->shape); index++)
            out[index] = element_of(value, index, candidate, inputs);
    }
}

void log_computing(const oar_runtime *runtime, const char *plugin, const oar_candidate *candidate)
{
    const oar_node *node = candidate->nodes[0];
    const char *op = candidate->node_count > 1        ? "block"
                     : node->op == OAR_OP_MATMUL      ? "matmul"
                     : node->op == OAR_OP_BINARY      ? "add"
                     : is_unary(node, OAR_UNARY_RELU) ? "relu"
                                                      : "linear";

    core->log(runtime, OAR_LOG_INFO, "%s: compute %s %d", plugin, op,
              (int)oar_shape_count(&node->outputs[0]->shape));
}

oar_status open_as_runtime(const oar_runtime *runtime, uint32_t index, void **device)
{
    (void)index;
    *device = (void *)runtime;
    return OAR_OK;
}

oar_status list_host_device(uint32_t index, const oar_device_info **info)
{
    static const oar_place place = {OAR_FLOAT32, OAR_LAYOUT_NCHW};
    static const oar_device_info device = {sizeof device, "test processor", &place, 1, 1, NULL};

    *info = &device;
    return index == 0 ? OAR_OK : core->fail(OAR_BAD_PLACE, "there is one device");
}

oar_status run_elements(void *instance, const oar_binding *binding)
{
    (void)instance;
    compute_elements(binding->candidate, binding->inputs, binding->outputs);
    return OAR_OK;
}
