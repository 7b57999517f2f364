/* The linker sends the core's allocations here. */
#include "support/scarcity.h"

#include <errno.h>
#include <stddef.h>

int real_allocate(void **memory, size_t alignment, size_t bytes) __asm__("__real_posix_memalign");
int allocate(void **memory, size_t alignment, size_t bytes) __asm__("__wrap_posix_memalign");

/* The allocation that brings this down to 0 fails. */
static _Thread_local uint64_t countdown;

int allocate(void **memory, size_t alignment, size_t bytes)
{
    return countdown && --countdown == 0 ? ENOMEM : real_allocate(memory, alignment, bytes);
}

void test_fail_allocation(uint64_t n)
{
    countdown = n;
}

bool test_allocation_has_failed(void)
{
    const bool has_failed = !countdown;

    countdown = 0;
    return has_failed;
}
