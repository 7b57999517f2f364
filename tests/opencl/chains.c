/* Element-wise ops on buffers: chains in one launch, and the values that stay float32 at fp16. */
#include "opencl/driver.h"

#include <float.h>

/* Runs on `place` alone, and checks the outputs against `host`. */
static oar_predictor *run_within(double tolerance, const test_recipe *recipe, const char *place,
                                 const oar_tensor *inputs)
{
    oar_model *model = test_model(recipe);
    oar_predictor *predictor =
        test_predict(model, TEST_OPTIONS(.places = place, .strict = 1), inputs);
    const double error = test_error_from_host(predictor, model, inputs);

    ck_assert_msg(error <= tolerance, "error %g:\n%s", error, test_plan_text(predictor));
    oar_model_destroy(model);
    return predictor;
}

static void assert_steps(oar_predictor *predictor, const char *steps)
{
    ck_assert_str_eq(test_computing_steps(predictor), steps);
    oar_predictor_destroy(predictor);
}

static const oar_value *number(test_network *net, double value)
{
    return oar__filled(net->graph, OAR_FLOAT32, &TEST_SHAPE(1), value);
}

/* Its result has the place's own precision. */
static const oar_value *pooled(test_network *net, const oar_value *x)
{
    const oar_pool_attrs attrs = {.kind = OAR_POOL_MAX, .window = test_window(2, 3, 1)};
    return oar__pool(net->graph, x, &attrs, x->shape.dims + 2);
}

/* ---- Chains ---- */

static void build_squeeze_excite(test_network *net)
{
    oar_graph *graph = net->graph;
    const oar_value *x = pooled(net, net->inputs[0]);
    const oar_value *mean = oar__reduce(graph, OAR_REDUCE_MEAN, x, 0xc, true);
    const oar_value *scaled =
        oar__binary(graph, OAR_BINARY_MUL, x, oar__unary(graph, OAR_UNARY_TANH, mean));
    const oar_value *sum = oar__binary(graph, OAR_BINARY_SUB, scaled, net->inputs[0]);

    test_output(net, pooled(net, oar__unary(graph, OAR_UNARY_ABS, sum)));
}

TEST_EACH(a_gate_and_what_follows_it_are_one_launch, index, 4)
{
    const oar_tensor x = test_random_tensor(1, TEST_SHAPE(2, index < 2 ? 8 : 5, 7, 9));

    assert_steps(
        run_like_host(&(test_recipe){.build = build_squeeze_excite}, EITHER_BUFFERS(index % 2), x),
        "opencl*1 opencl*1 opencl*4 opencl*1 ");
}

static void build_pyramid(test_network *net)
{
    const oar_value *fine = pooled(net, net->inputs[0]), *coarse = pooled(net, net->inputs[1]);
    const oar_value *enlarged = oar__resize(net->graph, coarse, net->context, fine->shape.dims + 2);

    test_output(net, oar__binary(net->graph, OAR_BINARY_SUB, fine, enlarged));
}

/* The last two are shifted, and mixed. */
TEST_EACH(a_resize_joins_a_chain_if_it_only_repeats, index, 4)
{
    const oar_resize_attrs attrs = {.kind = index == 3 ? OAR_RESIZE_LINEAR : OAR_RESIZE_NEAREST,
                                    .steps = {0.5f, 0.25f},
                                    .offset = index == 2 ? 0.5f : 0};
    const oar_tensor inputs[] = {test_random_tensor(1, TEST_SHAPE(2, 4, 10, 24)),
                                 test_random_tensor(2, TEST_SHAPE(2, 4, 5, 6))};
    const test_recipe recipe = {.build = build_pyramid, .context = &attrs, .input_count = 2};
    const char *place = EITHER_BUFFERS(index % 2);

    assert_steps(run_within(test_tolerance(place), &recipe, place, inputs),
                 index < 2 ? "opencl*1 opencl*1 opencl*2 "
                           : "opencl*1 opencl*1 opencl*1 opencl*1 ");
}

static void build_twelve_steps(test_network *net)
{
    const oar_value *y = net->inputs[0];

    for (int i = 0; i < 6; i++)
        y = oar__binary(net->graph, OAR_BINARY_SUB, oar__unary(net->graph, OAR_UNARY_TANH, y),
                        net->inputs[0]);
    test_output(net, y);
}

TEST(a_long_chain_is_cut_into_few)
{
    assert_steps(run_like_host(&(test_recipe){.build = build_twelve_steps}, FP32_BUFFERS,
                               test_random_tensor(1, TEST_SHAPE(3, 20))),
                 "opencl*8 opencl*4 ");
}

#define RANDOM_INPUTS 3
#define RANDOM_OPS 12

static int draw(test_random *random, int count)
{
    return (int)test_between(random, 0, count - 1);
}

