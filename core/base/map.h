/* A hash table from keys to pointers, in an arena. All zeros is an empty map. */
#ifndef OAR_BASE_MAP_H
#define OAR_BASE_MAP_H

#include "base/arena.h"
#include "base/hash.h"

typedef struct oar_map {
    struct oar_map_entry *entries;
    size_t count, capacity;
} oar_map;

/* NULL if the key is absent. */
void *oar__map_find(const oar_map *map, oar_key key);

/* Adds or replaces an entry; `item` is not NULL. False if memory ran out. */
bool oar__map_put(oar_arena *arena, oar_map *map, oar_key key, void *item);
void oar__map_remove(oar_map *map, oar_key key);

#endif
