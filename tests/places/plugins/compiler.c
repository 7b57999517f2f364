/* A graph compiler: it takes any region of element-wise ops, and keeps nothing that is inside. */
#include "elementwise.h"

static oar_status offer(void *device, const oar_request *request)
{
    (void)device;
    for (uint32_t i = 0; i < request->node_count; i++)
        if (!is_elementwise(request->nodes[i]))
            return core->fail(OAR_UNSUPPORTED, "only linear, relu and add");
    return core->propose(request,
                         &(oar_candidate){.size = sizeof(oar_candidate), .name = "region"});
}

static oar_status run(void *instance, const oar_binding *binding)
{
    log_computing(binding->queue, "compiler", binding->candidate);
    return run_elements(instance, binding);
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static const oar_plugin plugin = {
        .size = sizeof plugin,
        .version = OAR_PLUGIN_VERSION,
        .compiles_regions = 1,
        .list = list_host_device,
        .open = open_as_runtime,
        .offer = offer,
        .run = run,
    };
    core = services;
    return &plugin;
}
