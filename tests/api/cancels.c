/* Cancelling. The test plugin `remote` logs what it is given, so the log says when a call is under
 * way, and holds it there. */
#include "places/plugins/use.h"

#include "support/network.h"
#include "support/running.h"
#include "support/threads.h"

#include <oarlock/inspection.h>

#include <signal.h>
#include <string.h>

static struct {
    oar_predictor *target;
    const char *cue; /* the next message with these words makes `act` cancel the target */
    void (*act)(void);
    volatile sig_atomic_t has_reached;
    size_t messages_since, waits_since;
} plot;

static void *cancel(void *unused)
{
    plot.has_reached = oar_predictor_cancel(plot.target);
    return unused;
}

static void from_another_thread(void)
{
    test_join_thread(test_start_thread(cancel, NULL));
}

static void handle_signal(int number)
{
    (void)number;
    cancel(NULL);
}

static void from_a_signal_handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle_signal}, NULL);
    raise(SIGUSR1);
}

static void follow_log(void *context, oar_log_level level, const char *message)
{
    (void)context;
    (void)level;
    plot.messages_since++;
    plot.waits_since += strcmp(message, "remote: wait") == 0;
    if (plot.cue && strstr(message, plot.cue)) {
        plot.cue = NULL;
        plot.messages_since = plot.waits_since = 0;
        plot.act();
    }
}

static void cancel_at(const char *cue, oar_predictor *target, void (*act)(void))
{
    plot.target = target;
    plot.cue = cue;
    plot.act = act;
    plot.has_reached = false;
}

static oar_predictor *create(oar_model *model, const oar_predictor_options *options)
{
    const oar_runtime_options logging = {
        .size = sizeof logging, .cache_folder = "", .log = follow_log};
    oar_runtime *runtime;
    oar_predictor *predictor;

    use_test_plugins();
    ASSERT_OK(oar_runtime_create(&logging, &runtime));
    ASSERT_OK(oar_predictor_create(runtime, model, options, &predictor));
    oar_runtime_destroy(runtime);
    oar_model_destroy(model);
    return predictor;
}

static void build_doublings(test_network *net)
{
    const oar_value *x = net->inputs[0];

    for (int i = 0; i < 5; i++)
        x = oar__binary(net->graph, OAR_BINARY_ADD, x, x);
    test_output(net, x);
}

static void feed(oar_predictor *predictor)
{
    const oar_tensor ones = test_filled_tensor(TEST_SHAPE(4, 4), 1);
    ASSERT_OK(oar_predictor_set_input(predictor, 0, &ones));
}

static oar_predictor *doubler(const oar_predictor_options *options)
{
    oar_predictor *predictor =
        create(test_model(&(test_recipe){.build = build_doublings}), options);

    feed(predictor);
    return predictor;
}

static void assert_runs(oar_predictor *predictor)
{
    ASSERT_OK(oar_predictor_run(predictor));
    ck_assert_double_eq(test_element(test_result(predictor, 0), 15), 32);
}

static void assert_cancelled(oar_status status)
{
    ck_assert(plot.has_reached);
    ck_assert_int_eq(status, OAR_CANCELLED);
    ck_assert_ptr_nonnull(strstr(oar_last_error(), "cancelled"));
}

TEST_EACH(a_cancelled_run_queues_nothing_more_and_drains_the_device, way, 2)
{
    oar_predictor *predictor = doubler(TEST_OPTIONS(.places = "remote"));
    oar_tensor output;

    assert_runs(predictor);
    cancel_at("remote: upload", predictor, way ? from_a_signal_handler : from_another_thread);
    assert_cancelled(oar_predictor_run(predictor));
    ck_assert_uint_eq(plot.messages_since, 1);
    ck_assert_uint_eq(plot.waits_since, 1);
    ck_assert_int_ne(oar_predictor_output(predictor, 0, &output), OAR_OK);
    assert_runs(predictor);
    oar_predictor_destroy(predictor);
}

