/* Inputs and outputs in the application's own cl_mem. */
#include "opencl/driver.h"

#include "base/shape.h"

#include <oarlock/inspection.h>
#include <oarlock/placement.h>

#include <math.h>
#include <stdlib.h>

#define SHAPE TEST_SHAPE(1, 3, 5, 7)
#define BYTES (sizeof(float) * 3 * 5 * 7)
#define MAX_PORTS 8

static void *handle_of(oar_predictor *predictor, const char *name)
{
    void *handle;
    ASSERT_OK(oar_predictor_device_handle(predictor, name, &handle));
    return handle;
}

static size_t bytes_of(oar_tensor tensor)
{
    return oar__tensor_bytes(tensor.dtype, &tensor.shape);
}

static cl_mem new_buffer(oar_predictor *predictor, cl_mem_flags flags, size_t bytes, void *data)
{
    cl_mem buffer = clCreateBuffer(handle_of(predictor, "cl_context"), flags, bytes, data, NULL);
    ck_assert_ptr_nonnull(buffer);
    return buffer;
}

/* It does not wait: a run comes after the work in its queue. */
static cl_mem buffer_with(oar_predictor *predictor, oar_tensor tensor)
{
    cl_mem buffer = new_buffer(predictor, CL_MEM_READ_WRITE, bytes_of(tensor), NULL);
    ck_assert_int_eq(clEnqueueWriteBuffer(handle_of(predictor, "cl_command_queue"), buffer,
                                          CL_FALSE, 0, bytes_of(tensor), tensor.data, 0, NULL,
                                          NULL),
                     CL_SUCCESS);
    return buffer;
}

static oar_tensor read_buffer(oar_predictor *predictor, cl_mem buffer, oar_tensor like)
{
    like.data = oar__arena_dirty(test_arena(), bytes_of(like));
    ck_assert_int_eq(clEnqueueReadBuffer(handle_of(predictor, "cl_command_queue"), buffer, CL_TRUE,
                                         0, bytes_of(like), (void *)like.data, 0, NULL, NULL),
                     CL_SUCCESS);
    return like;
}

static oar_status lend_input(oar_predictor *predictor, size_t index, oar_tensor tensor,
                             cl_mem buffer)
{
    tensor.data = buffer;
    return oar_predictor_borrow_device_input(predictor, index, &tensor);
}

/* The buffers that a predictor has been lent, and which it alone keeps alive. */
typedef struct lending {
    cl_mem inputs[MAX_PORTS], outputs[MAX_PORTS];
} lending;

/* Lends the ports whose bits are set, the inputs' first, each with not a byte to spare. */
static lending lend(oar_predictor *predictor, const oar_model *model, const oar_tensor *inputs,
                    const oar_predictor *reference, unsigned ports)
{
    const oar_model_info *info = oar_model_describe(model);
    lending lent = {0};

    for (size_t i = 0; i < info->input_count; i++, ports >>= 1) {
        ASSERT_OK(oar_predictor_set_input(predictor, i, &inputs[i]));
        if (ports & 1) {
            lent.inputs[i] = buffer_with(predictor, inputs[i]);
            ASSERT_OK(lend_input(predictor, i, inputs[i], lent.inputs[i]));
            clReleaseMemObject(lent.inputs[i]);
        }
    }
    for (size_t i = 0; i < info->output_count; i++, ports >>= 1) {
        const oar_tensor nans = test_filled_tensor(test_result(reference, i).shape, NAN);

        lent.outputs[i] = ports & 1 ? buffer_with(predictor, nans) : NULL;
        ASSERT_OK(
            oar_predictor_borrow_device_output(predictor, i, lent.outputs[i], bytes_of(nans)));
        if (lent.outputs[i])
            clReleaseMemObject(lent.outputs[i]);
    }
    return lent;
}

