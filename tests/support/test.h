/* Declaring Check tests. A test registers itself, under the name of its file:
 *
 *     TEST(an_empty_map_finds_nothing)
 *     {
 *         ...
 *     }
 *
 * Each test runs in a process of its own. CK_RUN_CASE=NAME runs one. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <oarlock/oarlock.h>

#include <check.h>
#include <stdbool.h>
#include <string.h>

void test_register(const char *file, const char *name, const TTest *test, int count);

/* A test that runs `count` times, with `index` counting from 0. */
#define TEST_EACH(name, index, count)                                                              \
    static void name##_body(int);                                                                  \
    START_TEST(name)                                                                               \
    {                                                                                              \
        name##_body(_i);                                                                           \
    }                                                                                              \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        test_register(__FILE__, #name, name, (int)(count));                                        \
    }                                                                                              \
    static void name##_body(__attribute__((unused)) int(index))

#define TEST(name) TEST_EACH(name, only_run, 1)

/* Whether the full matrices are wanted (OARLOCK_TEST_FULL=1), and not only the small cases. */
bool test_is_full(void);

/* The seeds of random cases: $OARLOCK_TEST_CASES of them, from $OARLOCK_TEST_SEED on. */
uint64_t test_first_seed(void);
uint64_t test_case_count(void);

#define ASSERT_OK(call) ck_assert_msg((call) == OAR_OK, "%s: %s", #call, oar_last_error())

/* The call fails with `status`, and its message holds `words`. */
#define ASSERT_FAILS(call, status, words)                                                          \
    ck_assert_msg((call) == (status) && strstr(oar_last_error(), words),                           \
                  "%s should fail with %s and \"%s\"; the last error is \"%s\"", #call, #status,   \
                  words, oar_last_error())

#endif
