/* Devices with less than this one has. The mock fails a test at anything past their limits. */
#include "opencl/mock.h"

#include "base/memory.h"

#include <CL/cl_ext.h>

#define NUMBER(name, type, ...)                                                                    \
    {                                                                                              \
        name, (const type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})                           \
    }
#define TEXT(name, text)                                                                           \
    {                                                                                              \
        name, text, sizeof(text)                                                                   \
    }

/* Each kind of kernel that shares local memory, at sizes that would repay large tiles. */
static void build_many_kinds(test_network *net)
{
    oar_graph *graph = net->graph;
    const oar_window window = test_window(2, 3, 1);
    const oar_value *y = test_conv(net, net->inputs[0], 64, 3);

    y = oar__conv(graph, y, test_weight(net, TEST_SHAPE(64, 1, 3, 3), -1, 1), NULL, &window, 64);
    y = test_conv(net, y, 128, 1);
    test_output(net, oar__reduce(graph, OAR_REDUCE_MEAN, y, 12, true));

    y = oar__reshape(graph, y, &TEST_SHAPE(1, 2, 64, 256));
    y = oar__transpose(graph, y, (const int64_t[]){0, 1, 3, 2}, 4);

    const oar_value *scores = oar__matmul(graph, y, y, false, true);
    scores = oar__unary_with(graph, OAR_UNARY_LINEAR, scores, 0.01f, 0);
    test_output(net, oar__matmul(graph, oar__softmax(graph, scores, 3), y, false, false));
}

/* Each place compiles its own variants, which is slow. Tiles of float32 are the larger. */
TEST_EACH(launches_keep_within_small_groups_and_little_local_memory, index,
          test_is_full() ? OPENCL_PLACES : 2)
{
    static const char *const places[] = {FP32_BUFFERS, FP32_IMAGES, FP16_BUFFERS, FP16_IMAGES};
    const test_recipe recipe = {.build = build_many_kinds, .output_count = 2};

    start_mock((mock_device){.max_group_size = 128, .max_local_bytes = 16 << 10});
    oar_predictor_destroy(
        run_like_host(&recipe, places[index], test_random_tensor(1, TEST_SHAPE(1, 32, 16, 16))));
    ck_assert_uint_gt(count_driver_use().launches, 0);
}

static void build_conv(test_network *net)
{
    test_output(net, test_conv(net, net->inputs[0], 8, 3));
}

/* With build_many_kinds, each kind of kernel whose work is shared out by the size of its group. */
static void build_teamwork(test_network *net)
{
    oar_graph *graph = net->graph;
    const oar_value *x = net->inputs[0];
    const oar_pool_attrs pool = {.kind = OAR_POOL_AVERAGE, .window = test_window(2, 14, 0)};
    const oar_value *mean = oar__reduce(graph, OAR_REDUCE_MEAN, x, 12, true);

    build_many_kinds(net);
    test_output(net, oar__pool(graph, x, &pool, (const int64_t[]){3, 3}));
    test_output(net, oar__softmax(graph, x, 1));
    test_output(net, oar__reduce(graph, OAR_REDUCE_MAX, x, 15, true));
    test_output(net, test_conv(net, oar__unary(graph, OAR_UNARY_RELU, test_conv(net, mean, 48, 1)),
                               200, 1));
    test_output(net, oar__narrow(graph, x, 3, 1, 13));
}

/* A GPU gets the larger teams. Each program is compiled twice, so this is left to the full tests.
 */
TEST_EACH(kernels_with_a_low_limit_run_in_smaller_groups, index, test_is_full() ? OPENCL_PLACES : 0)
{
    const size_t limit = index % 3 ? 32 : 96;
    const test_recipe recipe = {.build = build_teamwork, .output_count = 7};

    start_mock((mock_device){.kernel_group_size = limit, .gpu_units = 132});
    oar_predictor_destroy(run_like_host(&recipe, opencl_place(index),
                                        test_random_tensor(1, TEST_SHAPE(1, 32, 16, 16))));
    ck_assert_uint_eq(count_driver_use().largest_group, limit == 96 ? 64 : 32);
}

TEST_EACH(one_kernel_with_a_low_limit_leaves_the_others_their_groups, index, 2)
{
    start_mock(
        (mock_device){.kernel_group_size = 96, .limited_kernel = index ? "pack" : "multiply"});
    oar_predictor_destroy(run_like_host(&(test_recipe){.build = build_conv}, FP32_BUFFERS,
                                        test_random_tensor(1, TEST_SHAPE(1, 8, 9, 5))));
    ck_assert_uint_ge(count_driver_use().largest_group, 128); /* a GPU takes a larger tile */
}

