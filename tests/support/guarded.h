/* Memory beside a page that faults when it is touched, to catch kernels that stray. */
#ifndef TESTS_SUPPORT_GUARDED_H
#define TESTS_SUPPORT_GUARDED_H

#include <oarlock/oarlock.h>

typedef enum test_guard_side { TEST_GUARD_AFTER, TEST_GUARD_BEFORE } test_guard_side;

typedef struct test_guarded {
    void *data; /* touches the guard on the chosen side */
    size_t bytes;
    void *mapping;
    size_t mapping_bytes;
} test_guarded;

/* A read-only copy of `tensor` or, if that has no data, the room for it, filled with NaNs. */
test_guarded test_guard(oar_tensor tensor, test_guard_side side);

/* Lends a predictor a read-only copy of `tensor`. */
test_guarded test_guard_input(oar_predictor *predictor, size_t index, oar_tensor tensor,
                              test_guard_side side);

/* Lends a predictor just the room for a tensor like `expected`, filled with NaNs. */
test_guarded test_guard_output(oar_predictor *predictor, size_t index, oar_tensor expected,
                               test_guard_side side);

/* Does nothing if `guarded` is all zeros. */
void test_unguard(test_guarded guarded);

#endif
