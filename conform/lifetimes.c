/* Leaks, and allocations that fail. A plugin may keep what it has made once, such as a compiled
 * program, so a leak is memory that grows with every repetition. */
#include "trials.h"

#include "ledger.h"

#include "base/status.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>

#define REPETITIONS 32
#define MOST_ALLOCATIONS 200 /* that are made to fail, each in turn */

typedef struct life {
    life_fn *live;
    const void *context;
    int64_t failing; /* the allocation that fails, counting from 1, or 0 */
    bool has_failed;
} life;

static void live_once(life *l)
{
    fail_allocation(l->failing);

    const oar_status status = l->live(l->context);
    l->has_failed = allocation_has_failed() && l->failing;
    if (!l->has_failed)
        must(status);
    else if (status != OAR_OK && status != OAR_NO_MEMORY)
        found(FAULT_ALLOCATION, "%s: the status is '%s', and not OAR_NO_MEMORY: %s",
              notes->activity, oar_status_name(status), oar__message());
}

/* glibc counts the small blocks that a thread has lately freed as in use, so that cache is filled
 * to the brim before each look. */
static void fill_thread_cache(void)
{
    for (size_t bytes = 24; bytes <= 1032; bytes += 16) {
        void *volatile blocks[16];

        for (size_t i = 0; i < OAR_LENGTH(blocks); i++)
            blocks[i] = malloc(bytes);
        for (size_t i = 0; i < OAR_LENGTH(blocks); i++)
            free(blocks[i]);
    }
}

static int64_t heap_bytes(void)
{
    fill_thread_cache();

    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

/* By how much `measure` grows in the last life, if it does in every one, and else 0. */
static int64_t steady_growth(life *l, int64_t (*measure)(void))
{
    int64_t growth = 1;

    for (int i = 0; i < REPETITIONS && growth > 0; i++) {
        const int64_t before = measure();

        live_once(l);
        growth = measure() - before;
    }
    return OAR_MAX(growth, 0);
}

void check_life(life_fn *live, const void *context, bool watches_heap)
{
    life l = {live, context, 0, false};
    int64_t lost = steady_growth(&l, blocks_held);

    if (lost)
        found(FAULT_LEAK, "each time, %" PRId64 " of its allocations from the core are not freed",
              lost);
    if (watches_heap && (lost = steady_growth(&l, heap_bytes)))
        found(FAULT_LEAK, "each time, %" PRId64 " bytes from malloc are not freed", lost);

    do {
        l.failing++;
        notes->failing_allocation = l.failing;
        if ((lost = steady_growth(&l, blocks_held)))
            found(FAULT_LEAK, "%" PRId64 " of its other allocations are not freed", lost);
    } while (l.has_failed && l.failing < MOST_ALLOCATIONS);
    notes->failing_allocation = 0;
}

/* ---- The life of a kernel ---- */

typedef struct kernel_life {
    const rig *rig; /* for its storage */
    oar_request request;
} kernel_life;

static oar_status offer_again(const scene *s, oar_request request)
{
    oar_arena arena = {0};
    oar_options options = {0};

    note_activity("in offer");

    const oar_status status = oar__ask(s->place, s->threads, request, &arena, &options);
    oar__arena_clear(&arena);
    return status == OAR_UNSUPPORTED ? OAR_OK : status;
}

static oar_status bind_and_run(const rig *storage, void *kernel)
{
    const oar_option *option = storage->trial->option;
    rig r = *storage;

    note_activity("in bind");
    OAR_TRY(oar__bind(option, kernel, &r.binding, &r.instance));
    note_activity("in run");

    const oar_status status = try_running(&r, 1);
    oar__unbind(option, r.instance);
    return status;
}

/* It has a store of its own, so that its constants are packed anew. */
static oar_status live_as_kernel(const void *context)
{
    const kernel_life *k = context;
    const trial *t = k->rig->trial;
    oar_store store = {0};
    oar_holdings holdings = {.store = &store};
    oar_workshop workshop = *t->scene->workshop;
    void *kernel;

    OAR_TRY(offer_again(t->scene, k->request));
    workshop.holdings = &holdings;
    note_activity("in prepare");

    oar_status status = oar__prepare(&workshop, t->option, &kernel);
    if (status == OAR_OK) {
        status = bind_and_run(k->rig, kernel);
        oar__release(t->option, kernel);
    }
    oar__release_holdings(&holdings);
    oar__store_clear(&store);
    return status;
}

/* A driver's heap is its own affair. */
void check_lifetimes(const trial *t, oar_request request)
{
    rig r;

    open_rig(&r, t, (rig_style){.slots.is_tight = true});
    check_life(live_as_kernel, &(kernel_life){&r, request},
               !oar__has_own_memory(t->scene->place->device));
    close_rig(&r);
}
