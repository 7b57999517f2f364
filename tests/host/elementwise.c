/* unary and binary, and ops that overwrite an operand. */
#include "host/cases.h"

#include "support/running.h"

/* ---- unary ---- */

static double unary_formula(const op_case *one, const int64_t *at)
{
    const double x = element_at(one->inputs[0], at);
    const double a = one->attrs.unary.alpha, b = one->attrs.unary.beta;
    const double gate = fmin(fmax(a * x + b, 0), 1);
    const double values[] = {
        [OAR_UNARY_IDENTITY] = x,
        [OAR_UNARY_LINEAR] = a * x + b,
        [OAR_UNARY_RELU] = fmax(x, 0),
        [OAR_UNARY_LEAKY_RELU] = x < 0 ? a * x : x,
        [OAR_UNARY_CLIP] = fmin(fmax(x, a), b),
        [OAR_UNARY_SIGMOID] = 1 / (1 + exp(-x)),
        [OAR_UNARY_HARD_SIGMOID] = gate,
        [OAR_UNARY_SWISH] = x / (1 + exp(-a * x)),
        [OAR_UNARY_HARD_SWISH] = x * gate,
        [OAR_UNARY_GELU] = x * (1 + erf(x / sqrt(2))) / 2,
        [OAR_UNARY_GELU_TANH] = x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * pow(x, 3)))) / 2,
        [OAR_UNARY_ELU] = x < 0 ? a * (exp(x) - 1) : x,
        [OAR_UNARY_SOFTPLUS] = x > 100 ? x : log(1 + exp(x)),
        [OAR_UNARY_TANH] = tanh(x),
        [OAR_UNARY_ERF] = erf(x),
        [OAR_UNARY_EXP] = exp(x),
        [OAR_UNARY_LOG] = log(x),
        [OAR_UNARY_SQRT] = sqrt(x),
        [OAR_UNARY_RECIPROCAL] = 1 / x,
        [OAR_UNARY_ABS] = fabs(x),
        [OAR_UNARY_FLOOR] = floor(x),
        [OAR_UNARY_CEIL] = ceil(x),
        [OAR_UNARY_ROUND] = isinf(x) ? x : x - remainder(x, 1),
        [OAR_UNARY_SIGN] = (x > 0) - (x < 0),
        [OAR_UNARY_SIN] = sin(x),
        [OAR_UNARY_COS] = cos(x),
        [OAR_UNARY_TAN] = tan(x),
        [OAR_UNARY_ASIN] = asin(x),
        [OAR_UNARY_ACOS] = acos(x),
        [OAR_UNARY_ATAN] = atan(x),
        [OAR_UNARY_SINH] = sinh(x),
        [OAR_UNARY_COSH] = cosh(x),
        [OAR_UNARY_ASINH] = asinh(x),
        [OAR_UNARY_ACOSH] = acosh(x),
        [OAR_UNARY_ATANH] = atanh(x),
    };
    _Static_assert(OAR_LENGTH(values) == OAR_UNARY_COUNT, "each kind has a formula");
    const double value = isnan(x) ? x : values[one->attrs.unary.kind];

    return one->inputs[0].dtype == OAR_FLOAT32 ? (float)value : value;
}

static void check_unary(int32_t kind, oar_tensor x)
{
    const op_case one = {OAR_OP_UNARY, {.unary = {kind, 0.2f, 0.7f}}, {x}, .shape = x.shape};
    assert_follows(&one, unary_formula, x.dtype == OAR_FLOAT32 ? 1e-6 : 1e-14);
}

TEST_EACH(unary_follows_its_formula, kind, OAR_UNARY_COUNT)
{
    test_random random = {kind};

    check_unary(kind, random_tensor(&random, OAR_FLOAT32, TEST_SHAPE(3, 11001), -8, 8));
    check_unary(kind, random_tensor(&random, OAR_FLOAT32, (oar_shape){0}, 1, 2));
    check_unary(kind, random_tensor(&random, OAR_FLOAT64, TEST_SHAPE(500), -8, 8));
}

TEST_EACH(unary_is_right_at_the_extremes, kind, OAR_UNARY_COUNT)
{
    check_unary(kind, FLOATS(NAN, INFINITY, -INFINITY, 0, -0.0f, FLT_MAX, -FLT_MAX, FLT_MIN, 88,
                             -88, 200, -200, 1e10f, -1e10f, 0.5f, 1.5f, -2.5f, 1, -1, NAN));
}

/* ---- binary ---- */

static op_case binary_case(int32_t kind, oar_tensor a, oar_tensor b)
{
    op_case one = {OAR_OP_BINARY, {.binary = {kind}}, {a, b}, .shape = a.shape};

    for (int32_t axis = 0; axis < a.shape.rank; axis++)
        one.shape.dims[axis] = OAR_MAX(a.shape.dims[axis], b.shape.dims[axis]);
    return one;
}