TEST(a_cancel_between_runs_does_nothing)
{
    oar_predictor *predictor = doubler(NULL);

    ck_assert(!oar_predictor_cancel(NULL));
    for (int i = 0; i < 2; i++) {
        ck_assert(!oar_predictor_cancel(predictor));
        assert_runs(predictor);
    }
    oar_predictor_destroy(predictor);
}

TEST(a_cancel_reaches_no_clone)
{
    oar_predictor *predictor = doubler(TEST_OPTIONS(.places = "remote")), *clone;

    ASSERT_OK(oar_predictor_clone(predictor, &clone));
    feed(clone);
    cancel_at("remote: upload", predictor, from_another_thread);
    assert_runs(clone);
    ck_assert(!plot.cue && !plot.has_reached);
    oar_predictor_destroy(clone);
    oar_predictor_destroy(predictor);
}

static void cancel_measuring(void *context, size_t done, size_t total)
{
    (void)done;
    (void)total;
    if (++*(int *)context == 1)
        from_another_thread();
}

TEST(measuring_ends_at_once_and_the_next_run_plans_anew)
{
    int calls = 0;
    oar_predictor *predictor =
        doubler(TEST_OPTIONS(.places = "host", .policy = OAR_POLICY_COST, .threads = 1,
                             .on_measuring = cancel_measuring, .context = &calls));
    oar_counters counters = {.size = sizeof counters};

    plot.target = predictor;
    assert_cancelled(oar_predictor_run(predictor));
    ASSERT_OK(oar_predictor_counters(predictor, &counters));
    ck_assert_int_eq(calls, 1);
    ck_assert_uint_eq(counters.plans_made, 0);
    assert_runs(predictor);
    oar_predictor_destroy(predictor);
}

/* The plan that it asks for first is a call within the call. */
TEST(a_profile_can_be_cancelled)
{
    oar_predictor *predictor = doubler(TEST_OPTIONS(.places = "remote"));
    const oar_profile *profile;

    cancel_at("remote: upload", predictor, from_another_thread);
    assert_cancelled(oar_predictor_profile(predictor, 3, &profile));
    assert_runs(predictor);
    oar_predictor_destroy(predictor);
}

/* The weights and the bias start at 0, and every sample is x = 1 with y = 1. */
static oar_predictor *trainer(void)
{
    const oar_tensor inputs[] = {test_filled_tensor(TEST_SHAPE(2, 13), 1),
                                 test_filled_tensor(TEST_SHAPE(2, 1), 1)};
    oar_model *model;

    ASSERT_OK(oar_model_open(TEST_SOURCE_FOLDER "/examples/housing/train.pdmodel", NULL, &model));

    oar_predictor *predictor = create(model, TEST_OPTIONS(.places = "remote"));
    test_run(predictor, inputs, 2);
    return predictor;
}

TEST(a_cancelled_step_changes_nothing)
{
    oar_predictor *cancelled = trainer(), *calm = trainer();
    oar_progress progress;

    cancel_at("remote: wait", cancelled, from_another_thread);
    assert_cancelled(oar_predictor_run(cancelled));
    ASSERT_OK(oar_predictor_progress(cancelled, &progress));
    ck_assert_uint_eq(progress.steps, 1);

    ASSERT_OK(oar_predictor_run(cancelled));
    ASSERT_OK(oar_predictor_run(calm));
    ck_assert_double_eq(test_worst_error(cancelled, calm), 0);
    oar_predictor_destroy(cancelled);
    oar_predictor_destroy(calm);
}

TEST(a_cancel_during_the_last_wait_still_counts)
{
    oar_predictor *predictor = doubler(TEST_OPTIONS(.places = "remote"));

    assert_runs(predictor);
    cancel_at("remote: wait", predictor, from_another_thread);
    assert_cancelled(oar_predictor_run(predictor));
    ck_assert_uint_eq(plot.messages_since, 0);
    oar_predictor_destroy(predictor);
}
