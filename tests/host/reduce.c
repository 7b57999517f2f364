/* reduce and softmax. */
#include "host/cases.h"

/* ---- reduce ---- */

static op_case reduce_case(int32_t kind, oar_tensor x, uint32_t axes)
{
    op_case one = {OAR_OP_REDUCE, {.reduce = {kind, axes}}, {x}, .shape = x.shape};

    for (int32_t axis = 0; axis < x.shape.rank; axis++)
        if (axes >> axis & 1)
            one.shape.dims[axis] = 1;
    return one;
}

static void check_reduce(int32_t kind, oar_tensor x, uint32_t axes, oar_tensor expected)
{
    const op_case one = reduce_case(kind, x, axes);
    assert_elements(run_case(&one), expected);
}

static double reduce_formula(const op_case *one, const int64_t *at)
{
    const oar_tensor x = one->inputs[0];
    oar_shape reduced = x.shape;
    int64_t offset[OAR_MAX_RANK] = {0}, from[OAR_MAX_RANK];
    double sum = 0, product = 1, largest = -INFINITY, least = INFINITY;

    for (int32_t axis = 0; axis < x.shape.rank; axis++)
        reduced.dims[axis] /= one->shape.dims[axis];
    do {
        for (int32_t axis = 0; axis < x.shape.rank; axis++)
            from[axis] = at[axis] + offset[axis];
        const double term = element_at(x, from);
        sum += term;
        product *= term;
        largest = fmax(largest, term);
        least = fmin(least, term);
    } while (next_indices(&reduced, offset));

    const double values[] = {
        [OAR_REDUCE_SUM] = sum,         [OAR_REDUCE_MEAN] = sum / (double)oar_shape_count(&reduced),
        [OAR_REDUCE_MAX] = largest,     [OAR_REDUCE_MIN] = least,
        [OAR_REDUCE_PRODUCT] = product,
    };
    _Static_assert(OAR_LENGTH(values) == OAR_REDUCE_COUNT, "each kind has a formula");
    const double value = values[one->attrs.reduce.kind];
    return x.dtype == OAR_INT32 || x.dtype == OAR_INT64 ? trunc(value) : value;
}

TEST_EACH(reduce_takes_any_axes, kind, OAR_REDUCE_COUNT)
{
    static const struct {
        oar_dtype dtype;
        double tolerance, low_factor, high_factor; /* the factors keep a long product in range */
    } types[] = {{OAR_FLOAT32, 1e-7, 0.99, 1.01},
                 {OAR_FLOAT64, 1e-10, 0.99, 1.01},
                 {OAR_INT32, 0, -1, -1},
                 {OAR_INT64, 0, -1.4, 1.4}};
    const bool is_product = kind == OAR_REDUCE_PRODUCT;
    test_random random = {kind};

    for (int i = 0; i < case_count(); i++) {
        const size_t type = i % OAR_LENGTH(types);
        const oar_shape shape = random_shape(&random, 0, OAR_MAX_RANK);
        const oar_tensor x = random_tensor(&random, types[type].dtype, shape,
                                           is_product ? types[type].low_factor : -100,
                                           is_product ? types[type].high_factor : 90);
        const op_case one = reduce_case(kind, x, test_bits(&random) % (1U << shape.rank));

        assert_follows(&one, reduce_formula, types[type].tolerance);
    }
}

TEST(a_long_sum_loses_nothing)
{
    const float sum = 0.1f * (1 << 21); /* exact, being a power of two times the term */

    check_reduce(OAR_REDUCE_SUM, test_filled_tensor(TEST_SHAPE(2, 1 << 21), 0.1f), 2,
                 FLOATS(sum, sum));
    check_reduce(OAR_REDUCE_MEAN, test_filled_tensor(TEST_SHAPE(1 << 21, 2), 0.1f), 1,
                 FLOATS(0.1f, 0.1f));
}

TEST(integers_reduce_exactly_and_wrap)
{
    const int64_t big = (INT64_C(1) << 60) + 1;

    check_reduce(OAR_REDUCE_SUM, INT64S(big, big, 1), 1, INT64S(2 * big + 1));
    check_reduce(OAR_REDUCE_SUM, INT64S(INT64_MAX, 1), 1, INT64S(INT64_MIN));
    check_reduce(OAR_REDUCE_SUM, UINT8S(200, 100), 1, UINT8S(44));
    check_reduce(OAR_REDUCE_MEAN, INT64S(big, big + 2), 1, INT64S(big + 1));
    check_reduce(OAR_REDUCE_MEAN, INT32S(INT32_MAX, INT32_MAX), 1, INT32S(INT32_MAX));
    check_reduce(OAR_REDUCE_MEAN, INT8S(-128, -127), 1, INT8S(-127));
    check_reduce(OAR_REDUCE_MIN, INT64S(big + 1, big), 1, INT64S(big));
    check_reduce(OAR_REDUCE_PRODUCT, INT32S(3, -5, 7), 1, INT32S(-105));
}

