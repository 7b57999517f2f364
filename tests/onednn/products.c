/* Products that are large enough to be cut into bands, tiles and panels. */
#include "base/memory.h"
#include "support/guarded.h"
#include "support/network.h"
#include "support/running.h"
#include "support/test.h"
#include "support/threads.h"

#include <omp.h>
#include <stdlib.h>

typedef struct layer {
    const char *kernel; /* NULL where that depends on oneDNN and the processor */
    oar_op op;
    oar_shape input, weight;
    int32_t stride, pad, groups, activation;
} layer;

static const layer layers[] = {
    {"conv_pointwise",
     OAR_OP_CONV,
     {4, {2, 20, 61, 67}},
     {4, {43, 20, 1, 1}},
     1,
     0,
     1,
     OAR_UNARY_RELU},
    {"conv_pointwise",
     OAR_OP_CONV,
     {4, {1, 600, 5, 7}},
     {4, {530, 600, 1, 1}},
     1,
     0,
     1,
     OAR_UNARY_TANH},
    {"conv_patches",
     OAR_OP_CONV,
     {4, {1, 40, 45, 39}},
     {4, {72, 40, 1, 1}},
     2,
     0,
     1,
     OAR_UNARY_GELU},
    {"conv_patches",
     OAR_OP_CONV,
     {4, {1, 180, 9, 13}},
     {4, {170, 180, 3, 3}},
     1,
     1,
     1,
     OAR_UNARY_RELU},
    {"conv_patches",
     OAR_OP_CONV,
     {5, {1, 6, 7, 12, 13}},
     {5, {10, 3, 3, 3, 3}},
     1,
     1,
     2,
     OAR_UNARY_ELU},
    {NULL, OAR_OP_CONV, {4, {1, 3, 131, 150}}, {4, {16, 3, 7, 7}}, 2, 3, 1, OAR_UNARY_SIGMOID},
    {NULL, OAR_OP_CONV, {4, {3, 32, 23, 21}}, {4, {64, 32, 3, 3}}, 1, 1, 1, OAR_UNARY_SWISH},
    {NULL, OAR_OP_CONV, {4, {1, 44, 57, 50}}, {4, {44, 1, 5, 5}}, 2, 2, 44, OAR_UNARY_HARD_SWISH},
    {NULL, OAR_OP_CONV, {4, {1, 32, 30, 31}}, {4, {48, 8, 3, 3}}, 1, 1, 4, OAR_UNARY_CLIP},
    {"conv_phases",
     OAR_OP_CONV_TRANSPOSE,
     {4, {1, 24, 50, 45}},
     {4, {24, 5, 2, 2}},
     2,
     0,
     1,
     OAR_UNARY_SIGMOID},
    {"conv_phases",
     OAR_OP_CONV_TRANSPOSE,
     {4, {1, 200, 6, 5}},
     {4, {200, 90, 4, 4}},
     2,
     1,
     1,
     OAR_UNARY_RELU},
    {NULL, OAR_OP_CONV, {4, {7, 21, 16, 15}}, {4, {53, 21, 14, 13}}, 1, 0, 1, OAR_UNARY_RELU},
    {"matmul_packed", OAR_OP_MATMUL, {2, {3, 700}}, {2, {700, 501}}, 1, 0, 1, OAR_UNARY_GELU_TANH},
    {"matmul", OAR_OP_MATMUL, {3, {2, 200, 30}}, {3, {2, 30, 300}}, 1, 0, 1, OAR_UNARY_LEAKY_RELU},
};

/* oneDNN has different kernels for each. A processor that lacks one runs the best that it has. */
static const char *const instruction_sets[] = {"ALL", "AVX2", "AVX", "SSE41"};

static const oar_value *multiply(test_network *net, const layer *spec, const oar_value *weight)
{
    oar_window window = test_window(spec->input.rank - 2, 1, spec->pad);

    if (spec->op == OAR_OP_MATMUL)
        return oar__matmul(net->graph, net->inputs[0], weight, false, false);
    for (int32_t axis = 0; axis < spec->input.rank - 2; axis++)
        window.strides[axis] = spec->stride;
    return (spec->op == OAR_OP_CONV ? oar__conv : oar__conv_transpose)(
        net->graph, net->inputs[0], weight, NULL, &window, spec->groups);
}

/* activation(product + bias + residual), which the core fuses into one op. */
static void build_layer(test_network *net)
{
    const layer *spec = net->context;
    const oar_value *y = multiply(net, spec, test_weight(net, spec->weight, -0.1, 0.1));
    const int32_t rank = y->shape.rank, axis = spec->op == OAR_OP_MATMUL ? rank - 1 : 1;
    const oar_value *bias = test_weight(net, TEST_SHAPE(y->shape.dims[axis]), -1, 1);
    const oar_value *residual = multiply(net, spec, test_weight(net, spec->weight, -0.1, 0.1));

    y = oar__binary(net->graph, OAR_BINARY_ADD, y, oar__align(net->graph, bias, axis, rank));
    y = oar__binary(net->graph, OAR_BINARY_ADD, y, residual);
    test_output(net, oar__unary_with(net->graph, spec->activation, y, 1.0f / 6, 0.5f));
}

static oar_model *layer_model(const layer *spec)
{
    return test_model(&(test_recipe){.build = build_layer, .context = spec});
}

