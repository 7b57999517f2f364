/* The one op test: random cases of every op, on each place, against `host`.
 *
 *     OARLOCK_TEST_PLACES   the places, as a list
 *     OARLOCK_TEST_OPS      the ops, as a list
 *     OARLOCK_TEST_CASES    how many cases of each op
 *     OARLOCK_TEST_SEED     the first case's seed
 *     CK_VERBOSITY=verbose  prints how many cases each place took
 *
 * Inputs and outputs lie against guard pages, and the op's storage has just held NaNs. */
#include "places/cases.h"

#include "base/memory.h"
#include "base/shape.h"
#include "support/guarded.h"
#include "support/network.h"
#include "support/running.h"
#include "support/test.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* One for the storage of the first operand, and one for that of the result. */
#define DIRTY_INPUTS 2

#define MAX_FAILURES_SHOWN 3 /* for each op */

/* The ops that a plugin is to run itself. The empty name is all but the vector plugin. */
static const struct {
    const char *plugin, *ops;
} required_ops[] = {
    {"", "conv,conv_transpose,matmul,pool,unary,binary,softmax,concat,resize"},
    {"cpu_onednn", "pad,compare,select,quantize,dequantize,snap,normalize,recurrent"},
    {TEST_VECTOR_PLUGIN, "conv,conv_transpose,matmul,pool,unary,softmax"},
    {TEST_VECTOR_PLUGIN, "concat,resize,transpose,slice,recurrent"},
    {"opencl", "pad,grid_sample,normalize,snap"},
    {"opencl:fp32", "compare,select"},
    {"opencl:fp32:nhwc", "reduce,gather,scatter"},
    {"opencl:fp16:nhwc", "reduce,gather,scatter"},
};

/* One case on one place. */
typedef struct trial {
    const char *place;
    uint64_t seed;
    op_case drawn;
    oar_arena arena;
    oar_tensor operands[MAX_OPERANDS];
    oar_tensor inputs[MAX_OPERANDS + DIRTY_INPUTS]; /* the operands that are, then the dirt */
    size_t operand_input_count;
    oar_tensor expected;
} trial;

typedef struct tally {
    int cases, taken, ordinary, ordinary_taken, failed;
    char last_refusal[512];
} tally;

static bool is_half(const char *place)
{
    return strstr(place, "fp16") != NULL;
}

/* ---- The data ---- */

/* With operands that float16 holds exactly, the error is the op's own. */
static void truncate_to_half(oar_tensor tensor)
{
    for (int64_t i = 0; i < oar_shape_count(&tensor.shape); i++) {
        int exponent;
        const double fraction = frexp(test_element(tensor, i), &exponent);
        test_set_element(tensor, i, ldexp(trunc(ldexp(fraction, 11)), exponent - 11));
    }
}

static void round_to_grain(oar_tensor tensor, double grain)
{
    for (int64_t i = 0; i < oar_shape_count(&tensor.shape); i++)
        test_set_element(tensor, i, grain * round(test_element(tensor, i) / grain));
}

static void make_operands(trial *t)
{
    for (size_t i = 0; i < t->drawn.operand_count; i++) {
        const case_operand *operand = &t->drawn.operands[i];
        if (operand->dtype == OAR_NO_DTYPE || operand->source == FROM_FIRST)
            continue;

        t->operands[i] = test_tensor_in(&t->arena, &t->drawn.random, operand->dtype, operand->shape,
                                        operand->low, operand->high);
        if (operand->grain != 0)
            round_to_grain(t->operands[i], operand->grain);
        if (operand->arrange)
            operand->arrange(t->operands[i], operand);
        if (operand->dtype == OAR_FLOAT32 && is_half(t->place))
            truncate_to_half(t->operands[i]);
        if (operand->source != FROM_CONSTANT)
            t->inputs[t->operand_input_count++] = t->operands[i];
    }
}

