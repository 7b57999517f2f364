/* Input shapes that change from run to run. */
#include "support/network.h"
#include "support/running.h"
#include "support/sample.h"

/* The sample model's, once batch norm is folded: five filters or matrices, and one bias. */
#define SAMPLE_CONSTANTS 6

static oar_counters counters_of(const oar_predictor *predictor)
{
    oar_counters counters = {.size = sizeof counters};

    ASSERT_OK(oar_predictor_counters(predictor, &counters));
    return counters;
}

static void run_at(oar_predictor *predictor, oar_model *model, const char *place, int64_t height,
                   int64_t width)
{
    const oar_tensor input = test_random_tensor(width, TEST_SHAPE(1, 3, height, width));

    test_run(predictor, &input, 1);
    ck_assert_double_le(test_error_from_host(predictor, model, &input), test_tolerance(place));
}

TEST_ON_EVERY_PLACE(new_shapes_are_planned_once_and_pack_no_weight_again, place)
{
    oar_model *model = test_sample_model();
    oar_predictor *predictor = test_predictor(model, TEST_OPTIONS(.places = place));

    run_at(predictor, model, place, 16, 16);
    run_at(predictor, model, place, 8, 24);
    run_at(predictor, model, place, 16, 16);
    ck_assert_uint_eq(counters_of(predictor).plans_made, 2);
    test_assert_ran_on(predictor, "conv", place);

    /* A kernel may want another packing at another size, but there are few of those. */
    for (int64_t size = 18; size < 58; size += 2)
        run_at(predictor, model, place, size, 76 - size);
    ck_assert_uint_eq(counters_of(predictor).plans_made, 22);
    ck_assert_uint_le(counters_of(predictor).constants_packed, 2 * SAMPLE_CONSTANTS);
    ck_assert(counters_of(predictor).constants_packed > 0 || strcmp(place, "host") == 0);

    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST_ON_EVERY_PLACE(an_empty_batch_gives_empty_outputs, place)
{
    const oar_tensor nothing = {OAR_FLOAT32, TEST_SHAPE(0, 3, 4, 6), NULL};
    oar_model *model = test_sample_model();
    oar_predictor *predictor = test_predict(model, TEST_OPTIONS(.places = place), &nothing);
    const oar_tensor map = test_result(predictor, 0), scores = test_result(predictor, 1);

    ck_assert(oar_shape_equal(&map.shape, &TEST_SHAPE(0, 1, 4, 6)));
    ck_assert(oar_shape_equal(&scores.shape, &TEST_SHAPE(0, 10)));
    run_at(predictor, model, place, 4, 6);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

static void build_sum(test_network *net)
{
    test_output(net, oar__reduce(net->graph, OAR_REDUCE_SUM, net->inputs[0], 1, false));
}

TEST(old_plans_are_dropped_and_made_again_when_needed)
{
    const int64_t shape_count = 500;
    oar_model *model = test_model(&(test_recipe){.build = build_sum});
    oar_predictor *predictor = test_predictor(model, TEST_OPTIONS(.places = "host"));

    for (int64_t i = 0; i <= shape_count; i++) {
        const int64_t length = 1 + i % shape_count;
        const oar_tensor ones = test_filled_tensor(TEST_SHAPE(length), 1);

        test_run(predictor, &ones, 1);
        ck_assert_double_eq(test_element(test_result(predictor, 0), 0), (double)length);
    }
    ck_assert_uint_eq(counters_of(predictor).plans_made, shape_count + 1);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST(planning_describes_a_run_before_it_happens)
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(2, 3, 4, 6));
    const char *const fetch = "joined";
    oar_model *model = test_sample_model();
    oar_predictor *predictor =
        test_predictor(model, TEST_OPTIONS(.places = "host", .fetches = &fetch, .fetch_count = 1));
    const oar_plan_report *plan;
    oar_tensor output;

    ASSERT_FAILS(oar_predictor_plan(predictor, &plan), OAR_BAD_ARGUMENT, "x0");
    ASSERT_OK(oar_predictor_set_input(predictor, 0, &input));
    plan = test_plan(predictor);
    ck_assert_int_ne(oar_predictor_output(predictor, 0, &output), OAR_OK);

    ck_assert_uint_eq(plan->output_count, 3);
    ck_assert_str_eq(plan->outputs[1].name, "y1");
    ck_assert_str_eq(plan->outputs[2].name, "joined");
    ck_assert_int_eq(plan->outputs[2].dtype, OAR_FLOAT32);
    ck_assert(oar_shape_equal(&plan->outputs[2].shape, &TEST_SHAPE(2, 20, 4, 6)));

    const oar_step_report *stem = plan->steps[0];
    ck_assert_str_eq(stem->kind, "compute");
    ck_assert_str_eq(stem->op, "conv");
    ck_assert_uint_eq(stem->node_count, 1);
    ck_assert(oar_shape_equal(&stem->shape, &TEST_SHAPE(2, 10, 4, 6)));
    ck_assert_uint_eq(stem->multiply_adds, (2 * 10 * 4 * 6) * (3 * 3 * 3));

    ASSERT_OK(oar_predictor_run(predictor));
    ck_assert_uint_eq(counters_of(predictor).plans_made, 1);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}
