/* A plugin of the vector kernels in plain C. */
#include "../../plugins/simd/set.h"

extern const simd_set portable_set;

const oar_core *core;

static oar_status list_devices(uint32_t index, const oar_device_info **info)
{
    *info = portable_set.device;
    return index == 0 ? OAR_OK : core->fail(OAR_BAD_PLACE, "it has one device");
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static oar_plugin plugin;

    core = services;
    plugin = portable_set.calls;
    plugin.list = list_devices;
    return &plugin;
}
