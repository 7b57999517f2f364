/* Each fused block on seeded random graphs, against `host` with no pass. The plan must name the
 * block, and the team must give the bits that one thread gives. */
#include "base/memory.h"
#include "base/threads.h"
#include "support/network.h"
#include "support/running.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef const oar_value *tensor;

/* A graph follows from its kind and its seed. Its tensors are cut from the one long input. */
typedef struct sketch {
    test_network *net;
    oar_graph *graph;
    test_random random;
    int64_t scale; /* of sizes: 1, or more so that threads and bands matter */
} sketch;

#define INPUT_FLOATS (1 << 20)
#define BETWEEN(low, high) test_between(&s->random, low, high)
#define CHANCE(percent) test_chance(&s->random, percent)
#define PICK(...) TEST_PICK(&s->random, __VA_ARGS__)

/* ---- Parts ---- */

static tensor fresh(sketch *s, oar_shape shape)
{
    const int64_t count = oar_shape_count(&shape);
    tensor run =
        oar__narrow(s->graph, s->net->inputs[0], 0, BETWEEN(0, INPUT_FLOATS - count), count);
    return oar__reshape(s->graph, run, &shape);
}

static int64_t draw_channels(sketch *s)
{
    return CHANCE(50) ? BETWEEN(2, 40) : PICK(8, 16, 48, 64, 72, 130);
}

static tensor draw_image(sketch *s)
{
    oar_shape shape = {4, {PICK(1, 1, 2, 3)}};

    shape.dims[1] = draw_channels(s);
    shape.dims[2] = BETWEEN(2, 8 * s->scale);
    shape.dims[3] = BETWEEN(2, 12 * s->scale);
    return fresh(s, shape);
}

static tensor activate(sketch *s, tensor x)
{
    static const oar_unary_attrs functions[] = {{OAR_UNARY_IDENTITY, 0, 0},
                                                {OAR_UNARY_RELU, 0, 0},
                                                {OAR_UNARY_CLIP, -0.25f, 0.5f},
                                                {OAR_UNARY_SWISH, 1, 0},
                                                {OAR_UNARY_HARD_SWISH, 1.0f / 6, 0.5f}};
    const oar_unary_attrs *f = &functions[BETWEEN(0, OAR_LENGTH(functions) - 1)];

    return oar__unary_with(s->graph, f->kind, x, f->alpha, f->beta);
}

static tensor convolve(sketch *s, tensor x, oar_shape filter, const oar_window *window,
                       int residual_percent)
{
    const double bound = sqrt(3 / (double)oar_shape_product(&filter, 1, 4));
    tensor weight = test_weight(s->net, filter, -bound, bound);
    tensor bias = CHANCE(70) ? test_weight(s->net, TEST_SHAPE(filter.dims[0]), -1, 1) : NULL;
    tensor y = oar__conv(s->graph, x, weight, bias, window, x->shape.dims[1] / filter.dims[1]);

    if (CHANCE(residual_percent))
        y = oar__binary(s->graph, OAR_BINARY_ADD, y, fresh(s, y->shape));
    return activate(s, y);
}

static tensor pointwise(sketch *s, tensor x, int residual_percent)
{
    const oar_window window = test_window(2, 1, 0);
    return convolve(s, x, TEST_SHAPE(draw_channels(s), x->shape.dims[1], 1, 1), &window,
                    residual_percent);
}

static tensor depthwise(sketch *s, tensor x, int residual_percent)
{
    oar_window window = test_window(2, 1, 0);

    for (int axis = 0; axis < 2; axis++) {
        const bool is_usual = CHANCE(80);
        const int32_t size = window.sizes[axis] = is_usual ? PICK(3, 5) : BETWEEN(1, 7);

        window.strides[axis] = BETWEEN(1, is_usual ? 2 : 3);
        window.dilations[axis] = is_usual ? 1 : BETWEEN(1, 2);
        window.pads_begin[axis] =
            is_usual && CHANCE(70) ? size / 2 : BETWEEN(0, size / 2 + !is_usual * 3);
        window.pads_end[axis] =
            is_usual && CHANCE(70) ? size / 2 : BETWEEN(0, size / 2 + !is_usual * 3);

        const int64_t lack = (size - 1) * window.dilations[axis] + 1 - x->shape.dims[2 + axis] -
                             window.pads_begin[axis] - window.pads_end[axis];
        window.pads_end[axis] += OAR_MAX(lack, 0);
    }
    return convolve(s, x, TEST_SHAPE(x->shape.dims[1], 1, window.sizes[0], window.sizes[1]),
                    &window, residual_percent);
}

