#include "base/cgroups.h"

#include "base/file.h"
#include "base/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef uint64_t limit_fn(const char *folder);

static const char *root_folder = "";

void oar__read_cgroups_from(const char *folder)
{
    root_folder = folder;
}

/* ---- One group. No limit reads "max" or -1. ---- */

static uint64_t processors_of(const char *folder)
{
    char line[64], *rest;
    long quota = strtol(oar__read_line(folder, "cpu.max", line, sizeof line), &rest, 10);
    long period = strtol(rest, NULL, 10);

    if (quota <= 0) {
        quota = strtol(oar__read_line(folder, "cpu.cfs_quota_us", line, sizeof line), NULL, 10);
        period = strtol(oar__read_line(folder, "cpu.cfs_period_us", line, sizeof line), NULL, 10);
    }
    return quota > 0 && period > 0 ? (uint64_t)((quota + period - 1) / period) : UINT64_MAX;
}

/* Past memory.high, a process that cannot swap is not killed, but all but stopped. */
static uint64_t bytes_of(const char *folder)
{
    static const char *const files[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    uint64_t least = UINT64_MAX;
    char line[64];

    for (size_t i = 0; i < OAR_LENGTH(files); i++) {
        const long long bytes =
            strtoll(oar__read_line(folder, files[i], line, sizeof line), NULL, 10);
        if (bytes > 0)
            least = OAR_MIN(least, (uint64_t)bytes);
    }
    return least;
}

/* ---- All of them ---- */

/* From a group up to the root of its hierarchy. */
static uint64_t least_along(const char *hierarchy, const char *group, limit_fn *limit_of)
{
    char folder[PATH_MAX];
    const int root_length = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root_folder,
                                     *hierarchy ? "/" : "", hierarchy);
    uint64_t least = UINT64_MAX;

    strncat(folder, group, sizeof folder - strlen(folder) - 1);
    for (; strlen(folder) >= (size_t)root_length; *strrchr(folder, '/') = '\0') {
        const uint64_t limit = limit_of(folder);
        least = OAR_MIN(least, limit);
    }
    return least;
}

/* Version 2 lists no controllers, and version 1 some in any order, such as "cpuacct,cpu". */
static const char *hierarchy_of(char *controllers, const char *wanted)
{
    if (!*controllers)
        return "";
    while (controllers)
        if (strcmp(strsep(&controllers, ","), wanted) == 0)
            return wanted;
    return NULL;
}

/* A line reads NUMBER:CONTROLLERS:GROUP. */
static uint64_t limit_from(char *line, const char *controller, limit_fn *limit_of)
{
    strsep(&line, ":");

    char *controllers = strsep(&line, ":");
    const char *group = strsep(&line, "\n");
    const char *hierarchy = group ? hierarchy_of(controllers, controller) : NULL;
    return hierarchy ? least_along(hierarchy, group, limit_of) : UINT64_MAX;
}

static uint64_t least_limit(const char *controller, limit_fn *limit_of)
{
    char line[PATH_MAX / 2];
    uint64_t least = UINT64_MAX;

    snprintf(line, sizeof line, "%s/proc/self/cgroup", root_folder);

    FILE *file = fopen(line, "re");
    while (file && fgets(line, sizeof line, file)) {
        const uint64_t limit = limit_from(line, controller, limit_of);
        least = OAR_MIN(least, limit);
    }
    if (file)
        fclose(file);
    return least;
}

uint64_t oar__cgroup_processors(void)
{
    return least_limit("cpu", processors_of);
}

uint64_t oar__cgroup_bytes(void)
{
    return least_limit("memory", bytes_of);
}