/* Mostly one of the latest, so that both long chains and trees arise. */
static const oar_value *draw_operand(test_random *random, const oar_value **values, int count)
{
    return values[draw(random, 3) ? count - 1 - draw(random, 2) : draw(random, count)];
}

static void build_random_graph(test_network *net)
{
    static const int32_t kinds[] = {OAR_BINARY_ADD, OAR_BINARY_SUB, OAR_BINARY_MUL, OAR_BINARY_MAX};
    test_random random = {*(const uint64_t *)net->context};
    oar_graph *graph = net->graph;
    const oar_value *values[RANDOM_INPUTS + RANDOM_OPS];
    int count = 0;

    for (; count < RANDOM_INPUTS; count++)
        values[count] = count ? net->inputs[count] : pooled(net, net->inputs[0]);
    for (; count < RANDOM_INPUTS + RANDOM_OPS; count++) {
        const oar_value *a = draw_operand(&random, values, count);
        const oar_value *b = draw(&random, 4) ? draw_operand(&random, values, count)
                                              : test_weight(net, a->shape, -1, 1);
        const int choice = draw(&random, 6);

        if (choice < 4)
            values[count] = oar__binary(graph, kinds[choice], a, b);
        else if (choice == 4)
            values[count] = oar__unary(graph, OAR_UNARY_TANH, a);
        else
            values[count] = oar__select(
                graph, oar__compare(graph, OAR_COMPARE_LESS, net->inputs[1], net->inputs[2]), a, b);
    }
    test_output(net, values[count - 1]);
    test_output(net, values[RANDOM_INPUTS + draw(&random, RANDOM_OPS - 1)]);
}

TEST_EACH(random_trees_with_broadcast_operands_agree_with_host, index, 2)
{
    const char *place = EITHER_BUFFERS(index);
    size_t steps = 0, nodes = 0;

    for (uint64_t seed = 0; seed < 60; seed++) {
        test_random random = {seed};
        const oar_shape whole = TEST_SHAPE(2, 3 + seed % 2, 3, 4 + seed % 3);
        oar_tensor inputs[RANDOM_INPUTS];

        for (int i = 0; i < RANDOM_INPUTS; i++) {
            oar_shape shape = whole;
            for (int axis = 0; axis < shape.rank; axis++)
                shape.dims[axis] = draw(&random, 4) ? shape.dims[axis] : 1;
            inputs[i] = test_random_tensor(seed * RANDOM_INPUTS + i, shape);
        }

        const test_recipe recipe = {.build = build_random_graph,
                                    .context = &seed,
                                    .input_count = RANDOM_INPUTS,
                                    .output_count = 2};
        oar_predictor *predictor = run_within(test_tolerance(place), &recipe, place, inputs);
        const oar_plan_report *plan = test_plan(predictor);
        for (size_t i = 0; i < plan->step_count; i++)
            nodes += plan->steps[i]->node_count;
        steps += test_count_steps(predictor, "compute", NULL);
        oar_predictor_destroy(predictor);
    }
    ck_assert_uint_gt(nodes, 2 * steps);
}

/* ---- What halves would lose ---- */

static void build_additive_mask(test_network *net)
{
    oar_graph *graph = net->graph;
    const oar_value *kept = oar__cast(graph, net->inputs[0], OAR_FLOAT32);
    const oar_value *hidden = oar__binary(graph, OAR_BINARY_SUB, number(net, 1), kept);
    const oar_value *mask = oar__binary(graph, OAR_BINARY_MUL, hidden, number(net, -FLT_MAX));

    mask = oar__reshape(graph, mask, &TEST_SHAPE(1, 1, 1, 8));
    test_output(net, oar__binary(graph, OAR_BINARY_ADD, pooled(net, net->inputs[1]), mask));
    test_output(net, oar__binary(graph, OAR_BINARY_MUL, net->inputs[1], mask));
}

TEST_EACH(a_mask_keeps_the_lowest_float, index, 3)
{
    const oar_dtype dtype = (oar_dtype[]){OAR_INT64, OAR_BOOL, OAR_FLOAT32}[index];
    const oar_tensor inputs[] = {
        test_tensor_in(test_arena(), &(test_random){1}, dtype, TEST_SHAPE(2, 4), 0, 1),
        test_random_tensor(2, TEST_SHAPE(1, 2, 8, 8))};
    const test_recipe recipe = {
        .build = build_additive_mask, .input_count = 2, .output_count = 2, .dtypes = {dtype}};

    oar_predictor_destroy(run_within(1e-6, &recipe, FP16_BUFFERS, inputs));
}

static void build_filled_mask(test_network *net)
{
    const oar_value *scores = pooled(net, net->inputs[1]);
    const oar_value *filled = oar__select(net->graph, net->inputs[0], scores, number(net, -1e9));
    const oar_value *parts[] = {filled, scores};

    test_output(net, oar__unary(net->graph, OAR_UNARY_ABS, oar__concat(net->graph, parts, 2, 1)));
}

