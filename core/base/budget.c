#include "base/budget.h"

#include "base/cgroups.h"
#include "base/memory.h"
#include "base/status.h"

#include <oarlock/oarlock.h>

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* The rest is for code, stacks and drivers. A cgroup kills the process that fills it. */
#define USABLE_TENTHS 9

static _Atomic uint64_t in_use;
static _Atomic uint64_t limit; /* 0 until it is set or needed */

/* ---- The limit ---- */

static uint64_t resource_limit(int resource)
{
    struct rlimit found;
    return getrlimit(resource, &found) == 0 ? found.rlim_cur : UINT64_MAX;
}

static uint64_t default_limit(void)
{
    const long pages = sysconf(_SC_PHYS_PAGES);
    const uint64_t bounds[] = {oar__cgroup_bytes(), resource_limit(RLIMIT_AS),
                               resource_limit(RLIMIT_DATA)};
    uint64_t least = pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : UINT64_MAX;

    for (size_t i = 0; i < OAR_LENGTH(bounds); i++)
        least = OAR_MIN(least, bounds[i]);
    return least / 10 * USABLE_TENTHS;
}

void oar_set_memory_limit(uint64_t bytes)
{
    limit = bytes;
}

uint64_t oar_memory_limit(void)
{
    if (!limit)
        atomic_compare_exchange_strong(&limit, &(uint64_t){0}, default_limit());

    const uint64_t bytes = limit;
    return bytes ? bytes : default_limit(); /* another thread has just reset it */
}

uint64_t oar_memory_in_use(void)
{
    return in_use;
}

/* ---- Counting ---- */

typedef struct size_text {
    char text[32];
} size_text;

/* In whole units, so that no locale changes it. */
static size_text text_of(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB"};
    size_text result;
    size_t unit = 0;

    for (; bytes >= 10 << 10 && unit + 1 < OAR_LENGTH(units); unit++)
        bytes >>= 10;
    snprintf(result.text, sizeof result.text, "%" PRIu64 " %s", bytes, units[unit]);
    return result;
}

static oar_status check_beside(uint64_t held, uint64_t bytes)
{
    const uint64_t most = oar_memory_limit();

    if (bytes <= most && held <= most - bytes)
        return OAR_OK;
    return oar__fail(OAR_NO_MEMORY,
                     "out of memory: %s more, with %s in use, would pass the limit of %s; raise it "
                     "with --memory-limit, oar_set_memory_limit or oarlock.set_memory_limit",
                     text_of(bytes).text, text_of(held).text, text_of(most).text);
}

oar_status oar__check_budget(uint64_t bytes)
{
    return bytes ? check_beside(in_use, bytes) : OAR_OK;
}

/* A refused charge is never counted, since that could make another thread's fail. */
oar_status oar__charge(uint64_t bytes)
{
    uint64_t held = in_use;

    do
        OAR_TRY(check_beside(held, bytes));
    while (!atomic_compare_exchange_weak(&in_use, &held, held + bytes));
    return OAR_OK;
}

void oar__refund(uint64_t bytes)
{
    in_use -= bytes;
}
