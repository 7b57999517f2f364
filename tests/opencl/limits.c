/* What the kernels cannot hold goes to the next place, with the reason. */
#include "opencl/driver.h"

#include <stdlib.h>

static void assert_declined(const test_recipe *recipe, const char *place, oar_tensor x,
                            const char *op, const char *reason)
{
    oar_model *model = test_model(recipe);
    oar_predictor *predictor = test_predict(model, TEST_OPTIONS(.places = place), &x);
    test_assert_ran_on(predictor, op, "host");
    ck_assert_msg(strstr(test_last_step(predictor, op)->reason, reason), "no \"%s\" in\n%s", reason,
                  test_plan_text(predictor));
    ck_assert_double_le(test_error_from_host(predictor, model, &x), test_tolerance(place));
    oar_predictor_destroy(predictor);

    ASSERT_OK(oar_predictor_create(test_runtime(), model,
                                   TEST_OPTIONS(.places = place, .strict = 1), &predictor));
    ASSERT_OK(oar_predictor_set_input(predictor, 0, &x));
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_UNSUPPORTED, reason);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

static int64_t image_limit(cl_device_info side)
{
    size_t limit;
    setenv("POCL_MEMORY_LIMIT", "1", 1); /* with 1 GB, PoCL's limit is 8192, like many phones' */
    ask_driver(side, &limit, sizeof limit);
    return (int64_t)limit;
}

TEST_EACH(an_image_past_the_limit_moves_its_op, index, 2)
{
    const test_recipe relu = {.build = build_relu};
    const long width = image_limit(CL_DEVICE_IMAGE2D_MAX_WIDTH);
    const long height = image_limit(CL_DEVICE_IMAGE2D_MAX_HEIGHT);
    const char *format = "needs an image of %ldx%ld, and the device's limit is %ldx%ld";

    /* 9072 against 8192 */
    assert_declined(&relu, EITHER_PLACE(index),
                    test_random_tensor(1, TEST_SHAPE(1, 63, 2, (width + 880) / 16)), "unary",
                    oar__arena_text(test_arena(), format, width + 880, 2L, width, height));
    assert_declined(&relu, EITHER_PLACE(index), test_random_tensor(2, TEST_SHAPE(height + 1, 5)),
                    "unary", oar__arena_text(test_arena(), format, 2L, height + 1, width, height));
}

TEST_EACH(an_image_at_the_limit_runs, index, 2)
{
    const oar_shape shape = index ? TEST_SHAPE(image_limit(CL_DEVICE_IMAGE2D_MAX_HEIGHT), 3)
                                  : TEST_SHAPE(2, 4 * image_limit(CL_DEVICE_IMAGE2D_MAX_WIDTH));
    oar_predictor_destroy(run_like_host(&(test_recipe){.build = build_relu}, FP32_IMAGES,
                                        test_random_tensor(1, shape)));
}

static void build_halving_pool(test_network *net)
{
    const oar_value *x = net->inputs[0];
    const oar_pool_attrs pool = {.kind = OAR_POOL_AVERAGE, .adaptive = 1};

    test_output(net, oar__pool(net->graph, x, &pool, &(int64_t){x->shape.dims[2] / 2}));
}

/* 65535 x 32767 is just below 2^31. */
TEST(an_adaptive_pool_runs_as_long_as_its_bins_can_be_found)
{
    const test_recipe recipe = {.build = build_halving_pool};

    oar_predictor_destroy(
        run_like_host(&recipe, FP32_BUFFERS, test_random_tensor(1, TEST_SHAPE(1, 1, 65535))));
    assert_declined(&recipe, FP32_BUFFERS, test_random_tensor(1, TEST_SHAPE(1, 1, 100001)), "pool",
                    "50000 bins over 100001 positions");
}

/* The second position is far past the end, so it is the last. */
static void build_ends(test_network *net)
{
    const oar_resize_attrs resize = {.kind = OAR_RESIZE_NEAREST, .steps = {0x1p25f}};
    test_output(net, oar__resize(net->graph, net->inputs[0], &resize, &(int64_t){2}));
}

/* As a float, the last position would be 2^24 + 4. */
TEST(a_side_that_floats_cannot_count_is_resized_elsewhere)
{
    const oar_shape shape = TEST_SHAPE(1, 1, (1 << 24) + 4);

    assert_declined(&(test_recipe){.build = build_ends}, FP32_BUFFERS, test_filled_tensor(shape, 1),
                    "resize", "at most 16777216 positions");
}

static void build_double(test_network *net)
{
    test_output(net, oar__binary(net->graph, OAR_BINARY_ADD, net->inputs[0], net->inputs[0]));
}

TEST(integers_are_declined)
{
    const oar_tensor x =
        test_tensor_in(test_arena(), &(test_random){1}, OAR_INT64, TEST_SHAPE(2, 3), 0, 1e15);
    assert_declined(&(test_recipe){.build = build_double, .dtypes = {OAR_INT64}}, FP16_IMAGES, x,
                    "binary", "is int64");
}

static void build_softmax(test_network *net)
{
    test_output(net, oar__softmax(net->graph, net->inputs[0], 2));
}

TEST(axes_that_share_the_rows_cannot_be_told_apart)
{
    const test_recipe softmax = {.build = build_softmax};
    assert_declined(&softmax, FP32_IMAGES, test_random_tensor(1, TEST_SHAPE(2, 3, 4, 5, 6)),
                    "softmax", "axes 2 to 3 share an image's rows");
    oar_predictor_destroy(
        run_like_host(&softmax, FP32_IMAGES, test_random_tensor(2, TEST_SHAPE(2, 3, 4, 1, 6))));
}
