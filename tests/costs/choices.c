/* What the cost policy makes of given prices, and of the race between whole plans. */
#include "base/file.h"
#include "costs/rig.h"

#define BOTH "fuser,remote"

static void assert_predicted(oar_predictor *predictor, double time_us)
{
    const oar_plan_report *plan = test_plan(predictor);

    ck_assert_double_eq_tol(1e3 * plan->predicted_ms, time_us, 0.02 * time_us);
    ck_assert(plan->is_optimal && plan->policy == OAR_POLICY_COST);
}

TEST(a_mixed_plan_is_chosen_where_it_beats_each_place_alone)
{
    oar_predictor *predictor = rig_plan(chain_model(), BY_COST(.places = BOTH));
    const oar_step_report *last = test_last_step(predictor, "binary");

    ck_assert(last->is_measured && last->alternative_count == 1);
    ck_assert_str_eq(last->alternatives[0]->reason, "it is slower");
    ck_assert_double_eq_tol(last->alternatives[0]->cost_us, 100, 2);
    assert_predicted(predictor, 10 + 2 * 5 + 10 + 10 + 2 * 5);
    rig_expect(predictor, "fuser*1 remote*1 remote*1 ");
}

TEST(faster_kernels_lose_if_their_transfers_cost_more)
{
    rig()->prices =
        (const price[]){{"fuser: compute block", 300}, {"fuser", 100},  {"remote: compute", 10},
                        {"remote: convert", 1},        {"remote", 150}, {0}};

    oar_predictor *predictor = rig_plan(chain_model(), BY_COST(.places = "remote,fuser"));
    ck_assert_ptr_nonnull(
        strstr(test_last_step(predictor, "binary")->alternatives[0]->reason, "it is faster, but"));
    assert_predicted(predictor, 300);
    oar_predictor_destroy(predictor);
}

/* Each reader gains 88 on the device, so it takes both to repay the upload. */
TEST(a_copy_that_two_ops_read_is_paid_once)
{
    rig()->prices = (const price[]){{"fuser: compute linear", 10},
                                    {"fuser", 100},
                                    {"remote: compute linear", 500},
                                    {"remote: compute", 10},
                                    {"remote: upload", 150},
                                    {"remote", 1},
                                    {0}};

    oar_predictor *predictor = rig_plan(fan_model(), BY_COST(.places = BOTH));
    assert_predicted(predictor, 10 + 151 + 2 * 12);
    rig_expect(predictor, "fuser*1 remote*1 remote*1 ");
}

TEST_EACH(a_block_is_taken_only_if_it_is_cheaper_than_its_ops, is_cheaper, 2)
{
    rig()->prices =
        (const price[]){{"fuser: compute block", is_cheaper ? 150 : 250}, {"fuser", 100}, {0}};
    rig_expect(rig_plan(chain_model(), BY_COST(.places = "fuser")),
               is_cheaper ? "fuser*2 fuser*1 " : "fuser*1 fuser*1 fuser*1 ");
}

/* One by one, the first op is cheaper on `fuser`. Only the race sees what a region gains. */
TEST(a_compiler_may_win_with_the_whole_model_as_a_region)
{
    rig()->prices = (const price[]){
        {"fuser: compute linear", 10}, {"compiler: compute linear", 100}, {"compiler", 20}, {0}};
    rig_expect(rig_plan(chain_model(), BY_COST(.places = "fuser,compiler")), "compiler*3 ");
}

/* By the estimates for their roles, the device repays its transfers only on many rows. */
TEST(a_split_epilogue_competes_with_the_fused_op_of_another_place)
{
    oar_predictor *predictor =
        rig_plan(dense_model(), BY_COST(.places = "remote,host", .measuring = OAR_MEASURE_NEVER));

    rig_resize(predictor, 1);
    ck_assert_str_eq(test_computing_steps(predictor), "host*1 ");
    ck_assert_str_eq(test_last_step(predictor, "compute")->detail, "matmul+bias+relu");
    rig_resize(predictor, 2000);
    test_assert_ran_on(predictor, "matmul", "remote");
    rig_expect(predictor, test_computing_steps(predictor));
}

TEST(a_new_shape_is_estimated_from_the_nearest_one_timed)
{
    oar_predictor *predictor;

    ASSERT_OK(rig_create(chain_model(), BY_COST(.places = "fuser"), &predictor));
    rig_resize(predictor, 100 * ROWS);

    const oar_plan_report *plan = rig_resize(predictor, 300 * ROWS);
    ck_assert_uint_eq(rig()->work_count, 0);
    ck_assert_uint_eq(plan->step_count, 3);
    for (size_t i = 0; i < plan->step_count; i++) {
        const double time_us = 300 * (i ? 100 : 10);
        ck_assert(!plan->steps[i]->is_measured);
        ck_assert_double_eq_tol(plan->steps[i]->cost_us, time_us, 0.15 * time_us);
    }
    oar_predictor_destroy(predictor);
}

