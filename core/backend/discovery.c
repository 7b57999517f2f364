/* Finding the plugins of a runtime. NAME.so is the plugin NAME, and the first of a name wins. */
#include "backend/loader.h"
#include "backend/registry.h"
#include "base/file.h"
#include "base/status.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static char installed_folder[PATH_MAX + sizeof "/oarlock"];

/* The folder "oarlock" beside this library. The library's path may be relative, so it is resolved
 * on loading, before the program can change its working directory. */
__attribute__((constructor)) static void locate_installed_folder(void)
{
    char library[PATH_MAX];
    Dl_info info;

    if (dladdr(installed_folder, &info) && realpath(info.dli_fname, library))
        snprintf(installed_folder, sizeof installed_folder, "%s/oarlock", dirname(library));
}

oar_backend *oar__find_backend(const oar_runtime *runtime, const char *name)
{
    for (size_t i = 0; i < runtime->backends.count; i++)
        if (strcmp(runtime->backends.items[i]->report.name, name) == 0)
            return runtime->backends.items[i];
    return NULL;
}

/* Adds a backend unless its name is taken. With no `path`, its file is missing. */
static oar_status add_backend(oar_runtime *runtime, const char *name, const char *path)
{
    if (oar__find_backend(runtime, name))
        return OAR_OK;

    oar_backend *backend = OAR_NEW(&runtime->arena, oar_backend, 1);
    if (!backend || !OAR_APPEND(&runtime->arena, runtime->backends, backend))
        return OAR_NO_MEMORY;
    *backend = (oar_backend){.runtime = runtime, .report = {.name = name, .path = path}};

    const oar_status status =
        path ? oar__load_plugin(path, &backend->plugin)
             : oar__fail(OAR_BAD_PLUGIN, "its file is missing: there is no %s.so in '%s'", name,
                         installed_folder);
    if (status == OAR_OK || status == OAR_NO_MEMORY)
        return status;
    backend->report.problem = oar__arena_text(&runtime->arena, "%s", oar__message());
    return backend->report.problem ? OAR_OK : OAR_NO_MEMORY;
}

/* As with PATH, a folder that cannot be read is passed over. */
static oar_status search_folder(oar_runtime *runtime, const char *given)
{
    char folder[PATH_MAX];
    const char **files;
    size_t count;

    if (!realpath(given, folder))
        return OAR_OK;

    const oar_status status = oar__list_folder(&runtime->arena, folder, &files, &count);
    if (status != OAR_OK)
        return status == OAR_NO_MEMORY ? status : OAR_OK;

    for (size_t i = 0; i < count; i++) {
        const char *suffix = strrchr(files[i], '.');
        if (!suffix || strcmp(suffix, ".so") != 0)
            continue;

        const char *name =
            oar__arena_text(&runtime->arena, "%.*s", (int)(suffix - files[i]), files[i]);
        const char *path = oar__arena_text(&runtime->arena, "%s/%s", folder, files[i]);
        OAR_TRY(name && path ? add_backend(runtime, name, path) : OAR_NO_MEMORY);
    }
    return OAR_OK;
}

oar_status oar__find_plugins(oar_runtime *runtime, const char *path)
{
    char *folders = oar__arena_text(&runtime->arena, "%s", path ? path : "");
    char *built = oar__arena_text(&runtime->arena, "%s", OAR_BUILT_PLUGINS);
    char *rest;

    if (!folders || !built)
        return OAR_NO_MEMORY;
    for (char *folder = strtok_r(folders, ":", &rest); folder; folder = strtok_r(NULL, ":", &rest))
        OAR_TRY(search_folder(runtime, folder));
    OAR_TRY(search_folder(runtime, installed_folder));

    /* The build tells which plugins it made, so that a deleted one can be reported. */
    for (char *name = strtok_r(built, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
        OAR_TRY(add_backend(runtime, name, NULL));
    return OAR_OK;
}
