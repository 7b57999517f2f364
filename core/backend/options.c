/* The options that an application gives to plugins. */
#include "backend/registry.h"
#include "base/status.h"

#include <string.h>

/* The position of a name, or the count of names if it is none. */
static uint32_t find_name(const oar_plugin *plugin, const char *name)
{
    uint32_t at = 0;

    while (at < plugin->option_count && strcmp(plugin->option_names[at], name) != 0)
        at++;
    return at;
}

static oar_status unknown_name(const oar_backend *backend, const char *name)
{
    const oar_plugin *plugin = backend->plugin;

    oar__set_message("unknown option '%s.%s': %s has %s", backend->report.name, name,
                     backend->report.name, plugin->option_count ? "only" : "no options");
    for (uint32_t i = 0; i < plugin->option_count; i++)
        oar__set_message("%s%s %s", oar__message(), i ? "," : "", plugin->option_names[i]);
    return OAR_BAD_ARGUMENT;
}

static oar_status set_value(oar_backend *backend, const char *name, const char *value)
{
    const uint32_t at = find_name(backend->plugin, name), count = backend->plugin->option_count;

    if (at == count)
        return unknown_name(backend, name);
    if (!backend->option_values)
        backend->option_values = OAR_NEW(&backend->runtime->arena, const char *, count);
    if (!backend->option_values)
        return OAR_NO_MEMORY;
    backend->option_values[at] = value;
    return OAR_OK;
}

oar_status oar__set_option(oar_runtime *runtime, const char *text)
{
    char *value = oar__arena_text(&runtime->arena, "%s", text);
    if (!value)
        return OAR_NO_MEMORY;

    /* A plugin's name may have dots, but an option's has none. */
    char *plugin = strsep(&value, "="), *name = strrchr(plugin, '.');
    if (!value || !name)
        return oar__fail(OAR_BAD_ARGUMENT, "the option '%s' is not PLUGIN.NAME=VALUE", text);
    *name++ = '\0';

    oar_backend *backend = oar__find_backend(runtime, plugin);
    if (!backend)
        return oar__fail(OAR_BAD_ARGUMENT, "unknown option '%s.%s': there is no plugin '%s'",
                         plugin, name, plugin);
    if (backend->plugin)
        return set_value(backend, name, value);

    /* As with its places, one configuration serves the machines that lack the plugin too. */
    oar__log(runtime, OAR_LOG_WARNING, "the option '%s.%s' is passed over: %s", plugin, name,
             backend->report.problem);
    return OAR_OK;
}

const char *oar__option(const oar_runtime *runtime, const char *name)
{
    const oar_backend *backend = runtime->opening;

    if (!backend || !backend->option_values)
        return NULL;

    const uint32_t at = find_name(backend->plugin, name);
    return at < backend->plugin->option_count ? backend->option_values[at] : NULL;
}

oar_key oar__hash_options(oar_key key, const oar_backend *backend)
{
    for (uint32_t i = 0; backend->option_values && i < backend->plugin->option_count; i++)
        if (backend->option_values[i])
            key = oar__hash_text(oar__hash_text(key, backend->plugin->option_names[i]),
                                 backend->option_values[i]);
    return key;
}
