/* top_k and cumsum, which run along one axis. */
#include "host/cases.h"

static const oar_dtype numbers[] = {OAR_FLOAT32, OAR_FLOAT64, OAR_INT8,
                                    OAR_UINT8,   OAR_INT32,   OAR_INT64};

/* ---- top_k ---- */

static op_case top_k_case(oar_tensor x, int32_t axis, int64_t k, bool takes_smallest)
{
    op_case one = {OAR_OP_TOP_K, {.top_k = {axis, takes_smallest}}, {x}, .shape = x.shape};

    one.shape.dims[axis] = k;
    return one;
}

/* Every element that is picked has exactly as many ahead of it as its rank says. */
static void check_ranks(const op_case *one)
{
    const oar_tensor x = one->inputs[0], values = run_case(one), positions = run_output(one, 1);
    const int32_t axis = one->attrs.top_k.axis;
    const double sign = one->attrs.top_k.takes_smallest ? -1 : 1;
    int64_t at[OAR_MAX_RANK] = {0}, from[OAR_MAX_RANK];

    do {
        const int64_t position = (int64_t)element_at(positions, at);
        const double value = element_at(values, at);
        int64_t ahead = 0;

        memcpy(from, at, sizeof from);
        for (from[axis] = 0; from[axis] < x.shape.dims[axis]; from[axis]++) {
            const double other = element_at(x, from);
            ahead += sign * other > sign * value || (other == value && from[axis] < position);
        }
        from[axis] = position;
        if (ahead != at[axis] || element_at(x, from) != value)
            ck_abort_msg("%g, from position %d, has rank %d", value, (int)position, (int)at[axis]);
    } while (next_indices(&one->shape, at));
}

TEST_EACH(top_k_ranks_along_any_axis, takes_smallest, 2)
{
    test_random random = {takes_smallest};

    for (int i = 0; i < case_count(); i++) {
        const oar_shape shape = random_shape(&random, 1, 4);
        const oar_dtype dtype = numbers[i % OAR_LENGTH(numbers)];
        const oar_tensor x = random_tensor(&random, dtype, shape, dtype == OAR_UINT8 ? 0 : -40, 40);
        const int32_t axis = (int32_t)test_between(&random, 0, shape.rank - 1);
        const int64_t wanted = TEST_PICK(&random, 1, 2, 5, 40, 300);
        const int64_t k =
            OAR_MIN(OAR_MIN(wanted, shape.dims[axis]), 1000000 / oar_shape_count(&shape));
        const op_case one = top_k_case(x, axis, k, takes_smallest);

        check_ranks(&one);
    }
}

static void check_order(oar_tensor x, bool takes_smallest, oar_tensor positions)
{
    const op_case one = top_k_case(x, 0, positions.shape.dims[0], takes_smallest);
    assert_elements(run_output(&one, 1), positions);
}

TEST(a_nan_ranks_highest_and_the_zeros_tie)
{
    const oar_tensor x = FLOATS(-0.0f, -NAN, INFINITY, 0, -INFINITY, NAN, -0.0f);

    check_order(x, false, INT64S(1, 5, 2, 0, 3, 6, 4));
    check_order(x, true, INT64S(4, 0, 3, 6, 2, 1, 5));
}

TEST(top_k_tells_all_integers_apart)
{
    const oar_tensor x = INT64S(INT64_MAX - 1, INT64_MIN, INT64_MAX, INT64_MIN + 1);

    check_order(x, false, INT64S(2, 0, 3, 1));
    check_order(x, true, INT64S(1, 3, 0));
    check_order(BOOLS(0, 1, 1, 0), false, INT64S(1));
}

TEST(a_long_row_is_sorted)
{
    const int64_t size = 200003; /* a prime, so that the multiples of any step are a permutation */
    const oar_tensor x = test_filled_tensor(TEST_SHAPE(size), 0);
    const op_case one = top_k_case(x, 0, size, true);

    for (int64_t i = 0; i < size; i++)
        test_set_element(x, i, (double)(i * 7919 % size));

    const oar_tensor sorted = run_case(&one);
    for (int64_t i = 0; i < size; i++)
        if (test_element(sorted, i) != (double)i)
            ck_abort_msg("element %d is %g", (int)i, test_element(sorted, i));
}

/* ---- cumsum ---- */

TEST(each_running_sum_is_the_one_before_and_its_element)
{
    test_random random = {3};

    for (int i = 0; i < case_count(); i++) {
        const oar_shape shape = random_shape(&random, 1, 5);
        const oar_dtype dtype = TEST_PICK(&random, OAR_FLOAT32, OAR_FLOAT64, OAR_INT32, OAR_INT64);
        const oar_tensor x = whole_numbers(&random, dtype, shape, -9, 9);
        const int32_t axis = (int32_t)test_between(&random, 0, shape.rank - 1);
        const int64_t step = oar_shape_product(&shape, axis + 1, shape.rank);
        const oar_tensor y =
            run_case(&(op_case){OAR_OP_CUMSUM, {.cumsum = {axis}}, {x}, .shape = shape});

        for (int64_t at = 0; at < oar_shape_count(&shape); at++) {
            const double before = at / step % shape.dims[axis] ? test_element(y, at - step) : 0;
            if (test_element(y, at) != before + test_element(x, at))
                ck_abort_msg("element %d of case %d is wrong", (int)at, i);
        }
    }
}

static oar_tensor cumsum_of(oar_tensor x)
{
    return run_case(&(op_case){OAR_OP_CUMSUM, .inputs = {x}, .shape = x.shape});
}

TEST(running_sums_lose_nothing_and_wrap)
{
    assert_elements(cumsum_of(FLOATS(0x1p24f, 1, 1, NAN, 1)),
                    FLOATS(0x1p24f, 0x1p24f, 0x1p24f + 2, NAN, NAN));
    assert_elements(cumsum_of(INT64S(INT64_MAX, 1, 1)),
                    INT64S(INT64_MAX, INT64_MIN, INT64_MIN + 1));
    assert_elements(cumsum_of(UINT8S(200, 100)), UINT8S(200, 44));
}
