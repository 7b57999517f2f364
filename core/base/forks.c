#include "base/forks.h"

#include "base/memory.h"
#include "base/status.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

/* Only a child adds up the visits, so threads count on cache lines that they seldom share. */
static struct tally {
    alignas(OAR_ALIGNMENT) atomic_int visits;
} tallies[256];

static _Thread_local struct {
    struct tally *tally;
    int visits;
} own;

static uint32_t generation = 1;
static bool is_stranded;

bool oar__arrive(void)
{
    static atomic_uint thread_count;

    if (!own.tally)
        own.tally = &tallies[thread_count++ % OAR_LENGTH(tallies)];
    own.visits++;
    own.tally->visits++;
    return true;
}

void oar__leave(const bool *visit)
{
    (void)visit;
    own.tally->visits--;
    own.visits--;
}

uint32_t oar__generation(void)
{
    return generation;
}

oar_status oar__check_process(void)
{
    if (is_stranded)
        return oar__fail(OAR_UNSUPPORTED,
                         "this process was forked while another thread was inside Oarlock, so it "
                         "cannot use it; fork when no call is under way, or start a new program");
    return OAR_OK;
}

static void start_child(void)
{
    int visits = 0;

    for (size_t i = 0; i < OAR_LENGTH(tallies); i++)
        visits += tallies[i].visits;
    is_stranded |= visits > own.visits;
    generation++;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, start_child);
}
