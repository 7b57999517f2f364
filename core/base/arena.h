/* Memory for things that die together. Not thread-safe. A NULL result has set the message. */
#ifndef OAR_BASE_ARENA_H
#define OAR_BASE_ARENA_H

#include <oarlock/types.h>

#include <stdarg.h>
#include <stdbool.h>

/* All zeros is an empty arena. */
typedef struct oar_arena {
    struct oar_arena_block *blocks;
    char *next;
    size_t left;
    size_t block_bytes;
} oar_arena;

/* A zeroed array, aligned for any type. */
void *oar__arena_array(oar_arena *arena, size_t count, size_t size);
#define OAR_NEW(arena, type, count) ((type *)oar__arena_array(arena, count, sizeof(type)))

/* Bytes that are not zeroed, for data that is about to be read or copied in. */
void *oar__arena_dirty(oar_arena *arena, size_t bytes);
void *oar__arena_copy(oar_arena *arena, const void *data, size_t bytes);
char *oar__arena_text(oar_arena *arena, const char *format, ...) OAR_PRINTF(2, 3);
char *oar__arena_text_v(oar_arena *arena, const char *format, va_list values) OAR_PRINTF(2, 0);

/* Such bytes with cache lines of their own, as a tensor's are. */
void *oar__arena_aligned(oar_arena *arena, size_t bytes);

/* Replaces a text, unless it is NULL, by a copy. */
oar_status oar__keep_text(oar_arena *arena, const char **text);

/* Makes all that `other` holds last as long as `arena`, and leaves `other` empty. */
void oar__arena_take_over(oar_arena *arena, oar_arena *other);

/* Frees everything, and leaves the arena empty. */
void oar__arena_clear(oar_arena *arena);

/* A growing array in an arena; all zeros is an empty one. Growing moves the items. */
#define OAR_LIST(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Appends to a list, and is false if memory ran out. */
#define OAR_APPEND(arena, list, ...)                                                               \
    (oar__arena_make_room(arena, &(list).items, (list).count, &(list).capacity,                    \
                          sizeof *(list).items) &&                                                 \
     ((list).items[(list).count++] = (__VA_ARGS__), true))

bool oar__arena_make_room(oar_arena *arena, void *items_address, size_t count, size_t *capacity,
                          size_t size);

#endif