static tensor average(sketch *s, tensor x)
{
    const oar_pool_attrs pool = {.kind = OAR_POOL_AVERAGE, .adaptive = 1};
    return CHANCE(50) ? oar__pool(s->graph, x, &pool, (int64_t[]){1, 1})
                      : oar__reduce(s->graph, OAR_REDUCE_MEAN, x, 0xc, true);
}

static tensor multiply(sketch *s, tensor a, tensor b)
{
    return CHANCE(50) ? oar__binary(s->graph, OAR_BINARY_MUL, a, b)
                      : oar__binary(s->graph, OAR_BINARY_MUL, b, a);
}

static tensor gate(sketch *s, tensor x)
{
    return multiply(s, x, fresh(s, TEST_SHAPE(x->shape.dims[0], x->shape.dims[1], 1, 1)));
}

/* With the size of `like`. */
static tensor draw_layer(sketch *s, tensor like, int64_t channels, bool is_resized)
{
    const int64_t *dims = like->shape.dims;
    oar_resize_attrs resize = {.kind = OAR_RESIZE_NEAREST, .center = CHANCE(50) ? 0.5f : 0};
    oar_shape shape = like->shape;

    shape.dims[1] = channels;
    for (int axis = 0; is_resized && axis < 2; axis++) {
        shape.dims[2 + axis] = BETWEEN(1, dims[2 + axis] + 1);
        resize.steps[axis] = (float)shape.dims[2 + axis] / (float)dims[2 + axis];
    }

    tensor layer = fresh(s, shape);
    layer = CHANCE(50) ? gate(s, layer) : layer;
    return is_resized ? oar__resize(s->graph, layer, &resize, dims + 2) : layer;
}

/* A tensor of this shape, which may have been transposed to it. */
static tensor draw_heads(sketch *s, oar_shape shape)
{
    static const int64_t orders[][4] = {{0, 1, 2, 3}, {0, 2, 1, 3}, {0, 2, 3, 1}, {3, 0, 2, 1}};
    const int64_t *order = orders[BETWEEN(0, OAR_LENGTH(orders) - 1)];
    oar_shape source = shape;

    for (int axis = 0; axis < 4; axis++)
        source.dims[order[axis]] = shape.dims[axis];
    return oar__transpose(s->graph, fresh(s, source), order, 4);
}

/* ---- Blocks. Each names a tensor inside it. ---- */

#define INNER(x) test_name(s->net, "inner", x)

static tensor depthwise_project(sketch *s)
{
    return pointwise(s, INNER(depthwise(s, draw_image(s), 0)), 50);
}

static tensor expand_depthwise(sketch *s)
{
    return depthwise(s, INNER(pointwise(s, draw_image(s), 0)), 30);
}

static tensor expand_depthwise_project(sketch *s)
{
    return pointwise(s, depthwise(s, INNER(pointwise(s, draw_image(s), 0)), 0), 50);
}

static tensor depthwise_average(sketch *s)
{
    tensor y = INNER(depthwise(s, draw_image(s), 0));
    return multiply(s, y, average(s, y));
}

static tensor expand_depthwise_average(sketch *s)
{
    tensor y = depthwise(s, INNER(pointwise(s, draw_image(s), 0)), 0);
    return multiply(s, y, average(s, y));
}

static tensor gate_project(sketch *s)
{
    return pointwise(s, INNER(gate(s, draw_image(s))), 50);
}

static tensor collage_add(sketch *s)
{
    tensor x = draw_image(s), a = INNER(draw_layer(s, x, x->shape.dims[1], true));
    tensor b = draw_layer(s, x, x->shape.dims[1], CHANCE(20));

    return CHANCE(50) ? oar__binary(s->graph, OAR_BINARY_ADD, a, b)
                      : oar__binary(s->graph, OAR_BINARY_ADD, b, a);
}

