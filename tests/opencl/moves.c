/* Moves on buffers: views, tiles, shuffles, and many parts. */
#include "opencl/driver.h"

/* Its result has the place's own precision. */
static const oar_value *pooled(test_network *net, const oar_value *x)
{
    const oar_pool_attrs attrs = {.kind = OAR_POOL_MAX, .window = test_window(2, 2, 0)};
    const int64_t sizes[] = {x->shape.dims[2] - 1, x->shape.dims[3] - 1};
    return oar__pool(net->graph, x, &attrs, sizes);
}

/* The steps whose kernel has a name that starts with `prefix`. */
static size_t count_kernels(oar_predictor *predictor, const char *prefix)
{
    const oar_plan_report *plan = test_plan(predictor);
    size_t count = 0;

    for (size_t i = 0; i < plan->step_count; i++)
        count += strncmp(plan->steps[i]->kernel, prefix, strlen(prefix)) == 0;
    return count;
}

/* These two are views only in nhwc, so they make that layout the one that is wanted. */
static const oar_value *channels_first(test_network *net, const oar_value *x)
{
    return oar__transpose(net->graph, x, (int64_t[]){0, 3, 1, 2}, 4);
}

static const oar_value *channels_last(test_network *net, const oar_value *x)
{
    return oar__transpose(net->graph, x, (int64_t[]){0, 2, 3, 1}, 4);
}

static void build_head(test_network *net)
{
    const oar_value *y = pooled(net, channels_first(net, net->inputs[0]));

    test_output(net, oar__reshape(net->graph, channels_last(net, y), &TEST_SHAPE(2, 5 * 7 * 6, 4)));
}

TEST_EACH(the_head_of_a_detector_moves_nothing, index, 2)
{
    oar_predictor *predictor =
        run_like_host(&(test_recipe){.build = build_head}, EITHER_BUFFERS(index),
                      test_random_tensor(1, TEST_SHAPE(2, 6, 8, 24)));

    ck_assert_msg(count_kernels(predictor, "view") == 3, "%s", test_plan_text(predictor));
    oar_predictor_destroy(predictor);
}

static void build_transpose(test_network *net)
{
    const oar_value *x =
        net->inputs[0]->dtype == OAR_FLOAT32 ? pooled(net, net->inputs[0]) : net->inputs[0];
    test_output(net, oar__transpose(net->graph, x, net->context, 4));
}

TEST_EACH(tiles_that_are_turned_may_be_cut_by_both_edges, index, 3)
{
    static const int64_t orders[][4] = {{0, 2, 3, 1}, {3, 1, 0, 2}, {1, 0, 3, 2}, {2, 3, 0, 1}};
    const oar_dtype dtype = index < 2 ? OAR_FLOAT32 : OAR_INT32;
    const oar_tensor x = test_tensor_in(test_arena(), &(test_random){1}, dtype,
                                        TEST_SHAPE(2, 33, 14, 38), -1000, 1000);

    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        const test_recipe recipe = {
            .build = build_transpose, .context = orders[i], .dtypes = {dtype}};
        oar_predictor *predictor = run_like_host(&recipe, EITHER_BUFFERS(index == 1), x);

        ck_assert_msg(count_kernels(predictor, "turn") == 1, "%s", test_plan_text(predictor));
        oar_predictor_destroy(predictor);
    }
}

typedef struct shuffle {
    oar_shape split, result;
    int64_t order[6];
} shuffle;

static void build_shuffle(test_network *net)
{
    const shuffle *way = net->context;
    const oar_value *y = pooled(net, channels_first(net, net->inputs[0]));

    y = oar__transpose(net->graph, oar__reshape(net->graph, y, &way->split), way->order,
                       way->split.rank);
    test_output(net, channels_last(net, pooled(net, oar__reshape(net->graph, y, &way->result))));
}

