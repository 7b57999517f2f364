#include "files.h"

#include "common/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe tells no size and may never end, so its limit is one that is soon reached. */
#define MAX_FILE_BYTES ((size_t)INT32_MAX)
#define MAX_PIPE_BYTES ((size_t)256 << 20)

static bool system_failure(const char *action, const char *path)
{
    return fail("cannot %s '%s': %s", action, path, strerror(errno));
}

static bool read_stream(FILE *stream, file_contents *file)
{
    struct stat info;
    if (fstat(fileno(stream), &info) != 0)
        return system_failure("read", file->path);

    const size_t limit = S_ISREG(info.st_mode) ? MAX_FILE_BYTES : MAX_PIPE_BYTES;
    for (size_t expected = info.st_size; expected <= limit; expected = 2 * expected + 1) {
        char *data = reallocate(file->data, expected + 1);
        if (!data)
            return false;
        file->data = data;
        file->size += fread(data + file->size, 1, expected + 1 - file->size, stream);
        if (file->size <= expected) {
            data[file->size] = 0;
            return !ferror(stream) || system_failure("read", file->path);
        }
    }
    return fail("'%s' is past the limit of %s", file->path, bytes_text(limit).text);
}

bool read_file(const char *path, file_contents *file)
{
    *file = (file_contents){.path = path};
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return system_failure("open", path);

    const bool done = read_stream(stream, file);
    fclose(stream);
    return done;
}

bool read_text_file(const char *path, file_contents *file)
{
    return read_file(path, file) &&
           (strlen(file->data) == file->size || fail("'%s' is not UTF-8 text", path));
}

bool starts_with(const file_contents *file, const char *signature)
{
    return strncmp(file->data, signature, strlen(signature)) == 0;
}

bool make_folder(const char *path)
{
    char *parents = format_text("%s/", path);
    bool done = parents != NULL;

    for (char *slash = parents; done && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        done = mkdir(parents, 0777) == 0 || errno == EEXIST ||
               system_failure("make the folder", parents);
        *slash = '/';
    }
    free(parents);
    return done;
}

bool write_file(const char *path, const void *header, size_t header_size, const void *body,
                size_t body_size)
{
    const oar_bytes parts[] = {{header, header_size}, {body, body_size}};
    return oar__replace_file(path, OAR_DRAFT_LASTING, parts, 2) || system_failure("write", path);
}

static bool write_in_place(const char *path, const char *text)
{
    const int descriptor = open(path, O_WRONLY);
    const bool done = (descriptor >= 0 && oar__write_all(descriptor, text, strlen(text))) ||
                      system_failure("write", path);

    if (descriptor >= 0)
        close(descriptor);
    return done;
}

bool write_text_file(const char *path, const char *text)
{
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return write_in_place(path, text);

    char *target = realpath(path, NULL);
    const bool done = write_file(target ? target : path, NULL, 0, text, strlen(text));
    free(target);
    return done;
}

bool check_writable(const char *path)
{
    struct stat info;
    if (stat(path, &info) == 0)
        return !S_ISDIR(info.st_mode) || fail("cannot write '%s': it is a folder", path);

    char *copy = format_text("%s", path);
    const bool may_write =
        copy && (access(dirname(copy), W_OK) == 0 || system_failure("write", path));
    free(copy);
    return may_write;
}
