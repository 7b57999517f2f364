/* cast. */
#include "host/cases.h"

static oar_tensor cast(oar_tensor x, oar_dtype dtype)
{
    return run_case(&(op_case){OAR_OP_CAST, .inputs = {x}, .shape = x.shape, .dtype = dtype});
}

static void check_cast(oar_tensor x, oar_tensor expected)
{
    assert_elements(cast(x, expected.dtype), expected);
}

TEST_EACH(small_numbers_survive_every_pair_of_types, index, OAR_BOOL)
{
    const oar_dtype from = OAR_FLOAT32 + index;
    test_random random = {index};

    for (oar_dtype to = OAR_FLOAT32; to <= OAR_BOOL; to++) {
        const bool has_bool = from == OAR_BOOL || to == OAR_BOOL;
        const bool has_sign = !has_bool && from != OAR_UINT8 && to != OAR_UINT8;
        const oar_tensor x = random_tensor(&random, OAR_INT32, TEST_SHAPE(to == from ? 40001 : 300),
                                           has_sign ? -128 : 0, has_bool ? 1 : 127);
        check_cast(cast(cast(x, from), to), x);
    }
}

TEST(floats_become_integers_toward_zero_and_saturate)
{
    const oar_tensor x = FLOATS(1.9f, -1.9f, NAN, INFINITY, -INFINITY, 300, 0x1p31f, 0x1p63f);

    check_cast(x, INT8S(1, -1, 0, 127, -128, 127, 127, 127));
    check_cast(x, UINT8S(1, 0, 0, 255, 0, 255, 255, 255));
    check_cast(x, INT32S(1, -1, 0, INT32_MAX, INT32_MIN, 300, INT32_MAX, INT32_MAX));
    check_cast(x, INT64S(1, -1, 0, INT64_MAX, INT64_MIN, 300, INT64_C(1) << 31, INT64_MAX));
    check_cast(DOUBLES(0x1p63 - 1024, -0x1p63), INT64S(INT64_MAX - 1023, INT64_MIN));
}

TEST(narrower_integers_wrap)
{
    const oar_tensor x = INT64S(INT64_MAX, INT64_MIN, 384, -129);

    check_cast(x, INT32S(-1, 0, 384, -129));
    check_cast(x, INT8S(-1, 0, -128, 127));
    check_cast(x, UINT8S(255, 0, 128, 127));
    check_cast(INT8S(-1), UINT8S(255));
}

TEST(anything_but_zero_is_true)
{
    check_cast(DOUBLES(0, -0.0, 0.25, DBL_MIN, NAN, -INFINITY), BOOLS(0, 0, 1, 1, 1, 1));
    check_cast(INT64S(0, 256, INT64_MIN), BOOLS(0, 1, 1));
}

TEST(a_large_integer_is_rounded_once)
{
    /* Each lies just above a tie, onto which a double would round it. */
    const int64_t one = INT64_C(1) << 62;

    check_cast(INT64S(one + (one >> 24) + 1), FLOATS(0x1.000002p62f));
    check_cast(cast(INT64S(one + (one >> 8) + 1, -one - (one >> 8) - 1, one + (one >> 8), INT64_MAX,
                           INT64_MIN),
                    OAR_BFLOAT16),
               FLOATS(0x1.02p62f, -0x1.02p62f, 0x1p62f, 0x1p63f, -0x1p63f));
}

/* ---- Every 16-bit float ---- */

typedef struct half_format {
    oar_dtype dtype;
    int fraction_bits, bias;
    uint16_t infinity;
} half_format;

static const half_format formats[] = {{OAR_FLOAT16, 10, 15, 0x7c00},
                                      {OAR_BFLOAT16, 7, 127, 0x7f80}};

/* The value of these bits by IEEE 754, as if no exponent were set aside for infinity. */
static double value_of(const half_format *format, int bits)
{
    const int exponent = (bits & 0x7fff) >> format->fraction_bits;
    const double fraction = ldexp(bits % (1 << format->fraction_bits), -format->fraction_bits);
    const double size =
        exponent ? ldexp(1 + fraction, exponent - format->bias) : ldexp(fraction, 1 - format->bias);
    return bits & 0x8000 ? -size : size;
}

TEST_EACH(every_half_widens_exactly, index, OAR_LENGTH(formats))
{
    static uint16_t halves[0x10000];
    static float values[0x10000];
    const half_format *format = &formats[index];

    for (int bits = 0; bits < 0x10000; bits++) {
        const int size = bits & 0x7fff;
        const double value = value_of(format, bits);
        halves[bits] = bits;
        values[bits] = size > format->infinity    ? NAN
                       : size == format->infinity ? value * INFINITY
                                                  : value;
    }
    check_cast((oar_tensor){format->dtype, TEST_SHAPE(0x10000), halves},
               (oar_tensor){OAR_FLOAT32, TEST_SHAPE(0x10000), values});
}

/* Casts each finite half, the tie above it, and the tie's two neighbours in `dtype`. */
static void check_rounding(const half_format *format, oar_dtype dtype, int sign)
{
    static uint16_t expected[4 * 0x8000];
    const oar_tensor x =
        random_tensor(&(test_random){0}, dtype, TEST_SHAPE(4 * format->infinity), 0, 0);

    for (int i = 0; i < format->infinity; i++) {
        const int bits = sign | i;
        const double low = value_of(format, bits), high = value_of(format, bits + 1);
        const double tie = (low + high) / 2;
        const bool is_double = dtype == OAR_FLOAT64;
        const struct {
            double value;
            int bits;
        } points[] = {
            {low, bits},
            {is_double ? nextafter(tie, low) : nextafterf((float)tie, (float)low), bits},
            {tie, bits + bits % 2},
            {is_double ? nextafter(tie, high) : nextafterf((float)tie, (float)high), bits + 1},
        };
        for (int point = 0; point < 4; point++) {
            test_set_element(x, 4 * i + point, points[point].value);
            expected[4 * i + point] = points[point].bits;
        }
    }
    check_cast(x, (oar_tensor){format->dtype, x.shape, expected});
}

TEST_EACH(halves_round_to_the_nearest_with_ties_to_even, index, OAR_LENGTH(formats))
{
    for (int sign = 0; sign <= 0x8000; sign += 0x8000) {
        check_rounding(&formats[index], OAR_FLOAT32, sign);
        check_rounding(&formats[index], OAR_FLOAT64, sign);
    }
}

TEST_EACH(halves_keep_nan_and_overflow_to_infinity, index, OAR_LENGTH(formats))
{
    const oar_tensor full_nans = VECTOR(OAR_FLOAT32, uint32_t, 0x7fffffff, 0xff800001);
    const oar_dtype dtype = formats[index].dtype;

    check_cast(cast(full_nans, dtype), FLOATS(NAN, NAN));
    check_cast(cast(DOUBLES(NAN, INFINITY, -DBL_MAX, FLT_MAX, DBL_MIN, -DBL_MIN), dtype),
               FLOATS(NAN, INFINITY, -INFINITY, INFINITY, 0, -0.0f));
}