static void assert_like(oar_predictor *predictor, const lending *lent, const oar_model *model,
                        const oar_predictor *reference, double tolerance)
{
    for (size_t i = 0; i < oar_model_describe(model)->output_count; i++) {
        oar_tensor result = test_result(predictor, i);

        if (lent->outputs[i]) {
            ck_assert_ptr_null(result.data);
            result = read_buffer(predictor, lent->outputs[i], result);
        }
        ck_assert_double_le(test_error(result, test_result(reference, i)), tolerance);
    }
}

/* Runs in new buffers, and checks the outputs against `host` and that the inputs are as they were.
 */
static lending run_lent(oar_predictor *predictor, oar_model *model, const oar_tensor *inputs,
                        unsigned ports, const char *places)
{
    oar_predictor *reference = test_reference(model, NULL, inputs);
    const lending lent = lend(predictor, model, inputs, reference, ports);

    ASSERT_OK(oar_predictor_run(predictor));
    assert_like(predictor, &lent, model, reference, test_tolerance(places));
    for (size_t i = 0; i < MAX_PORTS; i++)
        if (lent.inputs[i])
            ck_assert(test_same_bits(read_buffer(predictor, lent.inputs[i], inputs[i]), inputs[i]));
    oar_predictor_destroy(reference);
    return lent;
}

