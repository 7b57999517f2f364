#include "base/threads.h"

#include "base/cgroups.h"
#include "base/cores.h"
#include "base/memory.h"
#include "base/status.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

static int32_t default_threads(void)
{
    cpu_set_t mask[8]; /* one set holds fewer processors than Linux can have */

    if (sched_getaffinity(0, sizeof mask, mask) != 0)
        return 1;

    const uint64_t paid_for = oar__cgroup_processors();
    const long quota = (long)OAR_MIN(paid_for, OAR_MAX_THREADS),
               allowed = CPU_COUNT_S(sizeof mask, mask);
    return allowed > CPU_COUNT(mask) ? (int32_t)OAR_MIN(quota, allowed)
                                     : oar__cores_worth_using(mask, (int32_t)quota);
}

oar_status oar__choose_threads(int32_t wanted, int32_t *threads)
{
    if (wanted < 0 || wanted > OAR_MAX_THREADS)
        return oar__fail(OAR_BAD_ARGUMENT, "%d threads are outside 1 to %d", wanted,
                         OAR_MAX_THREADS);
    *threads = wanted ? wanted : default_threads();
    return OAR_OK;
}

/* Every run writes it, so nothing else may share its cache line. */
static struct {
    alignas(OAR_ALIGNMENT) atomic_int count;
} active_runs;

int32_t oar__begin_run(int32_t team)
{
    return atomic_fetch_add_explicit(&active_runs.count, 1, memory_order_relaxed) == 0 ? team : 1;
}

void oar__end_run(void)
{
    atomic_fetch_sub_explicit(&active_runs.count, 1, memory_order_relaxed);
}

static void forget_parents_runs(void)
{
    active_runs.count = 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parents_runs);
}
