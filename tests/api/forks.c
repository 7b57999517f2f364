/* In the child of a fork, each call works or fails. One that hangs ends the test by its timeout. */
#include "support/network.h"
#include "support/running.h"
#include "support/sample.h"
#include "support/threads.h"

#include <oarlock/placement.h>

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child's status is the number of the first line that does not hold. */
#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            _exit(__LINE__);                                                                       \
    } while (0)

typedef struct parent {
    oar_model *model;
    oar_predictor *predictor;
    oar_tensor input;
    pthread_barrier_t meeting;
} parent;

static void fork_and_expect(void (*body)(parent *), parent *state)
{
    const pid_t child = fork();
    int status = -1;

    if (child == 0) {
        body(state);
        oar_predictor_destroy(state->predictor);
        oar_runtime_destroy(test_runtime());
        _exit(0);
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(status == 0, "the child failed at line %d", WEXITSTATUS(status));
}

static bool blames_fork(oar_status status)
{
    return status != OAR_OK && strstr(oar_last_error(), "fork");
}

static parent start_parent(void)
{
    return (parent){.model = test_sample_model(),
                    .input = test_random_tensor(1, TEST_SHAPE(1, 3, 2, 2))};
}

static void end_parent(parent *state)
{
    ASSERT_OK(oar_predictor_run(state->predictor));
    oar_predictor_destroy(state->predictor);
    oar_model_destroy(state->model);
}

/* ---- While another thread is inside ---- */

/* It holds the family's lock between its two meetings. */
static oar_status pause_planning(void *context, const oar_problem *problem, size_t *choices)
{
    parent *state = context;

    pthread_barrier_wait(&state->meeting);
    pthread_barrier_wait(&state->meeting);
    return oar_problem_solve(problem, choices, NULL);
}

static void *run_once(void *context)
{
    parent *state = context;

    test_run(state->predictor, &state->input, 1);
    return NULL;
}

static void be_refused_everything(parent *state)
{
    oar_runtime *runtime;
    oar_predictor *other;

    EXPECT(blames_fork(oar_predictor_run(state->predictor)));
    EXPECT(blames_fork(oar_predictor_clone(state->predictor, &other)));
    EXPECT(blames_fork(oar_predictor_create(test_runtime(), state->model, NULL, &other)));
    EXPECT(blames_fork(oar_runtime_create(NULL, &runtime)));
}

static void run_again(parent *state)
{
    EXPECT(oar_predictor_run(state->predictor) == OAR_OK);
}

TEST(a_child_is_refused_only_if_another_thread_was_inside)
{
    parent state = start_parent();

    pthread_barrier_init(&state.meeting, NULL, 2);
    state.predictor =
        test_predictor(state.model, TEST_OPTIONS(.places = "host", .threads = 1,
                                                 .place = pause_planning, .context = &state));

    const pthread_t planner = test_start_thread(run_once, &state);
    pthread_barrier_wait(&state.meeting);
    fork_and_expect(be_refused_everything, &state);
    pthread_barrier_wait(&state.meeting);
    test_join_thread(planner);

    fork_and_expect(run_again, &state);
    end_parent(&state);
}

/* ---- After the parent has used a driver ---- */

static void do_without_opencl(parent *state)
{
    oar_runtime *runtimes[2] = {test_runtime()};
    oar_predictor *other;

    EXPECT(blames_fork(oar_predictor_run(state->predictor)));
    EXPECT(oar_runtime_create(NULL, &runtimes[1]) == OAR_OK);
    for (int i = 0; i < 2; i++) {
        EXPECT(blames_fork(oar_predictor_create(runtimes[i], state->model,
                                                TEST_OPTIONS(.places = "opencl"), &other)));
        EXPECT(oar_predictor_create(runtimes[i], state->model,
                                    TEST_OPTIONS(.places = "opencl,host", .threads = 1),
                                    &other) == OAR_OK);
        EXPECT(oar_predictor_set_input(other, 0, &state->input) == OAR_OK);
        EXPECT(oar_predictor_run(other) == OAR_OK);
        oar_predictor_destroy(other);
    }
    oar_runtime_destroy(runtimes[1]);
}

TEST_ON_EVERY_PLACE(a_child_keeps_the_cpu_and_loses_the_accelerator, place)
{
    parent state = start_parent();

    state.predictor =
        test_predict(state.model, TEST_OPTIONS(.places = place, .threads = 1), &state.input);
    fork_and_expect(strstr(place, "opencl") ? do_without_opencl : run_again, &state);
    end_parent(&state);
}
