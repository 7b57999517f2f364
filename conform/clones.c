/* Two clones of one kernel, with different inputs, must give what each gives alone. */
#include "trials.h"

#include "base/status.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#define ROUNDS 3

/* Threads seldom meet within a small kernel. So the first clone is stopped by a memory fault when
 * it starts to write its output, and the second runs meanwhile. A plugin may hold a lock then, so
 * the first does not wait for ever. */
#define LONGEST_PAUSE_NS 250000000

typedef struct race {
    rig clones[2];
    const void **alone[2];
    sem_t may_start, has_ended;
    oar_status status; /* of the second */
    char message[MESSAGE_SIZE];

    test_guarded trap;
    atomic_bool has_paused;
} race;

static race *_Atomic current;

bool pause_clone(const void *address)
{
    race *r = current;
    struct timespec end;

    if (!r || (uintptr_t)address - (uintptr_t)r->trap.data >= r->trap.bytes)
        return false;
    if (!atomic_exchange(&r->has_paused, true)) {
        clock_gettime(CLOCK_REALTIME, &end);
        end.tv_nsec += LONGEST_PAUSE_NS;
        end = (struct timespec){end.tv_sec + end.tv_nsec / 1000000000, end.tv_nsec % 1000000000};
        sem_post(&r->may_start);
        while (sem_timedwait(&r->has_ended, &end) != 0 && errno == EINTR)
            continue;
    }
    test_allow_writing(r->trap, true);
    return true;
}

static void *run_second(void *context)
{
    race *r = context;

    while (sem_wait(&r->may_start) != 0)
        continue;
    r->status = try_running(&r->clones[1], 1);
    snprintf(r->message, sizeof r->message, "%s", oar__message());
    sem_post(&r->has_ended);
    return NULL;
}

/* With no trap, the two just start together. */
static void run_both(race *r, test_guarded trap)
{
    pthread_t second;

    note_activity("in run, with two clones at once");
    sem_init(&r->may_start, 0, !trap.bytes);
    sem_init(&r->has_ended, 0, 0);
    r->trap = trap;
    r->has_paused = false;
    current = r;
    test_allow_writing(trap, false);
    if (pthread_create(&second, NULL, run_second, r) != 0)
        must(oar__fail(OAR_NO_MEMORY, "no thread can be started"));

    const oar_status status = try_running(&r->clones[0], 1);
    sem_post(&r->may_start);
    pthread_join(second, NULL);
    test_allow_writing(trap, true);
    current = NULL;
    sem_destroy(&r->may_start);
    sem_destroy(&r->has_ended);
    must(status);
    must(r->status == OAR_OK ? OAR_OK : oar__fail(r->status, "%s", r->message));
}

static void compare(const trial *t, const race *r, size_t clone, const char *when)
{
    if (!are_same_outputs(t, read_outputs(&r->clones[clone]), r->alone[clone]))
        found(FAULT_SHARED_STATE, "a clone's result changes %s", when);
}

static void open_clone(const trial *t, race *r, size_t clone)
{
    open_rig(&r->clones[clone], t, (rig_style){.slots.is_tight = true, .is_rotated = clone == 1});
}

/* A plugin has the right to write by a system call, or from a thread that takes no signals. So the
 * trap is first tried on one clone. After a fault here, the case starts again without traps. */
static test_guarded find_trap(const trial *t, race *r)
{
    if (notes->forbids_traps || t->scene->place->device->plugin->create_queue)
        return (test_guarded){0};

    r->trap = r->clones[0].slots[t->candidate->input_count]->pages;
    r->has_paused = true;
    current = r;
    notes->is_trying_trap = true;
    test_allow_writing(r->trap, false);
    run_rig(&r->clones[0], 1);
    test_allow_writing(r->trap, true);
    compare(t, r, 0, "under a trap");
    notes->is_trying_trap = false;
    current = NULL;
    return r->trap;
}

void check_clones(const trial *t)
{
    race r = {0};

    for (size_t i = 0; i < 2; i++) {
        open_clone(t, &r, i);
        run_rig(&r.clones[i], 1);
        r.alone[i] = read_outputs(&r.clones[i]);
        close_rig(&r.clones[i]);
    }

    open_clone(t, &r, 0);
    open_clone(t, &r, 1);
    for (size_t i = 0; i < 2; i++) {
        run_rig(&r.clones[i], 1);
        compare(t, &r, i, "once another clone is bound");
    }
    for (int round = 0; t->scene->threads > 1 && round < ROUNDS; round++) {
        run_both(&r, round ? (test_guarded){0} : find_trap(t, &r));
        for (size_t i = 0; i < 2; i++)
            compare(t, &r, i, "while another clone runs");
    }

    rotate_inputs(&r.clones[0]);
    run_rig(&r.clones[0], 1);
    if (!are_same_outputs(t, read_outputs(&r.clones[0]), r.alone[1]))
        found(FAULT_UNSTEADY,
              "an instance that has run before gives another result than a new one");

    close_rig(&r.clones[0]);
    run_rig(&r.clones[1], 1);
    compare(t, &r, 1, "once another clone is unbound");
    close_rig(&r.clones[1]);
}
