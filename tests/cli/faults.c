/* A library to preload. Among the calls that write, sync or rename a file under $FAULT_FOLDER, the
 * one numbered $FAULT_AT says "fault" on stderr. With FAULT=kill it ends the process, halfway if it
 * is a write. Otherwise the disk is full from then on. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static bool is_due(const char *path)
{
    static long count;
    const char *folder = getenv("FAULT_FOLDER"), *at = getenv("FAULT_AT");

    return folder && at && strncmp(path, folder, strlen(folder)) == 0 &&
           ++count >= strtol(at, NULL, 10);
}

static bool is_due_on(int descriptor)
{
    char link[64], path[PATH_MAX] = "";

    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && is_due(path);
}

static int strike(void)
{
    const char *fault = getenv("FAULT");

    dprintf(STDERR_FILENO, "fault\n");
    if (fault && strcmp(fault, "kill") == 0)
        raise(SIGKILL);
    errno = ENOSPC;
    return -1;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
ssize_t write(int descriptor, const void *data, size_t size)
{
    if (!is_due_on(descriptor))
        return REAL(write)(descriptor, data, size);
    REAL(write)(descriptor, data, size / 2);
    return strike();
}

int fsync(int descriptor)
{
    return is_due_on(descriptor) ? strike() : REAL(fsync)(descriptor);
}

int rename(const char *from, const char *to)
{
    return is_due(to) ? strike() : REAL(rename)(from, to);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
