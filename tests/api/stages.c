/* Shapes that depend on data, or on the contents of an input. */
#include "base/memory.h"
#include "support/network.h"
#include "support/running.h"

#include <math.h>

static const oar_value *above(oar_graph *graph, const oar_value *x, double bound)
{
    const oar_value *mask =
        oar__compare(graph, OAR_COMPARE_LESS, oar__scalar(graph, OAR_FLOAT32, bound), x);
    return oar__take(graph, x, oar__true_positions(graph, mask), 0);
}

/* Three stages. The first output is made in the last, and the second in the first. */
static void build_two_filters(test_network *net)
{
    oar_graph *graph = net->graph;
    const oar_value *doubled = oar__unary_with(graph, OAR_UNARY_LINEAR, net->inputs[0], 2, 0);
    const oar_value *lowered =
        oar__unary_with(graph, OAR_UNARY_LINEAR, above(graph, doubled, 0), 1, -1);

    test_output(net, oar__unary_with(graph, OAR_UNARY_LINEAR, above(graph, lowered, 0), 4, 0));
    test_output(net, doubled);
}

/* Eighths from -1 to 1, on which the arithmetic is exact at any precision. */
static oar_tensor eighths(uint64_t seed, int64_t count)
{
    const oar_tensor x = test_random_tensor(seed, TEST_SHAPE(count));

    for (int64_t i = 0; i < count; i++)
        test_set_element(x, i, round(8 * test_element(x, i)) / 8);
    return x;
}

static void assert_filtered(const oar_predictor *predictor, oar_tensor x)
{
    const oar_tensor kept = test_result(predictor, 0), doubled = test_result(predictor, 1);
    int64_t count = 0;

    for (int64_t i = 0; i < x.shape.dims[0]; i++) {
        ck_assert(test_element(doubled, i) == 2 * test_element(x, i));
        if (test_element(x, i) > 0.5)
            ck_assert(count < kept.shape.dims[0] &&
                      test_element(kept, count++) == 8 * test_element(x, i) - 4);
    }
    ck_assert_int_eq(kept.shape.dims[0], count);
}

TEST_ON_EVERY_PLACE(a_shape_follows_the_data_from_run_to_run, place)
{
    oar_model *model = test_model(&(test_recipe){.build = build_two_filters, .output_count = 2});

    for (oar_reuse reuse = OAR_REUSE_KEEP_INPUTS; reuse <= OAR_REUSE_ALL; reuse++) {
        const uint32_t disabled = reuse == OAR_REUSE_NONE ? OAR_PASS_ALL : 0;
        oar_predictor *predictor = test_predictor(
            model, TEST_OPTIONS(.places = place, .reuse = reuse, .disabled_passes = disabled));

        for (uint64_t seed = 0; seed < 40; seed++) {
            const oar_tensor x = eighths(seed, seed % 2 ? 30 : (int64_t)seed / 8);
            test_run(predictor, &x, 1);
            assert_filtered(predictor, x);
        }
        oar_predictor_destroy(predictor);
    }
    oar_model_destroy(model);
}

TEST(a_plan_has_every_stage_and_computes_nothing_heavy_twice)
{
    oar_model *model = test_model(&(test_recipe){.build = build_two_filters, .output_count = 2});
    const oar_tensor x = eighths(1, 30);
    oar_predictor *predictor = test_predict(model, TEST_OPTIONS(.places = "host"), &x);

    ck_assert_uint_eq(test_last_step(predictor, "compute")->stage, 2);
    ck_assert_uint_eq(test_count_steps(predictor, "scatter", NULL), 2);

    const uint64_t allocations = oar__allocation_count();
    ASSERT_OK(oar_predictor_run(predictor));
    ck_assert_uint_eq(oar__allocation_count(), allocations);
    assert_filtered(predictor, x);

    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

static void build_head(test_network *net)
{
    const int64_t count = *oar__integers(net->graph, net->inputs[1]);
    test_output(net, oar__narrow(net->graph, net->inputs[0], 0, 0, count));
}

TEST(an_input_that_decides_a_shape_joins_the_key_of_the_plan)
{
    static const int64_t counts[] = {3, 5, 3, 0, 5};
    oar_model *model = test_model(
        &(test_recipe){.build = build_head, .input_count = 2, .dtypes = {OAR_FLOAT32, OAR_INT64}});
    oar_predictor *predictor = test_predictor(model, NULL);
    oar_tensor inputs[] = {eighths(1, 8), {.dtype = OAR_INT64}};
    oar_counters counters = {.size = sizeof counters};

    for (size_t i = 0; i < OAR_LENGTH(counts); i++) {
        inputs[1].data = &counts[i];
        test_run(predictor, inputs, 2);
        ck_assert(test_same_bits(test_result(predictor, 0),
                                 (oar_tensor){OAR_FLOAT32, {1, {counts[i]}}, inputs[0].data}));
    }
    ASSERT_OK(oar_predictor_counters(predictor, &counters));
    ck_assert_uint_eq(counters.plans_made, 3);

    inputs[1].data = &(int64_t){9};
    ASSERT_OK(oar_predictor_set_input(predictor, 1, &inputs[1]));
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_BAD_SHAPE, "9 positions");

    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}
