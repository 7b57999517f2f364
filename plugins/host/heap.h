/* A binary heap, for the ops that rank elements. Its root, entry 0, is the least. */
#ifndef HOST_HEAP_H
#define HOST_HEAP_H

#include "host.h"

#include <math.h>

/* Ordered by `key`, and then by `tie`. */
typedef struct host_entry {
    int64_t key, tie;
} host_entry;

/* An integer that is ordered as the number is, with a NaN above all. ~key reverses the order. */
static inline int64_t host_key_of(double real)
{
    const int64_t magnitude = (host_wide){.real = fabs(real)}.integer;
    return isnan(real) ? INT64_MAX : real < 0 ? -magnitude : magnitude;
}

static inline bool host_is_less(host_entry a, host_entry b)
{
    return (a.key < b.key) | ((a.key == b.key) & (a.tie < b.tie));
}

/* Puts `entry` in the place of entry `at`, and lets it sink to where it belongs. */
static inline void host_heap_replace(host_entry *heap, int64_t count, int64_t at, host_entry entry)
{
    for (int64_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && host_is_less(heap[child + 1], heap[child]);
        if (!host_is_less(heap[child], entry))
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

/* Makes a heap of entries in any order, in linear time. */
static inline void host_heap_make(host_entry *heap, int64_t count)
{
    for (int64_t at = count / 2 - 1; at >= 0; at--)
        host_heap_replace(heap, count, at, heap[at]);
}

/* Takes the root out, which leaves count - 1 entries. */
static inline host_entry host_heap_pop(host_entry *heap, int64_t count)
{
    const host_entry least = heap[0];

    host_heap_replace(heap, count - 1, 0, heap[count - 1]);
    return least;
}

#endif
