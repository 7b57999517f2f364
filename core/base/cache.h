/* The disk cache: a folder of entries that may be deleted or damaged at no cost but time.
 *
 * Entries hold code that drivers run, so a folder or an entry that another user could write to is
 * not used. */
#ifndef OAR_BASE_CACHE_H
#define OAR_BASE_CACHE_H

#include "base/arena.h"
#include "base/hash.h"

/* The folder that the environment names, "" if it names none, or NULL if memory ran out. */
const char *oar__default_cache_folder(oar_arena *arena);

/* Exactly what was stored under `key`, for oar__free; else NULL. */
void *oar__cache_load(const char *folder, oar_key key, size_t *size);

/* Makes the folder if need be. */
oar_status oar__cache_store(const char *folder, oar_key key, const void *data, size_t size);

#endif
