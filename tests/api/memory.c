/* Working memory: the reuse levels, and runs that allocate nothing. */
#include "base/memory.h"
#include "support/network.h"
#include "support/running.h"
#include "support/sample.h"

#define CHAIN_LENGTH 9

/* Pooling cannot work in place, so two of its tensors are alive at each step. */
static void build_chain(test_network *net)
{
    const oar_pool_attrs pool = {.kind = OAR_POOL_AVERAGE, .window = test_window(2, 3, 1)};
    const oar_value *x = net->inputs[0];

    for (int i = 0; i < CHAIN_LENGTH; i++)
        x = oar__pool(net->graph, x, &pool, &x->shape.dims[2]);
    test_output(net, x);
}

TEST_ON_EVERY_PLACE(a_chain_needs_two_tensors_with_reuse_and_all_without, place)
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 16, 16, 16));
    const bool is_image = strstr(place, "image") != NULL;
    const uint64_t tensor_bytes = oar_shape_count(&input.shape) * (strstr(place, "fp16") ? 2 : 4);
    /* There the first and the last tensor are float32. */
    const uint64_t live_tensors = strstr(place, "opencl:fp16:nhwc") ? 3 : 2;
    oar_model *model = test_model(&(test_recipe){.build = build_chain});

    for (oar_reuse reuse = OAR_REUSE_KEEP_INPUTS; reuse <= OAR_REUSE_ALL; reuse++) {
        oar_predictor *predictor =
            test_predict(model, TEST_OPTIONS(.places = place, .reuse = reuse), &input);

        ck_assert_double_le(test_error_from_host(predictor, model, &input), test_tolerance(place));
        ASSERT_OK(oar_predictor_set_input(predictor, 0, &input));
        test_assert_ran_on(predictor, "pool", place);

        const oar_plan_report *plan = test_plan(predictor);
        const oar_memory_report memory = is_image ? plan->images : plan->buffers;
        ck_assert_uint_ge(memory.bytes, memory.largest_live_set);
        if (reuse == OAR_REUSE_KEEP_INPUTS)
            ck_assert_uint_eq(memory.largest_live_set / tensor_bytes, live_tensors);
        if (reuse == OAR_REUSE_NONE) {
            ck_assert_uint_ge(memory.bytes, (CHAIN_LENGTH - 1) * tensor_bytes);
        } else {
            ck_assert_uint_ge(memory.bytes, tensor_bytes);
            ck_assert_uint_lt(memory.bytes, (live_tensors + 1) * tensor_bytes);
        }
        oar_predictor_destroy(predictor);
    }
    oar_model_destroy(model);
}

TEST_ON_EVERY_PLACE(a_warm_run_allocates_nothing, place)
{
    const oar_tensor inputs[] = {test_random_tensor(1, TEST_SHAPE(1, 3, 16, 24)),
                                 test_random_tensor(2, TEST_SHAPE(1, 3, 16, 24))};
    oar_model *model = test_sample_model();

    for (oar_reuse reuse = OAR_REUSE_KEEP_INPUTS; reuse <= OAR_REUSE_ALL; reuse++) {
        const uint64_t cold = oar__allocation_count();
        oar_predictor *predictor =
            test_predict(model, TEST_OPTIONS(.places = place, .reuse = reuse), inputs);
        const uint64_t warm = oar__allocation_count();

        for (int i = 0; i < 4; i++) {
            test_run(predictor, &inputs[i % 2], 1);
            test_result(predictor, 0);
        }
        ASSERT_OK(oar_predictor_borrow_input(predictor, 0, inputs));
        ASSERT_OK(oar_predictor_run(predictor));

        ck_assert_uint_gt(warm, cold);
        ck_assert_uint_eq(oar__allocation_count(), warm);
        test_assert_ran_on(predictor, "conv", place);
        oar_predictor_destroy(predictor);
    }
    oar_model_destroy(model);
}

static const struct {
    const char *name;
    oar_shape shape;
} real_models[] = {
    {"ppocr_mobile_v2_cls", {4, {1, 3, 48, 192}}}, {"ppocr_v3_det", {4, {1, 3, 160, 480}}},
    {"ppocr_v3_det", {4, {1, 3, 640, 640}}},       {"face_mask_ssd", {4, {1, 3, 260, 260}}},
    {"mtcnn/PNet.pdmodel", {4, {1, 3, 120, 160}}}, {"mtcnn/ONet.pdmodel", {4, {4, 3, 48, 48}}},
};

