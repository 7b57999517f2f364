/* Whole files. Every message names the path and the system's reason. */
#ifndef OAR_BASE_FILE_H
#define OAR_BASE_FILE_H

#include "base/arena.h"
#include "common/draft.h"

#include <stdio.h>
#include <sys/types.h>

/* Opens a regular file for reading; anything else, such as a folder or a pipe, is refused. */
oar_status oar__open_file(const char *path, FILE **file, size_t *size);

/* Returns `line`, filled with the first line of a small file such as those in /sys, or with "". */
char *oar__read_line(const char *folder, const char *name, char *line, int size);

/* Reads a regular file into `arena`, with a zero byte after its end. */
oar_status oar__read_file(oar_arena *arena, const char *path, uint8_t **data, size_t *size);

static inline oar_bytes oar__bytes_after(oar_bytes bytes, size_t count)
{
    return (oar_bytes){(const uint8_t *)bytes.data + count, bytes.size - count};
}

/* Writes the parts as one private file, unless another writer is at it just now. A reader sees the
 * earlier file or a new one, never a mixture. */
oar_status oar__write_file(const char *path, const oar_bytes *parts, size_t part_count);

/* Makes a folder, with its parents, unless it exists. */
oar_status oar__make_folders(const char *folder, mode_t permissions);

/* A folder in which one writer at a time replaces files, among all processes. */
typedef struct oar_held_folder {
    const char *path;
    int descriptor;
} oar_held_folder;

/* Makes the folder unless it exists, checks that it can be written, and waits for its turn. */
oar_status oar__hold_folder(const char *path, oar_held_folder *folder);
void oar__release_folder(const oar_held_folder *folder);

/* Like oar__write_file, but the file is not made private, and is on the disk on return. */
oar_status oar__commit_file(const oar_held_folder *folder, const char *name, const oar_bytes *parts,
                            size_t part_count);

/* The names in a folder, sorted, without those that start with a dot. */
oar_status oar__list_folder(oar_arena *arena, const char *path, const char ***names, size_t *count);

#endif
