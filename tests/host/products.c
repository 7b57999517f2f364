/* conv, conv_transpose and matmul.
 *
 * The random operands are small integers. Their sums are exact in any order, so the results must
 * be too. */
#include "host/cases.h"

static oar_tensor small_integers(test_random *random, const op_case *one, oar_shape shape)
{
    return whole_numbers(random, one->dtype, shape, -4, 5);
}

static oar_dtype random_dtype(test_random *random)
{
    return TEST_PICK(random, OAR_FLOAT32, OAR_FLOAT32, OAR_FLOAT64, OAR_INT32);
}

/* Mostly a few, sometimes none, and sometimes more than a tile. */
static int64_t random_size(test_random *random, int64_t least)
{
    return test_chance(random, 20) ? test_between(random, 60, 135) : test_between(random, least, 9);
}

/* ---- Epilogues ---- */

static void add_random_epilogue(test_random *random, op_case *one, int64_t channels)
{
    const bool is_real = one->dtype != OAR_INT32;

    one->attrs.epilogue.scale = is_real && test_chance(random, 50) ? -0.5f : 1;
    if (is_real && test_chance(random, 50))
        one->attrs.epilogue.activation = (oar_unary_attrs){OAR_UNARY_LEAKY_RELU, 0.25f, 0};
    if (test_chance(random, 50))
        one->inputs[OAR_PRODUCT_BIAS] = small_integers(random, one, TEST_SHAPE(channels));
    if (test_chance(random, 50))
        one->inputs[OAR_PRODUCT_RESIDUAL] = small_integers(random, one, one->shape);
}

static double after_epilogue(const op_case *one, double product, const int64_t *at, int64_t channel)
{
    const oar_tensor bias = one->inputs[OAR_PRODUCT_BIAS];
    const oar_tensor residual = one->inputs[OAR_PRODUCT_RESIDUAL];
    const double sum = one->attrs.epilogue.scale * product +
                       (bias.dtype ? test_element(bias, channel) : 0) +
                       (residual.dtype ? element_at(residual, at) : 0);

    return one->attrs.epilogue.activation.kind == OAR_UNARY_LEAKY_RELU && sum < 0 ? sum / 4 : sum;
}

/* ---- conv and conv_transpose ---- */

/* Finds the position of x that this tap joins to the output's `at`; false if there is none. */
static bool find_source(const op_case *one, const int64_t *at, const int64_t *tap, int64_t *from)
{
    const oar_window *window = &one->attrs.conv.window;

    for (int32_t axis = 2; axis < one->shape.rank; axis++) {
        const int64_t reach =
            tap[axis] * window->dilations[axis - 2] - window->pads_begin[axis - 2];
        const int64_t stride = window->strides[axis - 2];

        from[axis] =
            one->op == OAR_OP_CONV ? at[axis] * stride + reach : (at[axis] - reach) / stride;
        if (from[axis] < 0 || from[axis] >= one->inputs[0].shape.dims[axis] ||
            (one->op == OAR_OP_CONV_TRANSPOSE && from[axis] * stride + reach != at[axis]))
            return false;
    }
    return true;
}

static double conv_formula(const op_case *one, const int64_t *at)
{
    const oar_tensor x = one->inputs[OAR_PRODUCT_X], weight = one->inputs[OAR_PRODUCT_WEIGHT];
    const int64_t channels = x.shape.dims[1] / one->attrs.conv.groups;
    const int64_t filters = one->shape.dims[1] / one->attrs.conv.groups;
    oar_shape taps = weight.shape;
    int64_t tap[OAR_MAX_RANK] = {0}, from[OAR_MAX_RANK] = {at[0]}, in_weight[OAR_MAX_RANK];
    double sum = 0;

    taps.dims[0] = taps.dims[1] = 1;
    do {
        memcpy(in_weight, tap, sizeof tap);
        if (!find_source(one, at, tap, from))
            continue;
        for (int64_t channel = 0; channel < channels; channel++) {
            from[1] = at[1] / filters * channels + channel;
            in_weight[0] = one->op == OAR_OP_CONV ? at[1] : from[1];
            in_weight[1] = one->op == OAR_OP_CONV ? channel : at[1] % filters;
            sum += element_at(x, from) * element_at(weight, in_weight);
        }
    } while (next_indices(&taps, tap));
    return after_epilogue(one, sum, at, at[1]);
}

