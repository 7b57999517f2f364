/* The threads of the test's process. */
#ifndef TESTS_SUPPORT_THREADS_H
#define TESTS_SUPPORT_THREADS_H

#include <pthread.h>

int test_count_threads(void);

pthread_t test_start_thread(void *(*work)(void *), void *context);
void test_join_thread(pthread_t thread);

#endif