static oar_predictor *predict(oar_model *model, int32_t threads, const oar_tensor *input)
{
    return test_predict(
        model, TEST_OPTIONS(.places = "cpu_onednn", .strict = 1, .threads = threads), input);
}

static void check_layer(const layer *spec)
{
    const oar_tensor input = test_random_tensor(1, spec->input);
    oar_model *model = layer_model(spec);
    oar_predictor *reference = test_reference(model, NULL, &input);

    for (int32_t threads = 1; threads <= 3; threads++) {
        oar_predictor *predictor = predict(model, threads, &input);
        const double error = test_worst_error(predictor, reference);

        ck_assert_msg(error < 1e-5, "error %g with %d threads\n%s", error, threads,
                      test_plan_text(predictor));
        ck_assert_uint_eq(test_count_steps(predictor, "compute", "cpu_onednn"), 2);
        if (spec->kernel)
            ck_assert_str_eq(test_last_step(predictor, "compute")->kernel, spec->kernel);
        oar_predictor_destroy(predictor);
    }
    oar_predictor_destroy(reference);
    oar_model_destroy(model);
}

TEST_EACH(a_product_in_pieces_agrees_with_host, index,
          OAR_LENGTH(layers) * OAR_LENGTH(instruction_sets))
{
    setenv("ONEDNN_MAX_CPU_ISA", instruction_sets[index / OAR_LENGTH(layers)], 1);
    check_layer(&layers[index % OAR_LENGTH(layers)]);
}

TEST_EACH(a_partial_vector_of_channels_is_not_overrun, index, OAR_LENGTH(instruction_sets))
{
    /* With one pixel, the caller's buffers are nhwc too, so oneDNN works on them directly. */
    static const layer spec = {NULL, OAR_OP_CONV, {4, {1, 5, 1, 1}}, {4, {5, 1, 3, 3}}, 1,
                               1,    5,           OAR_UNARY_RELU};
    const oar_tensor input = test_random_tensor(1, spec.input);

    setenv("ONEDNN_MAX_CPU_ISA", instruction_sets[index], 1);
    oar_model *model = layer_model(&spec);
    oar_predictor *predictor = predict(model, 1, &input);
    const test_guarded in = test_guard_input(predictor, 0, input, TEST_GUARD_AFTER);
    const test_guarded out = test_guard_output(predictor, 0, input, TEST_GUARD_AFTER);

    ASSERT_OK(oar_predictor_run(predictor));
    ck_assert_double_lt(test_error_from_host(predictor, model, &input), 1e-5);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
    test_unguard(in);
    test_unguard(out);
}

/* OpenMP's workers outlive their team, so any team would show. */
TEST_EACH(no_more_threads_start_than_were_granted, index, 2)
{
    const int granted = index + 1, before = test_count_threads();

    omp_set_num_threads(7);
    for (size_t i = 0; i < OAR_LENGTH(layers); i++) {
        const oar_tensor input = test_random_tensor(1, layers[i].input);
        oar_model *model = layer_model(&layers[i]);

        oar_predictor_destroy(predict(model, granted, &input));
        oar_model_destroy(model);
    }
    ck_assert_int_eq(test_count_threads(), before + granted - 1);
    ck_assert_int_eq(omp_get_max_threads(), 7);
}

/* oneDNN may choose its format by the size of a picture, but it has only a few. */
TEST_EACH(new_sizes_soon_pack_no_more_weights, index, OAR_LENGTH(layers))
{
    oar_shape shape = layers[index].input;
    const int32_t axis = layers[index].op == OAR_OP_MATMUL ? shape.rank - 2 : 2;
    oar_model *model = layer_model(&layers[index]);
    oar_predictor *predictor =
        test_predictor(model, TEST_OPTIONS(.places = "cpu_onednn", .strict = 1, .threads = 2));
    oar_counters counters = {.size = sizeof counters};
    uint64_t at_first = 0;

    for (int i = 0; i < 12; i++, shape.dims[axis]++) {
        const oar_tensor input = test_random_tensor(1, shape);

        ASSERT_OK(oar_predictor_set_input(predictor, 0, &input));
        test_plan(predictor);
        ASSERT_OK(oar_predictor_counters(predictor, &counters));
        at_first = i ? at_first : counters.constants_packed;
    }
    ck_assert_uint_eq(counters.plans_made, 12);
    ck_assert_uint_le(counters.constants_packed, 3 * at_first);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

static void build_with_given_weights(test_network *net)
{
    test_output(net, multiply(net, net->context, net->inputs[1]));
}

TEST_EACH(each_run_uses_its_own_weights, index, OAR_LENGTH(layers))
{
    const layer *spec = &layers[index];
    oar_tensor inputs[] = {test_random_tensor(1, spec->input), test_random_tensor(2, spec->weight)};
    oar_model *model = test_model(
        &(test_recipe){.build = build_with_given_weights, .context = spec, .input_count = 2});
    oar_predictor *predictor = predict(model, 2, inputs);

    inputs[1] = test_random_tensor(3, spec->weight);
    ASSERT_OK(oar_predictor_set_input(predictor, 1, &inputs[1]));
    ASSERT_OK(oar_predictor_run(predictor));
    ck_assert_double_lt(test_error_from_host(predictor, model, inputs), 1e-5);
    if (spec->op == OAR_OP_CONV && spec->weight.dims[2] > spec->input.dims[2] / 2)
        ck_assert_str_eq(test_last_step(predictor, "conv")->kernel, "conv_dots");
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}
