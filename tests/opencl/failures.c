/* Each of the driver's calls fails in turn, during the whole life of a predictor. */
#include "base/memory.h"
#include "base/status.h"
#include "opencl/mock.h"

#include <oarlock/inspection.h>

#define INPUTS 3
#define TABLE_ROWS 7
#define SMALL_BYTES (sizeof(float) * 8 * 5 * 5)

/* A packed filter, an uploaded constant, and a tensor between two kernels. */
static void build_layer(test_network *net)
{
    const oar_value *y = test_conv(net, net->inputs[0], 8, 3);
    const oar_value *limits = test_weight(net, TEST_SHAPE(1, 8, 1, 1), -0.5, 0);

    test_output(net, oar__binary(net->graph, OAR_BINARY_MAX, y, limits));
}

/* The queue also has to learn whether an index was out of range. */
static void build_embedding(test_network *net)
{
    const oar_value *table = test_weight(net, TEST_SHAPE(TABLE_ROWS, 8), -1, 1);
    test_output(net, oar__look_up(net->graph, table, net->inputs[0]));
}

static const test_recipe layer = {.build = build_layer};
static const test_recipe embedding = {.build = build_embedding, .dtypes = {OAR_INT64}};

static oar_tensor make_input(const test_recipe *recipe, uint64_t seed, int64_t width)
{
    if (recipe == &layer)
        return test_random_tensor(seed, TEST_SHAPE(1, 8, 5, width));
    return test_tensor_in(test_arena(), &(test_random){seed}, OAR_INT64, TEST_SHAPE(5, width), 0,
                          TABLE_ROWS - 1);
}

typedef struct life {
    oar_model *model;
    oar_predictor_options options;
    const char *cache_folder;
    oar_tensor inputs[INPUTS], expected[INPUTS]; /* the last has a larger shape */

    const mock_fault *fault;
    size_t nth;
    oar_runtime *runtime;
    oar_predictor *predictor, *clone;
    cl_mem lent; /* for the clone's output, which then has no download after its last kernel */
} life;

#define CHECK(l, condition)                                                                        \
    ck_assert_msg(condition, "not %s, after call %zu (%s) failed with %s: %s", #condition,         \
                  (l)->nth, disarm_fault(), (l)->fault ? (l)->fault->error_name : "nothing",       \
                  oar_last_error())

static life plan_life(const test_recipe *recipe, const char *place)
{
    life l = {.model = test_model(recipe),
              .options = *TEST_OPTIONS(.places = place, .strict = 1, .threads = 1)};

    start_mock((mock_device){0});
    for (int i = 0; i < INPUTS; i++) {
        l.inputs[i] = make_input(recipe, i + 1, i + 1 < INPUTS ? 5 : 20);

        oar_predictor *reference = test_reference(l.model, NULL, &l.inputs[i]);
        l.expected[i] = test_copy_tensor(test_result(reference, 0));
        oar_predictor_destroy(reference);
    }
    return l;
}

/* ---- The steps of a life ---- */

typedef oar_status step_fn(life *l);

static const void *read_lent(const life *l)
{
    void *commands, *data = oar__arena_dirty(test_arena(), SMALL_BYTES);

    ASSERT_OK(oar_predictor_device_handle(l->clone, "cl_command_queue", &commands));
    pause_fault(true);
    ck_assert_int_eq(
        clEnqueueReadBuffer(commands, l->lent, CL_TRUE, 0, SMALL_BYTES, data, 0, NULL, NULL),
        CL_SUCCESS);
    pause_fault(false);
    return data;
}

static oar_status run_on(const life *l, oar_predictor *predictor, int input)
{
    oar_tensor result;
    ASSERT_OK(oar_predictor_set_input(predictor, 0, &l->inputs[input]));

    const oar_status status = oar_predictor_run(predictor);
    const char *message = oar__arena_text(test_arena(), "%s", oar_last_error());

    CHECK(l, (oar_predictor_output(predictor, 0, &result) == OAR_OK) == (status == OAR_OK));
    if (status != OAR_OK)
        return oar__fail(status, "%s", message);
    if (!result.data)
        result.data = read_lent(l);
    CHECK(l, test_error(result, l->expected[input]) <= test_tolerance(l->options.places));
    return OAR_OK;
}