/* Fills in one axis of the window, and returns the output's size there, which may be none. */
static int64_t random_conv_axis(test_random *random, op_case *one, int32_t axis, int64_t size)
{
    oar_window *window = &one->attrs.conv.window;
    const int64_t slack = random_window(random, window, axis, size);

    if (one->op == OAR_OP_CONV)
        return slack / window->strides[axis] + 1;
    window->pads_begin[axis] -= test_chance(random, 20) ? 2 : 0;
    window->pads_end[axis] -= test_chance(random, 20) ? 2 : 0;
    return (size - 1) * window->strides[axis] +
           (window->sizes[axis] - 1) * window->dilations[axis] + 1 - window->pads_begin[axis] -
           window->pads_end[axis];
}

/* False if the case has no output, or would take the formula too long. */
static bool draw_conv(test_random *random, oar_op op, op_case *one)
{
    const int32_t rank = (int32_t)test_between(random, 3, 5);
    const int32_t groups = (int32_t)TEST_PICK(random, 1, 1, 2, 5);
    const int64_t batch = test_between(random, 1, 2);
    const bool is_depthwise = test_chance(random, 20);
    const int64_t channels = is_depthwise ? 1 : random_size(random, 0);
    const int64_t filters = is_depthwise ? 1 : random_size(random, 1);
    oar_shape x = {rank, {batch, groups * channels}};
    oar_shape weight = op == OAR_OP_CONV ? (oar_shape){rank, {groups * filters, channels}}
                                         : (oar_shape){rank, {groups * channels, filters}};

    *one = (op_case){op, {.conv = {.groups = groups}}, .shape = {rank, {batch, groups * filters}}};
    for (int32_t axis = 2; axis < rank; axis++) {
        const bool is_long = axis == rank - 1 && test_chance(random, 25);
        x.dims[axis] = test_between(random, 1, is_long ? 400 : 9);
        one->shape.dims[axis] = random_conv_axis(random, one, axis - 2, x.dims[axis]);
        weight.dims[axis] = one->attrs.conv.window.sizes[axis - 2];
        if (one->shape.dims[axis] < 1)
            return false;
    }
    if (oar_shape_count(&one->shape) * (channels + 1) * oar_shape_product(&weight, 2, rank) >
        2000000)
        return false;

    one->dtype = op == OAR_OP_CONV ? random_dtype(random) : OAR_FLOAT32;
    one->inputs[OAR_PRODUCT_X] = small_integers(random, one, x);
    one->inputs[OAR_PRODUCT_WEIGHT] = small_integers(random, one, weight);
    add_random_epilogue(random, one, groups * filters);
    return true;
}

TEST_EACH(convolutions_take_any_window_groups_and_epilogue, is_transposed, 2)
{
    test_random random = {is_transposed};
    op_case one;

    for (int done = 0; done < 2 * case_count();)
        if (draw_conv(&random, is_transposed ? OAR_OP_CONV_TRANSPOSE : OAR_OP_CONV, &one)) {
            assert_follows(&one, conv_formula, 0);
            done++;
        }
}

TEST(a_conv_of_an_empty_picture_is_its_bias)
{
    const op_case one = {
        OAR_OP_CONV,
        {.conv = {OAR_NO_EPILOGUE, test_window(2, 2, 1), 1}},
        {test_filled_tensor(TEST_SHAPE(1, 3, 0, 1), 0),
         test_filled_tensor(TEST_SHAPE(2, 3, 2, 2), 1), FLOATS(5, 7)},
        .shape = TEST_SHAPE(1, 2, 1, 2),
    };

    assert_elements(run_case(&one), FLOATS(5, 5, 7, 7));
}

/* ---- matmul ---- */

static double matmul_formula(const op_case *one, const int64_t *at)
{
    const oar_matmul_attrs *matmul = &one->attrs.matmul;
    const oar_tensor a = one->inputs[0], b = one->inputs[1];
    const int32_t rows = a.shape.rank - 2, columns = a.shape.rank - 1;
    const int32_t a_terms = matmul->transpose_a ? rows : columns;
    const int32_t b_terms = matmul->transpose_b ? columns : rows;
    int64_t in_a[OAR_MAX_RANK], in_b[OAR_MAX_RANK];
    double sum = 0;

    memcpy(in_a, at, sizeof in_a);
    memcpy(in_b, at, sizeof in_b);
    in_a[rows] = in_a[columns] = at[rows];
    in_b[rows] = in_b[columns] = at[columns];
    for (int64_t term = 0; term < a.shape.dims[a_terms]; term++) {
        in_a[a_terms] = in_b[b_terms] = term;
        sum += element_at(a, in_a) * element_at(b, in_b);
    }
    return after_epilogue(one, sum, at, at[columns]);
}

static oar_shape with_matrix(oar_shape batches, int64_t rows, int64_t columns, bool is_transposed)
{
    batches.dims[batches.rank++] = is_transposed ? columns : rows;
    batches.dims[batches.rank++] = is_transposed ? rows : columns;
    return batches;
}

