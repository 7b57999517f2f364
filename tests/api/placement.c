/* Place lists, priority, strict placement, and the reasons in a plan. */
#include "support/network.h"
#include "support/running.h"
#include "support/sample.h"

#include <stdlib.h>

/* A conv, and then ops on float64, which only `host` has. */
static void build_mixed(test_network *net)
{
    const oar_value *x = oar__cast(net->graph, test_conv(net, net->inputs[0], 8, 3), OAR_FLOAT64);
    test_output(net, oar__binary(net->graph, OAR_BINARY_MUL, x, x));
}

static oar_predictor *plan_mixed(const char *places, int strict)
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 8, 4, 4));
    oar_model *model = test_model(&(test_recipe){.build = build_mixed});
    oar_predictor *predictor =
        test_predictor(model, TEST_OPTIONS(.places = places, .strict = strict));

    ASSERT_OK(oar_predictor_set_input(predictor, 0, &input));
    oar_model_destroy(model);
    return predictor;
}

static bool is_host(const char *place)
{
    return strcmp(place, "host") == 0;
}

TEST(each_op_takes_the_first_listed_place_that_offers_it)
{
    for (int i = 0; i < test_place_count(); i++)
        for (int j = 0; j < test_place_count(); j++) {
            oar_predictor *predictor = plan_mixed(
                oar__arena_text(test_arena(), "%s,%s", test_place(i), test_place(j)), false);

            test_assert_ran_on(predictor, "conv", test_place(i));
            test_assert_ran_on(predictor, "binary", "host");
            oar_predictor_destroy(predictor);
        }
}

TEST_ON_EVERY_PLACE(every_step_has_a_reason_that_names_the_places_which_declined, place)
{
    oar_predictor *predictor = plan_mixed(place, false);
    const oar_plan_report *plan = test_plan(predictor);

    for (size_t i = 0; i < plan->step_count; i++) {
        const oar_step_report *step = plan->steps[i];

        ck_assert(*step->reason && *step->detail && *step->kernel && *step->place);
        ck_assert_int_eq(strcmp(step->kind, "compute") != 0, strcmp(step->op, "convert") == 0);
    }

    const char *reason = test_last_step(predictor, "binary")->reason;
    ck_assert_msg(is_host(place) || (strstr(reason, place) && strstr(reason, "float")), "%s",
                  reason);
    oar_predictor_destroy(predictor);
}

TEST_ON_EVERY_PLACE(strict_placement_uses_host_only_where_it_is_listed, place)
{
    oar_predictor *alone = plan_mixed(place, true);
    oar_predictor *with_host = plan_mixed(oar__arena_text(test_arena(), "%s,host", place), true);

    if (!is_host(place)) {
        ASSERT_FAILS(oar_predictor_run(alone), OAR_UNSUPPORTED, place);
        ASSERT_FAILS(oar_predictor_run(alone), OAR_UNSUPPORTED, "(nor 1 more after it)");
    }
    ASSERT_OK(oar_predictor_run(with_host));
    test_assert_ran_on(with_host, "conv", place);
    oar_predictor_destroy(with_host);
    oar_predictor_destroy(alone);
}

TEST_ON_EVERY_PLACE(a_plain_cnn_runs_strictly_with_its_conversions_in_the_plan, place)
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 3, 8, 8));
    const bool has_own_memory = strstr(place, "opencl") != NULL;
    oar_model *model = test_sample_model();
    oar_predictor *predictor =
        test_predict(model, TEST_OPTIONS(.places = place, .strict = true), &input);

    ck_assert_uint_eq(test_count_steps(predictor, "compute", place),
                      test_count_steps(predictor, "compute", NULL));
    ck_assert_uint_eq(test_count_steps(predictor, "transfer", NULL), has_own_memory ? 3 : 0);
    ck_assert_double_le(test_error_from_host(predictor, model, &input), test_tolerance(place));
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST(the_default_places_are_cpu_plugins_at_fp32)
{
    oar_predictor *predictor = plan_mixed(NULL, false);
    const size_t on_cpu_plugins = test_count_steps(predictor, "conv", "cpu_onednn:fp32") +
                                  test_count_steps(predictor, "conv", TEST_VECTOR_PLUGIN ":fp32");

    if (test_is_built("cpu_onednn"))
        ck_assert_uint_eq(on_cpu_plugins, test_count_steps(predictor, "conv", NULL));
    else if (!on_cpu_plugins)
        test_assert_ran_on(predictor, "conv", "host:fp32");
    oar_predictor_destroy(predictor);
}

