/* Cases that are special to these kernels, and that random shapes seldom reach. */
#include "opencl/driver.h"

#include <math.h>

/* One conv of each method. */
static void build_convs(test_network *net)
{
    static const int64_t groups[] = {1, 3, 4, 24};
    const oar_window window = test_window(2, 3, 1);

    for (int i = 0; i < 4; i++) {
        const oar_value *filter = test_weight(net, TEST_SHAPE(24, 24 / groups[i], 3, 3), -1, 1);
        test_output(net, oar__conv(net->graph, net->inputs[0], filter, NULL, &window, groups[i]));
    }
}

TEST(work_groups_in_several_rows_cover_the_result)
{
    const test_recipe recipe = {.build = build_convs, .output_count = 4};
    const oar_tensor x = test_random_tensor(1, TEST_SHAPE(2, 24, 107, 109));
    oar_predictor_destroy(run_like_host(&recipe, FP32_IMAGES, x));
}

TEST(a_nan_stays_in_its_group)
{
    static const int64_t channels_reached[] = {24, 8, 6, 1};
    const oar_tensor x = test_random_tensor(1, TEST_SHAPE(1, 24, 1, 1));
    test_set_element(x, 5, NAN);

    oar_model *model = test_model(&(test_recipe){.build = build_convs, .output_count = 4});
    oar_predictor *predictor =
        test_predict(model, TEST_OPTIONS(.places = FP32_IMAGES, .strict = 1), &x);
    for (int i = 0; i < 4; i++) {
        int64_t nans = 0;
        for (int64_t channel = 0; channel < 24; channel++)
            nans += isnan(test_element(test_result(predictor, i), channel)) != 0;
        ck_assert_int_eq(nans, channels_reached[i]);
    }
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

/* Parts so narrow that a pixel has up to four sources, and a launch ends inside a part. */
static void build_narrow_parts(test_network *net)
{
    static const int64_t widths[] = {1, 1, 1, 1, 3, 1, 1, 1, 1, 1, 8, 2, 5, 4, 4, 1, 6};
    enum { COUNT = sizeof widths / sizeof *widths };
    const int axis = *(const int *)net->context;
    const oar_value *parts[COUNT];

    for (int i = 0; i < COUNT; i++)
        parts[i] = oar__narrow(net->graph, net->inputs[0], axis, i, widths[i]);
    test_output(net, oar__concat(net->graph, parts, COUNT, axis));
}

TEST_EACH(many_narrow_parts_are_joined, axis, 4)
{
    oar_shape shape = TEST_SHAPE(2, 5, 2, 3);
    shape.dims[axis] = 24;
    const test_recipe recipe = {.build = build_narrow_parts, .context = &axis};
    oar_predictor_destroy(run_like_host(&recipe, FP32_IMAGES, test_random_tensor(1, shape)));
}

static void build_gate(test_network *net)
{
    const int64_t *widths = net->context;
    const oar_window point = test_window(2, 1, 0);
    const oar_value *y = net->inputs[0];

    for (int i = 0; i < 2; i++) {
        const oar_value *filter =
            test_weight(net, TEST_SHAPE(widths[i + 1], widths[i], 1, 1), -0.2, 0.2);
        const oar_value *bias =
            widths[3] ? test_weight(net, TEST_SHAPE(widths[i + 1]), -1, 1) : NULL;
        y = oar__conv(net->graph, y, filter, bias, &point, 1);
        y = oar__unary(net->graph, i ? OAR_UNARY_SIGMOID : OAR_UNARY_RELU, y);
    }
    test_output(net, widths[3] ? oar__unary(net->graph, OAR_UNARY_SQRT, y) : y);
}

/* The last number says whether it has biases and a further function. */
TEST_EACH(the_gate_of_a_squeeze_and_excite_block_is_one_launch, index, 4)
{
    static const int64_t widths[][4] = {
        {96, 24, 96, 1}, {5, 1, 7, 0}, {1024, 6, 601, 1}, {30, 530, 3, 0}};
    oar_predictor *predictor = run_like_host(
        &(test_recipe){.build = build_gate, .context = widths[index]}, EITHER_PLACE(index % 2),
        test_random_tensor(1, TEST_SHAPE(1 + index, widths[index][0], 1, 1)));

    ck_assert_uint_eq(test_count_steps(predictor, "compute", NULL), 1);
    ck_assert_str_eq(test_last_step(predictor, "conv")->kernel, "gate");
    oar_predictor_destroy(predictor);
}

static void build_reshape(test_network *net)
{
    const oar_value *y = oar__unary(net->graph, OAR_UNARY_ABS, net->inputs[0]);
    y = oar__reshape(net->graph, y, net->context);
    test_output(net, oar__softmax(net->graph, y, 1));
}

TEST_EACH(a_reshape_is_a_view_where_the_image_is_the_same, is_same, 2)
{
    const oar_shape shape = is_same ? TEST_SHAPE(2, 6) : TEST_SHAPE(6, 2);
    oar_predictor *predictor =
        run_like_host(&(test_recipe){.build = build_reshape, .context = &shape}, FP16_IMAGES,
                      test_random_tensor(1, TEST_SHAPE(2, 6, 1, 1)));
    ck_assert_str_eq(test_last_step(predictor, "reshape")->kernel, is_same ? "view" : "gather");
    oar_predictor_destroy(predictor);
}
