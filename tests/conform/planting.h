/* A plugin with one device, and an option `fault` that names what it is to do wrong. */
#ifndef TESTS_CONFORM_PLANTING_H
#define TESTS_CONFORM_PLANTING_H

#include <oarlock/plugin_helpers.h>

#include <string.h>

static const char *const option_names[] = {"fault"};
static const char *planted;

static inline bool has_fault(const char *name)
{
    return planted && strcmp(planted, name) == 0;
}

static inline oar_status open_device(const oar_runtime *runtime, uint32_t index, void **device)
{
    (void)index;
    planted = core->option(runtime, "fault");
    *device = has_fault("device_leak") ? core->allocate(1) : NULL;
    return OAR_OK;
}

static inline oar_status list_device(uint32_t index, const oar_device_info **info)
{
    static const oar_place place = {OAR_FLOAT32, PLANTED_LAYOUT};
    static const oar_device_info device = {sizeof device, "test device", &place, 1, 1, NULL};

    *info = &device;
    return index == 0 ? OAR_OK : FAIL(OAR_BAD_PLACE, "there is one device");
}

#endif
