/* What the plugin interface promises to plugins that are unlike the shipped ones: fused blocks,
 * regions, the parts of an epilogue, and few waits and copies for a device of their own. */
#include "places/plugins/use.h"

#include "support/network.h"
#include "support/running.h"

static const char *const names[] = {"inner", NULL};

/* The predictor of the last call of `run`. */
static oar_predictor *latest;

/* Runs a graph on a 4x4 input, and checks its results. */
static void run(const char *places, void (*build)(test_network *), size_t output_count,
                bool fetches_inner)
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(4, 4));
    const oar_predictor_options *options =
        TEST_OPTIONS(.places = places, .fetches = names, .fetch_count = fetches_inner);

    use_test_plugins();
    oar_model *model =
        test_model(&(test_recipe){.build = build, .output_count = output_count, .names = names});
    oar_predictor *reference = test_reference(model, options, &input);

    latest = test_predict(model, options, &input);
    ck_assert_double_le(test_worst_error(latest, reference), 1e-6);
    oar_predictor_destroy(reference);
    oar_model_destroy(model);
}

static void expect_steps(const char *expected)
{
    ck_assert_str_eq(test_computing_steps(latest), expected);
}

static const oar_value *linear(test_network *net, const oar_value *x)
{
    return oar__unary_with(net->graph, OAR_UNARY_LINEAR, x, -2, 0.25f);
}

static const oar_value *relu(test_network *net, const oar_value *x)
{
    return oar__unary(net->graph, OAR_UNARY_RELU, x);
}

static const oar_value *add(test_network *net, const oar_value *a, const oar_value *b)
{
    return oar__binary(net->graph, OAR_BINARY_ADD, a, b);
}

/* No test plugin has it. */
static const oar_value *on_host(test_network *net, const oar_value *x)
{
    return oar__unary(net->graph, OAR_UNARY_TANH, x);
}

/* ---- Fused blocks ---- */

static void build_pair(test_network *net)
{
    test_output(net, relu(net, test_name(net, "inner", linear(net, net->inputs[0]))));
}

TEST(a_fused_block_covers_two_nodes_in_one_step)
{
    run("fuser", build_pair, 1, false);
    expect_steps("fuser*2 ");
    ck_assert_str_eq(test_last_step(latest, "compute")->kernel, "linear_relu");
}

TEST(no_block_reaches_across_a_fetched_value)
{
    run("fuser", build_pair, 1, true);
    expect_steps("fuser*1 fuser*1 ");
}

static void build_pair_around_another_op(test_network *net)
{
    const oar_value *inner = linear(net, net->inputs[0]);
    const oar_value *other = on_host(net, net->inputs[0]);

    test_output(net, on_host(net, add(net, relu(net, inner), other)));
}

TEST(the_nodes_of_a_block_need_not_be_neighbours)
{
    run("fuser", build_pair_around_another_op, 1, false);
    ck_assert_uint_eq(test_count_steps(latest, "compute", "fuser"), 2);
    ck_assert_uint_eq(test_count_steps(latest, "compute", "host"), 2);
}

TEST(a_block_takes_no_node_from_a_better_place)
{
    run("host,fuser", build_pair, 1, false);
    expect_steps("host*1 host*1 ");
}

/* ---- Regions ---- */

static const oar_value *diamond(test_network *net, const oar_value *x)
{
    const oar_value *top = test_name(net, "inner", linear(net, x));
    const oar_value *left = relu(net, top);

    return add(net, left, linear(net, top));
}

static void build_two_diamonds(test_network *net)
{
    test_output(net, diamond(net, on_host(net, diamond(net, net->inputs[0]))));
}

TEST(regions_are_as_large_as_they_can_be)
{
    run("compiler", build_two_diamonds, 1, false);
    expect_steps("compiler*4 host*1 compiler*4 ");
}

TEST(a_tensor_inside_a_region_can_be_fetched)
{
    run("compiler", build_two_diamonds, 1, true);
    ck_assert_uint_eq(test_plan(latest)->output_count, 2);
    ck_assert_uint_eq(test_count_steps(latest, "compute", "host"), 1);
}

/* One region of all four supported nodes would have to run both before and after the host. */
static void build_detour(test_network *net)
{
    const oar_value *early = relu(net, linear(net, net->inputs[0]));
    test_output(net, linear(net, add(net, early, on_host(net, early))));
}

TEST(no_region_makes_a_cycle)
{
    run("compiler", build_detour, 1, false);
    expect_steps("compiler*2 host*1 compiler*2 ");
}

/* Each branch is a region with no cycle of its own, but each would wait for the other. */
static void build_crossed_detours(test_network *net)
{
    const oar_value *left = linear(net, net->inputs[0]), *right = relu(net, net->inputs[0]);
    const oar_value *from_left = on_host(net, left), *from_right = on_host(net, right);

    test_output(net, add(net, left, from_right));
    test_output(net, add(net, right, from_left));
}