static tensor collage_concat(sketch *s)
{
    tensor x = draw_image(s), parts[4];
    const int64_t count = BETWEEN(2, 4), resized = BETWEEN(0, count - 1);

    for (int64_t i = count - 1; i >= 0; i--) {
        const int64_t channels = draw_channels(s);
        parts[i] = draw_layer(s, x, channels, i == resized || CHANCE(30));
    }
    INNER(parts[resized]);
    return oar__concat(s->graph, parts, (size_t)count, 1);
}

static tensor channel_shuffle(sketch *s)
{
    const int64_t groups = PICK(2, 2, 3, 8), size = BETWEEN(2, 20), side = 5 * s->scale;
    tensor x = fresh(s, TEST_SHAPE(2, groups * size, 3, side));

    /* The unary keeps the reshapes apart. */
    tensor y = oar__reshape(s->graph, oar__unary(s->graph, OAR_UNARY_ABS, x),
                            &TEST_SHAPE(2, groups, size, 3, side));
    y = INNER(oar__transpose(s->graph, y, (int64_t[]){0, 2, 1, 3, 4}, 5));
    return oar__reshape(s->graph, y, &x->shape);
}

static tensor attention(sketch *s)
{
    const int64_t batch = BETWEEN(1, 2), heads = BETWEEN(1, 5), shared = CHANCE(20) ? 1 : heads;
    const int64_t rows = BETWEEN(1, 16 * s->scale), keys = BETWEEN(2, 24 * s->scale);
    const int64_t depth = BETWEEN(1, 40), width = BETWEEN(1, 40);
    tensor q = draw_heads(s, TEST_SHAPE(batch, heads, rows, depth));
    tensor k = draw_heads(s, TEST_SHAPE(batch, shared, depth, keys));
    tensor v = draw_heads(s, TEST_SHAPE(batch, shared, keys, width));
    tensor y = oar__matmul(s->graph, q, k, false, false);

    if (CHANCE(70))
        y = oar__binary(s->graph, OAR_BINARY_DIV, y, oar__scalar(s->graph, OAR_FLOAT32, 3));
    if (CHANCE(70)) {
        const int64_t mask_heads = PICK(1, heads), mask_rows = PICK(1, rows);
        y = oar__binary(s->graph, OAR_BINARY_ADD, y,
                        fresh(s, TEST_SHAPE(batch, mask_heads, mask_rows, keys)));
    }
    y = oar__matmul(s->graph, INNER(oar__softmax(s->graph, y, 3)), v, false, false);
    if (CHANCE(50))
        return oar__transpose(s->graph, y, (int64_t[]){0, 2, 1, 3}, 4);
    return CHANCE(50) ? y : oar__transpose(s->graph, y, (int64_t[]){0, 3, 1, 2}, 4);
}

static const struct {
    const char *name;
    tensor (*draw)(sketch *s);
    bool writes_inner;
} blocks[] = {
#define BLOCK(name, writes_inner)                                                                  \
    {                                                                                              \
#name, name, writes_inner                                                                  \
    }
    BLOCK(depthwise_project, false),
    BLOCK(expand_depthwise, false),
    BLOCK(expand_depthwise_project, false),
    BLOCK(depthwise_average, true),
    BLOCK(expand_depthwise_average, false),
    BLOCK(gate_project, false),
    BLOCK(collage_add, false),
    BLOCK(collage_concat, false),
    BLOCK(channel_shuffle, false),
    BLOCK(attention, false),
};

/* ---- Trials ---- */

typedef struct trial {
    const char *place;
    int block;
    uint64_t seed;
    bool fetches_inner;
} trial;

static void build_trial(test_network *net)
{
    const trial *t = net->context;
    sketch s = {net, net->graph, {t->seed}, t->seed % 3 == 0 ? 4 : 1};

    test_output(net, blocks[t->block].draw(&s));
}

static bool has_kernel(oar_predictor *predictor, const char *kernel, const char *place)
{
    const oar_plan_report *plan = test_plan(predictor);

    for (size_t i = 0; i < plan->step_count; i++)
        if (strcmp(plan->steps[i]->kernel, kernel) == 0 && test_is_on(plan->steps[i], place))
            return true;
    return false;
}

