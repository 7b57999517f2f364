/* An entry is a file named by its key: a checksum of the key and the data, then the data. */
#include "base/cache.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/status.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *oar__default_cache_folder(oar_arena *arena)
{
    const char *own = secure_getenv("OARLOCK_CACHE_DIR");
    const char *shared = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");

    if (own)
        return oar__arena_text(arena, "%s", own);
    if (shared && shared[0] == '/')
        return oar__arena_text(arena, "%s/oarlock", shared);
    return home && home[0] == '/' ? oar__arena_text(arena, "%s/.cache/oarlock", home) : "";
}

/* A group of the user's own is how Debian and Ubuntu set up accounts. */
static bool others_can_write(const struct stat *info)
{
    const bool is_own_group = info->st_gid == geteuid() && info->st_gid == getegid();

    return (info->st_uid != geteuid() && info->st_uid != 0) || info->st_mode & S_IWOTH ||
           (info->st_mode & S_IWGRP && !is_own_group);
}

/* The folder may have been open to others before, or be swapped while it is in use. */
static bool is_trusted(FILE *entry)
{
    struct stat info;
    return fstat(fileno(entry), &info) == 0 && !others_can_write(&info);
}

static oar_status entry_path(const char *folder, oar_key key, char path[PATH_MAX])
{
    struct stat info;

    if (stat(folder, &info) != 0)
        return oar__fail(oar__file_status(), "cannot use '%s': %s", folder, strerror(errno));
    if (others_can_write(&info))
        return oar__fail(OAR_BAD_FILE, "other users can write to '%s'", folder);
    if (snprintf(path, PATH_MAX, "%s/%s", folder, oar__key_text(key).text) >= PATH_MAX)
        return oar__fail(OAR_BAD_FILE, "the path '%s' is too long", folder);
    return OAR_OK;
}

void *oar__cache_load(const char *folder, oar_key key, size_t *size)
{
    char path[PATH_MAX];
    FILE *file;
    oar_key checksum;
    void *data = NULL;

    if (entry_path(folder, key, path) != OAR_OK || oar__open_file(path, &file, size) != OAR_OK)
        return NULL;
    if (is_trusted(file) && *size >= sizeof checksum &&
        fread(&checksum, sizeof checksum, 1, file) == 1) {
        *size -= sizeof checksum;
        data = oar__allocate_dirty(*size);
    }
    if (data && (fread(data, 1, *size, file) != *size ||
                 !oar__same_key(checksum, oar__hash_more(key, data, *size)))) {
        oar__free(data);
        data = NULL;
    }
    fclose(file);
    return data;
}

oar_status oar__cache_store(const char *folder, oar_key key, const void *data, size_t size)
{
    const oar_key checksum = oar__hash_more(key, data, size);
    const oar_bytes parts[] = {{&checksum, sizeof checksum}, {data, size}};
    char path[PATH_MAX];

    OAR_TRY(oar__make_folders(folder, S_IRWXU));
    OAR_TRY(entry_path(folder, key, path));
    return oar__write_file(path, parts, OAR_LENGTH(parts));
}