static oar_status create(life *l)
{
    return oar_predictor_create(l->runtime, l->model, &l->options, &l->predictor);
}

static oar_status plan(life *l)
{
    const oar_plan_report *report;

    ASSERT_OK(oar_predictor_set_input(l->predictor, 0, &l->inputs[0]));
    return oar_predictor_plan(l->predictor, &report);
}

static oar_status run(life *l)
{
    return run_on(l, l->predictor, 0);
}

static oar_status run_on_other_numbers(life *l)
{
    return run_on(l, l->predictor, 1);
}

static oar_status make_clone(life *l)
{
    return oar_predictor_clone(l->predictor, &l->clone);
}

static oar_status run_clone(life *l)
{
    return run_on(l, l->clone, 1);
}

static oar_status run_on_a_larger_shape(life *l)
{
    return run_on(l, l->predictor, INPUTS - 1);
}

static oar_status profile(life *l)
{
    const oar_profile *times;
    return oar_predictor_profile(l->clone, 1, &times);
}

static oar_status lend_output(life *l)
{
    void *context;
    OAR_TRY(oar_predictor_device_handle(l->clone, "cl_context", &context));

    pause_fault(true);
    l->lent = clCreateBuffer(context, CL_MEM_READ_WRITE, SMALL_BYTES, NULL, NULL);
    pause_fault(false);

    const oar_status status = oar_predictor_borrow_device_output(l->clone, 0, l->lent, SMALL_BYTES);
    clReleaseMemObject(l->lent);
    return status;
}

static oar_status run_clone_on_other_numbers(life *l)
{
    return run_on(l, l->clone, 0);
}

static oar_status destroy(life *l)
{
    oar_predictor_destroy(l->predictor);
    oar_predictor_destroy(l->clone);
    l->predictor = l->clone = NULL;
    return OAR_OK;
}

static step_fn *const whole_life[] = {
    create,
    plan,
    run,
    run_on_other_numbers,
    make_clone,
    run_clone,
    run_on_a_larger_shape,
    profile,
    lend_output,
    run_clone,
    run_clone_on_other_numbers,
    destroy,
    NULL,
};
static step_fn *const short_life[] = {create, run, destroy, NULL};

/* ---- Living ---- */

/* A step that fails must name the cause, and work once the fault is gone. Returns whether the
 * fault has struck. */
static bool live(life *l, step_fn *const *steps, const mock_fault *fault, size_t nth)
{
    l->fault = fault;
    l->nth = nth;
    arm_fault(fault, nth);
    for (; *steps; steps++) {
        if ((*steps)(l) == OAR_OK)
            continue;
        CHECK(l, fault != NULL);
        CHECK(l, disarm_fault() && strstr(oar_last_error(), fault->error_name));
        CHECK(l, (*steps)(l) == OAR_OK);
    }
    return disarm_fault();
}

static void open_runtime(life *l)
{
    const oar_runtime_options options = {.size = sizeof options, .cache_folder = l->cache_folder};
    ASSERT_OK(oar_runtime_create(&options, &l->runtime));
}

static void close_runtime(life *l)
{
    oar_runtime_destroy(l->runtime);
    CHECK(l, count_driver_use().objects == 0);
}

static const mock_fault faults_in_use[] = {
    MOCK_FAULT(REFUSES_ONCE, CALL_ANY, CL_OUT_OF_RESOURCES),
    MOCK_FAULT(REFUSES_FROM_THEN_ON, CALL_ALLOCATE, CL_MEM_OBJECT_ALLOCATION_FAILURE),
    MOCK_FAULT(REFUSES_FROM_THEN_ON, CALL_COMMAND, CL_MEM_OBJECT_ALLOCATION_FAILURE),
    MOCK_FAULT(LOSES_A_FIRST_USE, CALL_COMMAND, CL_MEM_OBJECT_ALLOCATION_FAILURE),
    MOCK_FAULT(LOSES_THE_REST, CALL_COMMAND, CL_OUT_OF_RESOURCES),
};

