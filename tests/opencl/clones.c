/* What a warm run asks of the driver, and many runs at once. */
#include "opencl/mock.h"

#include <pthread.h>

#define CLONES 8
#define RUNS 10

/* Two outputs, a packed filter, and a constant that is uploaded. */
static void build_block(test_network *net)
{
    const oar_value *y = test_conv(net, net->inputs[0], 8, 3);
    y = test_conv(net, oar__unary(net->graph, OAR_UNARY_RELU, y), 8, 3);
    test_output(net, y);
    test_output(net, oar__binary(net->graph, OAR_BINARY_MUL, y,
                                 test_weight(net, TEST_SHAPE(1, 8, 1, 1), 1, 2)));
}

static const test_recipe block = {.build = build_block, .output_count = 2};

static oar_tensor picture(uint64_t seed)
{
    return test_random_tensor(seed, TEST_SHAPE(1, 8, 24, 24));
}

TEST_EACH(a_warm_run_waits_once_and_creates_nothing, index, OPENCL_PLACES)
{
    start_mock((mock_device){0});

    oar_predictor *predictor = run_like_host(&block, opencl_place(index), picture(1));
    const mock_counts before = count_driver_use();
    const oar_tensor x = picture(2);

    forget_calls();
    test_run(predictor, &x, 1);

    const mock_counts after = count_driver_use();
    ck_assert_uint_eq(count_calls(CALL_WAIT), 1);
    ck_assert_uint_eq(count_calls(CALL_ANY & ~(CALL_COMMAND | CALL_WAIT | CALL_OTHER)), 0);
    ck_assert_uint_eq(after.objects, before.objects);
    ck_assert_uint_ge(after.launches, 2);
    ck_assert_uint_eq(after.pinned_transfers, 3);
    ck_assert_uint_eq(after.pageable_transfers, 0);
    oar_predictor_destroy(predictor);
}

typedef struct worker {
    pthread_t thread;
    pthread_barrier_t *start;
    oar_predictor *clone;
    oar_tensor inputs[2], expected[2][2]; /* taken in turn, so that a stale result shows */
    int right_runs;
} worker;

static bool runs_rightly(const worker *w, int turn)
{
    bool is_right = oar_predictor_set_input(w->clone, 0, &w->inputs[turn]) == OAR_OK &&
                    oar_predictor_run(w->clone) == OAR_OK;

    for (size_t i = 0; is_right && i < 2; i++) {
        oar_tensor result;
        is_right = oar_predictor_output(w->clone, i, &result) == OAR_OK &&
                   test_same_bits(result, w->expected[turn][i]);
    }
    return is_right;
}

static void *work(void *context)
{
    worker *w = context;

    pthread_barrier_wait(w->start);
    for (int run = 0; run < 2 * RUNS; run++)
        w->right_runs += runs_rightly(w, run % 2);
    return NULL;
}

static void hire(worker *w, oar_predictor *lone, uint64_t seed)
{
    for (int turn = 0; turn < 2; turn++) {
        w->inputs[turn] = picture(2 * seed + turn);
        test_run(lone, &w->inputs[turn], 1);
        for (size_t i = 0; i < 2; i++)
            w->expected[turn][i] = test_copy_tensor(test_result(lone, i));
    }
    ASSERT_OK(oar_predictor_clone(lone, &w->clone));
}

TEST_EACH(eight_clones_run_at_once_and_give_the_bits_of_a_lone_predictor, index, OPENCL_PLACES)
{
    start_mock((mock_device){0});

    oar_predictor *lone = run_like_host(&block, opencl_place(index), picture(1));
    const size_t queues = count_driver_use().busy_queues;
    worker workers[CLONES];
    pthread_barrier_t start;

    pthread_barrier_init(&start, NULL, CLONES);
    for (int i = 0; i < CLONES; i++) {
        workers[i] = (worker){.start = &start};
        hire(&workers[i], lone, i + 1);
    }
    for (int i = 0; i < CLONES; i++)
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    for (int i = 0; i < CLONES; i++)
        pthread_join(workers[i].thread, NULL);

    ck_assert_uint_eq(count_driver_use().busy_queues, queues + CLONES);
    for (int i = 0; i < CLONES; i++) {
        ck_assert_int_eq(workers[i].right_runs, 2 * RUNS);
        oar_predictor_destroy(workers[i].clone);
    }
    pthread_barrier_destroy(&start);
    oar_predictor_destroy(lone);
}
