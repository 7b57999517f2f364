/* Listing, naming, opening and closing the devices of a runtime. */
#include "backend/loader.h"
#include "backend/registry.h"
#include "base/status.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* A list that is longer has no end. */
#define MAX_DEVICES 256

/* Plugins are shared by all runtimes, and drivers do not like to be started twice at once. It
 * also guards each runtime's arena, once the runtime has been created. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

const char *oar__precision_name(oar_dtype dtype)
{
    return dtype == OAR_FLOAT32    ? "fp32"
           : dtype == OAR_FLOAT16  ? "fp16"
           : dtype == OAR_BFLOAT16 ? "bf16"
                                   : oar_dtype_name(dtype);
}

const char *oar__layout_name(const oar_plugin *plugin, int32_t layout)
{
    if (layout == OAR_LAYOUT_NCHW || layout == OAR_LAYOUT_NHWC)
        return layout == OAR_LAYOUT_NCHW ? "nchw" : "nhwc";

    const uint32_t index = (uint32_t)layout - OAR_LAYOUT_PRIVATE;
    return index < plugin->layout_count ? plugin->layout_names[index] : "unknown";
}

/* As users write it, such as "opencl:fp16:image". */
static const char *place_name(oar_arena *arena, const oar_device *device, oar_place place)
{
    char number[sizeof "@4294967295"] = "";

    if (device->index)
        snprintf(number, sizeof number, "@%u", device->index);
    return oar__arena_text(arena, "%s%s:%s:%s", device->backend->report.name, number,
                           oar__precision_name(place.precision),
                           oar__layout_name(device->plugin, place.layout));
}

static bool exists(const oar_plugin *plugin, oar_place place)
{
    return (place.precision == OAR_FLOAT32 || place.precision == OAR_FLOAT16 ||
            place.precision == OAR_BFLOAT16 || place.precision == OAR_INT8) &&
           (uint32_t)place.layout < OAR_LAYOUT_PRIVATE + plugin->layout_count;
}

/* What is wrong with a device's description, or NULL. */
static const char *find_flaw(const oar_plugin *plugin, const oar_device_info *info)
{
    if (!info || info->size < sizeof *info)
        return "no description, or too short a one";
    if (!info->name || !info->places || !info->place_count)
        return "no name or no place";
    for (uint32_t i = 0; i < info->place_count; i++) {
        if (!exists(plugin, info->places[i]))
            return "a precision or a layout that does not exist";
        for (uint32_t j = 0; j < i; j++)
            if (memcmp(&info->places[i], &info->places[j], sizeof(oar_place)) == 0)
                return "one place twice";
    }
    return NULL;
}

static oar_status add_device(oar_backend *backend, const oar_device_info *info)
{
    oar_arena *arena = &backend->runtime->arena;
    oar_device *device = OAR_NEW(arena, oar_device, 1);
    const char **places = OAR_NEW(arena, const char *, info->place_count);

    if (!device || !places)
        return OAR_NO_MEMORY;
    *device = (oar_device){
        .backend = backend,
        .plugin = backend->plugin,
        .info = info,
        .report = {info->name, info->is_cpu, places, info->place_count},
        .index = (uint32_t)backend->devices.count,
    };
    for (uint32_t i = 0; i < info->place_count; i++) {
        places[i] = place_name(arena, device, info->places[i]);
        if (!places[i])
            return OAR_NO_MEMORY;
    }
    return OAR_APPEND(arena, backend->devices, device) ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status list_next(oar_backend *backend)
{
    const uint32_t index = (uint32_t)backend->devices.count;
    const oar_device_info *info = NULL;

    OAR_TRY(oar__claim_driver(backend->plugin));
    oar__set_message("it lists no device");
    OAR_TRY(backend->plugin->list(index, &info));
    if (index == MAX_DEVICES)
        return oar__fail(OAR_BAD_PLUGIN, "it lists more than %d devices", MAX_DEVICES);

    const char *flaw = find_flaw(backend->plugin, info);
    return flaw ? oar__fail(OAR_BAD_PLUGIN, "its device %u has %s", index, flaw)
                : add_device(backend, info);
}

static oar_status list_locked(oar_backend *backend)
{
    oar_arena *arena = &backend->runtime->arena;
    oar_status status = OAR_OK;

    while (status == OAR_OK)
        status = list_next(backend);
    if (status == OAR_NO_MEMORY)
        return status;
    if (status == OAR_BAD_PLUGIN)
        backend->devices.count = 0;

    const size_t count = backend->devices.count;
    const oar_device_report **reports = OAR_NEW(arena, const oar_device_report *, count);
    backend->report.problem = count ? NULL : oar__arena_text(arena, "%s", oar__message());
    if (!reports || (!count && !backend->report.problem))
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        reports[i] = &backend->devices.items[i]->report;
    backend->report.devices = reports;
    backend->report.device_count = count;
    backend->is_listed = true;
    return OAR_OK;
}

oar_status oar__list_devices(oar_backend *backend)
{
    pthread_mutex_lock(&lock);
    const oar_status status =
        backend->plugin && !backend->is_listed ? list_locked(backend) : OAR_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

oar_status oar__open_device(oar_device *device)
{
    oar_runtime *runtime = device->backend->runtime;
    oar_status status = OAR_OK;

    OAR_TRY(oar__claim_driver(device->plugin));
    pthread_mutex_lock(&lock);
    if (!device->is_open) {
        runtime->opening = device->backend;
        if (device->plugin->open)
            status = device->plugin->open(runtime, device->index, &device->handle);
        runtime->opening = NULL;
        device->is_open = status == OAR_OK;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void oar__close_devices(oar_runtime *runtime)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < runtime->backends.count; i++) {
        const oar_backend *backend = runtime->backends.items[i];
        for (size_t j = 0; j < backend->devices.count; j++) {
            const oar_device *device = backend->devices.items[j];
            if (device->is_open && device->plugin->close &&
                oar__claim_driver(device->plugin) == OAR_OK)
                device->plugin->close(device->handle);
        }
    }
    pthread_mutex_unlock(&lock);
}