static void fail_each_call(const test_recipe *recipe, const char *place)
{
    life l = plan_life(recipe, place);

    open_runtime(&l);
    live(&l, whole_life, NULL, 0);

    const size_t objects = count_driver_use().objects;
    for (size_t i = 0; i < OAR_LENGTH(faults_in_use); i++) {
        size_t nth = 1;
        for (; live(&l, whole_life, &faults_in_use[i], nth); nth++)
            CHECK(&l, count_driver_use().objects == objects);
        ck_assert_uint_gt(nth, 10);
    }
    close_runtime(&l);
    oar_model_destroy(l.model);
}

TEST_EACH(a_failure_on_an_open_device_gives_an_error_or_the_right_result, index, OPENCL_PLACES)
{
    fail_each_call(&layer, opencl_place(index));
}

TEST(a_failure_while_indices_are_checked_gives_an_error_or_the_right_result)
{
    fail_each_call(&embedding, FP32_BUFFERS);
}

/* Programs are built alike for all places, and building is slow. */
TEST_EACH(a_failure_to_open_or_build_leaves_nothing_behind, index,
          test_is_full() ? 2 * OPENCL_PLACES : 2)
{
    static const mock_fault fault =
        MOCK_FAULT(REFUSES_ONCE, CALL_OPEN | CALL_BUILD | CALL_DESCRIBE, CL_OUT_OF_HOST_MEMORY);
    const bool starts_empty = index % 2;
    life l = plan_life(&layer, opencl_place(OPENCL_PLACES - 1 - index / 2));
    size_t nth = 0;

    for (bool goes_on = true; goes_on; nth++) {
        if (starts_empty || nth == 0)
            l.cache_folder = test_new_folder();
        open_runtime(&l);
        goes_on = live(&l, short_life, nth ? &fault : NULL, nth) || nth == 0;
        close_runtime(&l);

        open_runtime(&l);
        live(&l, short_life, NULL, nth);
        close_runtime(&l);
    }
    ck_assert_uint_gt(nth, 5);
    oar_model_destroy(l.model);
}

TEST(a_program_that_does_not_compile_gives_the_compilers_words)
{
    life l = plan_life(&layer, FP32_IMAGES);

    l.cache_folder = test_new_folder();
    open_runtime(&l);
    ASSERT_OK(create(&l));
    start_mock((mock_device){.source = "__kernel void broken(void) { no_such_name = 1; }"});
    ASSERT_FAILS(run(&l), OAR_DEVICE_FAILED, "no_such_name");
    start_mock((mock_device){0});
    ASSERT_OK(run(&l));
    destroy(&l);
    close_runtime(&l);
    oar_model_destroy(l.model);
}

/* Devices are listed once in a process, so each of these calls needs a test of its own. */
TEST_EACH(a_device_that_cannot_be_described_is_left_out_with_the_reason, index, 5)
{
    static const mock_fault fault =
        MOCK_FAULT(REFUSES_FROM_THEN_ON, CALL_DESCRIBE, CL_OUT_OF_RESOURCES);
    life l = plan_life(&layer, FP32_BUFFERS);

    open_runtime(&l);
    arm_fault(&fault, index + 1);
    ASSERT_FAILS(create(&l), OAR_BAD_PLACE, "cannot describe a device: CL_OUT_OF_RESOURCES");
    close_runtime(&l);
    oar_model_destroy(l.model);
}

/* Timing makes no fixed number of calls, and very many, so this samples them. */
TEST(a_failure_while_kernels_are_timed_gives_an_error_or_the_right_result)
{
    static const mock_fault fault = MOCK_FAULT(LOSES_THE_REST, CALL_COMMAND, CL_OUT_OF_RESOURCES);
    life l = plan_life(&layer, FP32_IMAGES);
    size_t nth = 1;

    l.options.policy = OAR_POLICY_COST;
    l.options.measuring = OAR_MEASURE_EACH_SHAPE;
    l.cache_folder = "";
    open_runtime(&l);
    while (live(&l, short_life, &fault, nth))
        nth *= 3;
    ck_assert_uint_gt(nth, 10);
    close_runtime(&l);
    oar_model_destroy(l.model);
}
