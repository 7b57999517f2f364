#include "entry.h"

#include <stdlib.h>
#include <string.h>

const oar_core *core;

static const char *problem;
static oar_device_info device = {.size = sizeof device, .is_cpu = 1};

int allowed_level(const char *variable, const char *const *names, int count)
{
    const char *limit = getenv(variable);
    int allowed = 0;

    if (!limit || !*limit)
        return count - 1;
    while (allowed < count && strcmp(limit, names[allowed]) != 0)
        allowed++;
    return allowed;
}

static void describe_device(const char *name)
{
    static const oar_dtype precisions[] = {OAR_FLOAT32, OAR_INT8, OAR_FLOAT16, OAR_BFLOAT16};
    static oar_place places[LENGTH(precisions)];

    device.name = name;
    device.places = places;
    device.place_count = 0;
    for (size_t i = 0; i < LENGTH(precisions); i++)
        if (precisions[i] == OAR_FLOAT32 || has_precision(precisions[i]))
            places[device.place_count++] = (oar_place){precisions[i], OAR_LAYOUT_NHWC};
}

static oar_status list_devices(uint32_t index, const oar_device_info **info)
{
    if (problem || index > 0)
        return FAIL(OAR_BAD_PLACE, "%s", problem ? problem : "it has one device");
    *info = &device;
    return OAR_OK;
}

const oar_plugin *oar_plugin_entry(const oar_core *services)
{
    static oar_plugin plugin;
    const simd_processor processor = choose_processor();

    core = services;
    problem = processor.problem;
    describe_device(processor.name);

    /* Without a device, the core makes no call but `list`. */
    plugin = processor.set->calls;
    plugin.list = list_devices;
    return &plugin;
}
