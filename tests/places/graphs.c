/* Random graphs, under random places, passes and reuse levels, against `host` with all of that off.
 * OARLOCK_TEST_CASES and OARLOCK_TEST_SEED choose the graphs. */
#include "places/plugins/use.h"

#include "base/memory.h"
#include "support/network.h"
#include "support/running.h"
#include "support/test.h"

#include <inttypes.h>
#include <math.h>

#define INPUT_COUNT 2
#define MAX_OUTPUTS 4
#define MAX_FETCHES 3

/* A tensor that has grown past this is not made larger. */
#define MAX_ELEMENTS 4000

/* A move adds a few ops, and its result has the move's name. */
static const char *const move_names[] = {"t0", "t1", "t2", "t3",  "t4",  "t5", "t6",
                                         "t7", "t8", "t9", "t10", "t11", NULL};
#define MAX_MOVES (OAR_LENGTH(move_names) - 1)

typedef struct sketch {
    uint64_t seed;
    size_t move_count, output_count;
} sketch;

/* Every value that moves may read has rank 4, is not empty, and is about as large as 1. */
typedef struct growth {
    test_network *net;
    oar_graph *graph;
    test_random random;
    const oar_value *values[INPUT_COUNT + MAX_MOVES];
    size_t value_count;
} growth;

#define BETWEEN(low, high) test_between(&g->random, low, high)
#define CHANCE(percent) test_chance(&g->random, percent)
#define PICK(...) TEST_PICK(&g->random, __VA_ARGS__)

/* ---- Moves ---- */

static const oar_value *any_value(growth *g)
{
    return g->values[BETWEEN(0, g->value_count - 1)];
}

/* An earlier value with x's shape, apart from `free_axis`; failing that, x. */
static const oar_value *partner_of(growth *g, const oar_value *x, int32_t free_axis)
{
    for (int tries = 0; tries < 8; tries++) {
        const oar_value *other = any_value(g);
        oar_shape shape = other->shape;

        if (free_axis >= 0)
            shape.dims[free_axis] = x->shape.dims[free_axis];
        if (other != x && oar_shape_equal(&shape, &x->shape))
            return other;
    }
    return x;
}

static const oar_value *per_channel(growth *g, const oar_value *x, double low, double high)
{
    oar_shape shape = {x->shape.rank, {1, x->shape.dims[1], 1, 1}};
    return test_weight(g->net, shape, low, high);
}

static const oar_value *activate(growth *g, const oar_value *x)
{
    static const oar_unary_attrs functions[] = {
        {OAR_UNARY_RELU, 0, 0},           {OAR_UNARY_RELU, 0, 0},
        {OAR_UNARY_LINEAR, -0.75f, 0.5f}, {OAR_UNARY_LINEAR, 1.25f, 0},
        {OAR_UNARY_SIGMOID, 0, 0},        {OAR_UNARY_TANH, 0, 0},
        {OAR_UNARY_CLIP, -0.5f, 1},       {OAR_UNARY_HARD_SWISH, 1.0f / 6, 0.5f},
    };
    const oar_unary_attrs *f = &functions[BETWEEN(0, OAR_LENGTH(functions) - 1)];
    return oar__unary_with(g->graph, f->kind, x, f->alpha, f->beta);
}

static const oar_value *add_partner(growth *g, const oar_value *x)
{
    const oar_value *other = partner_of(g, x, -1);
    return CHANCE(50) ? oar__binary(g->graph, OAR_BINARY_ADD, x, other)
                      : oar__binary(g->graph, OAR_BINARY_ADD, other, x);
}

/* What the passes look for after a product, and things that only resemble it, in any order. */
static const oar_value *add_tail(growth *g, const oar_value *x)
{
    for (int64_t left = BETWEEN(0, 4); left > 0; left--) {
        const int64_t choice = BETWEEN(0, 4);

        if (choice == 0)
            x = oar__binary(g->graph, OAR_BINARY_MUL, x, per_channel(g, x, 0.5, 1.5));
        else if (choice == 1)
            x = oar__binary(g->graph, PICK(OAR_BINARY_ADD, OAR_BINARY_SUB), x,
                            per_channel(g, x, -0.5, 0.5));
        else if (choice == 2)
            x = oar__binary(g->graph, OAR_BINARY_SUB, per_channel(g, x, 0.5, 1), x);
        else
            x = choice == 3 ? add_partner(g, x) : activate(g, x);
    }
    return x;
}

