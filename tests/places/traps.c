/* Faults that other engines are known for, on every place, with results from arithmetic. */
#include "base/memory.h"
#include "support/guarded.h"
#include "support/network.h"
#include "support/running.h"
#include "support/sample.h"

#include <math.h>

#define AT_HAND(type) ((const type *)net->context)

/* The predictor of the last call of `run`, which the checks look at. */
static oar_predictor *latest;

static oar_tensor run(const char *place, void (*build)(test_network *), const void *context,
                      oar_tensor input)
{
    oar_model *model = test_model(&(test_recipe){.build = build, .context = context});

    oar_predictor_destroy(latest);
    latest = test_predict(model, TEST_OPTIONS(.places = place), &input);
    oar_model_destroy(model);
    return test_result(latest, 0);
}

/* Each element is its position along `axis`. */
static oar_tensor ramp(oar_shape shape, int32_t axis)
{
    const oar_tensor tensor = test_filled_tensor(shape, 0);
    const int64_t inner = oar_shape_product(&shape, axis + 1, shape.rank);

    for (int64_t i = 0; i < oar_shape_count(&shape); i++) {
        const int64_t position = i / inner % shape.dims[axis];
        test_set_element(tensor, i, (double)position);
    }
    return tensor;
}

/* Element by element, to within the rounding of the place's precision. */
static void expect_at(const char *place, oar_tensor out, int64_t index, double expected)
{
    const double given = test_element(out, index);
    const double tolerance = (strstr(place, "fp16") ? 2e-3 : 1e-5) * fmax(fabs(expected), 0.1);

    if (!(fabs(given - expected) <= tolerance))
        ck_abort_msg("on %s, element %ld is %.9g, not %.9g:\n%s", place, (long)index, given,
                     expected, test_plan_text(latest));
}

static void expect_tensor(const char *place, oar_tensor out, oar_tensor expected)
{
    ck_assert(oar_shape_equal(&out.shape, &expected.shape));
    for (int64_t i = 0; i < oar_shape_count(&out.shape); i++)
        expect_at(place, out, i, test_element(expected, i));
}

static const oar_value *sum_with_ones(test_network *net, const oar_value *x,
                                      const oar_window *window, int64_t groups)
{
    const oar_shape shape =
        TEST_SHAPE(groups, x->shape.dims[1] / groups, window->sizes[0], window->sizes[1]);
    return oar__conv(net->graph, x, test_weight(net, shape, 1, 1), NULL, window, groups);
}

static void build_channel_sum(test_network *net)
{
    const oar_window point = test_window(2, 1, 0);
    const oar_value *x = oar__unary(net->graph, *AT_HAND(int32_t), net->inputs[0]);

    test_output(net, sum_with_ones(net, x, &point, 1));
}

typedef struct pooling {
    oar_pool_attrs attrs;
    int64_t sizes[2];
} pooling;

static void build_pool(test_network *net)
{
    const pooling *pool = AT_HAND(pooling);
    test_output(net, oar__pool(net->graph, net->inputs[0], &pool->attrs, pool->sizes));
}

static void build_reduce(test_network *net)
{
    const oar_reduce_attrs *reduce = AT_HAND(oar_reduce_attrs);
    const oar_value *x = oar__unary(net->graph, OAR_UNARY_EXP, net->inputs[0]);

    test_output(net, oar__reduce(net->graph, reduce->kind, x, reduce->axes, true));
}

/* ---- Sums in 16 bits ---- */

static void build_fully_connected(test_network *net)
{
    const oar_value *x = net->inputs[0];
    const oar_value *ones = test_weight(net, TEST_SHAPE(x->shape.dims[1], 5), 1, 1);

    test_output(net, oar__matmul(net->graph, x, ones, false, false));
}

/* The sum rises to 98304, past the largest float16, before it falls to 32768. */
static oar_tensor overflowing_terms(oar_shape shape)
{
    const oar_tensor terms = test_filled_tensor(shape, 32);

    for (int64_t i = 3072; i < 4096; i++)
        test_set_element(terms, i, -64);
    return terms;
}

TEST_ON_EVERY_PLACE(long_sums_neither_overflow_nor_stall, place)
{
    const oar_shape row = TEST_SHAPE(1, 4096), pixel = TEST_SHAPE(1, 4096, 1, 1);
    const int32_t identity = OAR_UNARY_IDENTITY;

    expect_tensor(place, run(place, build_fully_connected, NULL, overflowing_terms(row)),
                  test_filled_tensor(TEST_SHAPE(1, 5), 32768));
    test_assert_ran_on(latest, "matmul", place);

    /* In float16, 2048 + 1 is 2048. */
    expect_at(place, run(place, build_fully_connected, NULL, test_filled_tensor(row, 1)), 0, 4096);

    expect_at(place, run(place, build_channel_sum, &identity, overflowing_terms(pixel)), 0, 32768);
    test_assert_ran_on(latest, "conv", place);
}

