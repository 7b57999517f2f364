#include "support/threads.h"

#include "support/test.h"

#include <dirent.h>

int test_count_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;

    ck_assert_ptr_nonnull(tasks);
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

pthread_t test_start_thread(void *(*work)(void *), void *context)
{
    pthread_t thread;

    ck_assert_int_eq(pthread_create(&thread, NULL, work, context), 0);
    return thread;
}

void test_join_thread(pthread_t thread)
{
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
}