static const oar_value *convolve(growth *g, const oar_value *x)
{
    const int64_t channels = CHANCE(50) ? x->shape.dims[1] : PICK(3, 4, 6, 8, 13);
    return test_conv(g->net, x, channels, PICK(1, 3));
}

static const oar_value *convolve_with_tail(growth *g, const oar_value *x)
{
    return add_tail(g, convolve(g, x));
}

static const oar_value *convolve_depthwise(growth *g, const oar_value *x)
{
    const oar_window window = test_window(2, 3, 1);
    const int64_t channels = x->shape.dims[1];
    const oar_value *weight = test_weight(g->net, TEST_SHAPE(channels, 1, 3, 3), -0.4, 0.6);

    return add_tail(g, oar__conv(g->graph, x, weight, NULL, &window, channels));
}

static const oar_value *enlarge(growth *g, const oar_value *x)
{
    const int64_t *dims = x->shape.dims;
    const oar_resize_attrs resize = {BETWEEN(0, OAR_RESIZE_COUNT - 1), {0.5f, 0.5f}, 0.5f, -0.5f};
    oar_window window = test_window(2, 2, 0);

    if (oar_shape_count(&x->shape) > MAX_ELEMENTS / 4)
        return activate(g, x);
    if (CHANCE(50))
        return oar__resize(g->graph, x, &resize, (int64_t[]){2 * dims[2], 2 * dims[3]});

    const double bound = sqrt(3.0 / (double)dims[1]);
    const oar_value *weight = test_weight(g->net, TEST_SHAPE(dims[1], 5, 2, 2), -bound, bound);
    window.strides[0] = window.strides[1] = 2;
    return add_tail(g, oar__conv_transpose(g->graph, x, weight, NULL, &window, 1));
}

static const oar_value *pool(growth *g, const oar_value *x)
{
    const oar_pool_attrs attrs = {BETWEEN(0, OAR_POOL_COUNT - 1), test_window(2, 3, 1), 0, 0};
    return oar__pool(g->graph, x, &attrs, &x->shape.dims[2]);
}

/* Squeeze and excite. */
static const oar_value *gate(growth *g, const oar_value *x)
{
    const oar_value *mean = oar__reduce(g->graph, OAR_REDUCE_MEAN, x, PICK(0xc, 0xc, 0x2), true);
    return oar__binary(g->graph, OAR_BINARY_MUL, x, oar__unary(g->graph, OAR_UNARY_SIGMOID, mean));
}

static const oar_value *normalize(growth *g, const oar_value *x)
{
    return oar__softmax(g->graph, x, BETWEEN(1, 3));
}

static const oar_value *join(growth *g, const oar_value *x)
{
    const int32_t axis = PICK(1, 1, 0, 2, 3);
    const oar_value *parts[] = {x, partner_of(g, x, axis)};

    return oar_shape_count(&x->shape) > MAX_ELEMENTS ? activate(g, x)
                                                     : oar__concat(g->graph, parts, 2, axis);
}

static const oar_value *nothing_of(growth *g, const oar_value *x)
{
    return activate(g, oar__narrow(g->graph, x, 1, 0, 0));
}

static const oar_value *join_nothing(growth *g, const oar_value *x)
{
    const oar_value *parts[] = {nothing_of(g, x), x, x};
    return oar__concat(g->graph, parts, oar_shape_count(&x->shape) > MAX_ELEMENTS ? 2 : 3, 1);
}

static const oar_value *crop(growth *g, const oar_value *x)
{
    const int32_t axis = BETWEEN(0, 3);
    const int64_t size = x->shape.dims[axis];

    return oar__narrow(g->graph, x, axis, BETWEEN(0, size / 2), (size + 1) / 2);
}

