/* Random numbers that are the same on every machine. */
#ifndef CONFORM_RANDOM_H
#define CONFORM_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

/* Any number is a good seed: `test_random random = {7};`. C leaves the order of arguments and of
 * initializers open, so draw one number in each statement. */
typedef struct test_random {
    uint64_t state;
} test_random;

uint64_t test_bits(test_random *random);

/* From `low` to `high`, both included. */
int64_t test_between(test_random *random, int64_t low, int64_t high);
double test_uniform(test_random *random, double low, double high);
bool test_chance(test_random *random, int percent);

/* One of the listed integers. */
#define TEST_PICK(random, ...)                                                                     \
    ((const int64_t[]){                                                                            \
        __VA_ARGS__}[test_bits(random) % (sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t))])

#endif