TEST(matmul_broadcasts_and_transposes)
{
    test_random random = {1};

    for (int i = 0; i < 2 * case_count(); i++) {
        const oar_matmul_attrs matmul = {.transpose_a = i & 1, .transpose_b = i >> 1 & 1};
        const int64_t rows = random_size(&random, 1);
        const int64_t terms = random_size(&random, 0);
        const int64_t columns = random_size(&random, 1);
        const oar_shape most = {(int32_t)test_between(&random, 0, 3), {2, 3, 2}};
        const oar_shape a = random_broadcast(&random, most), b = random_broadcast(&random, most);
        oar_shape batches = {.rank = most.rank};

        for (int32_t axis = 0; axis < most.rank; axis++)
            batches.dims[axis] = OAR_MAX(a.dims[axis], b.dims[axis]);
        op_case one = {
            OAR_OP_MATMUL, {.matmul = matmul}, .shape = with_matrix(batches, rows, columns, false)};
        one.dtype = random_dtype(&random);
        one.inputs[0] =
            small_integers(&random, &one, with_matrix(a, rows, terms, matmul.transpose_a));
        one.inputs[1] =
            small_integers(&random, &one, with_matrix(b, terms, columns, matmul.transpose_b));
        add_random_epilogue(&random, &one, columns);
        assert_follows(&one, matmul_formula, 0);
    }
}

TEST(the_error_of_a_product_does_not_grow_with_its_length)
{
    const op_case one = {
        OAR_OP_MATMUL,
        {.matmul = {OAR_NO_EPILOGUE}},
        {test_filled_tensor(TEST_SHAPE(1, 1000000), 0.1),
         test_filled_tensor(TEST_SHAPE(1000000, 1), 0.7)},
        .shape = TEST_SHAPE(1, 1),
    };

    assert_follows(&one, matmul_formula, 2e-6);
}

static op_case dot_product(oar_tensor a, oar_tensor b)
{
    const int64_t terms = a.shape.dims[0];
    return (op_case){OAR_OP_MATMUL,
                     {.matmul = {OAR_NO_EPILOGUE}},
                     {shaped(a, TEST_SHAPE(1, terms)), shaped(b, TEST_SHAPE(terms, 1))},
                     .shape = TEST_SHAPE(1, 1)};
}

TEST(an_int32_product_is_exact_and_wraps)
{
    op_case one = dot_product(INT32S(INT32_MAX, 65536, 3), INT32S(1, 65536, -1));

    assert_elements(run_case(&one), INT32S(INT32_MAX - 3));
    one.inputs[OAR_PRODUCT_BIAS] = INT32S(5);
    assert_elements(run_case(&one), INT32S(INT32_MIN + 1));
}

TEST(an_int64_product_keeps_every_digit)
{
    const int64_t large = (INT64_C(1) << 60) + 1;
    op_case one = {OAR_OP_MATMUL,
                   {.matmul = {OAR_NO_EPILOGUE}},
                   {shaped(INT64S(large, 2, 3, 4), TEST_SHAPE(1, 2, 2)),
                    shaped(INT64S(1, 0, 5, -1, 0, 1, 1, 0), TEST_SHAPE(2, 2, 2))},
                   .shape = TEST_SHAPE(2, 2, 2)};

    assert_elements(run_case(&one), INT64S(large + 10, -2, 23, -4, 2, large, 4, 3));
    one.attrs.matmul.transpose_a = one.attrs.matmul.transpose_b = true;
    assert_elements(run_case(&one), INT64S(large, 5 * large - 3, 2, 6, 3, large, 4, 2));
}

TEST(a_float64_product_keeps_its_digits)
{
    const op_case one = dot_product(DOUBLES(1 + 0x1p-40, 0x1p-50), DOUBLES(1, 1));

    assert_elements(run_case(&one), DOUBLES(1 + 0x1p-40 + 0x1p-50));
}

TEST(an_infinity_reaches_only_its_own_row_and_column)
{
    test_random random = {2};
    const oar_tensor a = random_tensor(&random, OAR_FLOAT32, TEST_SHAPE(70, 70), 0, 1);
    const oar_tensor b = random_tensor(&random, OAR_FLOAT32, TEST_SHAPE(70, 70), 0, 1);
    const op_case one = {OAR_OP_MATMUL, {.matmul = {OAR_NO_EPILOGUE}}, {a, b}, .shape = a.shape};

    test_set_element(a, 75, INFINITY);
    test_set_element(b, 7, NAN);
    assert_follows(&one, matmul_formula, 2e-6);
}
