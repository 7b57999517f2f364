/* Open addressing with linear probing, at most half full. */
#include "base/map.h"

typedef struct oar_map_entry {
    oar_key key;
    void *item;
} map_entry;

/* The entry that holds `key`, or the free one where it belongs. */
static map_entry *locate(const oar_map *map, oar_key key)
{
    size_t at = key.low & (map->capacity - 1);
    while (map->entries[at].item && !oar__same_key(map->entries[at].key, key))
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

void *oar__map_find(const oar_map *map, oar_key key)
{
    return map->count ? locate(map, key)->item : NULL;
}

static bool grow(oar_arena *arena, oar_map *map)
{
    oar_map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};

    larger.entries = OAR_NEW(arena, map_entry, larger.capacity);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].item)
            *locate(&larger, map->entries[i].key) = map->entries[i];
    *map = larger;
    return true;
}

bool oar__map_put(oar_arena *arena, oar_map *map, oar_key key, void *item)
{
    if (2 * map->count >= map->capacity && !grow(arena, map))
        return false;

    map_entry *entry = locate(map, key);
    map->count += !entry->item;
    *entry = (map_entry){key, item};
    return true;
}

void oar__map_remove(oar_map *map, oar_key key)
{
    map_entry *removed = map->count ? locate(map, key) : NULL;
    if (!removed || !removed->item)
        return;
    removed->item = NULL;
    map->count--;

    /* The entries that follow may have probed past this one. */
    const size_t mask = map->capacity - 1;
    for (size_t at = (size_t)(removed - map->entries + 1) & mask; map->entries[at].item;
         at = (at + 1) & mask) {
        const map_entry moved = map->entries[at];
        map->entries[at].item = NULL;
        *locate(map, moved.key) = moved;
    }
}