/* While another run is under way, a run gets one thread. */
static void expect_same_bits_alone(oar_predictor *predictor, const oar_tensor *input)
{
    const oar_tensor from_team = test_copy_tensor(test_result(predictor, 0));

    oar__begin_run(1);
    test_run(predictor, input, 1);
    oar__end_run();
    ck_assert(test_same_bits(test_result(predictor, 0), from_team));
}

/* Returns whether the block ran. By priority, the longest block that can run does. */
static bool run_trial(trial t, const oar_tensor *input)
{
    static const char *const names[] = {"inner", NULL};
    const oar_predictor_options *options =
        TEST_OPTIONS(.places = t.place, .threads = (int32_t[]){1, 2, 3, 16}[t.seed % 4],
                     .fetches = names, .fetch_count = t.fetches_inner);
    oar_model *model = test_model(&(test_recipe){build_trial, &t, .names = names});
    oar_predictor *predictor = test_predict(model, options, input);
    oar_predictor *reference = test_reference(model, options, input);
    const double error = test_worst_error(predictor, reference);

    expect_same_bits_alone(predictor, input);
    ck_assert_msg(error <= 1e-5, "%s, seed %" PRIu64 ": error %g\n%s", blocks[t.block].name, t.seed,
                  error, test_plan_text(predictor));

    const bool has_run = has_kernel(predictor, blocks[t.block].name, t.place);
    oar_predictor_destroy(reference);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
    return has_run;
}

/* The processor's own set if the plugin is built, and else, or if asked for, the portable one. */
static const char *open_place(bool is_portable)
{
    setenv("OARLOCK_PLUGIN_PATH",
           oar__arena_text(test_arena(), TEST_BUILD_FOLDER "/tests/simd/.libs:%s",
                           getenv("OARLOCK_PLUGIN_PATH")),
           1);
    return is_portable || !test_is_built("x86_avx") ? "portable" : "x86_avx";
}

TEST_EACH(a_block_agrees_with_host, index, 2 * OAR_LENGTH(blocks))
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(INPUT_FLOATS));
    const bool is_portable = index % 2;
    trial t = {.place = open_place(is_portable), .block = index / 2};

    for (; t.seed < (test_is_full() ? 400 : is_portable ? 6 : 20); t.seed++)
        ck_assert_msg(run_trial(t, &input), "%s did not run, seed %" PRIu64, blocks[t.block].name,
                      t.seed);
}

TEST_EACH(a_block_hides_no_fetched_tensor, block, OAR_LENGTH(blocks))
{
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(INPUT_FLOATS));
    const char *place = open_place(false);
    int runs = 0;

    /* A collage may still take in its other layers. */
    for (uint64_t seed = 1; seed <= 8; seed++)
        runs += run_trial((trial){place, block, 3 * seed + 1, true}, &input);
    ck_assert_int_eq(runs == 8, blocks[block].writes_inner);
}

static void build_max_pool(test_network *net)
{
    const oar_pool_attrs pool = {.window = test_window(2, 2, 0), .kind = OAR_POOL_MAX};
    test_output(net, oar__pool(net->graph, net->inputs[0], &pool, (int64_t[]){1, 1}));
}

/* Channel i has a NaN in tap i % 5 of its one window, which has four. */
TEST_EACH(a_max_pool_keeps_a_nan, is_portable, 2)
{
    const char *place = open_place(is_portable);
    const oar_tensor input = test_random_tensor(1, TEST_SHAPE(1, 37, 2, 2));
    oar_model *model = test_model(&(test_recipe){.build = build_max_pool});

    for (int i = 0; i < 37; i++)
        if (i % 5 < 4)
            ((float *)input.data)[4 * i + i % 5] = NAN;

    oar_predictor *predictor = test_predict(model, TEST_OPTIONS(.places = place), &input);
    test_assert_ran_on(predictor, "pool", place);
    for (int i = 0; i < 37; i++)
        ck_assert_int_eq(isnan(test_element(test_result(predictor, 0), i)) != 0, i % 5 < 4);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}
