/* Memory beside a page that faults when it is touched, to catch kernels that stray. */
#ifndef CONFORM_GUARDED_H
#define CONFORM_GUARDED_H

#include <oarlock/oarlock.h>

#include <stdbool.h>

/* The byte that makes a NaN of every floating-point type. */
#define TEST_POISON 0xff

typedef enum test_guard_side { TEST_GUARD_AFTER, TEST_GUARD_BEFORE } test_guard_side;

typedef struct test_guarded {
    void *data; /* touches the guard on the chosen side */
    size_t bytes;
    void *mapping;
    size_t mapping_bytes;
} test_guarded;

/* A read-only copy of `tensor` or, if that has no data, the room for it, filled with NaNs. It is
 * all zeros if memory ran out. */
test_guarded test_guard(oar_tensor tensor, test_guard_side side);

void test_allow_writing(test_guarded guarded, bool is_allowed);

/* Does nothing if `guarded` is all zeros. */
void test_unguard(test_guarded guarded);

#endif