static void check_binary(int32_t kind, oar_tensor a, oar_tensor b, oar_tensor expected)
{
    const op_case one = binary_case(kind, a, b);
    assert_elements(run_case(&one), expected);
}

static double binary_formula(const op_case *one, const int64_t *at)
{
    const oar_dtype dtype = one->inputs[0].dtype;
    const double a = element_at(one->inputs[0], at), b = element_at(one->inputs[1], at);
    const int64_t i = (int64_t)a, j = (int64_t)b;
    const double doubled = b < 0 ? 0 : ldexp(a, (int)j);
    const double halved = floor(ldexp(a, b < 0 ? -64 : (int)-j));
    const double values[] = {
        [OAR_BINARY_ADD] = a + b,
        [OAR_BINARY_SUB] = a - b,
        [OAR_BINARY_MUL] = a * b,
        [OAR_BINARY_DIV] = a / b,
        [OAR_BINARY_MAX] = fmax(a, b),
        [OAR_BINARY_MIN] = fmin(a, b),
        [OAR_BINARY_POW] = pow(a, b),
        [OAR_BINARY_PRELU] = a < 0 ? a * b : a,
        [OAR_BINARY_MOD] = fmod(a, b) + (fmod(a, b) * b < 0 ? b : 0),
        [OAR_BINARY_REMAINDER] = fmod(a, b),
        [OAR_BINARY_AND] = (double)(i & j),
        [OAR_BINARY_OR] = (double)(i | j),
        [OAR_BINARY_XOR] = (double)(i ^ j),
        [OAR_BINARY_SHIFT_LEFT] = doubled,
        [OAR_BINARY_SHIFT_RIGHT] = halved,
    };
    _Static_assert(OAR_LENGTH(values) == OAR_BINARY_COUNT, "each kind has a formula");
    const double value = values[one->attrs.binary.kind];

    if (dtype == OAR_FLOAT32 || dtype == OAR_FLOAT64)
        return value;
    const int64_t whole = isfinite(value) ? (int64_t)value : 0;
    return dtype == OAR_INT8 ? (int8_t)whole : dtype == OAR_UINT8 ? (uint8_t)whole : (double)whole;
}

TEST_EACH(binary_broadcasts_and_follows_its_formula, kind, OAR_BINARY_COUNT)
{
    static const oar_dtype dtypes[] = {OAR_FLOAT32, OAR_FLOAT64, OAR_INT8,
                                       OAR_UINT8,   OAR_INT32,   OAR_INT64};
    test_random random = {kind};

    for (int i = 0; i < case_count() / 2; i++) {
        const size_t first = kind >= OAR_BINARY_AND ? 2 : 0; /* floats have no bits */
        const oar_dtype dtype = dtypes[first + i % (OAR_LENGTH(dtypes) - first)];
        const double low = dtype == OAR_UINT8 ? 0 : -7;
        const oar_shape shape = random_shape(&random, 0, OAR_MAX_RANK);
        const oar_tensor a =
            random_tensor(&random, dtype, random_broadcast(&random, shape), low, 7);
        const oar_tensor b =
            random_tensor(&random, dtype, random_broadcast(&random, shape), low, 7);
        const op_case one = binary_case(kind, a, b);

        assert_follows(&one, binary_formula, dtype == OAR_FLOAT32 ? 2e-7 : 0);
    }
}

TEST(max_and_min_keep_a_nan_from_either_side)
{
    const oar_tensor a = FLOATS(NAN, 1, -INFINITY, NAN, 2), b = FLOATS(1, NAN, INFINITY, NAN, 3);

    check_binary(OAR_BINARY_MAX, a, b, FLOATS(NAN, NAN, INFINITY, NAN, 3));
    check_binary(OAR_BINARY_MIN, a, b, FLOATS(NAN, NAN, -INFINITY, NAN, 2));
}

TEST(integers_wrap_around)
{
    check_binary(OAR_BINARY_ADD, INT64S(INT64_MAX), INT64S(1), INT64S(INT64_MIN));
    check_binary(OAR_BINARY_SUB, INT32S(INT32_MIN), INT32S(1), INT32S(INT32_MAX));
    check_binary(OAR_BINARY_MUL, INT32S(65536, INT32_MAX), INT32S(65537, 2), INT32S(65536, -2));
    check_binary(OAR_BINARY_POW, INT64S(2, 2, -1), INT64S(63, INT64_MAX, INT64_MIN),
                 INT64S(INT64_MIN, 0, 1));
    check_binary(OAR_BINARY_PRELU, INT64S(INT64_MIN), INT64S(-1), INT64S(INT64_MIN));
}