TEST_ON_EVERY_PLACE(an_average_of_256_by_256_does_not_overflow, place)
{
    const pooling global = {{.kind = OAR_POOL_AVERAGE, .adaptive = 1}, {1, 1}};
    const oar_reduce_attrs mean = {OAR_REDUCE_MEAN, 0xc};
    const oar_shape shape = TEST_SHAPE(1, 2, 256, 256), means = TEST_SHAPE(1, 2, 1, 1);

    expect_tensor(place, run(place, build_pool, &global, test_filled_tensor(shape, 3)),
                  test_filled_tensor(means, 3));
    test_assert_ran_on(latest, "pool", place);
    expect_tensor(place, run(place, build_reduce, &mean, test_filled_tensor(shape, 1)),
                  test_filled_tensor(means, exp(1)));
}

/* ---- Types ---- */

/* Neither a float nor a double holds it. */
#define ODD_INDEX ((INT64_C(1) << 53) + 1)

static void build_indices(test_network *net)
{
    oar_graph *graph = net->graph;
    const oar_value *x = oar__unary(graph, OAR_UNARY_RELU, net->inputs[0]);
    const oar_value *base =
        oar__from_integers(graph, OAR_INT64, &TEST_SHAPE(1), &(int64_t){ODD_INDEX});
    const oar_value *indices =
        oar__binary(graph, OAR_BINARY_ADD, oar__cast(graph, x, OAR_INT64), base);

    test_output(net, oar__concat(graph, (const oar_value *[]){indices, indices}, 2, 1));
}

TEST_ON_EVERY_PLACE(an_int64_output_keeps_its_type_and_values, place)
{
    const oar_tensor out = run(place, build_indices, NULL, ramp(TEST_SHAPE(1, 3, 1, 5), 3));

    test_assert_ran_on(latest, "unary", place);
    ck_assert_int_eq(out.dtype, OAR_INT64);
    ck_assert(oar_shape_equal(&out.shape, &TEST_SHAPE(1, 6, 1, 5)));
    for (int64_t i = 0; i < 30; i++)
        ck_assert_int_eq(((const int64_t *)out.data)[i], ODD_INDEX + i % 5);
}

/* ---- The padding lanes of images ---- */

static void build_joined_ramps(test_network *net)
{
    const oar_value *x = net->inputs[0];
    const oar_value *parts[3];

    for (int i = 0; i < 3; i++)
        parts[i] =
            oar__unary_with(net->graph, OAR_UNARY_LINEAR, x, 1, (float)(i * x->shape.dims[1]));
    test_output(net, oar__concat(net->graph, parts, 3, 1));
}

TEST_ON_EVERY_PLACE(concat_joins_channels_that_are_no_multiple_of_four, place)
{
    for (int64_t channels = 1; channels <= 7; channels++) {
        const oar_tensor x = ramp(TEST_SHAPE(2, channels, 2, 3), 1);

        expect_tensor(place, run(place, build_joined_ramps, NULL, x),
                      ramp(TEST_SHAPE(2, 3 * channels, 2, 3), 1));
        test_assert_ran_on(latest, "concat", place);
    }
}

static void build_softmax(test_network *net)
{
    test_output(net, oar__softmax(net->graph, net->inputs[0], 1));
}

/* A lane of zeros would take all of the softmax from values of -30. */
TEST_ON_EVERY_PLACE(softmax_over_few_channels_sees_only_those, place)
{
    for (int64_t channels = 1; channels <= 5; channels++) {
        const oar_shape shape = TEST_SHAPE(1, channels, 2, 3);

        expect_tensor(place, run(place, build_softmax, NULL, test_filled_tensor(shape, -30)),
                      test_filled_tensor(shape, 1 / (double)channels));
        test_assert_ran_on(latest, "softmax", place);
    }
}