/* ---- The race ---- */

static const oar_contender *kept_contender(oar_predictor *predictor)
{
    const oar_plan_report *plan = test_plan(predictor);

    for (size_t i = 0; i < plan->contender_count; i++)
        if (plan->contenders[i]->is_kept)
            return plan->contenders[i];
    ck_abort_msg("no plan won a race");
    return NULL;
}

/* Changing places has a price that no kernel shows when it is timed alone. */
TEST_EACH(the_plan_that_runs_fastest_is_kept_and_remembered, switching_is_dear, 2)
{
    rig()->switch_us = switching_is_dear ? 100 : 0;
    for (int is_warm = 0; is_warm < 2; is_warm++) {
        oar_predictor *predictor = rig_plan(chain_model(), BY_COST(.places = BOTH));
        const oar_contender *kept = kept_contender(predictor);

        ck_assert_int_eq(rig()->work_count == 0, is_warm);
        ck_assert_ptr_nonnull(strstr(kept->name, switching_is_dear ? "remote" : "cost"));
        ck_assert_double_eq_tol(1e3 * kept->measured_ms, switching_is_dear ? 140 : 50, 1);
        rig_expect(predictor, switching_is_dear ? "remote*1 remote*1 remote*1 "
                                                : "fuser*1 remote*1 remote*1 ");
    }
}

/* In the race, all on `remote` comes after all on `fuser`, which lets the device fall idle. */
TEST(a_plan_does_not_lose_the_race_for_waking_the_device)
{
    rig()->switch_us = 55;
    rig()->waking_us = 560;

    oar_predictor *predictor = rig_plan(chain_model(), BY_COST(.places = BOTH));
    ck_assert_double_eq_tol(1e3 * kept_contender(predictor)->measured_ms, 140, 1); /* mixed: 160 */
    rig_expect(predictor, "remote*1 remote*1 remote*1 ");
}

/* ---- Choosing hardware ---- */

static const oar_forecast *forecast_for(const oar_forecast *const *list, size_t count,
                                        const char *plugin)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(list[i]->place, plugin, strlen(plugin)) == 0)
            return list[i];
    ck_abort_msg("there is no forecast for %s", plugin);
    return NULL;
}

TEST(a_comparison_predicts_each_place_alone_and_leaves_the_plan)
{
    const oar_forecast *const *list;
    size_t count;

    /* An emulated device is slow to measure, so an empty file hides its plugin. */
    ASSERT_OK(
        oar__write_file(oar__arena_text(test_arena(), "%s/opencl.so", rig()->plugins), NULL, 0));

    oar_predictor *predictor = rig_plan(chain_model(), BY_COST(.places = BOTH));
    ASSERT_OK(oar_predictor_compare(predictor, &list, &count));
    for (size_t i = 1; i < count; i++)
        ck_assert(list[i]->problem || list[i - 1]->predicted_ms <= list[i]->predicted_ms);

    const oar_forecast *remote = forecast_for(list, count, "remote");
    ck_assert_double_eq_tol(remote->predicted_ms, 0.140, 0.003);
    ck_assert(remote->measured_share == 1 && remote->host_share == 0);
    ck_assert_str_eq(remote->device, "test accelerator");
    ck_assert_double_eq_tol(forecast_for(list, count, "fuser")->predicted_ms, 0.210, 0.004);
    rig_expect(predictor, "fuser*1 remote*1 remote*1 ");
}

/* An addition moves 12 bytes for each element, and an upload 4. */
TEST(rates_follow_from_the_times_of_the_probes)
{
    oar_runtime *runtime = rig_runtime();
    oar_rates rates;

    ASSERT_OK(oar_runtime_measure(runtime, "remote", 1, &rates));
    ck_assert_double_eq_tol(rates.gigabytes, 1200 / 10e3, 0.002);
    ck_assert_double_eq_tol(rates.transfer_gigabytes, 400 / 5e3, 0.002);
    ck_assert(rates.gflops == 0 && rates.launch_us > 0 && rates.wait_us > 0);
    ASSERT_FAILS(oar_runtime_measure(runtime, BOTH, 1, &rates), OAR_BAD_PLACE, "not one place");
    ASSERT_FAILS(oar_runtime_measure(runtime, "absent", 1, &rates), OAR_BAD_PLACE, "'absent'");
    oar_runtime_destroy(runtime);
}