TEST(a_kernel_whose_limit_is_too_low_is_named_before_anything_runs)
{
    const oar_tensor x = test_random_tensor(1, TEST_SHAPE(2, 3));

    start_mock((mock_device){.kernel_group_size = 16});

    oar_model *model = test_model(&(test_recipe){.build = build_relu});
    oar_predictor *predictor = test_predictor(model, TEST_OPTIONS(.places = FP32_BUFFERS));
    ASSERT_OK(oar_predictor_set_input(predictor, 0, &x));
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_DEVICE_FAILED,
                 "'chain' work groups of 16, and it needs 32");
    ck_assert_uint_eq(count_driver_use().launches, 0);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST(a_device_without_images_has_the_buffer_places_alone)
{
    start_mock((mock_device){.lacks_images = true});

    oar_model *model = test_model(&(test_recipe){.build = build_relu});
    oar_predictor *predictor;
    ASSERT_FAILS(oar_predictor_create(test_runtime(), model, TEST_OPTIONS(.places = FP32_IMAGES),
                                      &predictor),
                 OAR_BAD_PLACE, "that device has " FP32_BUFFERS ", " FP16_BUFFERS);
    ck_assert_ptr_null(strstr(strstr(oar_last_error(), "has"), "image"));
    oar_model_destroy(model);

    for (int i = 0; i < 2; i++)
        oar_predictor_destroy(run_like_host(&(test_recipe){.build = build_conv},
                                            i ? "opencl:fp16" : "opencl:fp32",
                                            test_random_tensor(1, TEST_SHAPE(1, 8, 5, 5))));
}

TEST_EACH(a_phone_prefers_images_and_any_other_device_buffers, index, 3)
{
    static const char *const names[] = {"QUALCOMM Adreno(TM)", "Mali-G78 r1p1", "a desktop card"};

    start_mock((mock_device){.name = names[index]});

    oar_predictor *predictor = run_like_host(&(test_recipe){.build = build_conv}, "opencl",
                                             test_random_tensor(1, TEST_SHAPE(1, 8, 5, 5)));
    test_assert_ran_on(predictor, "conv", index < 2 ? FP32_IMAGES : FP32_BUFFERS);
    oar_predictor_destroy(predictor);
}

/* ---- What the standard allows, and the kernels cannot bear ---- */

static const struct {
    mock_answer answer;
    const char *lack;
} lacks[] = {
    {TEXT(CL_DEVICE_VERSION, "OpenCL 1.1 Mesa 22.3.6"), "lacks OpenCL 1.2"},
    {NUMBER(CL_DEVICE_COMPILER_AVAILABLE, cl_bool, CL_FALSE), "lacks a compiler"},
    {NUMBER(CL_DEVICE_ENDIAN_LITTLE, cl_bool, CL_FALSE), "byte order"},
    {NUMBER(CL_DEVICE_MAX_WORK_GROUP_SIZE, size_t, 64), "work groups of 128"},
    {NUMBER(CL_DEVICE_MAX_WORK_ITEM_SIZES, size_t, 64, 256, 256), "work groups of 128"},
    {TEXT(CL_DEVICE_PROFILE, "EMBEDDED_PROFILE"), "64-bit integers"},
    {NUMBER(CL_DEVICE_SINGLE_FP_CONFIG, cl_device_fp_config, CL_FP_ROUND_TO_NEAREST), "NaNs"},
    {NUMBER(CL_DEVICE_SINGLE_FP_CONFIG, cl_device_fp_config, CL_FP_ROUND_TO_ZERO | CL_FP_INF_NAN),
     "nearest"},
    {NUMBER(CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong, 1024), "local memory"},
    {NUMBER(CL_DEVICE_MAX_PARAMETER_SIZE, size_t, 256), "parameters"},
};

TEST_EACH(a_device_that_lacks_something_is_left_out_with_the_reason, index, OAR_LENGTH(lacks))
{
    start_mock((mock_device){.answers = {lacks[index].answer}});

    oar_model *model = test_model(&(test_recipe){.build = build_relu});
    oar_predictor *predictor;
    ASSERT_FAILS(
        oar_predictor_create(test_runtime(), model, TEST_OPTIONS(.places = "opencl"), &predictor),
        OAR_BAD_PLACE, lacks[index].lack);
    oar_model_destroy(model);
}

TEST(an_embedded_device_that_has_it_all_is_used)
{
    start_mock((mock_device){.answers = {TEXT(CL_DEVICE_PROFILE, "EMBEDDED_PROFILE"),
                                         TEXT(CL_DEVICE_EXTENSIONS, "cl_khr_icd cles_khr_int64")}});
    oar_predictor_destroy(run_like_host(&(test_recipe){.build = build_relu}, FP32_BUFFERS,
                                        test_random_tensor(1, TEST_SHAPE(2, 3))));
}

/* PoCL could not compile a product of halves. */
TEST(halves_that_round_toward_zero_are_not_multiplied)
{
    start_mock((mock_device){
        .answers = {TEXT(CL_DEVICE_EXTENSIONS, "cl_khr_fp16"),
                    NUMBER(CL_DEVICE_HALF_FP_CONFIG, cl_device_fp_config, CL_FP_ROUND_TO_ZERO)}});
    oar_predictor_destroy(run_like_host(&(test_recipe){.build = build_conv}, FP16_IMAGES,
                                        test_random_tensor(1, TEST_SHAPE(1, 8, 5, 5))));
}
