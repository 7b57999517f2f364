/* What half precision may and may not cost. */
#include "opencl/driver.h"

#include <math.h>

/* The weights are about `context` in size, and the result is that times the input. */
static void build_scaled_layers(test_network *net)
{
    const double size = *(const double *)net->context;
    const oar_value *x = net->inputs[0];
    const oar_value *filter = test_weight(net, TEST_SHAPE(5, 3, 1, 1), size / 2, size);
    const oar_value *factors = test_weight(net, TEST_SHAPE(1, 3, 1, 1), size / 2, size);
    const oar_value *matrix = test_weight(net, TEST_SHAPE(4, 2), size / 2, size);
    const oar_window window = test_window(2, 1, 0);

    test_output(net, oar__conv(net->graph, x, filter, NULL, &window, 1));
    test_output(net, oar__binary(net->graph, OAR_BINARY_MUL, x, factors));
    test_output(net, oar__matmul(net->graph, x, matrix, false, false));
}

TEST_EACH(constants_outside_the_range_of_half_keep_their_values, index, 4)
{
    const double size = index % 2 ? 1e6 : 2e-8, x_size = index % 2 ? 1e-3 : 6e4;
    const oar_tensor x = test_tensor_in(test_arena(), &(test_random){1}, OAR_FLOAT32,
                                        TEST_SHAPE(1, 3, 2, 4), x_size / 2, x_size);
    oar_predictor_destroy(run_like_host(
        &(test_recipe){.build = build_scaled_layers, .context = &size, .output_count = 3},
        index < 2 ? FP16_IMAGES : FP16_BUFFERS, x));
}

static void build_warp(test_network *net)
{
    const oar_attrs attrs = {.grid_sample.kind = OAR_SAMPLE_LINEAR};
    test_output(net, oar__add_node(net->graph, OAR_OP_GRID_SAMPLE, &attrs, net->inputs, 2,
                                   OAR_FLOAT32, &TEST_SHAPE(1, 4, 8, 9))
                         ->outputs[0]);
}

/* In a picture of noise this wide, a grid of halves would be off by a fifth of the range. */
TEST(a_grid_that_is_fed_is_not_rounded_to_half)
{
    const oar_tensor inputs[] = {test_random_tensor(1, TEST_SHAPE(1, 4, 3, 2000)),
                                 test_random_tensor(2, TEST_SHAPE(1, 8, 9, 2))};
    oar_model *model = test_model(&(test_recipe){.build = build_warp, .input_count = 2});
    oar_predictor *host = test_predict(model, TEST_OPTIONS(.places = "host"), inputs);
    oar_predictor *images =
        test_predict(model, TEST_OPTIONS(.places = FP16_IMAGES, .strict = 1), inputs);

    ck_assert_double_lt(test_error(test_result(images, 0), test_result(host, 0)), 2e-3);
    oar_predictor_destroy(images);
    oar_predictor_destroy(host);
    oar_model_destroy(model);
}

static void build_thousandfold(test_network *net)
{
    const oar_value *y = oar__unary_with(net->graph, OAR_UNARY_LINEAR, net->inputs[0], 1000, 0);
    test_output(net, oar__unary(net->graph, OAR_UNARY_RELU, y));
}

TEST(results_round_to_the_nearest_half_and_overflow_to_infinity)
{
    /* From 32768 on, halves are 32 apart. */
    const float numbers[] = {1, 33, 35, 100, 1e6f, NAN};
    const float expected[] = {1000, 32992, 35008, INFINITY, INFINITY};
    const oar_tensor x = {OAR_FLOAT32, TEST_SHAPE(6), numbers};
    oar_model *model = test_model(&(test_recipe){.build = build_thousandfold});
    oar_predictor *predictor =
        test_predict(model, TEST_OPTIONS(.places = FP16_IMAGES, .strict = 1), &x);

    const float *y = test_result(predictor, 0).data;
    for (int i = 0; i < 5; i++)
        ck_assert_float_eq(y[i], expected[i]);
    ck_assert_float_nan(y[5]);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}