TEST(no_elements_give_the_neutral_value)
{
    const oar_tensor expected[][OAR_REDUCE_COUNT] = {
        {FLOATS(0), FLOATS(NAN), FLOATS(-INFINITY), FLOATS(INFINITY), FLOATS(1)},
        {UINT8S(0), UINT8S(0), UINT8S(0), UINT8S(255), UINT8S(1)},
        {INT32S(0), INT32S(0), INT32S(INT32_MIN), INT32S(INT32_MAX), INT32S(1)},
        {INT64S(0), INT64S(0), INT64S(INT64_MIN), INT64S(INT64_MAX), INT64S(1)},
        {[OAR_REDUCE_MAX] = BOOLS(0), [OAR_REDUCE_MIN] = BOOLS(1)},
    };

    for (size_t type = 0; type < OAR_LENGTH(expected); type++)
        for (int32_t kind = 0; kind < OAR_REDUCE_COUNT; kind++) {
            const oar_tensor neutral = expected[type][kind];
            if (neutral.dtype)
                check_reduce(kind, (oar_tensor){neutral.dtype, {2, {0, 40}}, neutral.data}, 3,
                             neutral);
        }
}

TEST(max_and_min_keep_a_nan_wherever_it_is)
{
    for (int64_t at = 0; at < 600; at += 37) {
        const oar_tensor x = test_random_tensor(1, TEST_SHAPE(600));
        test_set_element(x, at, NAN);
        check_reduce(OAR_REDUCE_MAX, x, 1, FLOATS(NAN));
        check_reduce(OAR_REDUCE_MIN, x, 1, FLOATS(NAN));
    }
}

TEST(max_and_min_of_bools_are_any_and_all)
{
    oar_tensor x = BOOLS(0, 0, 0, 1, 1, 1);
    x.shape = TEST_SHAPE(3, 2);

    check_reduce(OAR_REDUCE_MAX, x, 2, BOOLS(0, 1, 1));
    check_reduce(OAR_REDUCE_MIN, x, 2, BOOLS(0, 0, 1));
}

/* ---- softmax ---- */

static op_case softmax_case(oar_tensor x, int32_t axis)
{
    return (op_case){OAR_OP_SOFTMAX, {.softmax = {axis}}, {x}, .shape = x.shape};
}

/* Of the current case, so that the formula need not add them up for each element. */
static oar_tensor sums_of_exp;

static double softmax_formula(const op_case *one, const int64_t *at)
{
    return exp(element_at(one->inputs[0], at)) / element_at(sums_of_exp, at);
}

TEST(softmax_takes_any_axis)
{
    test_random random = {1};

    for (int i = 0; i < case_count(); i++) {
        const oar_tensor x =
            random_tensor(&random, OAR_FLOAT32, random_shape(&random, 1, 5), -9, 9);
        const op_case one = softmax_case(x, (int32_t)test_between(&random, 0, x.shape.rank - 1));
        oar_shape others = x.shape;
        int64_t at[OAR_MAX_RANK] = {0};

        others.dims[one.attrs.softmax.axis] = 1;
        sums_of_exp = random_tensor(&random, OAR_FLOAT64, others, 0, 0);
        do
            ((double *)sums_of_exp.data)[position_of(&others, at)] += exp(element_at(x, at));
        while (next_indices(&x.shape, at));
        assert_follows(&one, softmax_formula, 3e-7);
    }
}

TEST(softmax_neither_overflows_nor_hides_a_nan)
{
    oar_tensor x = FLOATS(1e30f, 1e30f, -1e30f, -1e30f, -INFINITY, 5, NAN, 1);
    x.shape = TEST_SHAPE(4, 2);
    const op_case one = softmax_case(x, 1);

    assert_elements(run_case(&one), FLOATS(0.5f, 0.5f, 0.5f, 0.5f, 0, 1, NAN, NAN));
}

TEST(a_long_softmax_sums_to_1)
{
    const oar_tensor x = test_filled_tensor(TEST_SHAPE(1 << 20), -2);
    test_set_element(x, 0, 0);
    const op_case one = softmax_case(x, 0);

    ck_assert_double_eq_tol(test_element(run_case(&one), 0) * (1 + ((1 << 20) - 1) * exp(-2)), 1,
                            3e-7);
}