/* NaNs in a tensor like `shape`, and also where that one would have padding. */
static oar_tensor make_dirt(trial *t, oar_shape shape)
{
    if (shape.rank >= 2)
        shape.dims[1] = (int64_t)oar__round_up(shape.dims[1], 4);
    return test_tensor_in(&t->arena, &t->drawn.random, OAR_FLOAT32, shape, NAN, NAN);
}

/* ---- The graphs ---- */

static const oar_value *lead_in(test_network *net, const oar_value *x, operand_source source)
{
    if (source == FROM_DIVISION)
        return oar__binary(net->graph, OAR_BINARY_DIV, x, test_weight(net, x->shape, 1, 1));
    if (source != FROM_POOL)
        return x;

    const oar_attrs attrs = {.pool = {OAR_POOL_MAX, test_window(x->shape.rank - 2, 1, 0), 0, 0}};
    return oar__add_node(net->graph, OAR_OP_POOL, &attrs, &x, 1, x->dtype, &x->shape)->outputs[0];
}

static void build_op(test_network *net, bool with_lead_ins)
{
    const trial *t = net->context;
    const op_case *drawn = &t->drawn;
    const oar_value *operands[MAX_OPERANDS] = {0};
    const oar_value *const *next_input = net->inputs;

    for (size_t i = 0; i < drawn->operand_count; i++) {
        const case_operand *operand = &drawn->operands[i];

        if (operand->dtype == OAR_NO_DTYPE)
            continue;
        if (operand->source == FROM_FIRST)
            operands[i] = operands[0];
        else if (operand->source == FROM_CONSTANT)
            operands[i] = oar__weight(net->graph, "constant", i, operand->dtype, &operand->shape,
                                      t->operands[i].data);
        else
            operands[i] = lead_in(net, *next_input++, with_lead_ins ? operand->source : FROM_INPUT);
    }
    test_output(net, oar__add_node(net->graph, drawn->op, &drawn->attrs, operands,
                                   drawn->operand_count, drawn->dtype, &drawn->shape)
                         ->outputs[drawn->output]);
}

static void build_alone(test_network *net)
{
    build_op(net, false);
}

/* The first ops are dead, so their storage is free again when the op comes. */
static void build_in_dirty_storage(test_network *net)
{
    const trial *t = net->context;

    for (size_t i = 0; i < DIRTY_INPUTS; i++) {
        const oar_value *dirt = net->inputs[t->operand_input_count + i];
        const oar_value *twice = oar__unary_with(net->graph, OAR_UNARY_LINEAR, dirt, 2, 0);
        const oar_value *thrice = oar__binary(net->graph, OAR_BINARY_ADD, twice, dirt);
        oar__binary(net->graph, OAR_BINARY_ADD, twice, thrice);
    }
    build_op(net, true);
}

static oar_model *make_model(const trial *t, void (*build)(test_network *), size_t input_count)
{
    test_recipe recipe = {.build = build, .context = t, .input_count = input_count};

    for (size_t i = 0; i < input_count; i++)
        recipe.dtypes[i] = t->inputs[i].dtype;
    return test_model(&recipe);
}

/* ---- Running a case ---- */

static oar_tensor keep(trial *t, oar_tensor tensor)
{
    tensor.data =
        oar__arena_copy(&t->arena, tensor.data, oar__tensor_bytes(tensor.dtype, &tensor.shape));
    return tensor;
}

/* Check names the last mark if the process dies, so the mark is made to name the case. */
static oar_status run_marked(const trial *t, oar_predictor *predictor)
{
    char label[256];

    snprintf(label, sizeof label, "%s on %s, seed", op_name(t->drawn.op), t->place);
    _mark_point(label, (int)t->seed);
    return oar_predictor_run(predictor);
}

