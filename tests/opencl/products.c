/* Every tile of the products, in the variants that GPUs get. A CPU driver is offered few of them,
 * so the mock makes it pose as a GPU. */
#include "opencl/mock.h"

#include <oarlock/placement.h>

#include <CL/cl_ext.h>
#include <math.h>
#include <stdlib.h>

typedef struct layer {
    const char *kernel; /* how its names start on buffers */
    oar_shape x;
    int outputs, taps, stride, groups;
    int depthwise_taps; /* of a conv that comes first; it then has the stride */
    bool is_transposed, has_residual;
    int activation;
} layer;

/* No size fills its last tile, and the depths reach past the deepest stage. */
static const layer layers[] = {
    {"conv", {4, {1, 264, 5, 7}}, 20, 1, 1, 1, .has_residual = true, .activation = OAR_UNARY_RELU},
    {"conv", {4, {2, 8, 17, 15}}, 70, 3, 2, 1, .activation = OAR_UNARY_HARD_SWISH},
    {"conv", {4, {1, 3, 19, 27}}, 24, 5, 2, 1, .activation = OAR_UNARY_RELU},
    {"conv", {4, {1, 16, 4, 5}}, 32, 3, 2, 2, .is_transposed = true},
    {"separable", {4, {1, 24, 9, 15}}, 24, 1, 1, 1, .depthwise_taps = 3, .has_residual = true},
    {"separable",
     {4, {1, 16, 9, 7}},
     10,
     1,
     2,
     1,
     .depthwise_taps = 5,
     .activation = OAR_UNARY_TANH},
    {"depthwise",
     {4, {2, 12, 7, 9}},
     12,
     3,
     1,
     12,
     .has_residual = true,
     .activation = OAR_UNARY_RELU},
    {"depthwise", {4, {1, 8, 9, 6}}, 8, 5, 2, 8, .activation = OAR_UNARY_SIGMOID},
};

#define LAYERS ((int)(sizeof layers / sizeof *layers))

static const oar_value *convolve(test_network *net, const oar_value *x, const layer *l)
{
    const int64_t inputs = x->shape.dims[1];
    const double size = 2 / sqrt((double)inputs / l->groups * l->taps * l->taps);
    const oar_shape shape = l->is_transposed
                                ? TEST_SHAPE(inputs, l->outputs / l->groups, l->taps, l->taps)
                                : TEST_SHAPE(l->outputs, inputs / l->groups, l->taps, l->taps);
    const oar_value *filter = test_weight(net, shape, -size, size);
    const oar_value *bias = test_weight(net, TEST_SHAPE(l->outputs), -1, 1);
    oar_window window = test_window(2, l->taps, l->taps / 2);

    window.strides[0] = window.strides[1] = l->stride;

    const oar_value *y = (l->is_transposed ? oar__conv_transpose : oar__conv)(
        net->graph, x, filter, bias, &window, l->groups);
    if (l->has_residual)
        y = oar__binary(net->graph, OAR_BINARY_ADD, y, test_weight(net, y->shape, -1, 1));
    return l->activation ? oar__unary_with(net->graph, l->activation, y, 0.2f, 0.5f) : y;
}

/* The last op keeps the result at the place's precision. */
static void build_layer(test_network *net)
{
    layer last = *(const layer *)net->context;
    const oar_value *y = net->inputs[0];
    const int channels = (int)y->shape.dims[1];

    if (last.depthwise_taps) {
        y = convolve(net, y,
                     &(layer){.outputs = channels,
                              .taps = last.depthwise_taps,
                              .stride = last.stride,
                              .groups = channels,
                              .activation = OAR_UNARY_RELU});
        last.stride = 1;
    }
    y = convolve(net, y, &last);
    test_output(net,
                oar__unary_with(net->graph, OAR_UNARY_LINEAR, test_name(net, "product", y), 2, 0));
}

typedef struct wish {
    size_t number, count; /* among the candidates for the whole layer */
    const char *kernel;
} wish;

static oar_status pick_candidate(void *context, const oar_problem *problem, size_t *choices)
{
    wish *w = context;

    w->count = 0;
    for (size_t i = 0; i < problem->candidate_count; i++) {
        const oar_problem_candidate *candidate = &problem->candidates[i];
        if (candidate->ops[0] != 0 || candidate->op_count != problem->op_count - 1 ||
            w->count++ != w->number)
            continue;
        w->kernel = oar__arena_text(test_arena(), "%s", candidate->kernel);
        for (size_t op = 0; op < candidate->op_count; op++)
            choices[op] = i;
    }
    return OAR_OK;
}