/* Of channels, from channels to pixels, and back. */
TEST_EACH(a_shuffle_in_nhwc_is_one_launch, index, 2)
{
    const shuffle ways[] = {
        {TEST_SHAPE(2, 2, 8, 4, 6), TEST_SHAPE(2, 16, 4, 6), {0, 2, 1, 3, 4}},
        {TEST_SHAPE(2, 4, 2, 2, 4, 6), TEST_SHAPE(2, 4, 8, 12), {0, 1, 4, 2, 5, 3}},
        {TEST_SHAPE(2, 16, 2, 2, 3, 2), TEST_SHAPE(2, 64, 2, 3), {0, 3, 5, 1, 2, 4}}};

    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        oar_predictor *predictor =
            run_like_host(&(test_recipe){.build = build_shuffle, .context = &ways[i]},
                          EITHER_BUFFERS(index), test_random_tensor(1, TEST_SHAPE(2, 5, 7, 16)));

        ck_assert_str_eq(test_computing_steps(predictor),
                         "opencl*1 opencl*1 opencl*3 opencl*1 opencl*1 ");
        ck_assert_str_eq(test_last_step(predictor, "reshape")->kernel, "move_nhwc_to_nhwc");
        oar_predictor_destroy(predictor);
    }
}

/* Four axes that hold 2 * 2 * 2 * 3 * 3 * 5 elements. */
static oar_shape draw_shape(test_random *random)
{
    static const int factors[] = {2, 2, 2, 3, 3, 5};
    oar_shape shape = TEST_SHAPE(1, 1, 1, 1);

    for (size_t i = 0; i < sizeof factors / sizeof *factors; i++)
        shape.dims[test_between(random, 0, 3)] *= factors[i];
    return shape;
}

static void build_random_moves(test_network *net)
{
    test_random random = {*(const uint64_t *)net->context};
    const oar_shape split = draw_shape(&random), joined = draw_shape(&random);
    int64_t order[] = {0, 1, 2, 3};

    for (int i = 1; i < 4; i++) {
        const int64_t other = test_between(&random, 0, i);
        order[i] = order[other];
        order[other] = i;
    }

    const oar_value *y = channels_first(net, net->inputs[0]);
    y = oar__reshape(net->graph, oar__unary(net->graph, OAR_UNARY_ABS, y), &split);
    y = oar__reshape(net->graph, oar__transpose(net->graph, y, order, 4), &joined);
    y = oar__unary(net->graph, OAR_UNARY_SQRT, y);
    test_output(net, channels_last(net, y));
}

TEST(random_reshapes_around_a_transpose_agree_with_host)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        const oar_tensor x = test_random_tensor(seed, draw_shape(&(test_random){~seed}));
        oar_predictor_destroy(run_like_host(
            &(test_recipe){.build = build_random_moves, .context = &seed}, FP32_BUFFERS, x));
    }
}

#define PARTS 19

/* At fp16, the parts are halves and floats in turn. The first launch can move quads. */
static void build_many_parts(test_network *net)
{
    const oar_value *x = pooled(net, net->inputs[0]), *parts[PARTS];

    for (int i = 0; i < PARTS; i++) {
        const int64_t channels = i < 8 ? 4 : i == PARTS - 1 ? 1 : 1 + i % 3;
        parts[i] = i % 2 ? test_weight(net, TEST_SHAPE(2, channels, 3, 3), -1, 1)
                         : oar__narrow(net->graph, x, 1, i, channels);
    }
    test_output(net, oar__concat(net->graph, parts, PARTS, 1));
}

TEST_EACH(more_parts_than_a_launch_takes_are_joined, index, 2)
{
    oar_predictor_destroy(run_like_host(&(test_recipe){.build = build_many_parts},
                                        EITHER_BUFFERS(index),
                                        test_random_tensor(1, TEST_SHAPE(2, 20, 4, 4))));
}

static void build_padded(test_network *net)
{
    const int64_t sides[] = {0, 0, 1, 2};
    const oar_value *y = oar__pad(net->graph, pooled(net, net->inputs[0]), sides, sides,
                                  *(const double *)net->context);
    test_output(net, oar__unary(net->graph, OAR_UNARY_ABS, y));
}

TEST_EACH(halves_are_padded_with_any_number, index, 2)
{
    const double value = index ? -1e9 : 1.5;
    oar_predictor_destroy(run_like_host(&(test_recipe){.build = build_padded, .context = &value},
                                        FP16_BUFFERS,
                                        test_random_tensor(1, TEST_SHAPE(2, 8, 4, 5))));
}
