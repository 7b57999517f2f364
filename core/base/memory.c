#include "base/memory.h"

#include "base/budget.h"
#include "base/status.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

static _Thread_local uint64_t allocations;

void *oar__allocate_dirty(size_t bytes)
{
    const size_t alignment = bytes < HUGE_PAGE ? OAR_ALIGNMENT : HUGE_PAGE;
    void *memory = NULL;

    allocations++;
    if (oar__check_budget(bytes) != OAR_OK)
        return NULL;
    if (bytes > PTRDIFF_MAX || posix_memalign(&memory, alignment, bytes ? bytes : 1) != 0) {
        oar__set_message("out of memory: %zu bytes could not be allocated", bytes);
        return NULL;
    }
    if (oar__charge(malloc_usable_size(memory)) != OAR_OK) { /* the size that oar__free can know */
        free(memory);
        return NULL;
    }
    if (alignment == HUGE_PAGE) /* it is only advice, so failure does no harm */
        madvise(memory, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

void *oar__allocate(size_t bytes)
{
    void *memory = oar__allocate_dirty(bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

void oar__free(void *memory)
{
    if (memory)
        oar__refund(malloc_usable_size(memory));
    free(memory);
}

oar_status oar__make_room(oar_room *room, size_t bytes)
{
    if (room->data && room->capacity >= bytes)
        return OAR_OK;

    const size_t capacity = oar__round_up(bytes, OAR_ALIGNMENT);
    void *data = oar__allocate_dirty(capacity);
    if (!data)
        return OAR_NO_MEMORY;
    oar__free(room->data);
    *room = (oar_room){data, capacity};
    return OAR_OK;
}

uint64_t oar__allocation_count(void)
{
    return allocations;
}