static void compute_expected(trial *t)
{
    oar_model *model = make_model(t, build_alone, t->operand_input_count);
    oar_predictor *host = test_predictor(model, TEST_OPTIONS(.places = "host", .threads = 1,
                                                             .disabled_passes = OAR_PASS_ALL,
                                                             .reuse = OAR_REUSE_NONE));

    for (size_t i = 0; i < t->operand_input_count; i++)
        ASSERT_OK(oar_predictor_set_input(host, i, &t->inputs[i]));
    ck_assert_msg(run_marked(t, host) == OAR_OK, "host fails on %s, seed %" PRIu64 ": %s",
                  op_name(t->drawn.op), t->seed, oar_last_error());
    t->expected = keep(t, test_result(host, 0));
    oar_predictor_destroy(host);
    oar_model_destroy(model);
}

/* A result of a few numbers can cancel to almost nothing by chance, and then the rounding of its
 * terms is no measure of the kernel. */
static double tolerance_of(const trial *t)
{
    const double tolerance = is_half(t->place) ? 4e-3 : 5e-5;
    return oar_shape_count(&t->expected.shape) < 8 ? 10 * tolerance : tolerance;
}

static int64_t worst_element(oar_tensor out, oar_tensor expected)
{
    int64_t worst = 0;
    double largest = 0;

    for (int64_t i = 0; i < oar_shape_count(&out.shape); i++) {
        const double given = test_element(out, i), difference = given - test_element(expected, i);
        if (isnan(given))
            return i;
        if (fabs(difference) > largest) {
            largest = fabs(difference);
            worst = i;
        }
    }
    return worst;
}

/* What is wrong with the result of two runs, or NULL. */
static const char *find_fault(trial *t, oar_predictor *predictor)
{
    if (run_marked(t, predictor) != OAR_OK)
        return oar__arena_text(&t->arena, "%s\n", oar_last_error());

    const oar_tensor out = keep(t, test_result(predictor, 0));
    const double error = test_error(out, t->expected);
    if (error > tolerance_of(t)) {
        const int64_t worst = worst_element(out, t->expected);
        return oar__arena_text(&t->arena, "error %g; element %" PRId64 " is %g, not %g\n%s", error,
                               worst, test_element(out, worst), test_element(t->expected, worst),
                               test_plan_text(predictor));
    }
    if (run_marked(t, predictor) != OAR_OK || !test_same_bits(test_result(predictor, 0), out))
        return oar__arena_text(&t->arena, "a second run differs\n%s", test_plan_text(predictor));
    return NULL;
}

static void count_placement(const trial *t, oar_predictor *predictor, tally *counts)
{
    /* An op that is fused with its lead-in has no step of its own. */
    const char *op = op_name(t->drawn.op);
    const oar_step_report *step =
        test_last_step(predictor, test_count_steps(predictor, op, NULL) ? op : "compute");
    const bool is_taken = test_is_on(step, t->place);

    counts->cases++;
    counts->taken += is_taken;
    counts->ordinary += t->drawn.is_ordinary;
    counts->ordinary_taken += t->drawn.is_ordinary && is_taken;
    if (t->drawn.is_ordinary && !is_taken)
        snprintf(counts->last_refusal, sizeof counts->last_refusal, "seed %" PRIu64 ": %s", t->seed,
                 step->reason);
}

static void report_fault(const trial *t, const char *fault)
{
    fprintf(stderr,
            "\nOARLOCK_TEST_PLACES=%s OARLOCK_TEST_OPS=%s OARLOCK_TEST_SEED=%" PRIu64
            " OARLOCK_TEST_CASES=1\n",
            t->place, op_name(t->drawn.op), t->seed);
    print_case(stderr, &t->drawn);
    fputs(fault, stderr);
}