TEST(what_a_select_fills_in_does_not_overflow)
{
    const oar_tensor inputs[] = {
        test_tensor_in(test_arena(), &(test_random){1}, OAR_BOOL, TEST_SHAPE(1, 1, 8, 8), 0, 1),
        test_random_tensor(2, TEST_SHAPE(1, 4, 8, 8))};
    const test_recipe recipe = {.build = build_filled_mask, .input_count = 2, .dtypes = {OAR_BOOL}};

    oar_predictor_destroy(run_within(1e-6, &recipe, FP16_BUFFERS, inputs));
}

static void build_counts(test_network *net)
{
    const oar_value *kept = oar__cast(net->graph, net->inputs[0], OAR_FLOAT32);
    const oar_value *counts = oar__reduce(net->graph, OAR_REDUCE_SUM, kept, 2, false);

    test_output(net, oar__unary(net->graph, OAR_UNARY_ABS, counts));
}

TEST(the_count_of_a_mask_stays_exact)
{
    const oar_tensor x =
        test_tensor_in(test_arena(), &(test_random){1}, OAR_BOOL, TEST_SHAPE(2, 4099), 1, 1);
    const test_recipe recipe = {.build = build_counts, .dtypes = {OAR_BOOL}};

    oar_predictor_destroy(run_within(0, &recipe, FP16_BUFFERS, &x));
}

static void build_positions(test_network *net)
{
    const oar_value *places = oar__cast(net->graph, net->inputs[0], OAR_FLOAT32);
    const oar_value *turned = oar__transpose(net->graph, places, (int64_t[]){1, 0}, 2);

    test_output(net, oar__binary(net->graph, OAR_BINARY_SUB, turned, places));
}

TEST(integers_that_are_cast_to_float_stay_exact)
{
    const oar_tensor x =
        test_tensor_in(test_arena(), &(test_random){1}, OAR_INT32, TEST_SHAPE(8, 8), 70000, 70100);
    const test_recipe recipe = {.build = build_positions, .dtypes = {OAR_INT32}};

    oar_predictor_destroy(run_within(0, &recipe, FP16_BUFFERS, &x));
}

static void build_threshold(test_network *net)
{
    oar_graph *graph = net->graph;
    const oar_value *x = pooled(net, net->inputs[0]);
    const oar_value *moved = oar__binary(graph, OAR_BINARY_ADD, x, number(net, 4096));

    moved = oar__transpose(graph, moved, (int64_t[]){0, 1, 3, 2}, 4);
    test_output(net, oar__compare(graph, OAR_COMPARE_LESS, moved, number(net, 4096.25)));
}

/* As a half, 4096.5 would be 4096, and so below the threshold. */
TEST(a_number_on_its_way_to_a_comparison_is_not_rounded)
{
    const oar_tensor x = test_filled_tensor(TEST_SHAPE(1, 4, 3, 5), 0.5);
    oar_predictor_destroy(
        run_within(0, &(test_recipe){.build = build_threshold}, FP16_BUFFERS, &x));
}

static void build_computed_grid(test_network *net)
{
    const oar_grid_sample_attrs attrs = {.kind = OAR_SAMPLE_LINEAR};
    const oar_value *grid =
        oar__unary_with(net->graph, OAR_UNARY_LINEAR, pooled(net, net->inputs[1]), 0.7f, 0.2f);

    grid = oar__transpose(net->graph, grid, (int64_t[]){0, 2, 3, 1}, 4);
    test_output(net, oar__grid_sample(net->graph, net->inputs[0], grid, &attrs));
}

/* In a picture of noise this wide, a grid of halves would be off by a fifth of the range. */
TEST(a_grid_that_is_computed_is_not_rounded)
{
    const oar_tensor inputs[] = {test_random_tensor(1, TEST_SHAPE(1, 4, 3, 2000)),
                                 test_random_tensor(2, TEST_SHAPE(1, 2, 8, 9))};
    const test_recipe recipe = {.build = build_computed_grid, .input_count = 2};

    oar_predictor_destroy(run_within(2e-3, &recipe, FP16_BUFFERS, inputs));
}

static void build_between_pools(test_network *net)
{
    const oar_value *x = pooled(net, net->inputs[0]);
    const oar_value *y = oar__unary_with(net->graph, OAR_UNARY_LINEAR, x, 1000, 0);
    test_output(net, pooled(net, y));
}

/* From 32768 on, halves are 32 apart. */
TEST(other_results_are_halves)
{
    const oar_tensor x = test_filled_tensor(TEST_SHAPE(1, 4, 2, 2), 35);
    oar_predictor *predictor =
        run_like_host(&(test_recipe){.build = build_between_pools}, FP16_BUFFERS, x);

    ck_assert_float_eq(test_element(test_result(predictor, 0), 0), 35008);
    oar_predictor_destroy(predictor);
}
