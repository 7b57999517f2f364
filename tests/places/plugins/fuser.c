/* A plugin with a fused block: linear, and the relu that alone reads it. */
#include "elementwise.h"

static oar_status propose_block(const oar_request *request)
{
    const oar_node *linear = request->nodes[0];
    const oar_value *between = linear->outputs[0];

    if (!is_unary(linear, OAR_UNARY_LINEAR) || between->is_output || between->reader_count != 1 ||
        !is_unary(between->readers[0], OAR_UNARY_RELU))
        return OAR_OK;

    const oar_node *nodes[] = {linear, between->readers[0]};
    return core->propose(request, &(oar_candidate){
                                      .size = sizeof(oar_candidate),
                                      .name = "linear_relu",
                                      .nodes = nodes,
                                      .node_count = 2,
                                      .inputs = &(oar_operand){.value = linear->inputs[0]},
                                      .input_count = 1,
                                      .outputs = &(oar_operand){.value = nodes[1]->outputs[0]},
                                      .output_count = 1,
                                      .in_place = 1,
                                  });
}

static oar_status offer(void *device, const oar_request *request)
{
    const oar_candidate single = {.size = sizeof single, .name = "single"};

    (void)device;
    if (!is_elementwise(request->nodes[0]))
        return core->fail(OAR_UNSUPPORTED, "only linear, relu and add");

    const oar_status status = core->propose(request, &single);
    return status == OAR_OK ? propose_block(request) : status;
}

static oar_status run(void *instance, const oar_binding *binding)
{
    log_computing(binding->queue, "fuser", binding->candidate);
    return run_elements(instance, binding);
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static const oar_plugin plugin = {
        .size = sizeof plugin,
        .version = OAR_PLUGIN_VERSION,
        .list = list_host_device,
        .open = open_as_runtime,
        .offer = offer,
        .run = run,
    };
    core = services;
    return &plugin;
}
