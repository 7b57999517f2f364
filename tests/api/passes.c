/* Passes as the plan shows them, and fetching the tensors that they would remove. */
#include "support/network.h"
#include "support/running.h"
#include "support/sample.h"

/* relu(conv(x) * scale + x), an output of constants alone, and a softmax that nothing reads. */
static void build_work_for_every_pass(test_network *net)
{
    oar_graph *graph = net->graph;
    const oar_value *x = net->inputs[0];
    const oar_value *scale = test_weight(net, TEST_SHAPE(1, 4, 1, 1), -1, 1);
    const oar_value *known = oar__reduce(graph, OAR_REDUCE_MAX, scale, 0x2, true);
    const oar_value *y = oar__binary(graph, OAR_BINARY_MUL, test_conv(net, x, 4, 3), scale);

    oar__softmax(graph, x, 1);
    test_output(net, oar__unary(graph, OAR_UNARY_RELU, oar__binary(graph, OAR_BINARY_ADD, y, x)));
    test_output(net, oar__concat(graph, (const oar_value *[]){known, known}, 2, 0));
}

TEST_EACH(each_pass_can_be_switched_off, disabled, OAR_PASS_ALL + 1)
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 4, 5, 5));
    oar_model *model =
        test_model(&(test_recipe){.build = build_work_for_every_pass, .output_count = 2});
    oar_predictor *predictor =
        test_predict(model, TEST_OPTIONS(.places = "host", .disabled_passes = disabled), &input);

    /* A scale that stays between them keeps the epilogue from its conv. */
    const bool is_scaled = !(disabled & OAR_PASS_SCALES);
    const bool is_fused = is_scaled && !(disabled & OAR_PASS_EPILOGUES);

    ck_assert_uint_eq(test_count_steps(predictor, "reduce", NULL),
                      (disabled & OAR_PASS_CONSTANTS) != 0);
    ck_assert_uint_eq(test_count_steps(predictor, "softmax", NULL),
                      (disabled & OAR_PASS_DEAD_CODE) != 0);
    ck_assert_uint_eq(test_count_steps(predictor, "binary", NULL), !is_scaled + !is_fused);
    ck_assert_uint_eq(test_count_steps(predictor, "unary", NULL), !is_fused);
    ck_assert_int_eq(strstr(test_last_step(predictor, "conv")->detail, "relu") != NULL, is_fused);
    ck_assert_double_le(test_error_from_host(predictor, model, &input), 1e-6);

    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

static void expect_fetches(const char *place, const char *const *fetches, size_t count)
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(2, 3, 6, 10));
    const oar_predictor_options *options = TEST_OPTIONS(.places = place, .reuse = OAR_REUSE_ALL,
                                                        .fetches = fetches, .fetch_count = count);
    oar_model *model = test_sample_model();
    oar_predictor *predictor = test_predict(model, options, &input);
    oar_predictor *reference = test_reference(model, options, &input);

    ck_assert_double_le(test_worst_error(predictor, reference), test_tolerance(place));
    for (size_t i = 0; i < count; i++) {
        size_t index;
        ASSERT_OK(oar_predictor_find_output(predictor, fetches[i], &index));
        ck_assert_uint_eq(index, 2 + i);
    }

    /* The last conv is still fused with its sigmoid. */
    ASSERT_OK(oar_predictor_set_input(predictor, 0, &input));
    test_assert_ran_on(predictor, "conv", place);
    ck_assert_ptr_nonnull(strstr(test_last_step(predictor, "conv")->detail, "sigmoid"));

    oar_predictor_destroy(reference);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST_ON_EVERY_PLACE(any_tensor_can_be_fetched_with_fusion_and_reuse_on, place)
{
    size_t count = 0;

    for (; test_sample_names[count]; count++)
        expect_fetches(place, &test_sample_names[count], 1);
    expect_fetches(place, test_sample_names, count);
    expect_fetches(place, (const char *[]){"x0"}, 1);
}

TEST(a_fetch_is_the_tensor_of_that_name)
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 3, 2, 2));
    const char *const fetches[] = {"shifted", "joined", "y0", "x0"};
    oar_model *model = test_sample_model();
    oar_predictor *predictor =
        test_predict(model, TEST_OPTIONS(.fetches = fetches, .fetch_count = 4), &input);
    const oar_tensor shifted = test_result(predictor, 2), joined = test_result(predictor, 3);
    int below_zero = 0;

    /* `joined` starts with relu(shifted). */
    for (int64_t i = 0; i < oar_shape_count(&shifted.shape); i++) {
        const double before = test_element(shifted, i);
        below_zero += before < 0;
        ck_assert_double_eq(test_element(joined, i), before < 0 ? 0 : before);
    }
    ck_assert_int_gt(below_zero, 0);
    ck_assert(test_same_bits(test_result(predictor, 4), test_result(predictor, 0)));
    ck_assert(test_same_bits(test_result(predictor, 5), input));
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST(fetching_an_unknown_name_is_refused)
{
    const char *const fetch = "no_such_tensor";
    oar_model *model = test_sample_model();
    oar_predictor *predictor;

    ASSERT_FAILS(oar_predictor_create(test_runtime(), model,
                                      TEST_OPTIONS(.fetches = &fetch, .fetch_count = 1),
                                      &predictor),
                 OAR_BAD_ARGUMENT, fetch);
    oar_model_destroy(model);
}
