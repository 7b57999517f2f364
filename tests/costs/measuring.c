/* When kernels are timed, and what the cache keeps of it. Planning a model of one stage runs no
 * kernel for any other reason, so the count of work tells. */
#include "base/file.h"
#include "base/threads.h"
#include "costs/rig.h"
#include "support/scarcity.h"

#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#define BOTH "fuser,remote"
#define MIXED "fuser*1 remote*1 remote*1 "

static bool measures(const oar_predictor_options *options)
{
    ASSERT_OK(rig_try(chain_model(), options));
    return rig()->work_count > 0;
}

static bool is_all_measured(const oar_plan_report *plan)
{
    for (size_t i = 0; i < plan->step_count; i++)
        if (!plan->steps[i]->is_measured)
            return false;
    return true;
}

TEST(a_model_is_measured_once_and_not_at_a_new_shape)
{
    oar_predictor *predictor = rig_plan(chain_model(), BY_COST(.places = BOTH));

    ck_assert(rig()->work_count && is_all_measured(test_plan(predictor)));
    ck_assert(!is_all_measured(rig_resize(predictor, 11)) && !rig()->work_count);
    oar_predictor_destroy(predictor);

    ASSERT_OK(rig_create(chain_model(), BY_COST(.places = BOTH), &predictor));
    ck_assert(!is_all_measured(rig_resize(predictor, 12)) && !rig()->work_count);
    ck_assert(is_all_measured(rig_resize(predictor, ROWS)) && !rig()->work_count);
    rig_expect(predictor, MIXED);
}

TEST(each_shape_is_measured_once_on_request)
{
    for (int is_warm = 0; is_warm < 2; is_warm++) {
        oar_predictor *predictor =
            rig_plan(chain_model(), BY_COST(.places = BOTH, .measuring = OAR_MEASURE_EACH_SHAPE));

        ck_assert(is_all_measured(rig_resize(predictor, 11)));
        ck_assert_int_eq(rig()->work_count == 0, is_warm);
        rig_expect(predictor, MIXED);
    }
}

TEST(nothing_is_measured_by_priority_or_if_that_is_forbidden)
{
    ck_assert(!measures(TEST_OPTIONS(.places = BOTH)));
    ck_assert(!measures(BY_COST(.places = BOTH, .measuring = OAR_MEASURE_NEVER)));
    ck_assert(measures(BY_COST(.places = BOTH)));
    rig_expect(rig_plan(chain_model(), BY_COST(.places = BOTH, .measuring = OAR_MEASURE_NEVER)),
               MIXED);
}

TEST(the_default_uses_times_that_are_cached_but_takes_none)
{
    for (int is_warm = 0; is_warm < 2; is_warm++) {
        oar_predictor *predictor = rig_plan(chain_model(), TEST_OPTIONS());

        ck_assert_int_eq(test_plan(predictor)->policy, OAR_POLICY_COST);
        ck_assert_int_eq(is_all_measured(test_plan(predictor)), is_warm);
        oar_predictor_destroy(predictor);
        ASSERT_OK(rig_try(chain_model(), BY_COST()));
    }
}

TEST(another_number_of_threads_is_measured_anew)
{
    ck_assert(measures(BY_COST(.places = BOTH, .threads = 1)));
    ck_assert(measures(BY_COST(.places = BOTH, .threads = 2)));
    ck_assert(!measures(BY_COST(.places = BOTH, .threads = 1)));
    ck_assert(!measures(BY_COST(.places = BOTH, .threads = 2)));
}

static void overwrite(const char *path, const void *data, size_t size)
{
    ASSERT_OK(oar__write_file(path, &(oar_bytes){data, size}, 1));
}