static const oar_device_report *device_with_place(const char *place)
{
    for (size_t i = 0; i < oar_runtime_plugin_count(test_runtime()); i++) {
        const oar_plugin_report *plugin;

        ASSERT_OK(oar_runtime_plugin(test_runtime(), i, &plugin));
        for (size_t j = 0; j < plugin->device_count; j++)
            for (size_t k = 0; k < plugin->devices[j]->place_count; k++)
                if (strcmp(plugin->devices[j]->places[k], place) == 0)
                    return plugin->devices[j];
    }
    return NULL;
}

TEST(auto_takes_no_driver_that_only_runs_on_the_cpu)
{
    oar_predictor *predictor = plan_mixed("auto", false);
    const oar_step_report *conv = test_last_step(predictor, "conv");
    const oar_device_report *device = device_with_place(conv->place);

    ck_assert_ptr_nonnull(device);
    ck_assert_int_eq(test_is_on(conv, "opencl"), !device->is_cpu);
    ck_assert_ptr_nonnull(strstr(conv->place, "fp32"));
    oar_predictor_destroy(predictor);
}

TEST(a_place_can_be_written_in_full_or_in_part)
{
    const oar_device_report *device = device_with_place("host:fp32:nchw");

    ck_assert_ptr_nonnull(device);
    const char *const spellings[] = {"host", "host:fp32", "host@0", "host@0:fp32:nchw",
                                     oar__arena_text(test_arena(), "host@%.3s", device->name + 1)};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        oar_predictor *predictor = plan_mixed(spellings[i], true);

        ck_assert_str_eq(test_last_step(predictor, "conv")->place, "host:fp32:nchw");
        oar_predictor_destroy(predictor);
    }
}

TEST_EACH(a_place_that_is_listed_many_times_counts_once, unused, test_is_built(TEST_VECTOR_PLUGIN))
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 8, 4, 4));
    oar_model *model = test_model(&(test_recipe){.build = build_mixed});
    const char *places = TEST_VECTOR_PLUGIN;
    bool has_raced = false;

    for (int i = 0; i < 100; i++)
        places = oar__arena_text(test_arena(), "host,%s", places);
    setenv("OARLOCK_CACHE_DIR", "", 1);

    oar_predictor *predictor = test_predict(
        model, TEST_OPTIONS(.places = places, .policy = OAR_POLICY_COST, .threads = 1), &input);
    const oar_plan_report *plan = test_plan(predictor);
    for (size_t i = 0; i < plan->contender_count; i++)
        has_raced |= strstr(plan->contenders[i]->name, TEST_VECTOR_PLUGIN) != NULL;
    ck_assert(has_raced);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST(a_bad_place_list_is_refused_with_the_part_at_fault)
{
    static const char *const cases[][2] = {
        {"abacus", "abacus"},
        {"host,abacus", "abacus"},
        {"../host", "../host"},
        {"host:fp12", "fp12"},
        {"host:fp16", "fp16"},
        {"host:fp32:spiral", "spiral"},
        {"host:fp32:nchw:more", "more"},
        {"host@7", "7"},
        {"host@no such device", "no such device"},
        {"host,,host", "''"},
    };
    oar_model *model = test_sample_model();

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        oar_predictor *predictor = (oar_predictor *)model;

        ASSERT_FAILS(oar_predictor_create(test_runtime(), model,
                                          TEST_OPTIONS(.places = cases[i][0]), &predictor),
                     OAR_BAD_PLACE, cases[i][1]);
        ck_assert_ptr_null(predictor);
    }
    oar_predictor_destroy(test_predictor(model, NULL));
    oar_model_destroy(model);
}

TEST(a_precision_that_the_device_lacks_is_passed_over)
{
    oar_model *model = test_sample_model();
    oar_predictor *predictor;

    ASSERT_FAILS(oar_predictor_create(test_runtime(), model, TEST_OPTIONS(.places = "host:bf16"),
                                      &predictor),
                 OAR_BAD_PLACE, "host has no bf16 on this device");
    test_forget_log();
    oar_predictor_destroy(test_predictor(model, TEST_OPTIONS(.places = "host:bf16,host")));
    ck_assert_uint_eq(test_count_log(OAR_LOG_WARNING, "'host:bf16' is passed over"), 1);
    oar_model_destroy(model);
}
