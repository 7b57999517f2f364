/* The team of threads. */
#include "base/team.h"
#include "base/memory.h"
#include "base/threads.h"
#include "support/test.h"
#include "support/threads.h"

#include <fenv.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIZE 4

/* What happened to each range of a loop. */
typedef struct record {
    pthread_barrier_t *meeting; /* if any, every range waits there, and so has its own thread */
    struct {
        int calls, rounding;
        int64_t begin, end;
        pthread_t thread;
        sigset_t blocked;
        cpu_set_t affinity;
    } ranges[SIZE];
} record;

static void note_range(void *context, int64_t begin, int64_t end, int32_t thread)
{
    record *loop = context;
    volatile float third = 1;

    third /= 3;
    loop->ranges[thread].calls++;
    loop->ranges[thread].rounding = third < 1.0 / 3 ? FE_DOWNWARD : FE_TONEAREST;
    loop->ranges[thread].begin = begin;
    loop->ranges[thread].end = end;
    loop->ranges[thread].thread = pthread_self();
    pthread_sigmask(SIG_BLOCK, NULL, &loop->ranges[thread].blocked);
    sched_getaffinity(0, sizeof(cpu_set_t), &loop->ranges[thread].affinity);
    if (loop->meeting)
        pthread_barrier_wait(loop->meeting);
}

static record run_loop(int32_t threads, int64_t count)
{
    record loop = {0};

    oar__parallel_for(threads, count, note_range, &loop);
    return loop;
}

/* Returns only if every worker takes part. */
static record meet(void)
{
    pthread_barrier_t meeting;
    record loop = {.meeting = &meeting};

    pthread_barrier_init(&meeting, NULL, SIZE);
    oar__parallel_for(SIZE, SIZE, note_range, &loop);
    pthread_barrier_destroy(&meeting);
    loop.meeting = NULL;
    return loop;
}

static bool is_cut_evenly(record loop, int32_t threads, int64_t count)
{
    const int64_t parts = OAR_MIN(threads, count);

    for (int i = 0; i < SIZE; i++)
        if (loop.ranges[i].calls != (i < parts) ||
            (i < parts && (loop.ranges[i].begin != count * i / parts ||
                           loop.ranges[i].end != count * (i + 1) / parts)))
            return false;
    return true;
}

static bool caller_does_a_whole_loop(void)
{
    const record loop = run_loop(SIZE, 10);

    for (int i = 0; i < SIZE; i++)
        if (!pthread_equal(loop.ranges[i].thread, pthread_self()))
            return false;
    return is_cut_evenly(loop, SIZE, 10);
}

static void *run_many_loops(void *mistakes)
{
    for (int i = 0; i < 2000; i++) {
        const int32_t threads = 1 + i % SIZE, count = i % 11;
        *(int *)mistakes += !is_cut_evenly(run_loop(threads, count), threads, count);
    }
    return NULL;
}

TEST_EACH(every_range_is_done_once_however_many_threads_call, index, 2)
{
    pthread_t callers[8];
    int mistakes[OAR_LENGTH(callers)] = {0};
    const size_t count = index ? OAR_LENGTH(callers) : 1;

    for (size_t i = 0; i < count; i++)
        callers[i] = test_start_thread(run_many_loops, &mistakes[i]);
    for (size_t i = 0; i < count; i++) {
        test_join_thread(callers[i]);
        ck_assert_int_eq(mistakes[i], 0);
    }
}

static void *meet_elsewhere(void *loop)
{
    *(record *)loop = meet();
    return NULL;
}

TEST(every_caller_gets_the_same_workers_on_the_same_ranges)
{
    const record first = meet();
    record second;

    usleep(20000); /* long enough for the workers to fall asleep */
    test_join_thread(test_start_thread(meet_elsewhere, &second));
    for (int i = 1; i < SIZE; i++)
        ck_assert(pthread_equal(first.ranges[i].thread, second.ranges[i].thread));
}

static void dawdle(void *context, int64_t begin, int64_t end, int32_t thread)
{
    note_range(context, begin, end, thread);
    usleep(5000 * thread);
    ((record *)context)->ranges[thread].calls++;
}