TEST(no_two_regions_make_a_cycle_together)
{
    run("compiler", build_crossed_detours, 2, false);
    ck_assert_uint_eq(test_count_steps(latest, "compute", "host"), 2);
    ck_assert_uint_le(test_count_steps(latest, "compute", "compiler"), 3);
}

static void build_interrupted_chain(test_network *net)
{
    const oar_value *first = linear(net, net->inputs[0]);
    const oar_value *aside = on_host(net, net->inputs[0]);

    test_output(net, relu(net, add(net, first, aside)));
}

TEST(a_region_reaches_past_an_unrelated_op)
{
    run("compiler", build_interrupted_chain, 1, false);
    expect_steps("host*1 compiler*3 ");
}

/* ---- The parts of an epilogue ---- */

static void build_dense_layer(test_network *net)
{
    const oar_value *x = net->inputs[0];
    const oar_value *weight = test_weight(net, TEST_SHAPE(4, 4), -1, 1);
    const oar_value *bias = test_weight(net, TEST_SHAPE(4), -1, 1);
    const oar_value *product = oar__matmul(net->graph, x, weight, false, false);

    test_output(net, relu(net, add(net, add(net, product, bias), x)));
}

TEST(a_place_that_declines_an_epilogue_is_offered_its_parts)
{
    run("host", build_dense_layer, 1, false);
    expect_steps("host*1 ");
    oar_predictor_destroy(latest);

    /* Only the bias, which is a broadcast, is beyond it. */
    run("remote", build_dense_layer, 1, false);
    expect_steps("remote*1 host*1 remote*1 remote*1 ");
    test_assert_ran_on(latest, "matmul", "remote");
}

/* ---- A device with its own memory ---- */

static void expect_in_a_warm_run(size_t uploads, size_t conversions, size_t downloads, size_t waits)
{
    test_forget_log();
    ASSERT_OK(oar_predictor_run(latest));
    ck_assert_uint_eq(test_count_log(OAR_LOG_INFO, "remote: upload"), uploads);
    ck_assert_uint_eq(test_count_log(OAR_LOG_INFO, "remote: convert"), conversions);
    ck_assert_uint_eq(test_count_log(OAR_LOG_INFO, "remote: download"), downloads);
    ck_assert_uint_eq(test_count_log(OAR_LOG_INFO, "remote: wait"), waits);

    ck_assert_uint_eq(test_count_steps(latest, "transfer", NULL), uploads + downloads);
    ck_assert_uint_eq(test_count_steps(latest, "layout", "remote"), conversions);
}

TEST(there_is_one_wait_each_time_the_work_comes_back)
{
    run("remote", build_two_diamonds, 1, false);
    ck_assert_uint_eq(test_count_steps(latest, "compute", "remote"), 8);
    expect_in_a_warm_run(2, 4, 2, 2);
}

static void build_three_outputs(test_network *net)
{
    const oar_value *x = net->inputs[0];

    test_output(net, linear(net, x));
    test_output(net, relu(net, x));
    test_output(net, add(net, x, x));
}

TEST(outputs_come_back_with_one_wait_and_a_shared_input_goes_over_once)
{
    run("remote", build_three_outputs, 3, false);
    expect_in_a_warm_run(1, 4, 3, 1);
}

static void build_readers_on_both_sides(test_network *net)
{
    const oar_value *shared = linear(net, net->inputs[0]);
    const oar_value *kept_there = relu(net, shared);

    test_output(net, on_host(net, shared));
    test_output(net, oar__binary(net->graph, OAR_BINARY_MUL, shared, kept_there));
    test_output(net, shared);
}

TEST(a_tensor_comes_back_once_however_many_read_it)
{
    run("remote", build_readers_on_both_sides, 3, false);
    test_forget_log();
    ASSERT_OK(oar_predictor_run(latest));
    ck_assert_uint_eq(test_count_log(OAR_LOG_INFO, "remote: upload"), 1);
    ck_assert_uint_eq(test_count_log(OAR_LOG_INFO, "remote: download"), 2);
    ck_assert_uint_le(test_count_log(OAR_LOG_INFO, "remote: wait"), 2);
}

static void build_constant_read_twice(test_network *net)
{
    const oar_value *constant = test_weight(net, net->inputs[0]->shape, -1, 1);
    test_output(net, add(net, add(net, net->inputs[0], constant), constant));
}

TEST(a_constant_goes_over_once_and_not_in_each_run)
{
    oar_counters counters = {.size = sizeof counters};

    run("remote", build_constant_read_twice, 1, false);
    ck_assert_uint_eq(test_count_log(OAR_LOG_INFO, "remote: upload"), 2);
    expect_in_a_warm_run(1, 2, 1, 1);
    ASSERT_OK(oar_predictor_counters(latest, &counters));
    ck_assert_uint_ge(counters.constants_packed, 1);
}
