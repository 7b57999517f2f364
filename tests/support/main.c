/* The main function of every Check program. */
#include "support/test.h"

#include <stdlib.h>

/* Only a hang should reach this: sanitizers and emulated devices are slow. */
#define TIMEOUT_SECONDS 900

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* GCC 12's sanitizer crashes on the thread-local storage of libraries that are loaded late, and on
 * the signal stack that LLVM, inside PoCL, gives to the thread which first calls it. */
OAR_API const char *__asan_default_options(void)
{
    return "intercept_tls_get_addr=0:use_sigaltstack=0";
}
#endif

static SRunner *runner;

void test_register(const char *file, const char *name, const TTest *test, int count)
{
    Suite *suite = suite_create(strrchr(file, '/') + 1);
    TCase *tcase = tcase_create(name);

    tcase_set_timeout(tcase, TIMEOUT_SECONDS);
    tcase_add_loop_test(tcase, test, 0, count);
    suite_add_tcase(suite, tcase);
    if (runner)
        srunner_add_suite(runner, suite);
    else
        runner = srunner_create(suite);
}

bool test_is_full(void)
{
    const char *full = getenv("OARLOCK_TEST_FULL");
    return full && strcmp(full, "1") == 0;
}

static uint64_t setting(const char *name, uint64_t fallback)
{
    const char *text = getenv(name);
    return text && *text ? strtoull(text, NULL, 10) : fallback;
}

uint64_t test_first_seed(void)
{
    return setting("OARLOCK_TEST_SEED", 0);
}

uint64_t test_case_count(void)
{
    return setting("OARLOCK_TEST_CASES", test_is_full() ? 1000 : 64);
}

int main(void)
{
    setenv("OARLOCK_PLUGIN_PATH", TEST_BUILD_FOLDER "/core/.libs/oarlock", 0);
    setenv("OARLOCK_CACHE_DIR", TEST_BUILD_FOLDER "/tests/cache", 0);

    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0); /* or it compiles each kernel twice */

    srunner_run_all(runner, CK_ENV);
    const int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