/* In a lane of zeros, exp gives 1, and reciprocal an infinity that no weight of zero cancels. */
TEST_ON_EVERY_PLACE(what_a_function_makes_of_padding_reaches_no_sum, place)
{
    const oar_tensor twos = test_filled_tensor(TEST_SHAPE(1, 3, 2, 3), 2);
    const oar_shape sums = TEST_SHAPE(1, 1, 2, 3);
    const oar_reduce_attrs sum = {OAR_REDUCE_SUM, 0x2}, least = {OAR_REDUCE_MIN, 0x2};
    const int32_t exponential = OAR_UNARY_EXP, reciprocal = OAR_UNARY_RECIPROCAL;

    expect_tensor(place, run(place, build_reduce, &sum, twos),
                  test_filled_tensor(sums, 3 * exp(2)));
    test_assert_ran_on(latest, "unary", place);
    expect_tensor(place, run(place, build_reduce, &least, twos), test_filled_tensor(sums, exp(2)));
    expect_tensor(place, run(place, build_channel_sum, &exponential, twos),
                  test_filled_tensor(sums, 3 * exp(2)));
    expect_tensor(place, run(place, build_channel_sum, &reciprocal, twos),
                  test_filled_tensor(sums, 1.5));
    test_assert_ran_on(latest, "conv", place);
}

static void build_spread(test_network *net)
{
    const oar_value *ones = test_weight(net, *AT_HAND(oar_shape), 1, 1);
    test_output(net, oar__binary(net->graph, OAR_BINARY_MUL, ones, net->inputs[0]));
}

TEST_ON_EVERY_PLACE(one_value_for_each_row_fills_all_16_channels, place)
{
    const oar_shape image = TEST_SHAPE(1, 16, 5, 3), table = TEST_SHAPE(5, 16);

    expect_tensor(place, run(place, build_spread, &image, ramp(TEST_SHAPE(1, 1, 5, 1), 2)),
                  ramp(image, 2));
    test_assert_ran_on(latest, "binary", place);
    expect_tensor(place, run(place, build_spread, &table, ramp(TEST_SHAPE(5, 1), 0)),
                  ramp(table, 0));
    test_assert_ran_on(latest, "binary", place);
}

/* ---- The sizes of images ---- */

static const oar_value *there_and_back(test_network *net, const oar_value *x)
{
    const oar_value *doubled = oar__binary(net->graph, OAR_BINARY_ADD, x, x);
    return oar__binary(net->graph, OAR_BINARY_SUB, doubled, x);
}

static void build_round_trip(test_network *net)
{
    test_output(net, there_and_back(net, net->inputs[0]));
}

TEST_ON_EVERY_PLACE(a_tensor_too_wide_for_an_image_runs_elsewhere_with_that_reason, place)
{
    const oar_shape shapes[] = {TEST_SHAPE(1, 4, 1, 9072), TEST_SHAPE(1, 144, 1, 252),
                                TEST_SHAPE(1, 1, 1, 70000), TEST_SHAPE(1, 1, 70000, 1)};

    for (size_t i = 0; i < OAR_LENGTH(shapes); i++) {
        const oar_tensor x = test_random_tensor(i, shapes[i]);

        expect_tensor(place, run(place, build_round_trip, NULL, x), x);
        const oar_step_report *step = test_last_step(latest, "binary");
        ck_assert_msg(test_is_on(step, place) || strstr(step->reason, "limit"), "%s", step->reason);
    }
}

static void build_wide_after_tall(test_network *net)
{
    const oar_value *tall = there_and_back(net, net->inputs[0]);
    const oar_value *wide = oar__reshape(net->graph, tall, &TEST_SHAPE(1, 1, 56, 1792));

    test_output(net, oar__reshape(net->graph, there_and_back(net, wide), &tall->shape));
}

TEST_ON_EVERY_PLACE(images_of_one_area_share_storage_only_where_both_sides_fit, place)
{
    const oar_tensor x = test_random_tensor(1, TEST_SHAPE(1, 1, 112, 896));
    const oar_tensor first = test_copy_tensor(run(place, build_wide_after_tall, NULL, x));

    test_assert_ran_on(latest, "binary", place);
    expect_tensor(place, first, x);
    test_run(latest, &x, 1);
    ck_assert(test_same_bits(test_result(latest, 0), first));
}

/* ---- Pooling ---- */

TEST_ON_EVERY_PLACE(pooling_769_by_twos_and_rounding_up_gives_385, place)
{
    for (int32_t kind = 0; kind < OAR_POOL_COUNT; kind++) {
        pooling pool = {{.kind = kind, .window = test_window(2, 2, 0)}, {1, 385}};

        pool.attrs.window.strides[0] = pool.attrs.window.strides[1] = 2;
        const oar_tensor out = run(place, build_pool, &pool, ramp(TEST_SHAPE(1, 1, 2, 769), 3));
        test_assert_ran_on(latest, "pool", place);
        ck_assert_int_eq(out.shape.dims[3], 385);
        for (int i = 0; i < 384; i++)
            expect_at(place, out, i, 2 * i + (kind == OAR_POOL_MAX ? 1 : 0.5));
        expect_at(place, out, 384, 768);
    }
}