/* The plugin is not the first place, and the race that it won no longer counts. */
TEST(a_new_build_of_a_plugin_is_measured_and_raced_anew)
{
    const char *copy = oar__arena_text(test_arena(), "%s/remote.so", rig()->plugins);
    uint8_t *code;
    size_t size;

    ASSERT_OK(oar__read_file(
        test_arena(), TEST_BUILD_FOLDER "/tests/places/plugins/.libs/remote.so", &code, &size));
    overwrite(copy, code, size);
    rig()->switch_us = 100;
    rig_expect(rig_plan(chain_model(), BY_COST(.places = BOTH)), "remote*1 remote*1 remote*1 ");

    rig()->prices = (const price[]){
        {"fuser: compute linear", 10}, {"fuser: compute block", 1000}, {"fuser", 100}, {0}};
    ck_assert(!measures(BY_COST(.places = BOTH)));
    ck_assert_int_eq(utimes(copy, (struct timeval[2]){{1, 0}, {1, 0}}), 0);
    rig_expect(rig_plan(chain_model(), BY_COST(.places = BOTH)), "fuser*1 fuser*1 fuser*1 ");
}

/* Times of one thread must not be kept as those of the team. */
TEST(measuring_is_put_off_while_another_run_has_the_team)
{
    oar__begin_run(2);
    ck_assert(!measures(BY_COST(.places = BOTH, .threads = 2)));
    oar__end_run();

    oar_predictor *predictor = rig_plan(chain_model(), BY_COST(.places = BOTH, .threads = 2));
    ck_assert(is_all_measured(test_plan(predictor)));
    rig_expect(predictor, MIXED);

    oar_runtime *runtime = rig_runtime();
    oar_rates rates;
    oar__begin_run(2);
    ASSERT_FAILS(oar_runtime_measure(runtime, "remote", 2, &rates), OAR_UNSUPPORTED, "another run");
    oar__end_run();
    oar_runtime_destroy(runtime);
}

static const char *housing_problem(const char *file)
{
    const oar_tensor inputs[] = {test_random_tensor(1, TEST_SHAPE(4, 13)),
                                 test_random_tensor(2, TEST_SHAPE(4, 1))};
    oar_model *model;
    oar_predictor *predictor;

    ASSERT_OK(oar_model_open(file, NULL, &model));
    ASSERT_OK(rig_create(
        model, BY_COST(.places = "remote,host", .measuring = OAR_MEASURE_EACH_SHAPE), &predictor));
    for (size_t i = 0; i < 2; i++)
        ASSERT_OK(oar_predictor_set_input(predictor, i, &inputs[i]));
    rig()->work_count = 0;

    const char *problem = rig_export(predictor, oar_predictor_export_problem);
    ck_assert_uint_eq(rig()->work_count, 0);
    oar_predictor_destroy(predictor);
    return problem;
}

TEST(training_neither_measures_nor_reads_the_cache)
{
    const char *file = TEST_SOURCE_FOLDER "/examples/housing/train.pdmodel";
    const char *cold = housing_problem(file);

    ck_assert(measures(BY_COST(.places = "remote,host")));
    ck_assert(strstr(cold, "remote") && strcmp(housing_problem(file), cold) == 0);
}

/* ---- Progress, and the time that it may take ---- */

typedef struct progress {
    size_t calls, done, total;
} progress;

static void note_progress(void *context, size_t done, size_t total)
{
    progress *seen = context;

    ck_assert(done <= total && (!seen->calls || (done > seen->done && total == seen->total)));
    *seen = (progress){seen->calls + 1, done, total};
}

static progress measure_for(double seconds)
{
    progress seen = {0};

    ASSERT_OK(rig_try(chain_model(), BY_COST(.places = "fuser", .measuring_seconds = seconds,
                                             .on_measuring = note_progress, .context = &seen)));
    ck_assert_uint_eq(seen.done, seen.total);
    return seen;
}

/* There are three ops and a block. */
TEST(progress_counts_up_to_the_kernels_that_are_not_cached)
{
    const progress cold = measure_for(0);

    ck_assert(cold.total == 4 && cold.calls == 5);
    ck_assert_uint_eq(measure_for(0).calls, 0);
}

/* Each kernel takes a second, so each predictor gets through one. */
TEST(measuring_stops_when_its_time_is_up_and_resumes_next_time)
{
    oar_runtime *runtime = rig_runtime();

    ASSERT_OK(oar_runtime_measure(runtime, "fuser", 1, &(oar_rates){0}));
    oar_runtime_destroy(runtime);
    rig()->prices = (const price[]){{"fuser", 1e6}, {0}};
    for (size_t left = 4; left; left--)
        ck_assert_uint_eq(measure_for(0.5).total, left);
    ck_assert(!measures(BY_COST(.places = "fuser")));
}

