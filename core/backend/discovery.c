/* Finding the plugins of a runtime. NAME.so is the plugin NAME, and the first of a name wins. */
#include "backend/loader.h"
#include "backend/registry.h"
#include "base/file.h"
#include "base/status.h"
#include "base/words.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#ifndef OAR_HAS_PLUGIN_PACKAGES
#define OAR_HAS_PLUGIN_PACKAGES false
#endif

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

bool oar__is_unbuilt_plugin(const char *name)
{
    return oar__has_word(OAR_UNBUILT_PLUGINS, name);
}

static oar_status explain_absence(const char *name)
{
    char package[NAME_MAX];

    if (!OAR_HAS_PLUGIN_PACKAGES)
        return oar__fail(OAR_BAD_PLUGIN, "its file is missing: there is no %s.so in '%s'", name,
                         installed_folder);

    snprintf(package, sizeof package, "oarlock-plugin-%s", name);
    for (char *underscore = package; (underscore = strchr(underscore, '_'));)
        *underscore = '-';
    return oar__fail(OAR_BAD_PLUGIN, "it is not installed; the package %s has it", package);
}

/* With no `path`, its file is missing. */
static oar_status load_named(const char *name, const char *path, const oar_plugin **loaded)
{
    const oar_plugin *plugin;

    if (!path)
        return explain_absence(name);
    if (strpbrk(name, ",:@"))
        return oar__fail(OAR_BAD_PLUGIN, "no place could name it, as its name has , : or @ in it");
    OAR_TRY(oar__load_plugin(path, &plugin));
    if (plugin->role == OAR_ROLE_REFERENCE && strcmp(name, "host") != 0)
        return oar__fail(OAR_BAD_PLUGIN, "its role is the reference, which only host may be");
    *loaded = plugin;
    return OAR_OK;
}

/* Adds a backend unless its name is taken. */
static oar_status add_backend(oar_runtime *runtime, const char *name, const char *path)
{
    if (oar__find_backend(runtime, name))
        return OAR_OK;

    oar_backend *backend = OAR_NEW(&runtime->arena, oar_backend, 1);
    if (!backend || !OAR_APPEND(&runtime->arena, runtime->backends, backend))
        return OAR_NO_MEMORY;
    *backend = (oar_backend){.runtime = runtime, .report = {.name = name, .path = path}};
    backend->is_left_out = OAR_HAS_PLUGIN_PACKAGES && !path;

    const oar_status status = load_named(name, path, &backend->plugin);
    if (status == OAR_OK || status == OAR_NO_MEMORY)
        return status;
    backend->report.problem = oar__arena_text(&runtime->arena, "%s", oar__message());
    return backend->report.problem ? OAR_OK : OAR_NO_MEMORY;
}

const char *oar__plugin_suffix(const char *file)
{
    const char *suffix = strrchr(file, '.');
    return suffix && strcmp(suffix, ".so") == 0 ? suffix : NULL;
}

static oar_status add_file(oar_runtime *runtime, const char *folder, const char *file)
{
    const char *name =
        oar__arena_text(&runtime->arena, "%.*s", (int)(oar__plugin_suffix(file) - file), file);
    const char *path = oar__arena_text(&runtime->arena, "%s/%s", folder, file);

    return name && path ? add_backend(runtime, name, path) : OAR_NO_MEMORY;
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

    for (size_t i = 0; i < count; i++)
        if (oar__plugin_suffix(files[i]))
            OAR_TRY(add_file(runtime, folder, files[i]));
    return OAR_OK;
}

/* An entry of the path is a folder, or one plugin's file. A link keeps its own name. */
static oar_status search_entry(oar_runtime *runtime, char *entry)
{
    char folder[PATH_MAX];
    struct stat about;

    if (!oar__plugin_suffix(entry) || stat(entry, &about) != 0 || S_ISDIR(about.st_mode))
        return search_folder(runtime, entry);

    const char *file = oar__arena_text(&runtime->arena, "%s", basename(entry));
    if (!file)
        return OAR_NO_MEMORY;
    return realpath(dirname(entry), folder) ? add_file(runtime, folder, file) : OAR_OK;
}

oar_status oar__find_plugins(oar_runtime *runtime, const char *path)
{
    char *folders = oar__arena_text(&runtime->arena, "%s", path ? path : "");
    char *built = oar__arena_text(&runtime->arena, "%s", OAR_BUILT_PLUGINS);
    char *rest;

    if (!folders || !built)
        return OAR_NO_MEMORY;
    for (char *folder = strtok_r(folders, ":", &rest); folder; folder = strtok_r(NULL, ":", &rest))
        OAR_TRY(search_entry(runtime, folder));
    OAR_TRY(search_folder(runtime, installed_folder));

    /* The build tells which plugins it made, so that a deleted one can be reported. */
    for (char *name = strtok_r(built, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
        OAR_TRY(add_backend(runtime, name, NULL));
    return OAR_OK;
}
