#include "import/locate.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/status.h"
#include "import/foreign.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define NO_RANK INT32_MAX

/* Folders hold copies of their model in other formats, so only the names of
 * the lowest rank that occurs count. */
static const struct {
    const char *pattern;
    int32_t rank;
} program_names[] = {
    {"*.pdmodel", 0}, {"__model__", 0},          {"model", 0}, {"*.onnx", 1}, {"*.json", 2},
    {"*.paddle", 3},  {"trainer_config.bin", 4},
};

static bool has_type(const char *path, mode_t type)
{
    struct stat info;
    return stat(path, &info) == 0 && (info.st_mode & S_IFMT) == type;
}

bool oar__is_folder(const char *path)
{
    return has_type(path, S_IFDIR);
}

bool oar__is_absent(const char *path)
{
    struct stat info;
    return stat(path, &info) != 0 && errno == ENOENT;
}

static const char *separator_after(const char *folder)
{
    return folder[strlen(folder) - 1] == '/' ? "" : "/";
}

static int32_t rank_of(const char *name)
{
    for (size_t i = 0; i < OAR_LENGTH(program_names); i++)
        if (fnmatch(program_names[i].pattern, name, 0) == 0)
            return program_names[i].rank;
    return NO_RANK;
}

/* Paddle sorts a program's keys, so this one comes first. */
static oar_status find_other_json(const char *path, bool *is_other)
{
    char start[64] = "";
    FILE *file;
    size_t size;

    if (fnmatch("*.json", path, 0) != 0)
        return OAR_OK;

    const oar_status status = oar__open_file(path, &file, &size);
    if (status != OAR_OK)
        return status == OAR_NO_MEMORY ? status : OAR_OK;
    size = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    *is_other = !size || !strstr(start, "\"base_code\"");
    return OAR_OK;
}

static oar_status refuse_none(oar_arena *arena, const char *folder)
{
    OAR_TRY(oar__refuse_foreign_folder(arena, folder));
    return oar__fail(
        OAR_BAD_FILE,
        "'%s' holds no model: no file is named *.pdmodel, *.onnx, *.paddle, __model__, "
        "model or trainer_config.bin, and no *.json is a Paddle program",
        folder);
}

static oar_status refuse_several(const char *folder, const char *const *names, size_t count)
{
    oar__set_message("'%s' holds %zu models, so name one of them: %s", folder, count, names[0]);
    for (size_t i = 1; i < count; i++)
        oar__set_message("%s, %s", oar__message(), names[i]);
    return OAR_BAD_ARGUMENT;
}

static oar_status locate_in_folder(oar_arena *arena, const char *folder, const char **file)
{
    const char **names;
    size_t count, found = 0;
    int32_t best = NO_RANK;

    OAR_TRY(oar__list_folder(arena, folder, &names, &count));
    for (size_t i = 0; i < count; i++) {
        const int32_t rank = rank_of(names[i]);
        if (rank == NO_RANK || rank > best)
            continue;

        const char *path =
            oar__arena_text(arena, "%s%s%s", folder, separator_after(folder), names[i]);
        if (!path)
            return OAR_NO_MEMORY;

        bool is_other = oar__is_folder(path);
        OAR_TRY(find_other_json(path, &is_other));
        if (is_other)
            continue;
        if (rank < best)
            found = 0;
        best = rank;
        names[found++] = names[i];
        *file = path;
    }
    if (!found)
        return refuse_none(arena, folder);
    return found == 1 ? OAR_OK : refuse_several(folder, names, found);
}

oar_status oar__locate_program(oar_arena *arena, const char *path, const char **file)
{
    *file = path;
    if (oar__is_folder(path))
        return locate_in_folder(arena, path, file);

    for (size_t i = 0; i < OAR_LENGTH(program_names) && oar__is_absent(*file); i++) {
        const char *pattern = program_names[i].pattern;
        if (pattern[0] != '*')
            continue;

        const char *completed = oar__arena_text(arena, "%s%s", path, pattern + 1);
        if (!completed)
            return OAR_NO_MEMORY;
        if (has_type(completed, S_IFREG))
            *file = completed;
    }
    return OAR_OK;
}

static bool leaves_its_folder(const char *name)
{
    for (const char *dots = name; (dots = strstr(dots, "..")); dots++)
        if ((dots == name || dots[-1] == '/') && (dots[2] == '\0' || dots[2] == '/'))
            return true;
    return name[0] == '/';
}

oar_status oar__path_beside(oar_arena *arena, const char *file, const char *name, const char **path)
{
    if (leaves_its_folder(name))
        return oar__fail(OAR_BAD_MODEL, "'%s': the name '%s' leads outside the model's folder",
                         file, name);

    const char *slash = strrchr(file, '/');
    *path = oar__arena_text(arena, "%.*s%s", slash ? (int)(slash + 1 - file) : 0, file, name);
    return *path ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status resolve(const char *path, char real[PATH_MAX])
{
    if (!realpath(path, real))
        return oar__fail(oar__file_status(), "cannot open '%s': %s", path, strerror(errno));
    return OAR_OK;
}

static bool lies_under(const char *path, const char *folder, size_t length)
{
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || length == 1);
}

/* Caches such as Hugging Face's link each of a model's files into one folder of contents. So the
 * folder that the model's own file really lies in counts too. */
oar_status oar__resolve_inside(const oar_model_source *source, const char *file, const char *path,
                               char real[PATH_MAX])
{
    const char *slash = strrchr(file, '/');
    char beside[PATH_MAX], home[PATH_MAX];

    snprintf(beside, sizeof beside, "%.*s.", slash ? (int)(slash + 1 - file) : 0, file);
    OAR_TRY(resolve(path, real));
    OAR_TRY(resolve(beside, home));
    if (lies_under(real, home, strlen(home)))
        return OAR_OK;
    if (source->path && realpath(source->path, home) &&
        lies_under(real, home, (size_t)(strrchr(home, '/') - home)))
        return OAR_OK;
    return oar__fail(OAR_BAD_MODEL, "'%s' leads outside the model's folder", path);
}

oar_status oar__path_of_weight(const oar_model_source *source, const char *name, const char **path)
{
    const char *folder = source->weights_path;
    const char *neighbour =
        folder ? oar__arena_text(source->scratch, "%s%s", folder, separator_after(folder))
               : source->path;
    char real[PATH_MAX];

    if (!neighbour)
        return OAR_NO_MEMORY;
    OAR_TRY(oar__path_beside(source->scratch, neighbour, name, path));
    return oar__is_absent(*path) ? OAR_OK : oar__resolve_inside(source, neighbour, *path, real);
}