static void run_on_place(trial *t, tally *counts)
{
    const size_t input_count = t->operand_input_count + DIRTY_INPUTS;
    const test_guard_side side = t->seed % 4 == 1 ? TEST_GUARD_BEFORE : TEST_GUARD_AFTER;
    test_guarded guarded[OAR_LENGTH(t->inputs) + 1];

    t->inputs[input_count - 2] = make_dirt(t, t->drawn.operands[0].shape);
    t->inputs[input_count - 1] = make_dirt(t, t->expected.shape);

    oar_model *model = make_model(t, build_in_dirty_storage, input_count);
    oar_predictor *predictor = test_predictor(
        model, TEST_OPTIONS(.places = t->place, .threads = 2, .disabled_passes = OAR_PASS_ALL));
    for (size_t i = 0; i < input_count; i++)
        guarded[i] = test_guard_input(predictor, i, t->inputs[i], side);
    guarded[input_count] = test_guard_output(predictor, 0, t->expected, side);

    const char *fault = find_fault(t, predictor);
    if (!fault)
        count_placement(t, predictor, counts);
    else if (++counts->failed <= MAX_FAILURES_SHOWN)
        report_fault(t, fault);

    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
    for (size_t i = 0; i <= input_count; i++)
        test_unguard(guarded[i]);
}

/* ---- Running all cases ---- */

static bool is_listed(oar_op op, const char *list)
{
    return strstr(oar__arena_text(test_arena(), ",%s,", list),
                  oar__arena_text(test_arena(), ",%s,", op_name(op)));
}

static bool is_chosen(oar_op op)
{
    const char *chosen = getenv("OARLOCK_TEST_OPS");
    return !chosen || !*chosen || is_listed(op, chosen);
}

static bool is_required(oar_op op, const char *place)
{
    for (size_t i = strstr(place, TEST_VECTOR_PLUGIN) ? 1 : 0; i < OAR_LENGTH(required_ops); i++)
        if (strstr(place, required_ops[i].plugin) == place && is_listed(op, required_ops[i].ops))
            return true;
    return false;
}

static bool op_conforms(oar_op op, const char *place)
{
    const char *verbosity = getenv("CK_VERBOSITY");
    tally counts = {0};

    for (uint64_t i = 0; i < seed_count(); i++) {
        trial t = {.place = place, .seed = first_seed() + i};

        ck_assert_msg(draw_case(op, t.seed, &t.drawn), "%s has no generator", op_name(op));
        make_operands(&t);
        compute_expected(&t);
        run_on_place(&t, &counts);
        oar__arena_clear(&t.arena);
    }

    /* Too few cases say nothing about the share. */
    const bool is_shirked = is_required(op, place) && counts.ordinary >= 8 &&
                            counts.ordinary_taken * 3 < counts.ordinary * 2;
    if (counts.failed || is_shirked || (verbosity && strcmp(verbosity, "verbose") == 0))
        fprintf(stderr, "%s on %s: %d wrong; it took %d of the other %d, and %d of %d ordinary\n",
                op_name(op), place, counts.failed, counts.taken, counts.cases,
                counts.ordinary_taken, counts.ordinary);
    if (is_shirked)
        fprintf(stderr, "  %s\n", counts.last_refusal);
    return !counts.failed && !is_shirked;
}

TEST_ON_EVERY_PLACE(every_op_agrees_with_host, place)
{
    const char *failed = "";
    int tested = 0;

    for (oar_op op = 0; op < OAR_OP_COUNT; op++) {
        if (op == OAR_OP_CONVERT || !is_chosen(op))
            continue;
        tested++;
        if (!op_conforms(op, place))
            failed = oar__arena_text(test_arena(), "%s %s", failed, op_name(op));
    }
    ck_assert_msg(tested > 0 && seed_count() > 0, "no case was chosen");
    ck_assert_msg(!*failed, "%s fails on:%s", place, failed);
}

/* It runs no whole model alone, so it is not among the places of every test. */
TEST_EACH(every_op_agrees_with_host_on_the_vector_plugin, unused,
          test_is_built(TEST_VECTOR_PLUGIN) && !getenv("OARLOCK_TEST_PLACES"))
{
    every_op_agrees_with_host_on(TEST_VECTOR_PLUGIN);
}