TEST(integer_division_never_traps)
{
    check_binary(OAR_BINARY_DIV, INT64S(INT64_MIN, 5, -7, 7), INT64S(-1, 0, 2, -2),
                 INT64S(INT64_MIN, 0, -3, -3));
    check_binary(OAR_BINARY_DIV, INT32S(INT32_MIN, 5), INT32S(-1, 0), INT32S(INT32_MIN, 0));
    check_binary(OAR_BINARY_MOD, INT64S(INT64_MIN, 5, -7, 7), INT64S(-1, 0, 3, -3),
                 INT64S(0, 0, 2, -2));
    check_binary(OAR_BINARY_REMAINDER, INT64S(INT64_MIN, 5, -7, 7), INT64S(-1, 0, 3, -3),
                 INT64S(0, 0, -1, 1));
}

TEST(a_wild_shift_leaves_only_the_sign)
{
    check_binary(OAR_BINARY_SHIFT_LEFT, INT64S(1), INT64S(63, 64, -1), INT64S(INT64_MIN, 0, 0));
    check_binary(OAR_BINARY_SHIFT_LEFT, INT32S(1), INT32S(31, 32, 65), INT32S(INT32_MIN, 0, 0));
    check_binary(OAR_BINARY_SHIFT_RIGHT, UINT8S(255), UINT8S(7, 8, 200), UINT8S(1, 0, 0));
    check_binary(OAR_BINARY_SHIFT_RIGHT, INT64S(INT64_MIN, INT64_MAX), INT64S(64), INT64S(-1, 0));
}

TEST(int64_is_exact_beyond_what_a_double_holds)
{
    const int64_t big = (INT64_C(1) << 60) + 1;

    check_binary(OAR_BINARY_ADD, INT64S(big), INT64S(2), INT64S(big + 2));
    check_binary(OAR_BINARY_DIV, INT64S(3 * big), INT64S(3), INT64S(big));
    check_binary(OAR_BINARY_MAX, INT64S(big - 1, big), INT64S(big, big - 1), INT64S(big, big));
    check_binary(OAR_BINARY_POW, INT64S(3), INT64S(39), INT64S(INT64_C(4052555153018976267)));
}

TEST(bools_take_logic_and_their_max_and_min_are_or_and_and)
{
    check_binary(OAR_BINARY_AND, BOOLS(0, 0, 1, 1), BOOLS(0, 1, 0, 1), BOOLS(0, 0, 0, 1));
    check_binary(OAR_BINARY_OR, BOOLS(0, 0, 1, 1), BOOLS(0, 1, 0, 1), BOOLS(0, 1, 1, 1));
    check_binary(OAR_BINARY_XOR, BOOLS(0, 0, 1, 1), BOOLS(0, 1, 0, 1), BOOLS(0, 1, 1, 0));
    check_binary(OAR_BINARY_MAX, BOOLS(0, 0, 1, 1), BOOLS(0, 1, 0, 1), BOOLS(0, 1, 1, 1));
    check_binary(OAR_BINARY_MIN, BOOLS(0, 0, 1, 1), BOOLS(0, 1, 0, 1), BOOLS(0, 0, 0, 1));
}

TEST(arithmetic_on_other_types_is_declined_with_the_reason)
{
    const oar_tensor half = HALVES(0);
    const op_case add = binary_case(OAR_BINARY_ADD, half, half);
    const op_case bitwise = binary_case(OAR_BINARY_XOR, FLOATS(1), FLOATS(1));

    assert_declined(&bitwise, "xor does not take float32");
    assert_declined(&add, "add does not take float16");
    assert_declined(
        &(op_case){OAR_OP_UNARY, {.unary = {OAR_UNARY_EXP}}, {half}, .shape = half.shape},
        "unary does not take float16");
}

/* ---- In place ---- */

static void build_chain(test_network *net)
{
    oar_graph *graph = net->graph;
    const oar_value *x = net->inputs[0];
    const oar_value *y = oar__softmax(graph, oar__unary(graph, OAR_UNARY_TANH, x), 1);

    y = oar__binary(graph, OAR_BINARY_DIV, x, y);
    y = oar__binary(graph, OAR_BINARY_MUL, y, y);
    y = oar__cast(graph, oar__cast(graph, y, OAR_INT32), OAR_FLOAT32);
    y = oar__unary(graph, OAR_UNARY_SQRT, y);
    test_output(net, oar__binary(graph, OAR_BINARY_SUB, y, x));
}

TEST(overwriting_an_operand_changes_no_bit)
{
    const oar_tensor x = test_random_tensor(1, TEST_SHAPE(3, 50, 301));
    oar_model *model = test_model(&(test_recipe){.build = build_chain});
    oar_predictor *apart = test_reference(model, NULL, &x);
    oar_predictor *in_place = test_predict(model, TEST_OPTIONS(.places = "host", .threads = 3), &x);

    ck_assert_uint_lt(test_plan(in_place)->buffers.bytes, 2 * sizeof(float[3][50][301]));
    ck_assert(test_same_bits(test_result(in_place, 0), test_result(apart, 0)));
    oar_predictor_destroy(in_place);
    oar_predictor_destroy(apart);
    oar_model_destroy(model);
}
