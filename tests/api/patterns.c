/* The passes that recognise pieces, merge moves and fold scales forward. Each case is held against
 * the graph without passes, and a function against its formula too. */
#include "base/memory.h"
#include "support/network.h"
#include "support/running.h"

#include <math.h>

typedef const oar_value *tensor;

/* The builders read `net`, and `miss`, which spoils one thing about the pattern if it is not 0. */
#define NUMBER(n) oar__scalar(net->graph, OAR_FLOAT32, n)
#define ADD(a, b) oar__binary(net->graph, OAR_BINARY_ADD, a, b)
#define SUB(a, b) oar__binary(net->graph, OAR_BINARY_SUB, a, b)
#define MUL(a, b) oar__binary(net->graph, OAR_BINARY_MUL, a, b)
#define DIV(a, b) oar__binary(net->graph, OAR_BINARY_DIV, a, b)
#define POW(a, n) oar__binary(net->graph, OAR_BINARY_POW, a, NUMBER(n))
#define APPLY(kind, x) oar__unary(net->graph, OAR_UNARY_##kind, x)
#define CLIP(x, low, high) oar__unary_with(net->graph, OAR_UNARY_CLIP, x, low, high)
#define MEAN(x, axes) oar__reduce(net->graph, OAR_REDUCE_MEAN, x, axes, true)
#define TURN(x, ...) oar__transpose(net->graph, x, (int64_t[]){__VA_ARGS__}, 4)
#define PIECE(x) test_name(net, "piece", x)
#define BUILDER(name) static tensor name(test_network *net, tensor x, int miss)

#define SIDE 6
#define MISSES 2

BUILDER(hard_swish_divided_last)
{
    tensor ramp = PIECE(CLIP(ADD(x, NUMBER(3)), miss == 1 ? 0.5f : 0, 6));
    return DIV(MUL(x, ramp), NUMBER(miss == 2 ? 6.001 : 6));
}

BUILDER(hard_swish_of_a_hard_sigmoid)
{
    tensor gate = PIECE(oar__unary_with(net->graph, OAR_UNARY_HARD_SIGMOID,
                                        miss == 1 ? APPLY(ABS, x) : x, 1.0f / 6, 0.5f));
    return miss == 2 ? ADD(gate, x) : MUL(gate, x);
}

BUILDER(hard_sigmoid)
{
    tensor ramp = PIECE(CLIP(ADD(NUMBER(3), x), 0, miss == 1 ? 5 : 6));
    return MUL(ramp, NUMBER(miss == 2 ? -1.0 / 6 : 1.0 / 6));
}

BUILDER(quick_gelu)
{
    tensor argument = miss == 1 ? ADD(x, NUMBER(0.01)) : MUL(miss ? x : NUMBER(1.702), x);
    return MUL(x, PIECE(APPLY(SIGMOID, argument)));
}

BUILDER(gelu_halved_last)
{
    tensor erf = PIECE(APPLY(ERF, DIV(x, NUMBER(miss == 1 ? 1.414 : M_SQRT2))));
    return MUL(MUL(x, ADD(erf, NUMBER(miss == 2 ? 0 : 1))), NUMBER(0.5));
}

BUILDER(gelu_halved_first)
{
    tensor erf = PIECE(APPLY(ERF, MUL(x, NUMBER(M_SQRT1_2))));
    tensor half = MUL(miss == 1 ? ADD(x, NUMBER(1)) : x, NUMBER(0.5));
    return MUL(half, miss == 2 ? SUB(NUMBER(1), erf) : ADD(NUMBER(1), erf));
}

BUILDER(gelu_tanh_with_a_power)
{
    tensor cubic = ADD(x, MUL(NUMBER(miss == 1 ? 0.0447 : 0.044715), POW(x, miss == 2 ? 2 : 3)));
    tensor tanh = PIECE(APPLY(TANH, MUL(NUMBER(sqrt(2 / M_PI)), cubic)));
    return MUL(MUL(NUMBER(0.5), x), ADD(NUMBER(1), tanh));
}

BUILDER(gelu_tanh_in_factors)
{
    tensor square = MUL(MUL(x, NUMBER(0.044715)), miss == 1 ? MUL(x, x) : x);
    tensor factor = PIECE(miss == 2 ? SUB(NUMBER(1), square) : ADD(NUMBER(1), square));
    tensor tanh = APPLY(TANH, MUL(MUL(x, NUMBER(0.7978845608)), factor));
    return MUL(x, MUL(NUMBER(0.5), ADD(tanh, NUMBER(1))));
}

BUILDER(line)
{
    tensor product = PIECE(miss == 1 ? DIV(x, NUMBER(49)) : MUL(x, NUMBER(-2)));
    return miss == 2 ? SUB(NUMBER(1), product) : SUB(product, NUMBER(1));
}

