/* The public functions of oar_runtime. */
#include "backend/registry.h"
#include "base/cache.h"
#include "runtime/entry.h"

#include <stdlib.h>

const char *oar_version(void)
{
    return PACKAGE_VERSION;
}

static oar_status start(oar_runtime *runtime, const oar_runtime_options *options)
{
    runtime->log = options->log;
    runtime->log_context = options->log_context;
    runtime->cache_folder = options->cache_folder
                                ? oar__arena_text(&runtime->arena, "%s", options->cache_folder)
                                : oar__default_cache_folder(&runtime->arena);
    if (!runtime->cache_folder)
        return OAR_NO_MEMORY;
    OAR_TRY(oar__find_plugins(runtime, options->plugin_path
                                           ? options->plugin_path
                                           : secure_getenv("OARLOCK_PLUGIN_PATH")));

    for (size_t i = 0; i < options->plugin_option_count; i++) {
        if (!options->plugin_options || !options->plugin_options[i])
            return oar__fail(OAR_BAD_ARGUMENT, "plugin option %zu is NULL", i);
        OAR_TRY(oar__set_option(runtime, options->plugin_options[i]));
    }
    return OAR_OK;
}

oar_status oar_runtime_create(const oar_runtime_options *options, oar_runtime **runtime)
{
    oar_runtime_options chosen;

    OAR_REQUIRE_ARGUMENT(runtime);
    *runtime = NULL;
    OAR_ENTER();
    OAR_TRY(oar__read_options(&chosen, sizeof chosen, options));

    oar_runtime *made = oar__allocate(sizeof *made);
    if (!made)
        return OAR_NO_MEMORY;
    atomic_init(&made->references, 1);

    const oar_status status = start(made, &chosen);
    if (status == OAR_OK)
        *runtime = made;
    else
        oar_runtime_destroy(made);
    return status;
}

void oar_runtime_destroy(oar_runtime *runtime)
{
    if (!runtime || oar__check_process() != OAR_OK || atomic_fetch_sub(&runtime->references, 1) > 1)
        return;
    OAR_VISIT();
    oar__close_devices(runtime);
    oar__arena_clear(&runtime->arena);
    oar__free(runtime);
}

size_t oar_runtime_plugin_count(const oar_runtime *runtime)
{
    return runtime ? runtime->backends.count : 0;
}

oar_status oar_runtime_plugin(oar_runtime *runtime, size_t index, const oar_plugin_report **report)
{
    OAR_REQUIRE_ARGUMENT(report);
    *report = NULL;
    OAR_REQUIRE_ARGUMENT(runtime);
    OAR_ENTER();
    if (index >= runtime->backends.count)
        return oar__fail(OAR_BAD_ARGUMENT, "there is no plugin %zu, only %zu in all", index,
                         runtime->backends.count);

    OAR_TRY(oar__list_devices(runtime->backends.items[index]));
    *report = &runtime->backends.items[index]->report;
    return OAR_OK;
}