static void run_candidate(const layer *l, const char *place, wish *w)
{
    static const char *const names[] = {"product", NULL};
    const oar_tensor x = test_random_tensor(1, l->x);
    oar_model *model =
        test_model(&(test_recipe){.build = build_layer, .context = l, .names = names});
    const oar_predictor_options *options =
        TEST_OPTIONS(.places = place, .strict = 1, .fetches = names, .fetch_count = 1,
                     .place = pick_candidate, .context = w);
    oar_predictor *predictor = test_predict(model, options, &x);
    oar_predictor *host = test_reference(model, options, &x);
    const double error = test_worst_error(predictor, host);

    ck_assert_uint_gt(w->count, w->number);
    ck_assert_str_eq(
        test_last_step(predictor, l->is_transposed ? "conv_transpose" : "conv")->kernel, w->kernel);
    ck_assert_msg(error < (strstr(place, "fp16") ? 2e-3 : 2e-6), "%s on %s: %g", w->kernel, place,
                  error);
    oar_predictor_destroy(host);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

/* PoCL takes seconds for each variant, so short of the full tests only the first is tried on
 * buffers. */
TEST_EACH(every_candidate_of_a_layer_agrees_with_host, index, LAYERS *OPENCL_PLACES)
{
    const layer *l = &layers[index / OPENCL_PLACES];
    const char *place = opencl_place(index % OPENCL_PLACES);
    const bool is_on_buffers = strstr(place, "nhwc");
    wish w = {0};

    pose_as((mock_device){.gpu_units = 132});
    do {
        run_candidate(l, place, &w);
        ck_assert(!is_on_buffers || strstr(w.kernel, l->kernel) == w.kernel);
    } while (++w.number < w.count && (test_is_full() || !is_on_buffers));
    if (is_on_buffers && strcmp(l->kernel, "conv") == 0)
        ck_assert_uint_ge(w.count, 3);
}

TEST(tensor_cores_are_used_at_fp16_on_the_cards_that_have_them)
{
    cl_uint vendor, generation = 0;
    wish w = {0};

    ask_driver(CL_DEVICE_VENDOR_ID, &vendor, sizeof vendor);
    if (vendor == NVIDIA)
        ask_driver(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &generation, sizeof generation);
    run_candidate(&layers[0], FP16_BUFFERS, &w);
    ck_assert_int_eq(strstr(w.kernel, "mma") != NULL, generation >= 8);
    run_candidate(&layers[0], FP32_BUFFERS, &w);
    ck_assert_ptr_null(strstr(w.kernel, "mma"));
    ck_assert_uint_eq(test_count_log(OAR_LOG_WARNING, "probe"), 0);
}

TEST_EACH(a_probe_that_fails_is_reported_and_plain_kernels_run, index, 3)
{
    static const char *const probes[][2] = {
        {"no OpenCL C", "does not compile"},
        {"kernel void other(void) {}", "does not run"},
        {"kernel void probe(global int *factors, global float *product) { *product = 1; }",
         "gives a wrong answer"}};
    wish w = {0};

    setenv("OARLOCK_CACHE_DIR", test_new_folder(), 1);
    start_mock((mock_device){.probe = probes[index][0]});
    run_candidate(&layers[0], FP16_BUFFERS, &w);
    ck_assert_ptr_null(strstr(w.kernel, "mma"));
    ck_assert_uint_eq(test_count_log(OAR_LOG_WARNING, probes[index][1]), 1);
}

static void build_wide_sum(test_network *net)
{
    const oar_value *x = net->inputs[0];
    const oar_value *ones = test_weight(net, TEST_SHAPE(x->shape.dims[1], 16), 1, 1);
    test_output(net, oar__matmul(net->graph, x, ones, false, false));
}

/* Sums in halves would overflow, or stop growing at 2048. */
TEST_EACH(sums_are_float32_at_fp16, index, 2)
{
    enum { DEPTH = 8192 };
    const oar_tensor x =
        test_tensor_in(test_arena(), &(test_random){1}, OAR_FLOAT32, TEST_SHAPE(2, DEPTH), 1, 1);
    for (int k = 0; k < DEPTH; k++)
        test_set_element(x, DEPTH + k, k < DEPTH / 2 ? 60000 : -60000);

    oar_predictor *predictor = run_like_host(&(test_recipe){.build = build_wide_sum},
                                             index ? FP16_IMAGES : FP16_BUFFERS, x);
    ck_assert_double_eq(test_element(test_result(predictor, 0), 0), DEPTH);
    ck_assert_double_eq(test_element(test_result(predictor, 0), 16), 0);
    oar_predictor_destroy(predictor);
}

/* TF32 would keep 10 bits of the fraction. */
TEST(float32_is_multiplied_with_all_its_bits)
{
    const oar_tensor x =
        test_tensor_in(test_arena(), &(test_random){1}, OAR_FLOAT32, TEST_SHAPE(16, 32), 0, 0);
    test_set_element(x, 3, 1 + 0x1p-23);

    oar_predictor *predictor =
        run_like_host(&(test_recipe){.build = build_wide_sum}, FP32_BUFFERS, x);
    ck_assert_double_eq(test_element(test_result(predictor, 0), 0), 1 + 0x1p-23);
    oar_predictor_destroy(predictor);
}

static void build_threshold(test_network *net)
{
    const oar_value *x = net->inputs[0];
    const oar_value *y =
        oar__matmul(net->graph, x, test_weight(net, TEST_SHAPE(8, 4), 1, 1), false, false);
    test_output(net, oar__compare(net->graph, OAR_COMPARE_LESS,
                                  test_weight(net, y->shape, 2048.5, 2048.5), y));
}

/* 2049 is no half, and would round to 2048. */
TEST(a_product_on_its_way_to_a_comparison_is_not_rounded)
{
    const float numbers[8] = {2048, 1};
    oar_predictor_destroy(run_like_host(&(test_recipe){.build = build_threshold}, FP16_BUFFERS,
                                        (oar_tensor){OAR_FLOAT32, TEST_SHAPE(1, 8), numbers}));
}
