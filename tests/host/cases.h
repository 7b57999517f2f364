/* Running one node on `host`, and comparing each element with a formula.
 *
 * The formulas are the definitions of docs/ops.md, written for one element in double precision,
 * with no thought of speed. */
#ifndef TESTS_HOST_CASES_H
#define TESTS_HOST_CASES_H

#include "base/memory.h"
#include "support/network.h"
#include "support/test.h"

#include <float.h>
#include <math.h>

typedef struct op_case {
    oar_op op;
    oar_attrs attrs;
    oar_tensor inputs[TEST_MAX_INPUTS]; /* all zeros where there is none */
    oar_shape shape;                    /* of the result */
    oar_dtype dtype;                    /* of the result; default: the first input's */
} op_case;

/* VECTOR(OAR_INT32, int32_t, 1, 2, 3) is a tensor of rank 1. */
#define VECTOR(dtype, type, ...)                                                                   \
    ((oar_tensor){                                                                                 \
        dtype, {1, {sizeof(type[]){__VA_ARGS__} / sizeof(type)}}, (const type[]){__VA_ARGS__}})
#define FLOATS(...) VECTOR(OAR_FLOAT32, float, __VA_ARGS__)
#define DOUBLES(...) VECTOR(OAR_FLOAT64, double, __VA_ARGS__)
#define HALVES(...) VECTOR(OAR_FLOAT16, uint16_t, __VA_ARGS__) /* by their bits */
#define INT8S(...) VECTOR(OAR_INT8, int8_t, __VA_ARGS__)
#define UINT8S(...) VECTOR(OAR_UINT8, uint8_t, __VA_ARGS__)
#define INT32S(...) VECTOR(OAR_INT32, int32_t, __VA_ARGS__)
#define INT64S(...) VECTOR(OAR_INT64, int64_t, __VA_ARGS__)
#define BOOLS(...) VECTOR(OAR_BOOL, uint8_t, __VA_ARGS__)

static inline oar_tensor shaped(oar_tensor tensor, oar_shape shape)
{
    return (oar_tensor){tensor.dtype, shape, tensor.data};
}

/* How many random cases a test should try. */
int case_count(void);

/* The result, in test_arena. It has run on `host`, with the same bits on one thread and on three.
 */
oar_tensor run_case(const op_case *one);

/* The same for any result of an op that has several, whatever its shape. */
oar_tensor run_output(const op_case *one, uint32_t output);

/* The run fails, with these words in its message. */
void assert_fails(const op_case *one, oar_status status, const char *words);

/* `host` declines the case, with these words in its reason. */
void assert_declined(const op_case *one, const char *words);

/* The element of the result at the indices `at`. */
typedef double formula_fn(const op_case *one, const int64_t *at);

/* Runs the case. Each element is within `tolerance` of the formula's, relative to its size if that
 * is above 1. A NaN matches only a NaN. */
void assert_follows(const op_case *one, formula_fn *formula, double tolerance);

/* Whether two elements of one type have the same bits. */
bool same_element(oar_tensor a, int64_t in_a, oar_tensor b, int64_t in_b);

/* The types and the elements are the same, whatever the shapes. A NaN matches any NaN. */
void assert_elements(oar_tensor given, oar_tensor expected);

/* The row-major position of `at`, which is 0 along each axis of size 1. */
int64_t position_of(const oar_shape *shape, const int64_t *at);
double element_at(oar_tensor tensor, const int64_t *at);

/* Moves `at` to the next indices of `shape`, and is false if they were the last. */
bool next_indices(const oar_shape *shape, int64_t *at);

/* Mostly small, but one axis may be long enough to cross every chunk and to wake the threads. */
oar_shape random_shape(test_random *random, int32_t lowest_rank, int32_t highest_rank);

/* `shape` with some axes set to 1. */
oar_shape random_broadcast(test_random *random, oar_shape shape);

/* Fills in one axis of a window, and returns how far it can slide over `size` padded elements. */
int64_t random_window(test_random *random, oar_window *window, int32_t axis, int64_t size);

oar_tensor random_tensor(test_random *random, oar_dtype dtype, oar_shape shape, double low,
                         double high);

/* The same, rounded down. */
oar_tensor whole_numbers(test_random *random, oar_dtype dtype, oar_shape shape, double low,
                         double high);

/* Random bits, for the ops that do not look at them. */
oar_tensor random_bits(test_random *random, oar_dtype dtype, oar_shape shape);

#endif
