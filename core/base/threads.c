#include "base/threads.h"

#include "base/memory.h"

#include <limits.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first line of a small file, or "". */
static char *read_line(const char *folder, const char *name, char *line, int size)
{
    char path[PATH_MAX];
    FILE *file = NULL;

    if (snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path)
        file = fopen(path, "re");
    if (!file || !fgets(line, size, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    return line;
}

/* The processors that one cgroup's quota pays for, rounded up. No quota reads "max" or -1. */
static long quota_of(const char *folder)
{
    char line[64], *rest;
    long quota = strtol(read_line(folder, "cpu.max", line, sizeof line), &rest, 10);
    long period = strtol(rest, NULL, 10);

    if (quota <= 0) {
        quota = strtol(read_line(folder, "cpu.cfs_quota_us", line, sizeof line), NULL, 10);
        period = strtol(read_line(folder, "cpu.cfs_period_us", line, sizeof line), NULL, 10);
    }
    return quota > 0 && period > 0 ? (quota + period - 1) / period : OAR_MAX_THREADS;
}

/* The least quota from a cgroup up to the root of its hierarchy. */
static long quota_along(const char *root, const char *group)
{
    char folder[PATH_MAX];
    long least = OAR_MAX_THREADS;

    snprintf(folder, sizeof folder, "%s%s", root, group);
    for (; strlen(folder) >= strlen(root); *strrchr(folder, '/') = '\0') {
        const long quota = quota_of(folder);
        least = OAR_MIN(least, quota);
    }
    return least;
}

/* Lines read "0::/group" under version 2, and "4:cpu,cpuacct:/group" under version 1. */
static long cgroup_quota(void)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    long least = OAR_MAX_THREADS;
    char line[PATH_MAX / 2];

    while (file && fgets(line, sizeof line, file)) {
        const char *root = strncmp(line, "0::", 3) == 0                     ? "/sys/fs/cgroup"
                           : strstr(line, ":cpu,") || strstr(line, ":cpu:") ? "/sys/fs/cgroup/cpu"
                                                                            : NULL;
        line[strcspn(line, "\n")] = '\0';
        if (root && strchr(line, '/')) {
            const long quota = quota_along(root, strchr(line, '/'));
            least = OAR_MIN(least, quota);
        }
    }
    if (file)
        fclose(file);
    return least;
}

int32_t oar__available_threads(void)
{
    const long quota = cgroup_quota(), processors = omp_get_num_procs(); /* follows the affinity */
    return (int32_t)OAR_MIN(quota, processors);
}

static atomic_int active_runs;

int32_t oar__begin_run(int32_t team)
{
    return atomic_fetch_add_explicit(&active_runs, 1, memory_order_relaxed) == 0 ? team : 1;
}

void oar__end_run(void)
{
    atomic_fetch_sub_explicit(&active_runs, 1, memory_order_relaxed);
}

void oar__parallel_for(int32_t threads, int64_t count, oar_loop_fn *body, void *context)
{
    if (threads <= 1 || count <= 1) {
        if (count > 0)
            body(context, 0, count, 0);
        return;
    }
#pragma omp parallel num_threads(threads)
    {
        const int32_t thread = omp_get_thread_num(), team = omp_get_num_threads();
        const int64_t begin = count * thread / team, end = count * (thread + 1) / team;
        if (begin < end)
            body(context, begin, end, thread);
    }
}
