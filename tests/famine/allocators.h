/* Every way in which the library gets memory, made to fail: its own blocks, each piece of an arena,
 * and malloc, which Jansson, libltdl and the C library call. A sanitizer keeps malloc to itself,
 * and finds the leaks there. */
#ifndef TESTS_FAMINE_ALLOCATORS_H
#define TESTS_FAMINE_ALLOCATORS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct famine {
    bool is_on;     /* allocations are counted, and may fail */
    uint64_t count; /* of those so far */
    uint64_t first; /* to fail, counting from 1 */
    uint64_t last;  /* to fail */
    int64_t held;   /* blocks that have not been freed, whether it is on or not */
} famine;

extern _Thread_local famine this_famine;

#endif