/* A view shares its storage, so an op in place on one side must not spoil the other. */
static const oar_value *view(growth *g, const oar_value *x)
{
    const int64_t *dims = x->shape.dims;

    if (CHANCE(50))
        return oar__reshape(g->graph, x, &TEST_SHAPE(dims[0], dims[2], dims[1], dims[3]));
    const oar_value *flat = oar__reshape(g->graph, x, &TEST_SHAPE(oar_shape_count(&x->shape)));
    return oar__reshape(g->graph, activate(g, flat), &x->shape);
}

static const oar_value *turn(growth *g, const oar_value *x)
{
    static const int64_t orders[][4] = {{0, 2, 3, 1}, {0, 3, 1, 2}, {0, 1, 3, 2}};
    return oar__transpose(g->graph, x, orders[BETWEEN(0, 2)], 4);
}

static const oar_value *connect_fully(growth *g, const oar_value *x)
{
    const int64_t width = x->shape.dims[3];
    const double bound = sqrt(3.0 / (double)width);
    const oar_shape rows = TEST_SHAPE(oar_shape_product(&x->shape, 0, 3), width);
    const oar_value *weight = test_weight(g->net, TEST_SHAPE(width, width), -bound, bound);
    const oar_value *product =
        oar__matmul(g->graph, oar__reshape(g->graph, x, &rows), weight, false, CHANCE(30));

    return oar__reshape(g->graph, add_tail(g, product), &x->shape);
}

/* A value that constant folding removes. */
static const oar_value *make_known(growth *g, const oar_value *x)
{
    return activate(g, test_weight(g->net, x->shape, -1, 1));
}

static const oar_value *(*const moves[])(growth *g, const oar_value *x) = {
    activate,
    activate,
    add_partner,
    add_partner,
    add_tail,
    convolve,
    convolve_with_tail,
    convolve_with_tail,
    convolve_depthwise,
    enlarge,
    pool,
    gate,
    normalize,
    join,
    join_nothing,
    crop,
    view,
    view,
    turn,
    connect_fully,
    make_known,
};

/* Outputs may repeat, and may be inputs, constants or empty. */
static const oar_value *draw_output(growth *g)
{
    const int64_t choice = BETWEEN(0, 9);

    if (choice == 0)
        return test_weight(g->net, TEST_SHAPE(2, 3), -1, 1);
    if (choice == 1)
        return nothing_of(g, any_value(g));
    return choice == 2 ? g->values[g->value_count - 1] : any_value(g);
}

static void build_random_graph(test_network *net)
{
    const sketch *plan = net->context;
    growth *g = &(growth){.net = net, .graph = net->graph, .random = {~plan->seed}};

    for (size_t i = 0; i < INPUT_COUNT; i++)
        g->values[g->value_count++] = net->inputs[i];
    for (size_t i = 0; i < plan->move_count; i++) {
        const oar_value *x = CHANCE(60) ? g->values[g->value_count - 1] : any_value(g);
        const oar_value *result = moves[BETWEEN(0, OAR_LENGTH(moves) - 1)](g, x);
        g->values[g->value_count++] = test_name(net, move_names[i], result);
    }

    test_output(net, g->values[g->value_count - 1]);
    for (size_t i = 1; i < plan->output_count; i++)
        test_output(net, draw_output(g));
}

/* ---- Running them ---- */

/* Up to three different places, of those under test and of the test plugins. */
static const char *draw_places(test_random *random)
{
    static const char *const test_plugins[] = {"fuser", "compiler", "remote"};
    const char *list = "";

    for (int64_t left = test_between(random, 1, 3); left > 0; left--) {
        const char *place = test_chance(random, 30)
                                ? test_plugins[test_between(random, 0, 2)]
                                : test_place(test_between(random, 0, test_place_count() - 1));
        if (!strstr(list, place))
            list = oar__arena_text(test_arena(), "%s%s%s", list, *list ? "," : "", place);
    }
    return list;
}

