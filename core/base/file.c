#include "base/file.h"

#include "base/status.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static oar_status system_error(const char *action, const char *path)
{
    return oar__fail(oar__file_status(), "cannot %s '%s': %s", action, path, strerror(errno));
}

oar_status oar__open_file(const char *path, FILE **file, size_t *size)
{
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat info;
    oar_status status;

    *file = NULL;
    if (descriptor < 0)
        return system_error("open", path);
    if (fstat(descriptor, &info) != 0 || !S_ISREG(info.st_mode)) {
        status = oar__fail(OAR_BAD_FILE, "cannot read '%s': it is not a regular file", path);
    } else if ((*file = fdopen(descriptor, "rb"))) {
        *size = (size_t)info.st_size;
        return OAR_OK;
    } else {
        status = system_error("open", path);
    }
    close(descriptor);
    return status;
}

char *oar__read_line(const char *folder, const char *name, char *line, int size)
{
    char path[PATH_MAX];
    FILE *file = NULL;

    if (snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path)
        file = fopen(path, "re");
    if (!file || !fgets(line, size, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    return line;
}

oar_status oar__read_file(oar_arena *arena, const char *path, uint8_t **data, size_t *size)
{
    FILE *file;
    OAR_TRY(oar__open_file(path, &file, size));

    oar_status status = OAR_OK;
    *data = oar__arena_dirty(arena, *size + 1);
    if (!*data)
        status = oar__fail_within(OAR_NO_MEMORY, "'%s'", path);
    else if (fread(*data, 1, *size, file) == *size)
        (*data)[*size] = 0;
    else if (ferror(file))
        status = system_error("read", path);
    else
        status = oar__fail(OAR_BAD_FILE, "'%s' became shorter while it was read", path);
    fclose(file);
    return status;
}

oar_status oar__write_file(const char *path, const oar_bytes *parts, size_t part_count)
{
    if (oar__replace_file(path, OAR_DRAFT_CACHED, parts, part_count) || errno == EWOULDBLOCK)
        return OAR_OK;
    return system_error("write", path);
}

oar_status oar__make_folders(const char *folder, mode_t permissions)
{
    char path[PATH_MAX];
    const size_t length = strlen(folder);

    for (size_t end = 1; end <= length && end < sizeof path; end++) {
        if (folder[end] != '/' && folder[end] != '\0')
            continue;
        snprintf(path, sizeof path, "%.*s", (int)end, folder);
        if (mkdir(path, permissions) != 0 && errno != EEXIST)
            return system_error("make", path);
    }
    return OAR_OK;
}

oar_status oar__hold_folder(const char *path, oar_held_folder *folder)
{
    OAR_TRY(oar__make_folders(path, 0777));
    *folder = (oar_held_folder){path, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (folder->descriptor < 0)
        return system_error("open", path);
    if (faccessat(folder->descriptor, ".", W_OK, AT_EACCESS) != 0) {
        const oar_status status = system_error("write in", path);
        oar__release_folder(folder);
        return status;
    }

    /* Some network file systems lock no folder. One writer is still safe there. */
    while (flock(folder->descriptor, LOCK_EX) != 0 && errno == EINTR)
        continue;
    return OAR_OK;
}

void oar__release_folder(const oar_held_folder *folder)
{
    flock(folder->descriptor, LOCK_UN); /* a forked child may have the descriptor too */
    close(folder->descriptor);
}

oar_status oar__commit_file(const oar_held_folder *folder, const char *name, const oar_bytes *parts,
                            size_t part_count)
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof path, "%s/%s", folder->path, name) >= (int)sizeof path)
        return oar__fail(OAR_BAD_FILE, "cannot write in '%s': the path is too long", folder->path);
    if (!oar__replace_file(path, OAR_DRAFT_LASTING, parts, part_count) ||
        (fsync(folder->descriptor) != 0 && errno != EINVAL)) /* not every file system can */
        return system_error("write", path);
    return OAR_OK;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

oar_status oar__list_folder(oar_arena *arena, const char *path, const char ***names, size_t *count)
{
    OAR_LIST(const char *) list = {0};
    DIR *folder = opendir(path);
    bool fits = true;

    if (!folder)
        return system_error("list", path);
    for (const struct dirent *entry; fits && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        const char *name = oar__arena_text(arena, "%s", entry->d_name);
        fits = name && OAR_APPEND(arena, list, name);
    }
    closedir(folder);
    if (!fits)
        return OAR_NO_MEMORY;

    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, compare_names);
    *names = list.items;
    *count = list.count;
    return OAR_OK;
}