BUILDER(layer_norm)
{
    tensor d = PIECE(SUB(x, MEAN(x, miss == 1 ? 0x4 : 0x8)));
    tensor norm = DIV(d, APPLY(SQRT, ADD(MEAN(MUL(d, d), miss == 2 ? 0xc : 0x8), NUMBER(0.01))));
    tensor scaled = MUL(norm, test_weight(net, TEST_SHAPE(SIDE), 0.5, 2));
    return ADD(scaled, test_weight(net, TEST_SHAPE(SIDE), -1, 1));
}

BUILDER(rms_norm)
{
    tensor mean = PIECE(MEAN(POW(x, miss == 1 ? 4 : 2), 0x8));
    tensor norm = MUL(DIV(NUMBER(1), APPLY(SQRT, ADD(mean, NUMBER(0.01)))), x);
    return MUL(test_weight(net, TEST_SHAPE(miss == 2 ? SIDE : 1, miss == 2 ? 1 : SIDE), 1, 2),
               norm);
}

BUILDER(gate_with_a_shortcut)
{
    tensor gated = PIECE(MUL(x, miss == 1 ? APPLY(ABS, x) : MEAN(x, 0xc)));
    return miss == 2 ? SUB(x, gated) : ADD(x, gated);
}

BUILDER(two_transposes)
{
    tensor first = PIECE(TURN(x, 1, 2, 0, 3));
    return TURN(miss ? APPLY(ABS, first) : first, 3, 0, 2, 1);
}

BUILDER(transposes_that_cancel)
{
    return TURN(PIECE(TURN(x, 0, 2, 3, 1)), miss == 1, 3 - (miss == 2), miss != 1, 2 + (miss == 2));
}

BUILDER(transposed_operand)
{
    tensor b = PIECE(TURN(x, 0, miss == 1 ? 2 : 1, 3, miss == 1 ? 1 : 2));
    tensor product = oar__matmul(net->graph, x, miss == 2 ? APPLY(ABS, b) : b, false, false);
    return DIV(product, NUMBER(3));
}

BUILDER(padded_conv)
{
    const oar_window window = test_window(2, 3, 0);
    tensor padded = PIECE(oar__pad(net->graph, x, (int64_t[]){0, miss == 1, 1, 0},
                                   (int64_t[]){0, 0, 2, 1}, miss == 2));
    tensor weight = test_weight(net, TEST_SHAPE(4, padded->shape.dims[1], 3, 3), -1, 1);
    return oar__conv(net->graph, padded, weight, NULL, &window, 1);
}

BUILDER(scaled_conv)
{
    const oar_window window = test_window(2, 3, miss == 1);
    tensor scale = test_weight(net, TEST_SHAPE(SIDE, miss == 2 ? SIDE : 1, 1), 0.5, 2);
    tensor scaled = PIECE(MUL(SUB(x, NUMBER(0.5)), scale));
    tensor shifted = ADD(scaled, test_weight(net, TEST_SHAPE(SIDE, 1, 1), -1, 1));
    tensor weight = test_weight(net, TEST_SHAPE(4, SIDE / 2, 3, 3), -1, 1);
    return oar__conv(net->graph, shifted, weight, NULL, &window, 2);
}

BUILDER(scaled_operands)
{
    tensor a = PIECE(miss == 1 ? ADD(x, NUMBER(0.25)) : MUL(x, NUMBER(0.25)));
    return oar__matmul(net->graph, a, miss == 2 ? DIV(NUMBER(3), x) : DIV(x, NUMBER(3)), false,
                       true);
}

/* Rounds x to whole numbers, for a matmul, or for a conv with a shift for all channels or each. */
BUILDER(rounded_operand)
{
    const float big = 0x1.8p23f;
    tensor shift = miss == 2 ? test_weight(net, TEST_SHAPE(SIDE, 1, 1), -big, -big) : NUMBER(-big);
    tensor whole = PIECE(ADD(ADD(x, NUMBER(big)), shift));
    return miss ? test_conv(net, whole, 4, 1) : oar__matmul(net->graph, whole, x, false, false);
}

/* ---- Formulas ---- */

#define FORMULA(name, expression)                                                                  \
    static double name(double x)                                                                   \
    {                                                                                              \
        return expression;                                                                         \
    }

FORMULA(ramp_of, fmin(fmax(x + 3, 0), 6) / 6)
FORMULA(hard_swish_of, (x * ramp_of(x)))
FORMULA(quick_gelu_of, x / (1 + exp(-1.702 * x)))
FORMULA(gelu_of, (x * (1 + erf(x / M_SQRT2)) / 2))
FORMULA(gelu_tanh_of, (x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2))
FORMULA(line_of, -2 * x - 1)

/* ---- Cases ---- */

typedef struct pattern {
    tensor (*build)(test_network *net, tensor x, int miss);
    uint32_t pass;
    const char *steps; /* that are left */
    double (*formula)(double x);
} pattern;

