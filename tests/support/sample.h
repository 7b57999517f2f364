/* Models that several suites run. */
#ifndef TESTS_SUPPORT_SAMPLE_H
#define TESTS_SUPPORT_SAMPLE_H

#include <oarlock/oarlock.h>

/* A small detector with a classifier beside it, for an input of N x 3 x H x W with H and W even.
 * Its outputs are a map of N x 1 x H x W and scores of N x 10. */
oar_model *test_sample_model(void);

/* Its named tensors, in running order; ends with NULL. All but the last two vanish in fusion. */
extern const char *const test_sample_names[];

/* The path of a model under $OARLOCK_TEST_MODELS. If it is absent, this reports the test as skipped
 * and gives NULL, or fails the test where CI=true. */
const char *test_model_path(const char *name);

#endif
