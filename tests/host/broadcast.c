/* compare, select, quantize and dequantize. */
#include "host/cases.h"

/* A case of `count` operands that broadcast, each of whole numbers that any type can hold. */
static op_case random_case(test_random *random, oar_op op, const oar_dtype *dtypes, size_t count)
{
    const oar_shape most = random_shape(random, 0, 6);
    op_case one = {.op = op, .shape.rank = most.rank};

    for (size_t i = 0; i < count; i++) {
        const oar_shape shape = random_broadcast(random, most);
        one.inputs[i] = whole_numbers(random, dtypes[i], shape, 0, dtypes[i] == OAR_BOOL ? 1 : 4);
        for (int32_t axis = 0; axis < most.rank; axis++)
            one.shape.dims[axis] = OAR_MAX(one.shape.dims[axis], shape.dims[axis]);
    }
    return one;
}

static oar_dtype random_dtype(test_random *random)
{
    return TEST_PICK(random, OAR_FLOAT32, OAR_FLOAT64, OAR_INT8, OAR_UINT8, OAR_INT32, OAR_INT64,
                     OAR_BOOL);
}

/* ---- compare and select ---- */

static double compare_formula(const op_case *one, const int64_t *at)
{
    const double a = element_at(one->inputs[0], at), b = element_at(one->inputs[1], at);
    const bool values[] = {[OAR_COMPARE_EQUAL] = a == b,
                           [OAR_COMPARE_NOT_EQUAL] = a != b,
                           [OAR_COMPARE_LESS] = a < b,
                           [OAR_COMPARE_LESS_EQUAL] = a <= b};
    return values[one->attrs.compare.kind];
}

TEST_EACH(compare_broadcasts, kind, OAR_COMPARE_COUNT)
{
    test_random random = {kind};

    for (int i = 0; i < case_count() / 2; i++) {
        const oar_dtype dtype = random_dtype(&random);
        op_case one = random_case(&random, OAR_OP_COMPARE, (oar_dtype[]){dtype, dtype}, 2);

        one.attrs.compare.kind = kind;
        assert_follows(&one, compare_formula, 0);
    }
}

static oar_tensor compare(int32_t kind, oar_tensor a, oar_tensor b)
{
    return run_case(&(op_case){OAR_OP_COMPARE, {.compare = {kind}}, {a, b}, .shape = a.shape});
}

TEST(compare_goes_by_value_and_not_by_bits)
{
    const oar_tensor a = FLOATS(NAN, NAN, 0, -2), b = FLOATS(NAN, 1, -0.0f, -1);

    assert_elements(compare(OAR_COMPARE_EQUAL, a, b), BOOLS(0, 0, 1, 0));
    assert_elements(compare(OAR_COMPARE_NOT_EQUAL, a, b), BOOLS(1, 1, 0, 1));
    assert_elements(compare(OAR_COMPARE_LESS_EQUAL, a, b), BOOLS(0, 0, 1, 1));
    assert_elements(compare(OAR_COMPARE_LESS, HALVES(0xc000, 0x8000), HALVES(0xbc00, 0)),
                    BOOLS(1, 0));
    assert_elements(compare(OAR_COMPARE_LESS, INT64S(INT64_MAX - 1, -1), INT64S(INT64_MAX)),
                    BOOLS(1, 1));
}

static double select_formula(const op_case *one, const int64_t *at)
{
    return element_at(one->inputs[element_at(one->inputs[0], at) != 0 ? 1 : 2], at);
}

TEST(select_broadcasts_all_three)
{
    test_random random = {1};

    for (int i = 0; i < case_count(); i++) {
        const oar_dtype dtype = random_dtype(&random);
        const op_case one =
            random_case(&random, OAR_OP_SELECT, (oar_dtype[]){OAR_BOOL, dtype, dtype}, 3);

        assert_follows(&one, select_formula, 0);
    }
}

TEST(select_keeps_the_bits)
{
    const op_case one = {OAR_OP_SELECT, .inputs = {BOOLS(1, 0), HALVES(0x7c01), HALVES(1, 0x8000)},
                         .shape = TEST_SHAPE(2)};

    assert_elements(run_case(&one), HALVES(0x7c01, 0x8000));
}

/* ---- quantize and dequantize ---- */

static double quantization_formula(const op_case *one, const int64_t *at)
{
    const oar_quantize_attrs *quantize = &one->attrs.quantize;
    const double x = element_at(one->inputs[0], at), scale = element_at(one->inputs[1], at);
    const double zero_point = element_at(one->inputs[2], at);

    if (one->op == OAR_OP_DEQUANTIZE)
        return (float)((x - zero_point) * scale);
    return fmin(fmax((double)nearbyintf((float)(x / scale)) + zero_point, quantize->least),
                quantize->most);
}

TEST_EACH(scales_and_zero_points_broadcast, is_back, 2)
{
    test_random random = {is_back};

    for (int i = 0; i < case_count(); i++) {
        const oar_dtype dtype = TEST_PICK(&random, OAR_INT8, OAR_UINT8, OAR_INT32);
        const int32_t least = dtype == OAR_UINT8 ? 0 : -127;
        const oar_shape shape = random_shape(&random, 0, 5),
                        part = random_broadcast(&random, shape);
        op_case one = {is_back ? OAR_OP_DEQUANTIZE : OAR_OP_QUANTIZE,
                       {.quantize = {least, least + 254, 0}},
                       .shape = shape};

        one.inputs[0] = random_tensor(&random, is_back ? dtype : OAR_FLOAT32, shape, least, 127);
        one.inputs[1] = random_tensor(&random, OAR_FLOAT32, part, 0.1, 2);
        one.inputs[2] = random_tensor(&random, dtype, part, least, 127);
        assert_follows(&one, quantization_formula, 0);
    }
}

TEST(quantize_rounds_before_it_adds_the_zero_point_and_saturates)
{
    const oar_tensor x = FLOATS(1, 3, 5, -1, -5, NAN, INFINITY, -1e30f);
    op_case one = {
        OAR_OP_QUANTIZE, {.quantize = {-127, 127, 0}}, {x, FLOATS(2), INT8S(1)}, .shape = x.shape};

    assert_elements(run_case(&one), INT8S(1, 3, 3, 1, -1, 1, 127, -127));
    one.attrs.quantize = (oar_quantize_attrs){INT32_MIN, INT32_MAX, .rounds_away = 1};
    one.inputs[2] = INT32S(1);
    assert_elements(run_case(&one), INT32S(2, 3, 4, 0, -2, 1, INT32_MAX, INT32_MIN));
}

TEST(dequantize_does_not_overflow)
{
    const op_case one = {OAR_OP_DEQUANTIZE,
                         .inputs = {INT32S(INT32_MIN), FLOATS(1), INT32S(1 << 30)},
                         .shape = TEST_SHAPE(1)};

    assert_elements(run_case(&one), FLOATS(-0x3p30f));
}
