/* Replacing a file by renaming a draft, so that a reader sees the earlier file or the new one.
 *
 * The draft of NAME is always .NAME.draft, and its writer holds a lock on it. So writers take
 * turns, and each clears away the draft of one who was killed. Failures are told in errno. */
#ifndef OAR_COMMON_DRAFT_H
#define OAR_COMMON_DRAFT_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct oar_bytes {
    const void *data;
    size_t size;
} oar_bytes;

typedef enum oar_draft_kind {
    OAR_DRAFT_LASTING, /* keeps its permissions, and reaches the disk before it is renamed */
    OAR_DRAFT_CACHED,  /* is private, and gives way to another writer with EWOULDBLOCK */
} oar_draft_kind;

typedef struct oar_draft {
    const char *target;
    oar_draft_kind kind;
    int descriptor;
    char path[PATH_MAX];
} oar_draft;

/* Writes the parts, one after another, as the new `target`. */
bool oar__replace_file(const char *target, oar_draft_kind kind, const oar_bytes *parts,
                       size_t part_count);

/* The steps of that. */
bool oar__open_draft(oar_draft *draft, const char *target, oar_draft_kind kind);
bool oar__write_all(int descriptor, const void *data, size_t size);

/* Gives a draft that `is_whole` the target's name, or else removes it and keeps errno. Returns
 * whether the target was replaced. */
bool oar__close_draft(const oar_draft *draft, bool is_whole);

#endif
