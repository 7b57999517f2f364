/* Lending a predictor memory that lies beside a guard page. */
#ifndef TESTS_SUPPORT_GUARDED_H
#define TESTS_SUPPORT_GUARDED_H

#include "conform/guarded.h"

/* Lends a predictor a read-only copy of `tensor`. */
test_guarded test_guard_input(oar_predictor *predictor, size_t index, oar_tensor tensor,
                              test_guard_side side);

/* Lends a predictor just the room for a tensor like `expected`, filled with NaNs. */
test_guarded test_guard_output(oar_predictor *predictor, size_t index, oar_tensor expected,
                               test_guard_side side);

#endif
