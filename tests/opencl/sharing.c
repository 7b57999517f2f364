/* Images that are shared: larger than their tensors, and full of what others left. */
#include "opencl/driver.h"

static uint64_t image_bytes(const test_recipe *recipe, const char *place, oar_reuse reuse,
                            oar_tensor x)
{
    oar_model *model = test_model(recipe);
    oar_predictor *predictor;
    ASSERT_OK(oar_predictor_create(test_runtime(), model,
                                   TEST_OPTIONS(.places = place, .reuse = reuse), &predictor));
    ASSERT_OK(oar_predictor_set_input(predictor, 0, &x));

    const uint64_t bytes = test_plan(predictor)->images.bytes;
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
    return bytes;
}

static void assert_right_when_shared(void (*build)(test_network *), const char *place, oar_tensor x)
{
    const test_recipe recipe = {.build = build};
    ck_assert_uint_lt(image_bytes(&recipe, place, OAR_REUSE_KEEP_INPUTS, x),
                      image_bytes(&recipe, place, OAR_REUSE_NONE, x));

    oar_predictor *predictor = run_like_host(&recipe, place, x);
    const oar_tensor first = test_copy_tensor(test_result(predictor, 0));
    test_run(predictor, &x, 1);
    ck_assert(test_same_bits(test_result(predictor, 0), first));
    oar_predictor_destroy(predictor);
}

/* x, after several larger images have been filled with NaN on the way. */
static const oar_value *after_nans(test_network *net, const oar_value *x)
{
    oar_graph *graph = net->graph;
    const oar_value *flat =
        oar__reshape(graph, x, &TEST_SHAPE(1, 1, 1, oar_shape_count(&x->shape)));
    const oar_value *nans =
        oar__expand(graph, oar__narrow(graph, flat, 3, 0, 1), &TEST_SHAPE(1, 12, 12, 12));
    nans = oar__unary(graph, OAR_UNARY_LOG, oar__unary_with(graph, OAR_UNARY_LINEAR, nans, 0, -1));
    const oar_value *more = oar__unary(graph, OAR_UNARY_ABS, nans);
    nans = oar__binary(graph, OAR_BINARY_ADD, nans, more);

    const oar_value *one = oar__binary(graph, OAR_BINARY_POW, nans, /* even NaN^0 is 1 */
                                       oar__scalar(graph, OAR_FLOAT32, 0));
    return oar__binary(graph, OAR_BINARY_MUL, x, oar__reduce(graph, OAR_REDUCE_MAX, one, 15, true));
}

/* Each op looks past the tensor's edges, or at padding lanes. */
static void build_among_nans(test_network *net)
{
    oar_graph *graph = net->graph;
    const oar_pool_attrs pool = {OAR_POOL_AVERAGE, test_window(2, 3, 1), .count_padding = 1};
    const oar_resize_attrs resize = {OAR_RESIZE_LINEAR, {0.5f, 0.5f}, 0.5f, -0.5f};

    const oar_value *y = test_conv(net, after_nans(net, net->inputs[0]), 5, 3);
    y = oar__pool(graph, y, &pool, &y->shape.dims[2]);
    y = oar__resize(graph, y, &resize, (const int64_t[]){6, 10});
    y = oar__unary(graph, OAR_UNARY_RECIPROCAL, oar__softmax(graph, y, 1));
    y = oar__concat(graph, (const oar_value *[]){y, y}, 2, 1);
    test_output(net, test_conv(net, y, 3, 3));
}

TEST_EACH(what_others_left_in_an_image_reaches_no_result, index, 2)
{
    assert_right_when_shared(build_among_nans, EITHER_PLACE(index),
                             test_random_tensor(1, TEST_SHAPE(2, 3, 3, 5)));
}