static oar_predictor_options draw_options(test_random *random, const sketch *plan,
                                          const char **fetches)
{
    oar_predictor_options options = {.size = sizeof options, .fetches = fetches};

    options.places = draw_places(random);
    options.threads = test_between(random, 1, 2);
    options.disabled_passes = test_chance(random, 50) ? 0 : test_bits(random) & OAR_PASS_ALL;
    options.reuse = TEST_PICK(random, OAR_REUSE_KEEP_INPUTS, OAR_REUSE_ALL, OAR_REUSE_NONE);
    while (options.fetch_count < MAX_FETCHES && test_chance(random, 45))
        fetches[options.fetch_count++] = move_names[test_between(random, 0, plan->move_count - 1)];
    return options;
}

static void draw_inputs(test_random *random, oar_tensor *inputs)
{
    oar_shape shape = {.rank = 4};

    shape.dims[0] = test_between(random, 1, 2);
    shape.dims[1] = TEST_PICK(random, 2, 3, 4, 6, 8);
    shape.dims[2] = test_between(random, 3, 8);
    shape.dims[3] = test_between(random, 3, 8);
    for (size_t i = 0; i < INPUT_COUNT; i++)
        inputs[i] = test_random_tensor(test_bits(random), shape);
}

static void check_run(oar_model *model, oar_predictor *predictor,
                      const oar_predictor_options *options, const oar_tensor *inputs, uint64_t seed)
{
    oar_predictor *reference = test_reference(model, options, inputs);
    const char *label = oar__arena_text(
        test_arena(), "OARLOCK_TEST_SEED=%" PRIu64 " on %s, passes off %#x, reuse %d", seed,
        options->places, options->disabled_passes, options->reuse);

    for (size_t i = 0; i < INPUT_COUNT; i++)
        ASSERT_OK(oar_predictor_set_input(predictor, i, &inputs[i]));
    _mark_point(label, 0);
    ck_assert_msg(oar_predictor_run(predictor) == OAR_OK, "%s: %s", label, oar_last_error());

    const double error = test_worst_error(predictor, reference);
    if (error > test_tolerance(options->places)) {
        test_run(predictor, inputs, INPUT_COUNT);
        ck_abort_msg("%s: error %g\n%s", label, error, test_plan_text(predictor));
    }
    oar_predictor_destroy(reference);
}

/* Runs one shape, another, and the first again. Returns how many ops ran on the first place. */
static size_t check_graph(uint64_t seed)
{
    test_random random = {seed};
    sketch plan = {.seed = seed};
    const char *fetches[MAX_FETCHES];
    oar_tensor inputs[2][INPUT_COUNT];

    plan.move_count = test_between(&random, 1, MAX_MOVES);
    plan.output_count = test_between(&random, 1, MAX_OUTPUTS);
    draw_inputs(&random, inputs[0]);
    draw_inputs(&random, inputs[1]);

    const oar_predictor_options options = draw_options(&random, &plan, fetches);
    oar_model *model = test_model(&(test_recipe){.build = build_random_graph,
                                                 .context = &plan,
                                                 .input_count = INPUT_COUNT,
                                                 .output_count = plan.output_count,
                                                 .names = move_names});
    oar_predictor *predictor = test_predictor(model, &options);
    for (int run = 0; run < 3; run++)
        check_run(model, predictor, &options, inputs[run % 2], seed);

    const char *first_place =
        oar__arena_text(test_arena(), "%.*s", (int)strcspn(options.places, ","), options.places);
    for (size_t i = 0; i < INPUT_COUNT; i++)
        ASSERT_OK(oar_predictor_set_input(predictor, i, &inputs[0][i]));
    const size_t on_first_place = test_count_steps(predictor, "compute", first_place);

    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
    return on_first_place;
}

TEST(random_graphs_agree_with_host)
{
    const uint64_t count = 3 * test_case_count();
    uint64_t placed = 0;

    use_test_plugins();
    for (uint64_t i = 0; i < count; i++)
        placed += check_graph(test_first_seed() + i) > 0;
    ck_assert_msg(count < 20 || 2 * placed > count,
                  "only %" PRIu64 " of %" PRIu64 " graphs used their first place", placed, count);
}