TEST(bad_settings_are_refused)
{
    ASSERT_FAILS(rig_try(chain_model(), TEST_OPTIONS(.policy = 9)), OAR_BAD_ARGUMENT, "no policy");
    ASSERT_FAILS(rig_try(chain_model(), BY_COST(.measuring = -1)), OAR_BAD_ARGUMENT, "measuring");
    ASSERT_FAILS(rig_try(chain_model(), BY_COST(.measuring_seconds = -1)), OAR_BAD_ARGUMENT,
                 "-1 seconds");
}

/* ---- A cache that is of no use ---- */

enum { FLIPPED, TRUNCATED, EMPTY, DELETED, DAMAGE_COUNT };

TEST_EACH(a_damaged_cost_file_is_rebuilt_silently, damage, DAMAGE_COUNT)
{
    const char **names;
    size_t count, size;
    uint8_t *data;

    ck_assert(measures(BY_COST(.places = BOTH)));
    ASSERT_OK(oar__list_folder(test_arena(), rig()->cache, &names, &count));
    ck_assert_uint_ge(count, 2);
    for (size_t i = 0; i < count; i++) {
        const char *path = oar__arena_text(test_arena(), "%s/%s", rig()->cache, names[i]);

        ASSERT_OK(oar__read_file(test_arena(), path, &data, &size));
        data[size / 2] ^= damage == FLIPPED;
        overwrite(path, data, damage == EMPTY ? 0 : size - (damage == TRUNCATED));
        if (damage == DELETED)
            unlink(path);
        rig_expect(rig_plan(chain_model(), BY_COST(.places = BOTH)), MIXED);
        ck_assert(!measures(BY_COST(.places = BOTH)));
    }
    ck_assert_uint_eq(rig()->warning_count, 0);
}

TEST_EACH(without_a_cache_each_predictor_measures_for_itself, is_unwritable, 2)
{
    const char *file = oar__arena_text(test_arena(), "%s/file", rig()->cache);

    overwrite(file, "", 0);
    rig()->cache = is_unwritable ? oar__arena_text(test_arena(), "%s/folder", file) : "";
    rig_expect(rig_plan(chain_model(), BY_COST(.places = BOTH)), MIXED);
    ck_assert(measures(BY_COST(.places = BOTH)));
    ck_assert_uint_eq(rig()->warning_count, is_unwritable ? 2 : 0); /* one for each runtime */
}

/* ---- Running out of memory ---- */

static oar_status plan_and_export(oar_predictor *predictor)
{
    const oar_plan_report *report;
    const char *json;
    char *plan = NULL;
    oar_status status = oar_predictor_plan(predictor, &report);

    if (status == OAR_OK)
        status = oar_predictor_export_problem(predictor, &json);
    if (status == OAR_OK)
        status = oar_solve_exported(json, &plan);
    oar_free_text(plan);
    return status == OAR_OK ? oar_predictor_export_plan(predictor, &json) : status;
}

/* Each turn has a new shape, and so measures and races again. The cache may swallow a failure. */
TEST(a_predictor_is_usable_after_any_allocation_fails_while_it_measures)
{
    const oar_predictor_options *options =
        BY_COST(.places = BOTH, .measuring = OAR_MEASURE_EACH_SHAPE);
    int64_t turn = 1;

    ck_assert(measures(options));
    for (bool has_failed = true; has_failed; turn++) {
        const oar_tensor input = test_random_tensor(1, TEST_SHAPE(100 + turn));
        oar_predictor *predictor;

        ASSERT_OK(rig_create(chain_model(), options, &predictor));
        ASSERT_OK(oar_predictor_set_input(predictor, 0, &input));
        test_fail_allocation((uint64_t)turn);

        const oar_status status = plan_and_export(predictor);
        has_failed = test_allocation_has_failed();
        ck_assert_msg(status == OAR_OK || (has_failed && status == OAR_NO_MEMORY),
                      "allocation %d: %s", (int)turn, oar_last_error());
        ASSERT_OK(plan_and_export(predictor));
        oar_predictor_destroy(predictor);
        ck_assert_int_lt(turn, 1000);
    }
    ck_assert_int_gt(turn, 50);
}
