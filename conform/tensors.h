/* Making and comparing tensors. */
#ifndef CONFORM_TENSORS_H
#define CONFORM_TENSORS_H

#include "random.h"

#include "base/arena.h"

#include <oarlock/oarlock.h>

/* TEST_SHAPE(1, 3, 8, 8) is an oar_shape. */
#define TEST_SHAPE(...)                                                                            \
    ((oar_shape){sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t), {__VA_ARGS__}})

/* Elements spread evenly from `low` to `high`; where the two are equal, NaN included, just that.
 * If memory runs out, it has no data. */
oar_tensor test_tensor_in(oar_arena *arena, test_random *random, oar_dtype dtype, oar_shape shape,
                          double low, double high);

double test_element(oar_tensor tensor, int64_t index);
void test_set_element(oar_tensor tensor, int64_t index, double value);

/* |out - reference| / max(|reference|, 0.001 sqrt(n)) in the L2 norm. Equal infinities count as no
 * error. It is infinite if there is a NaN, if types or shapes differ, or if integers or
 * 16-bit floats do. */
double test_error(oar_tensor out, oar_tensor reference);

bool test_same_bits(oar_tensor a, oar_tensor b);

#endif