TEST_ON_EVERY_PLACE(the_corner_of_an_average_counts_padding_only_if_asked, place)
{
    for (int32_t counts = 0; counts <= 1; counts++) {
        const pooling pool = {{OAR_POOL_AVERAGE, test_window(2, 3, 1), counts, 0}, {4, 4}};
        const oar_tensor out =
            run(place, build_pool, &pool, test_filled_tensor(TEST_SHAPE(1, 1, 4, 4), 1));

        test_assert_ran_on(latest, "pool", place);
        expect_at(place, out, 0, counts ? 4.0 / 9 : 1);
        expect_at(place, out, 1, counts ? 6.0 / 9 : 1);
        expect_at(place, out, 5, 1);
        expect_at(place, out, 15, counts ? 4.0 / 9 : 1);
    }
}

TEST_ON_EVERY_PLACE(adaptive_windows_run_from_a_floor_to_a_ceiling, place)
{
    static const double firsts[] = {0, 1, 3, 5, 6, 8}, lasts[] = {1, 3, 4, 6, 8, 9};

    for (int32_t kind = 0; kind < OAR_POOL_COUNT; kind++) {
        const pooling pool = {{.kind = kind, .adaptive = 1}, {1, 6}};
        const oar_tensor out = run(place, build_pool, &pool, ramp(TEST_SHAPE(1, 1, 1, 10), 3));

        for (int i = 0; i < 6; i++)
            expect_at(place, out, i, kind == OAR_POOL_MAX ? lasts[i] : (firsts[i] + lasts[i]) / 2);
    }
}

/* The windows start at 0, 3 and 6, in a row of 5. */
TEST_ON_EVERY_PLACE(a_window_that_starts_outside_the_input_has_no_tap, place)
{
    pooling pool = {{.kind = OAR_POOL_AVERAGE, .window = test_window(2, 1, 0)}, {1, 3}};
    const oar_tensor x = ramp(TEST_SHAPE(1, 1, 1, 5), 3);

    pool.attrs.window.strides[1] = 3;
    oar_tensor out = run(place, build_pool, &pool, x);
    expect_at(place, out, 1, 3);
    expect_at(place, out, 2, 0);

    pool.attrs.kind = OAR_POOL_MAX;
    out = run(place, build_pool, &pool, x);
    expect_at(place, out, 1, 3);
    ck_assert_double_le(test_element(out, 2), strstr(place, "fp16") ? -65504 : -3.4e38);
}

/* ---- Resizing ---- */

typedef struct resizing {
    oar_resize_attrs attrs;
    int64_t width;
    double expected[6];
} resizing;

static void build_resize(test_network *net)
{
    const resizing *resize = AT_HAND(resizing);
    test_output(net, oar__resize(net->graph, net->inputs[0], &resize->attrs,
                                 (int64_t[]){1, resize->width}));
}

/* A place whose formula differs has to decline, so these may run on `host`. */
TEST_ON_EVERY_PLACE(each_coordinate_rule_reads_its_own_positions, place)
{
    static const resizing from_four[] = {
        /* corners aligned */
        {{OAR_RESIZE_LINEAR, {0, 0.6f}, 0, 0}, 6, {0, 0.6, 1.2, 1.8, 2.4, 3}},
        {{OAR_RESIZE_NEAREST, {0, 0.6f}, 0, 0.5f}, 6, {0, 1, 1, 2, 2, 3}},
        {{OAR_RESIZE_LINEAR, {0, 0}, 0, 0}, 1, {0}},
        /* half-pixel centers */
        {{OAR_RESIZE_LINEAR, {1, 0.8f}, 0.5f, -0.5f}, 5, {0, 0.7, 1.5, 2.3, 3}},
        {{OAR_RESIZE_NEAREST, {1, 2}, 0.5f, 0}, 2, {1, 3}},
        {{OAR_RESIZE_LINEAR, {1, 4}, 0.5f, -0.5f}, 1, {1.5}},
        /* neither */
        {{OAR_RESIZE_LINEAR, {1, 0.8f}, 0, 0}, 5, {0, 0.8, 1.6, 2.4, 3}},
        {{OAR_RESIZE_NEAREST, {1, 0.8f}, 0, 0}, 5, {0, 0, 1, 2, 3}},
        {{OAR_RESIZE_NEAREST, {1, 2}, 0, 0}, 2, {0, 2}},
        {{OAR_RESIZE_NEAREST, {1, 4}, 0, 0}, 1, {0}},
    };

    for (size_t i = 0; i < OAR_LENGTH(from_four); i++) {
        const resizing *resize = &from_four[i];
        const oar_tensor out = run(place, build_resize, resize, ramp(TEST_SHAPE(1, 8, 1, 4), 3));

        for (int64_t j = 0; j < 8 * resize->width; j++)
            expect_at(place, out, j, resize->expected[j % resize->width]);
    }
}

