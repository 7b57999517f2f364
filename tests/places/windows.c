/* Windows that are as large, and as far apart, as the op set allows. */
#include "base/memory.h"
#include "import/window_gradients.h"
#include "support/network.h"
#include "support/running.h"
#include "support/test.h"

#define FAR (1 << 28)
#define CHANNELS 16

typedef struct reach {
    int32_t stride, dilation, pad;
} reach;

/* The window has 3x3 taps, and the reach is that of the axes in the mask. */
typedef struct window_case {
    reach reach;
    unsigned axes;
} window_case;

static oar_window window_of(const window_case *c)
{
    oar_window window = test_window(2, 3, 1);

    for (int axis = 0; axis < 2; axis++) {
        if (c->axes >> axis & 1) {
            window.strides[axis] = c->reach.stride;
            window.dilations[axis] = c->reach.dilation;
            window.pads_begin[axis] = window.pads_end[axis] = c->reach.pad;
        }
    }
    return window;
}

static void build_sliding(test_network *net)
{
    const oar_window window = window_of(net->context);
    const oar_value *x = net->inputs[0], *y = NULL;

    for (int64_t inputs = 1; inputs <= CHANNELS; inputs *= CHANNELS) {
        const oar_value *filter = test_weight(net, TEST_SHAPE(CHANNELS, inputs, 3, 3), -1, 1);

        y = oar__conv(net->graph, x, filter, NULL, &window, CHANNELS / inputs);
        test_output(net, y);
    }
    test_output(net, oar__pool(net->graph, x,
                               &(oar_pool_attrs){.kind = OAR_POOL_AVERAGE, .window = window},
                               y->shape.dims + 2));
}

static void build_transposed(test_network *net)
{
    const oar_window window = window_of(net->context);

    for (int64_t outputs = 1; outputs <= CHANNELS; outputs *= CHANNELS) {
        const oar_value *filter = test_weight(net, TEST_SHAPE(CHANNELS, outputs, 3, 3), -1, 1);

        test_output(net, oar__conv_transpose(net->graph, net->inputs[0], filter, NULL, &window,
                                             CHANNELS / outputs));
    }
}

/* So that no place may fill in the gaps between the taps. */
#define MEMORY_LIMIT (64 << 20)

static void compare(const char *place, test_recipe recipe, reach far, int64_t side)
{
    const oar_tensor x = test_random_tensor(1, TEST_SHAPE(1, CHANNELS, side, side));
    const double most = strstr(place, "int8") ? 3e-2 : test_tolerance(place);

    oar_set_memory_limit(MEMORY_LIMIT);
    for (unsigned axes = 1; axes <= 3; axes++) {
        recipe.context = &(window_case){far, axes};

        oar_model *model = test_model(&recipe);
        oar_predictor *predictor = test_predict(model, TEST_OPTIONS(.places = place), &x);
        const double error = test_error_from_host(predictor, model, &x);

        ck_assert_msg(error <= most, "stride %d, dilation %d, axes %u: %g\n%s", far.stride,
                      far.dilation, axes, error, test_plan_text(predictor));
        oar_predictor_destroy(predictor);
        oar_model_destroy(model);
    }
}

TEST_ON_EVERY_PLACE(windows_may_reach_far_past_the_picture, place)
{
    static const reach reaches[] = {{FAR, 1, 1},
                                    {FAR >> 4, 1, 1},
                                    {FAR, 1, FAR},
                                    {FAR >> 4, 1, FAR >> 4},
                                    {1, FAR >> 2, FAR >> 2},
                                    {1, 1000, 1000}};

    for (size_t i = 0; i < OAR_LENGTH(reaches); i++)
        compare(place, (test_recipe){.build = build_sliding, .output_count = 3}, reaches[i], 5);
}

/* The padding crops all but a few positions. */
TEST_ON_EVERY_PLACE(transposed_windows_may_be_mostly_cropped, place)
{
    static const reach reaches[] = {
        {FAR, 1, FAR}, {400, 1, 400}, {1, FAR >> 2, FAR >> 2}, {2, 300, 300}, {1, 1000, 1000}};

    for (size_t i = 0; i < OAR_LENGTH(reaches); i++)
        compare(place, (test_recipe){.build = build_transposed, .output_count = 2}, reaches[i], 3);
}

TEST_EACH(far_windows_agree_with_host_on_the_vector_kernels, index,
          test_is_built(TEST_VECTOR_PLUGIN) ? 2 : 0)
{
    const char *place = index ? TEST_VECTOR_PLUGIN ":int8" : TEST_VECTOR_PLUGIN;

    windows_may_reach_far_past_the_picture_on(place);
    transposed_windows_may_be_mostly_cropped_on(place);
}

static void build_long_pool_gradient(test_network *net)
{
    const oar_pool_attrs pool = {.kind = OAR_POOL_MAX, .window = test_window(1, 2048, 0)};
    test_output(net, oar__pool_gradient(net->graph, net->inputs[0], &pool, net->inputs[1]));
}

/* It needs 32 bytes for each of 2048 taps in 2048 windows. */
TEST(the_gradient_of_a_huge_pool_is_refused_before_its_taps_are_listed)
{
    const oar_tensor inputs[] = {test_random_tensor(1, TEST_SHAPE(1, 1, 4095)),
                                 test_random_tensor(2, TEST_SHAPE(1, 1, 2048))};
    oar_model *model =
        test_model(&(test_recipe){.build = build_long_pool_gradient, .input_count = 2});
    oar_predictor *predictor = test_predictor(model, TEST_OPTIONS(.places = "host"));

    oar_set_memory_limit(MEMORY_LIMIT);
    for (size_t i = 0; i < OAR_LENGTH(inputs); i++)
        ASSERT_OK(oar_predictor_set_input(predictor, i, &inputs[i]));
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_NO_MEMORY, "128 MiB more");
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}
