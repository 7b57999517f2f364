/* The gradients of convolution and pooling, whose ops have shapes that no forward pass has. */
#include "import/window_gradients.h"

#include "base/memory.h"
#include "support/network.h"
#include "support/running.h"

#include <math.h>

typedef struct conv_layer {
    oar_shape x, filter, result;
    int32_t stride, pad, groups;
} conv_layer;

static void build_conv_gradients(test_network *net)
{
    const conv_layer *layer = net->context;
    oar_window window = test_window(2, (int32_t)layer->filter.dims[2], layer->pad);

    window.strides[0] = window.strides[1] = layer->stride;

    const oar_gradient_pair gradients = oar__conv_gradients(
        net->graph, net->inputs[0], net->inputs[1], &window, layer->groups, net->inputs[2]);
    test_output(net, gradients.x);
    test_output(net, gradients.y);
}

TEST_ON_EVERY_PLACE(both_gradients_of_a_conv_run_on_the_place, place)
{
    static const conv_layer layers[] = {
        {{4, {9, 1, 28, 28}}, {4, {6, 1, 5, 5}}, {4, {9, 6, 28, 28}}, 1, 2, 1},
        {{4, {32, 6, 14, 14}}, {4, {16, 6, 5, 5}}, {4, {32, 16, 10, 10}}, 1, 0, 1},
        {{4, {11, 5, 12, 9}}, {4, {7, 5, 3, 3}}, {4, {11, 7, 6, 5}}, 2, 1, 1},
        {{4, {3, 8, 7, 7}}, {4, {8, 1, 3, 3}}, {4, {3, 8, 7, 7}}, 1, 1, 8},
    };

    for (size_t i = 0; i < OAR_LENGTH(layers); i++) {
        const oar_tensor inputs[] = {test_random_tensor(1, layers[i].x),
                                     test_random_tensor(2, layers[i].filter),
                                     test_random_tensor(3, layers[i].result)};
        oar_model *model = test_model(
            &(test_recipe){build_conv_gradients, &layers[i], .input_count = 3, .output_count = 2});
        oar_predictor *predictor =
            test_predict(model, TEST_OPTIONS(.places = place, .strict = 1), inputs);

        ck_assert_double_lt(test_error_from_host(predictor, model, inputs), test_tolerance(place));
        test_assert_ran_on(predictor, "conv", place);
        test_assert_ran_on(predictor, "conv_transpose", place);
        oar_predictor_destroy(predictor);
        oar_model_destroy(model);
    }
}

/* Windows that lie side by side, and may leave the end of x uncovered. */
typedef struct tiling {
    oar_shape x, result;
    int32_t sizes[OAR_MAX_SPATIAL];
    int32_t kind;
} tiling;

static void build_pool_gradient(test_network *net)
{
    const tiling *tiles = net->context;
    oar_pool_attrs pool = {tiles->kind, .window = test_window(tiles->x.rank - 2, 1, 0)};

    memcpy(pool.window.sizes, tiles->sizes, sizeof tiles->sizes);
    memcpy(pool.window.strides, tiles->sizes, sizeof tiles->sizes);
    test_output(net, oar__pool_gradient(net->graph, net->inputs[0], &pool, net->inputs[1]));
}

/* The window that holds element `index` of x, or -1. */
static int64_t window_of(const tiling *tiles, int64_t index)
{
    int64_t window = 0, step = 1;

    for (int32_t axis = tiles->x.rank - 1; axis >= 0; axis--) {
        const int64_t at = index % tiles->x.dims[axis] / (axis < 2 ? 1 : tiles->sizes[axis - 2]);

        if (at >= tiles->result.dims[axis])
            return -1;
        window += at * step;
        step *= tiles->result.dims[axis];
        index /= tiles->x.dims[axis];
    }
    return window;
}

static double share_of(const tiling *tiles, oar_tensor x, oar_tensor g, int64_t index)
{
    const int64_t window = window_of(tiles, index);
    int64_t taps = 0, winner = -1;

    if (window < 0)
        return 0;
    for (int64_t i = 0; i < oar_shape_count(&x.shape); i++) {
        if (window_of(tiles, i) != window)
            continue;
        taps++;
        if (winner < 0 || test_element(x, i) > test_element(x, winner))
            winner = i;
    }
    return test_element(g, window) *
           (tiles->kind == OAR_POOL_MAX ? winner == index : 1.0 / (double)taps);
}

TEST_ON_EVERY_PLACE(a_tile_gives_its_gradient_to_its_first_maximum_or_evenly, place)
{
    static const tiling tilings[] = {
        {{4, {2, 6, 4, 6}}, {4, {2, 6, 2, 3}}, {2, 2}, OAR_POOL_MAX},
        {{4, {1, 3, 7, 9}}, {4, {1, 3, 2, 4}}, {3, 2}, OAR_POOL_MAX},
        {{3, {2, 5, 9}}, {3, {2, 5, 2}}, {4}, OAR_POOL_MAX},
        {{5, {1, 2, 5, 3, 6}}, {5, {1, 2, 2, 3, 2}}, {2, 1, 3}, OAR_POOL_MAX},
        {{4, {2, 5, 5, 6}}, {4, {2, 5, 2, 2}}, {2, 3}, OAR_POOL_AVERAGE},
    };

    for (const tiling *tiles = tilings; tiles < tilings + OAR_LENGTH(tilings); tiles++) {
        const oar_tensor inputs[] = {test_random_tensor(1, tiles->x),
                                     test_random_tensor(2, tiles->result)};
        const oar_tensor expected = test_random_tensor(3, tiles->x);
        const int64_t count = oar_shape_count(&tiles->x);

        /* So few values make many ties. */
        for (int64_t i = 0; i < count; i++)
            test_set_element(inputs[0], i, round(test_element(inputs[0], i)));
        for (int64_t i = 0; i < count; i++)
            test_set_element(expected, i, share_of(tiles, inputs[0], inputs[1], i));

        oar_model *model = test_model(&(test_recipe){build_pool_gradient, tiles, .input_count = 2});
        oar_predictor *predictor = test_predict(model, TEST_OPTIONS(.places = place), inputs);

        ck_assert_double_lt(test_error(test_result(predictor, 0), expected), test_tolerance(place));
        ck_assert_uint_gt(test_count_steps(predictor, "concat", place), 0);
        oar_predictor_destroy(predictor);
        oar_model_destroy(model);
    }
}
