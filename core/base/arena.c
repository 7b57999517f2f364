#include "base/arena.h"

#include "base/memory.h"
#include "base/status.h"

#include <stdalign.h>
#include <stdio.h>
#include <string.h>

/* Blocks double in size between these, so that a small arena stays small. */
#define FIRST_BLOCK_BYTES ((size_t)1024)
#define LAST_BLOCK_BYTES ((size_t)64 * 1024)

typedef struct oar_arena_block {
    struct oar_arena_block *next;
    alignas(OAR_ALIGNMENT) char bytes[];
} arena_block;

static char *add_block(oar_arena *arena, size_t bytes)
{
    arena_block *block = oar__allocate_dirty(sizeof *block + bytes);
    if (!block)
        return NULL;
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

void *oar__arena_dirty(oar_arena *arena, size_t bytes)
{
    if (bytes > PTRDIFF_MAX)
        return oar__allocate_dirty(bytes); /* fails, with the usual message */
#ifdef OAR_FUZZING
    return add_block(arena, bytes); /* a sanitizer sees only the ends of blocks */
#endif
    bytes = oar__round_up(bytes ? bytes : 1, alignof(max_align_t));

    if (bytes > arena->left) {
        const size_t block_bytes =
            OAR_MIN(OAR_MAX(2 * arena->block_bytes, FIRST_BLOCK_BYTES), LAST_BLOCK_BYTES);
        if (bytes > block_bytes / 2)
            return add_block(arena, bytes);

        char *fresh = add_block(arena, block_bytes);
        if (!fresh)
            return NULL;
        arena->next = fresh;
        arena->left = arena->block_bytes = block_bytes;
    }
    arena->next += bytes;
    arena->left -= bytes;
    return arena->next - bytes;
}

void *oar__arena_aligned(oar_arena *arena, size_t bytes)
{
    char *room = oar__arena_dirty(arena, oar__round_up(bytes, OAR_ALIGNMENT) + OAR_ALIGNMENT);
    return room ? room + -(uintptr_t)room % OAR_ALIGNMENT : NULL;
}

void *oar__arena_array(oar_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = SIZE_MAX;

    void *array = oar__arena_dirty(arena, bytes);
    return array ? memset(array, 0, bytes) : NULL;
}

void *oar__arena_copy(oar_arena *arena, const void *data, size_t bytes)
{
    void *copy = oar__arena_dirty(arena, bytes);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

char *oar__arena_text_v(oar_arena *arena, const char *format, va_list values)
{
    va_list again;
    va_copy(again, values);

    const size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
    char *text = oar__arena_dirty(arena, size);
    if (text)
        vsnprintf(text, size, format, again);
    va_end(again);
    return text;
}

char *oar__arena_text(oar_arena *arena, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = oar__arena_text_v(arena, format, values);
    va_end(values);
    return text;
}

bool oar__arena_make_room(oar_arena *arena, void *items_address, size_t count, size_t *capacity,
                          size_t size)
{
    if (count < *capacity)
        return true;

    const size_t larger = count ? 2 * count : 4;
    void *fresh = oar__arena_array(arena, larger, size);
    if (!fresh)
        return false;

    void *items;
    memcpy(&items, items_address, sizeof items);
    if (count)
        memcpy(fresh, items, count * size);
    memcpy(items_address, &fresh, sizeof fresh);
    *capacity = larger;
    return true;
}

oar_status oar__keep_text(oar_arena *arena, const char **text)
{
    if (!*text)
        return OAR_OK;
    *text = oar__arena_copy(arena, *text, strlen(*text) + 1);
    return *text ? OAR_OK : OAR_NO_MEMORY;
}

void oar__arena_take_over(oar_arena *arena, oar_arena *other)
{
    arena_block **end = &other->blocks;

    while (*end)
        end = &(*end)->next;
    *end = arena->blocks;
    arena->blocks = other->blocks;
    *other = (oar_arena){0};
}

void oar__arena_clear(oar_arena *arena)
{
    arena_block *block = arena->blocks;

    *arena = (oar_arena){0}; /* first, since an arena may lie in one of its own blocks */
    while (block) {
        arena_block *next = block->next;
        oar__free(block);
        block = next;
    }
}
