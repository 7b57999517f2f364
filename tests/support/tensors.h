/* Tensors that live until the test ends. */
#ifndef TESTS_SUPPORT_TENSORS_H
#define TESTS_SUPPORT_TENSORS_H

#include "conform/tensors.h"

/* The arena for what lives until the test ends. For the test's main thread only. */
oar_arena *test_arena(void);

/* float32 tensors in test_arena: from -1 to 1, and all of one value. */
oar_tensor test_random_tensor(uint64_t seed, oar_shape shape);
oar_tensor test_filled_tensor(oar_shape shape, double value);

/* A copy in test_arena. */
oar_tensor test_copy_tensor(oar_tensor tensor);

#endif