static const pattern patterns[] = {
    {hard_swish_divided_last, OAR_PASS_PIECES, "unary hard_swish", hard_swish_of},
    {hard_swish_of_a_hard_sigmoid, OAR_PASS_PIECES, "unary hard_swish", hard_swish_of},
    {hard_sigmoid, OAR_PASS_PIECES, "unary hard_sigmoid", ramp_of},
    {quick_gelu, OAR_PASS_PIECES, "unary swish", quick_gelu_of},
    {gelu_halved_last, OAR_PASS_PIECES, "unary gelu", gelu_of},
    {gelu_halved_first, OAR_PASS_PIECES, "unary gelu", gelu_of},
    {gelu_tanh_with_a_power, OAR_PASS_PIECES, "unary gelu_tanh", gelu_tanh_of},
    {gelu_tanh_in_factors, OAR_PASS_PIECES, "unary gelu_tanh", gelu_tanh_of},
    {line, OAR_PASS_PIECES, "unary linear", line_of},
    {layer_norm, OAR_PASS_PIECES, "normalize", NULL},
    {rms_norm, OAR_PASS_PIECES, "normalize", NULL},
    {gate_with_a_shortcut, OAR_PASS_PIECES, "reduce mean, unary linear, binary mul", NULL},
    {two_transposes, OAR_PASS_MOVES, "transpose", NULL},
    {transposes_that_cancel, OAR_PASS_MOVES, "reshape", NULL},
    {transposed_operand, OAR_PASS_MOVES, "matmul+scale", NULL},
    {padded_conv, OAR_PASS_MOVES, "conv", NULL},
    {scaled_operands, OAR_PASS_SCALES, "matmul+scale", NULL},
    {scaled_conv, OAR_PASS_SCALES, "conv+bias", NULL},
};

typedef struct trial {
    const pattern *pattern;
    int miss;
    bool fetches_piece;
    uint32_t disabled;
} trial;

static void build_trial(test_network *net)
{
    const trial *t = net->context;
    test_output(net, t->pattern->build(net, net->inputs[0], t->miss));
}

static bool has_steps(oar_predictor *predictor, const char *expected)
{
    const oar_plan_report *plan = test_plan(predictor);
    const char *steps = "";

    for (size_t i = 0; i < plan->step_count; i++)
        steps =
            oar__arena_text(test_arena(), "%s%s%s", steps, i ? ", " : "", plan->steps[i]->detail);
    return strcmp(steps, expected) == 0;
}

static void run_trial(trial t, bool should_match)
{
    static const char *const names[] = {"piece", NULL};
    test_random random = {1};
    const oar_tensor input =
        test_tensor_in(test_arena(), &random, OAR_FLOAT32, TEST_SHAPE(1, SIDE, SIDE, SIDE), -5, 5);
    const oar_predictor_options *options =
        TEST_OPTIONS(.places = "host", .disabled_passes = t.disabled, .fetches = names,
                     .fetch_count = t.fetches_piece);
    oar_model *model = test_model(&(test_recipe){build_trial, &t, .names = names});
    oar_predictor *predictor = test_predict(model, options, &input);
    oar_predictor *reference = test_reference(model, options, &input);

    ck_assert_double_le(test_worst_error(predictor, reference), 1e-6);
    for (int64_t i = 0; t.pattern->formula && !t.miss && i < oar_shape_count(&input.shape); i++)
        ck_assert_double_eq_tol(test_element(test_result(predictor, 0), i),
                                t.pattern->formula(test_element(input, i)), 2e-6);

    ASSERT_OK(oar_predictor_set_input(predictor, 0, &input));
    ck_assert_msg(has_steps(predictor, t.pattern->steps) == should_match, "miss %d:\n%s", t.miss,
                  test_plan_text(predictor));
    oar_predictor_destroy(reference);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST_EACH(a_pattern_is_recognised, index, OAR_LENGTH(patterns))
{
    run_trial((trial){.pattern = &patterns[index]}, true);
}

TEST_EACH(a_near_miss_is_left_alone, index, OAR_LENGTH(patterns))
{
    for (int miss = 1; miss <= MISSES; miss++)
        run_trial((trial){.pattern = &patterns[index], .miss = miss}, false);
}

TEST_EACH(a_fetched_piece_ends_a_pattern, index, OAR_LENGTH(patterns))
{
    run_trial((trial){.pattern = &patterns[index], .fetches_piece = true}, false);
}

TEST_EACH(a_pattern_stays_when_its_pass_is_off, index, OAR_LENGTH(patterns))
{
    run_trial((trial){.pattern = &patterns[index], .disabled = patterns[index].pass}, false);
}

TEST_EACH(a_large_shift_stays_before_a_product, variant, 3)
{
    const pattern kept = {
        rounded_operand, OAR_PASS_SCALES,
        variant ? "binary add, binary add, conv" : "binary add, binary add, matmul", NULL};
    run_trial((trial){.pattern = &kept, .miss = variant}, true);
}