TEST(the_caller_waits_for_a_slow_range)
{
    pthread_barrier_t meeting;
    record loop = {.meeting = &meeting};

    pthread_barrier_init(&meeting, NULL, SIZE);
    oar__parallel_for(SIZE, SIZE, dawdle, &loop);
    for (int i = 0; i < SIZE; i++)
        ck_assert_int_eq(loop.ranges[i].calls, 2);
    pthread_barrier_destroy(&meeting);
}

static sem_t stopped;

static void stop_for_good(int signal)
{
    (void)signal;
    sem_post(&stopped);
    for (;;)
        pause(); /* NOLINT(bugprone-signal-handler): POSIX lists it as safe */
}

TEST(a_worker_that_does_not_run_stalls_no_loop)
{
    const record first = meet();

    sem_init(&stopped, 0, 0);
    sigaction(SIGTRAP, &(struct sigaction){.sa_handler = stop_for_good}, NULL);
    for (int i = 1; i < SIZE; i++) {
        pthread_kill(first.ranges[i].thread, SIGTRAP);
        sem_wait(&stopped);
    }
    ck_assert(caller_does_a_whole_loop());
}

TEST(workers_that_cannot_start_leave_their_ranges_to_the_caller)
{
    pthread_attr_t impossible;

    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, SIZE_MAX / 4);
    ck_assert_int_eq(pthread_setattr_default_np(&impossible), 0);
    pthread_attr_destroy(&impossible);
    ck_assert(caller_does_a_whole_loop());
}

static void nest(void *results, int64_t begin, int64_t end, int32_t thread)
{
    (void)begin, (void)end;
    ((bool *)results)[thread] = caller_does_a_whole_loop();
}

TEST(a_nested_loop_stays_on_its_thread)
{
    bool results[SIZE] = {0};

    oar__parallel_for(SIZE, SIZE, nest, results);
    for (int i = 0; i < SIZE; i++)
        ck_assert(results[i]);
}

TEST(workers_round_as_the_caller_does)
{
    const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_TONEAREST};

    for (size_t i = 0; i < OAR_LENGTH(modes); i++) {
        fesetround(modes[i]);
        ck_assert_int_eq(meet().ranges[SIZE - 1].rounding, modes[i]);
    }
}

TEST(workers_block_signals_and_the_caller_does_not)
{
    sigset_t none;

    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);

    const record loop = meet();
    for (int i = 0; i < SIZE; i++) {
        ck_assert_int_eq(sigismember(&loop.ranges[i].blocked, SIGINT), i > 0);
        ck_assert_int_eq(sigismember(&loop.ranges[i].blocked, SIGSEGV), 0);
    }
}

static void *meet_pinned(void *loop)
{
    cpu_set_t one = {0};

    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    return meet_elsewhere(loop);
}

TEST(a_pinned_caller_does_not_pin_the_workers)
{
    cpu_set_t process;
    record loop;

    ck_assert_int_eq(sched_getaffinity(0, sizeof process, &process), 0);
    test_join_thread(test_start_thread(meet_pinned, &loop));
    ck_assert(CPU_EQUAL(&loop.ranges[1].affinity, &process));
}

TEST(only_a_run_that_is_alone_is_granted_the_team)
{
    ck_assert_int_eq(oar__begin_run(SIZE), SIZE);
    ck_assert_int_eq(oar__begin_run(SIZE), 1);
    oar__end_run();
    oar__end_run();
    ck_assert_int_eq(oar__begin_run(SIZE), SIZE);
    oar__end_run();
}

/* ThreadSanitizer cannot start threads in the child of a process that has some. */
#ifndef __SANITIZE_THREAD__
static void fork_and_meet(void *status, int64_t begin, int64_t end, int32_t thread)
{
    (void)begin, (void)end;
    if (thread > 0)
        return;

    const pid_t child = fork();
    if (child == 0)
        _exit(!(oar__begin_run(SIZE) == SIZE && is_cut_evenly(meet(), SIZE, SIZE)));
    waitpid(child, status, 0);
}

TEST(a_child_gets_its_own_team_even_if_the_parents_was_busy)
{
    int status = -1;

    meet();
    oar__begin_run(SIZE);
    oar__parallel_for(SIZE, SIZE, fork_and_meet, &status);
    oar__end_run();
    ck_assert_int_eq(status, 0);
}
#endif
