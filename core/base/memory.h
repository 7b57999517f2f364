/* Every allocation of the core and of its plugins, within the limit of base/budget.h. A NULL
 * result has set the message. */
#ifndef OAR_BASE_MEMORY_H
#define OAR_BASE_MEMORY_H

#include <oarlock/types.h>

#define OAR_ALIGNMENT 64
#define OAR_LENGTH(array) (sizeof(array) / sizeof *(array))
#define OAR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define OAR_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Both are aligned to OAR_ALIGNMENT, and give a real address for 0 bytes too. */
void *oar__allocate(size_t bytes); /* zeroed */
void *oar__allocate_dirty(size_t bytes);
void oar__free(void *memory);

/* A buffer that only grows. All zeros is an empty one, and oar__free releases `data`. */
typedef struct oar_room {
    void *data;
    size_t capacity;
} oar_room;

/* Makes room for `bytes`, rounded up to OAR_ALIGNMENT. If it must grow, the contents are lost. */
oar_status oar__make_room(oar_room *room, size_t bytes);

/* How many allocations the calling thread has made. */
uint64_t oar__allocation_count(void);

static inline uint64_t oar__round_up(uint64_t value, uint64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

#endif