/* ---- Attributes ---- */

static void build_hard_sigmoid(test_network *net)
{
    test_output(net, oar__unary_with(net->graph, OAR_UNARY_HARD_SIGMOID, net->inputs[0],
                                     *AT_HAND(float), 0.5f));
}

TEST_ON_EVERY_PLACE(hard_sigmoid_uses_the_slope_that_it_is_given, place)
{
    static const float slopes[] = {0.2f, 1.0f / 6};

    for (size_t i = 0; i < OAR_LENGTH(slopes); i++) {
        const oar_tensor x = ramp(TEST_SHAPE(1, 1, 1, 5), 3);
        const oar_tensor out = run(place, build_hard_sigmoid, &slopes[i], x);

        test_assert_ran_on(latest, "unary", place);
        for (int j = 0; j < 5; j++)
            expect_at(place, out, j, fmin(1, 0.5 + slopes[i] * (double)j));
    }
}

/* ---- Reading past a buffer ---- */

static void build_depthwise_sum(test_network *net)
{
    const oar_value *x = net->inputs[0];
    oar_window window = test_window(2, 3, *AT_HAND(int32_t));

    window.dilations[0] = window.dilations[1] = *AT_HAND(int32_t);
    test_output(net, sum_with_ones(net, x, &window, x->shape.dims[1]));
}

static int taps_inside(int64_t position, int64_t size, int32_t dilation)
{
    return 1 + (position >= dilation) + (position + dilation < size);
}

TEST_ON_EVERY_PLACE(depthwise_on_256_channels_of_6_by_4_stays_within_its_buffers, place)
{
    const oar_tensor ones = test_filled_tensor(TEST_SHAPE(1, 256, 6, 4), 1);

    for (int variant = 0; variant < 4; variant++) {
        const test_guard_side side = variant % 2 ? TEST_GUARD_BEFORE : TEST_GUARD_AFTER;
        const int32_t dilation = 1 + variant / 2;

        run(place, build_depthwise_sum, &dilation, ones);
        const test_guarded input = test_guard_input(latest, 0, ones, side);
        const test_guarded output = test_guard_output(latest, 0, ones, side);
        ASSERT_OK(oar_predictor_run(latest));
        test_assert_ran_on(latest, "conv", place);

        for (int64_t i = 0; i < oar_shape_count(&ones.shape); i++)
            expect_at(place, (oar_tensor){OAR_FLOAT32, ones.shape, output.data}, i,
                      taps_inside(i / 4 % 6, 6, dilation) * taps_inside(i % 4, 4, dilation));
        test_unguard(input);
        test_unguard(output);
    }
}

/* ---- State ---- */

static oar_tensor item_of(oar_tensor batch, int64_t index)
{
    batch.shape.dims[0] = 1;
    batch.data = (const float *)batch.data + index * oar_shape_count(&batch.shape);
    return batch;
}

TEST_ON_EVERY_PLACE(runs_leave_no_state_and_a_batch_agrees_with_single_runs, place)
{
    const oar_tensor batch = test_random_tensor(1, TEST_SHAPE(6, 3, 8, 6));
    oar_model *model = test_sample_model();
    oar_predictor *whole = test_predict(model, TEST_OPTIONS(.places = place), &batch);
    oar_predictor *single = test_predictor(model, TEST_OPTIONS(.places = place));
    const oar_tensor first[] = {test_copy_tensor(test_result(whole, 0)),
                                test_copy_tensor(test_result(whole, 1))};

    test_assert_ran_on(whole, "conv", place);
    for (int64_t repeat = 0; repeat < 10; repeat++) {
        const oar_tensor item = item_of(batch, repeat % 6);

        ASSERT_OK(oar_predictor_run(whole));
        test_run(single, &item, 1);
        for (size_t i = 0; i < OAR_LENGTH(first); i++) {
            ck_assert(test_same_bits(test_result(whole, i), first[i]));
            ck_assert_double_le(test_error(test_result(single, i), item_of(first[i], repeat % 6)),
                                test_tolerance(place) / 10);
        }
    }
    oar_predictor_destroy(single);
    oar_predictor_destroy(whole);
    oar_model_destroy(model);
}