TEST_EACH(buffers_are_within_a_fifth_of_the_largest_live_set, index, OAR_LENGTH(real_models))
{
    const char *path = test_model_path(real_models[index].name);
    const char *const places[] = {"host", NULL};
    oar_model *model;

    if (!path)
        return;
    ASSERT_OK(oar_model_open(path, NULL, &model));
    for (size_t i = 0; i < OAR_LENGTH(places); i++) {
        const oar_tensor input = test_filled_tensor(real_models[index].shape, 0);
        oar_predictor *predictor = test_predictor(model, TEST_OPTIONS(.places = places[i]));

        ASSERT_OK(oar_predictor_borrow_input(predictor, 0, &input));
        const oar_memory_report memory = test_plan(predictor)->buffers;
        ck_assert_uint_gt(memory.largest_live_set, 0);
        ck_assert_uint_ge(memory.bytes, memory.largest_live_set);
        ck_assert_uint_le(memory.bytes, memory.largest_live_set * 6 / 5);
        oar_predictor_destroy(predictor);
    }
    oar_model_destroy(model);
}

/* ---- Slices and concats in place ---- */

typedef enum splicing {
    SPLIT_AND_JOINED,
    JOINED_ACROSS_ROWS,
    PART_READ_LATER,
    PART_JOINED_TWICE,
    SLICES_OVERLAP,
    JOINED_AGAIN,
    SPLICING_COUNT
} splicing;

/* Every op that reads a slice or a concat could work in place, and so spoil what shares it. */
static void build_splicing(test_network *net)
{
    const splicing kind = *(const splicing *)net->context;
    const int64_t axis = kind == JOINED_ACROSS_ROWS ? 3 : 1;
    oar_graph *graph = net->graph;
    const oar_value *x = oar__unary(graph, OAR_UNARY_EXP, net->inputs[0]);
    const oar_value *low = oar__narrow(graph, x, axis, 0, 3);
    const oar_value *high = oar__narrow(graph, x, axis, kind == SLICES_OVERLAP ? 1 : 3, 3);
    const oar_value *parts[] = {oar__unary(graph, OAR_UNARY_SQRT, high), NULL};

    parts[1] = kind == PART_JOINED_TWICE ? parts[0] : oar__binary(graph, OAR_BINARY_SUB, high, low);

    const oar_value *y = oar__unary(graph, OAR_UNARY_TANH, oar__concat(graph, parts, 2, axis));
    if (kind == JOINED_AGAIN)
        y = oar__concat(graph, (const oar_value *[]){y, oar__unary(graph, OAR_UNARY_ABS, x)}, 2, 1);
    y = oar__reduce(graph, OAR_REDUCE_SUM, y, 0x4, true);
    test_output(net, kind == PART_READ_LATER
                         ? oar__binary(graph, OAR_BINARY_ADD, oar__narrow(graph, y, 3, 0, 1),
                                       oar__narrow(graph, parts[1], 1, 2, 1))
                         : y);
}

TEST_EACH(runs_of_a_tensor_are_sliced_and_joined_in_place, index, SPLICING_COUNT)
{
    static const size_t steps_in_place[] = {
        [SPLIT_AND_JOINED] = 3,  [JOINED_ACROSS_ROWS] = 0, [PART_READ_LATER] = 3,
        [PART_JOINED_TWICE] = 1, [SLICES_OVERLAP] = 3,     [JOINED_AGAIN] = 3};
    const splicing kind = index;
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 6, 5, 6));
    oar_model *model = test_model(&(test_recipe){.build = build_splicing, .context = &kind});

    for (oar_reuse reuse = OAR_REUSE_KEEP_INPUTS; reuse <= OAR_REUSE_ALL; reuse++) {
        oar_predictor *predictor =
            test_predict(model, TEST_OPTIONS(.places = "host", .reuse = reuse), &input);
        size_t count = 0;

        ck_assert_double_eq(test_error_from_host(predictor, model, &input), 0);
        ASSERT_OK(oar_predictor_set_input(predictor, 0, &input));
        for (size_t i = 0; i < test_plan(predictor)->step_count; i++)
            count += strcmp(test_plan(predictor)->steps[i]->kernel, "in_place") == 0;
        ck_assert_msg(count == (reuse == OAR_REUSE_NONE ? 0 : steps_in_place[kind]), "%s",
                      test_plan_text(predictor));
        oar_predictor_destroy(predictor);
    }
    oar_model_destroy(model);
}
