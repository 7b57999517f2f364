/* The inside of an oar_runtime: the plugins that were found, and their devices. */
#ifndef OAR_BACKEND_REGISTRY_H
#define OAR_BACKEND_REGISTRY_H

#include "base/arena.h"
#include "base/hash.h"

#include <oarlock/oarlock.h>
#include <oarlock/plugin.h>

#include <stdatomic.h>

typedef struct oar_backend oar_backend;

typedef struct oar_device {
    oar_backend *backend;
    const oar_plugin *plugin;
    const oar_device_info *info;
    oar_device_report report;
    uint32_t index;
    bool is_open;
    void *handle; /* the plugin's, once it is open */
} oar_device;

/* A plugin that was found, or that should have been. */
struct oar_backend {
    oar_runtime *runtime;
    const oar_plugin *plugin; /* NULL if it did not load */
    oar_plugin_report report;
    bool is_left_out; /* its package is not installed, which is no fault */
    bool is_listed;
    OAR_LIST(oar_device *) devices;
    const char **option_values; /* one for each of the plugin's names, or NULL if none is given */
};

struct oar_runtime {
    atomic_size_t references;
    oar_arena arena;
    OAR_LIST(oar_backend *) backends; /* in the order of the search */
    const char *cache_folder;
    atomic_bool has_warned_of_cache;
    oar_log_fn *log;
    void *log_context;
    const oar_backend *opening; /* the one that is in its `open` */
};

/* Fills a new runtime with the plugins of `path`, and then with the installed ones. */
oar_status oar__find_plugins(oar_runtime *runtime, const char *path);

/* Where the ".so" that ends a plugin's file starts, or NULL for another file. */
const char *oar__plugin_suffix(const char *file);

/* Whether it is one of Oarlock's own that configure left out, as for another processor. */
bool oar__is_unbuilt_plugin(const char *name);

/* NULL if no plugin has this name. */
oar_backend *oar__find_backend(const oar_runtime *runtime, const char *name);

/* Takes "PLUGIN.NAME=VALUE" for a new runtime that has found its plugins. */
oar_status oar__set_option(oar_runtime *runtime, const char *text);

/* oar_core.option */
const char *oar__option(const oar_runtime *runtime, const char *name);

/* The key of what `key` stands for, under the options that the backend was given. */
oar_key oar__hash_options(oar_key key, const oar_backend *backend);

/* These two do their work once, and any thread may call them. A backend with no device is no
 * failure: its report has the problem. */
oar_status oar__list_devices(oar_backend *backend);
oar_status oar__open_device(oar_device *device);

void oar__close_devices(oar_runtime *runtime);

static inline bool oar__has_own_memory(const oar_device *device)
{
    return device->plugin->allocate != NULL;
}

/* The names in a place: "fp16" (or the type's own name, if it is no precision), and "image". */
const char *oar__precision_name(oar_dtype dtype);
const char *oar__layout_name(const oar_plugin *plugin, int32_t layout);

void oar__log(const oar_runtime *runtime, oar_log_level level, const char *format, ...)
    OAR_PRINTF(3, 4);

#endif