/* One predictor goes through the ports' ways to lie, on new data each time. */
static void try_lendings(const test_recipe *recipe, const oar_predictor_options *options,
                         const unsigned *ports, size_t count)
{
    oar_model *model = test_model(recipe);
    oar_predictor *predictor = test_predictor(model, options);

    for (size_t i = 0; i < count; i++) {
        const oar_tensor inputs[] = {test_random_tensor(i, SHAPE),
                                     test_random_tensor(i + 99, SHAPE)};
        run_lent(predictor, model, inputs, ports[i], options->places);
    }
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

#define TRY_LENDINGS(recipe, options, ...)                                                         \
    try_lendings(recipe, options, (const unsigned[]){__VA_ARGS__},                                 \
                 sizeof(unsigned[]){__VA_ARGS__} / sizeof(unsigned))

static const oar_value *relu(test_network *net, const oar_value *x)
{
    return oar__unary(net->graph, OAR_UNARY_RELU, x);
}

/* A predictor of y = relu(x). */
static oar_predictor *relu_predictor(const char *places)
{
    oar_model *model = test_model(&(test_recipe){.build = build_relu});
    oar_predictor *predictor = test_predictor(model, TEST_OPTIONS(.places = places));

    oar_model_destroy(model);
    return predictor;
}

/* ---- Plans ---- */

TEST_EACH(data_stays_on_the_device, index, test_place_count())
{
    const char *place = test_place(index);
    if (strncmp(place, "opencl", strlen("opencl")) != 0)
        return;

    oar_model *model = test_model(&(test_recipe){.build = build_relu});
    oar_predictor *predictor = test_predictor(model, TEST_OPTIONS(.places = place, .strict = 1));
    oar_counters counters = {.size = sizeof counters};

    for (uint64_t seed = 0; seed < 6; seed++) {
        const oar_tensor x = test_random_tensor(seed, seed % 2 ? SHAPE : TEST_SHAPE(2, 5, 3, 3));
        run_lent(predictor, model, &x, ~0u, place);
        ck_assert_uint_eq(test_count_steps(predictor, "transfer", NULL), 0);
    }
    test_assert_ran_on(predictor, "unary", place);
    ASSERT_OK(oar_predictor_counters(predictor, &counters));
    ck_assert_uint_eq(counters.plans_made, 2);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

/* With cumsum there, the CPU reads an input and an output, and makes an output. */
static void build_mixture(test_network *net)
{
    const oar_value *first = relu(net, net->inputs[0]);

    test_output(net, first);
    test_output(net, oar__binary(net->graph, OAR_BINARY_ADD, oar__cumsum(net->graph, first, 1),
                                 net->inputs[1]));
    test_output(net, oar__cumsum(net->graph, net->inputs[1], 2));
}

static const test_recipe mixture = {.build = build_mixture, .input_count = 2, .output_count = 3};

TEST_EACH(ports_lie_anywhere_beside_ops_on_the_cpu, reuse, OAR_REUSE_ALL + 1)
{
    const oar_pin on_cpu = {.type = "cumsum", .place = "host"};

    TRY_LENDINGS(
        &mixture,
        TEST_OPTIONS(.places = FP32_IMAGES, .reuse = reuse, .pins = &on_cpu, .pin_count = 1), 31, 0,
        1, 2, 4, 8, 16, 21, 10, 31);
}

static void build_aliases(test_network *net)
{
    const oar_value *y = relu(net, net->inputs[0]);

    test_output(net, y);
    test_output(net, y);
    test_output(net, oar__reshape(net->graph, y, &TEST_SHAPE(3, 35)));
    test_output(net, net->inputs[0]);
    test_output(net, oar__reshape(net->graph, net->inputs[0], &TEST_SHAPE(105)));
    test_output(net, test_weight(net, TEST_SHAPE(4, 5), -1, 1));
}

TEST(an_output_may_be_an_input_a_constant_or_another_output)
{
    TRY_LENDINGS(&((test_recipe){.build = build_aliases, .output_count = 6}),
                 TEST_OPTIONS(.places = FP32_IMAGES), 127, 126, 1, 0x55, 0x2a, 0x2b, 127);
}

static void build_empty_twice(test_network *net)
{
    const oar_value *none = oar__narrow(net->graph, relu(net, net->inputs[0]), 2, 0, 0);

    test_output(net, none);
    test_output(net, none);
}

/* OpenCL refuses a copy of no bytes. */
TEST(empty_outputs_may_lie_on_the_device)
{
    oar_model *model = test_model(&(test_recipe){.build = build_empty_twice, .output_count = 2});
    oar_predictor *predictor = test_predictor(model, TEST_OPTIONS(.places = FP32_IMAGES));
    const oar_tensor x = test_random_tensor(1, SHAPE);

    ASSERT_OK(oar_predictor_set_input(predictor, 0, &x));
    for (size_t i = 0; i < 2; i++) {
        cl_mem buffer = new_buffer(predictor, CL_MEM_READ_WRITE, BYTES, NULL);
        ASSERT_OK(oar_predictor_borrow_device_output(predictor, i, buffer, BYTES));
        clReleaseMemObject(buffer);
    }
    ASSERT_OK(oar_predictor_run(predictor));
    ck_assert_uint_eq(bytes_of(test_result(predictor, 1)), 0);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

/* The first input's value decides a shape, and so does a computed one. */
static void build_stages(test_network *net)
{
    oar_graph *graph = net->graph;
    const int64_t rows = oar__numbers(graph, net->inputs[0])[0] > 0 ? 2 : 4;
    const oar_value *y = relu(net, oar__narrow(graph, net->inputs[1], 2, 0, rows));
    const int64_t columns = oar__numbers(graph, y)[0] > 0 ? 3 : 6;

    test_output(net, oar__narrow(graph, y, 3, 0, columns));
    test_output(net, relu(net, net->inputs[1]));
}

TEST(shapes_may_depend_on_data_on_the_device)
{
    TRY_LENDINGS(&((test_recipe){.build = build_stages, .input_count = 2, .output_count = 2}),
                 TEST_OPTIONS(.places = FP32_IMAGES), 15, 15, 15, 15, 5, 10, 0, 15);
}

TEST(plans_race_on_buffers_of_their_own)
{
    const oar_tensor inputs[] = {test_random_tensor(1, SHAPE), test_random_tensor(2, SHAPE)};
    const oar_runtime_options no_cache = {.size = sizeof no_cache, .cache_folder = ""};
    oar_model *model = test_model(&mixture);
    oar_runtime *runtime;
    oar_predictor *predictor;

    ASSERT_OK(oar_runtime_create(&no_cache, &runtime));
    ASSERT_OK(oar_predictor_create(
        runtime, model,
        TEST_OPTIONS(.places = FP32_IMAGES ",host", .policy = OAR_POLICY_COST, .threads = 1),
        &predictor));
    run_lent(predictor, model, inputs, ~0u, FP32_IMAGES);
    ck_assert_uint_ge(test_plan(predictor)->contender_count, 2);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
    oar_runtime_destroy(runtime);
}

static oar_status note_cost(void *cost_us, const oar_problem *problem, size_t *choices)
{
    return oar_problem_cost(problem, choices, cost_us);
}

TEST(the_problem_knows_where_the_ports_lie)
{
    const oar_tensor inputs[] = {test_random_tensor(1, SHAPE), test_random_tensor(2, SHAPE)};
    double cost_us = 0;
    oar_model *model = test_model(&mixture);
    oar_predictor *predictor = test_predictor(
        model, TEST_OPTIONS(.places = FP32_IMAGES, .place = note_cost, .context = &cost_us));
    const char *problem;
    char *plan;

    run_lent(predictor, model, inputs, ~0u, FP32_IMAGES);
    ck_assert_double_eq_tol(cost_us, 1e3 * test_plan(predictor)->predicted_ms, 1e-3);

    ASSERT_OK(oar_predictor_export_problem(predictor, &problem));
    ASSERT_OK(oar_solve_exported(problem, &plan));
    const char *solved = strstr(plan, "\"predicted_ms\":");
    ck_assert_double_eq_tol(1e3 * strtod(strchr(solved, ':') + 1, NULL), cost_us, 1e-2);

    TRY_LENDINGS(&mixture, TEST_OPTIONS(.places = FP32_IMAGES, .plan = plan), 31, 0);
    oar_free_text(plan);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

/* ---- Other uses of a predictor ---- */

TEST(a_profile_and_a_check_leave_the_buffers_alone)
{
    const oar_tensor inputs[] = {test_random_tensor(1, SHAPE), test_random_tensor(2, SHAPE)};
    oar_model *model = test_model(&mixture);
    oar_predictor *reference = test_reference(model, NULL, inputs);
    oar_predictor *predictor =
        test_predictor(model, TEST_OPTIONS(.places = FP32_IMAGES, .reuse = OAR_REUSE_ALL));
    const lending lent = lend(predictor, model, inputs, reference, ~0u);
    const oar_profile *profile;
    const oar_check_report *check;

    ASSERT_OK(oar_predictor_profile(predictor, 2, &profile));
    ASSERT_OK(oar_predictor_check(predictor, 0, &check));
    ck_assert(check->tensor_count && !check->first_fault);
    ck_assert(isnan(test_element(read_buffer(predictor, lent.outputs[0], inputs[0]), 0)));

    ASSERT_OK(oar_predictor_run(predictor));
    assert_like(predictor, &lent, model, reference, test_tolerance(FP32_IMAGES));
    oar_predictor_destroy(predictor);
    oar_predictor_destroy(reference);
    oar_model_destroy(model);
}

TEST(a_clone_shares_the_context_but_no_queue_and_no_buffer)
{
    const oar_tensor x = test_random_tensor(1, SHAPE), other = test_random_tensor(2, SHAPE);
    oar_model *model = test_model(&(test_recipe){.build = build_relu});
    oar_predictor *predictor = test_predictor(model, TEST_OPTIONS(.places = FP32_IMAGES)), *clone;

    run_lent(predictor, model, &x, ~0u, FP32_IMAGES);
    ASSERT_OK(oar_predictor_clone(predictor, &clone));
    ck_assert_ptr_eq(handle_of(clone, "cl_context"), handle_of(predictor, "cl_context"));
    ck_assert_ptr_ne(handle_of(clone, "cl_command_queue"),
                     handle_of(predictor, "cl_command_queue"));
    ASSERT_FAILS(oar_predictor_run(clone), OAR_BAD_ARGUMENT, "is not set");
    oar_predictor_destroy(predictor);
    run_lent(clone, model, &other, 0, FP32_IMAGES);
    run_lent(clone, model, &other, ~0u, FP32_IMAGES);
    oar_predictor_destroy(clone);
    oar_model_destroy(model);
}

TEST(a_model_trains_on_batches_on_the_device)
{
    const oar_tensor batch[] = {test_random_tensor(1, TEST_SHAPE(4, 13)),
                                test_random_tensor(2, TEST_SHAPE(4, 1))};
    oar_model *model;

    ASSERT_OK(oar_model_open(TEST_SOURCE_FOLDER "/examples/housing/train.pdmodel", NULL, &model));
    oar_predictor *reference = test_predictor(model, TEST_OPTIONS(.places = "host"));
    oar_predictor *predictor = test_predictor(model, TEST_OPTIONS(.places = FP32_IMAGES));
    for (int step = 0; step < 3; step++) {
        test_run(reference, batch, 2);
        const lending lent = lend(predictor, model, batch, reference, ~0u);
        ASSERT_OK(oar_predictor_run(predictor));
        assert_like(predictor, &lent, model, reference, test_tolerance(FP32_IMAGES));
    }
    oar_predictor_destroy(predictor);
    oar_predictor_destroy(reference);
    oar_model_destroy(model);
}

static cl_uint references_to(cl_mem buffer)
{
    cl_uint count = 0;
    clGetMemObjectInfo(buffer, CL_MEM_REFERENCE_COUNT, sizeof count, &count, NULL);
    return count;
}

TEST(a_buffer_is_held_just_as_long_as_it_is_lent)
{
    const oar_tensor x = test_random_tensor(1, SHAPE);
    oar_predictor *predictor = relu_predictor(FP32_IMAGES);
    cl_mem buffer = new_buffer(predictor, CL_MEM_READ_WRITE, BYTES, NULL);

    ASSERT_OK(lend_input(predictor, 0, x, buffer));
    ASSERT_OK(lend_input(predictor, 0, x, buffer));
    ck_assert_uint_eq(references_to(buffer), 2);
    ASSERT_OK(oar_predictor_borrow_device_input(predictor, 0, NULL));
    ck_assert_uint_eq(references_to(buffer), 1);
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_BAD_ARGUMENT, "is not set");

    ASSERT_OK(oar_predictor_borrow_device_output(predictor, 0, buffer, BYTES));
    oar_predictor_destroy(predictor);
    ck_assert_uint_eq(references_to(buffer), 1);
    clReleaseMemObject(buffer);
}

/* ---- Refusals ---- */

static void assert_input_refused(oar_predictor *predictor, cl_mem buffer, const char *cause)
{
    ASSERT_FAILS(lend_input(predictor, 0, test_random_tensor(1, SHAPE), buffer), OAR_BAD_ARGUMENT,
                 cause);
    ck_assert(strstr(oar_last_error(), "the input 'x0'"));
    if (buffer)
        clReleaseMemObject(buffer);
}

TEST(a_buffer_that_cannot_serve_is_refused_with_the_cause)
{
    oar_predictor *predictor = relu_predictor(FP32_IMAGES);
    cl_device_id device = handle_of(predictor, "cl_device_id");
    cl_context other = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    const cl_image_desc square = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};

    assert_input_refused(predictor, NULL, "is NULL");
    assert_input_refused(predictor, new_buffer(predictor, 0, BYTES - 1, NULL),
                         "has 419 bytes, not 420");
    assert_input_refused(predictor, new_buffer(predictor, CL_MEM_WRITE_ONLY, BYTES, NULL),
                         "CL_MEM_WRITE_ONLY");
    assert_input_refused(predictor, new_buffer(predictor, CL_MEM_HOST_NO_ACCESS, BYTES, NULL),
                         "CL_MEM_HOST_NO_ACCESS");
    static _Alignas(16) char memory[BYTES + 4];
    assert_input_refused(predictor, new_buffer(predictor, CL_MEM_USE_HOST_PTR, BYTES, memory + 4),
                         "not aligned to 16");
    assert_input_refused(predictor, clCreateBuffer(other, 0, BYTES, NULL, NULL),
                         "another cl_context");
    assert_input_refused(predictor,
                         clCreateImage(handle_of(predictor, "cl_context"), 0,
                                       &(cl_image_format){CL_RGBA, CL_FLOAT}, &square, NULL, NULL),
                         "an image");

    cl_mem read_only = new_buffer(predictor, CL_MEM_READ_ONLY, BYTES, NULL);
    cl_mem small = new_buffer(predictor, 0, BYTES - 4, NULL);
    ASSERT_FAILS(oar_predictor_borrow_device_output(predictor, 0, read_only, BYTES),
                 OAR_BAD_ARGUMENT, "CL_MEM_READ_ONLY");
    ASSERT_OK(lend_input(predictor, 0, test_random_tensor(1, SHAPE), read_only));
    ASSERT_OK(oar_predictor_borrow_device_output(predictor, 0, small, BYTES - 4));
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_BAD_ARGUMENT, "needs 420 bytes");

    oar_predictor_destroy(predictor);
    clReleaseMemObject(small);
    clReleaseMemObject(read_only);
    clReleaseContext(other);
}

static oar_status run_between(oar_predictor *predictor, cl_mem input, cl_mem output)
{
    ASSERT_OK(lend_input(predictor, 0, test_random_tensor(1, SHAPE), input));
    ASSERT_OK(oar_predictor_borrow_device_output(predictor, 0, output, BYTES));
    return oar_predictor_run(predictor);
}

TEST(overlapping_buffers_are_refused)
{
    enum { HALF = 4096 };
    const oar_tensor x = test_filled_tensor(TEST_SHAPE(HALF / 2), 1);
    oar_predictor *predictor = relu_predictor(FP32_IMAGES);
    cl_mem whole = buffer_with(predictor, x), halves[2];
    cl_mem on_host = new_buffer(predictor, CL_MEM_USE_HOST_PTR, BYTES, (void *)x.data);

    for (size_t i = 0; i < 2; i++)
        halves[i] = clCreateSubBuffer(whole, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION,
                                      &(cl_buffer_region){i * HALF, HALF}, NULL);
    ASSERT_FAILS(run_between(predictor, whole, whole), OAR_BAD_ARGUMENT, "overlaps");
    ASSERT_FAILS(run_between(predictor, whole, halves[0]), OAR_BAD_ARGUMENT, "overlaps");
    ASSERT_OK(run_between(predictor, halves[0], halves[1]));

    ASSERT_OK(lend_input(predictor, 0, test_random_tensor(1, SHAPE), on_host));
    ASSERT_OK(oar_predictor_borrow_output(predictor, 0, (void *)x.data, BYTES));
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_BAD_ARGUMENT, "overlaps");

    oar_predictor_destroy(predictor);
    clReleaseMemObject(on_host);
    clReleaseMemObject(halves[0]);
    clReleaseMemObject(halves[1]);
    clReleaseMemObject(whole);
}

TEST(a_handle_needs_a_device_and_a_known_name)
{
    oar_predictor *on_host = relu_predictor("host"), *on_device = relu_predictor(FP32_IMAGES);
    void *handle;

    ASSERT_FAILS(oar_predictor_device_handle(on_host, "cl_context", &handle), OAR_UNSUPPORTED,
                 "borrow device memory");
    ASSERT_FAILS(oar_predictor_device_handle(on_device, "stream", &handle), OAR_BAD_ARGUMENT,
                 "only cl_context");
    oar_predictor_destroy(on_host);
    oar_predictor_destroy(on_device);
}
