/* random. */
#include "host/cases.h"

#define BINS 16

static oar_tensor draw(int64_t seed, int64_t step, int64_t stream, int64_t count)
{
    return run_case(&(op_case){.op = OAR_OP_RANDOM,
                               .attrs.random = {stream},
                               .inputs = {INT64S(seed, step)},
                               .shape = TEST_SHAPE(count),
                               .dtype = OAR_FLOAT32});
}

TEST(the_bits_are_those_of_splitmix64)
{
    /* The generator's well-known first outputs for the seed 1234567. */
    static const uint64_t published[] = {6457827717110365317u, 3203168211198807973u,
                                         9817491932198370423u, 4593380528125082431u,
                                         16408922859458223821u};

    for (size_t i = 0; i < OAR_LENGTH(published); i++)
        ck_assert_uint_eq(oar_random_bits(1234567, i), published[i]);
}

/* Steps the generator from `state`, as it is usually written, and gives output number `index`. */
static uint64_t splitmix64(uint64_t state, int64_t index)
{
    for (int64_t i = 0; i <= index; i++)
        state += 0x9e3779b97f4a7c15;
    state = (state ^ (state >> 30)) * 0xbf58476d1ce4e5b9;
    state = (state ^ (state >> 27)) * 0x94d049bb133111eb;
    return state ^ (state >> 31);
}

TEST(a_number_is_the_top_24_bits_of_the_sequence_of_its_seed_step_and_stream)
{
    const uint64_t key = splitmix64(splitmix64(splitmix64(0, 7), 300), 5);
    const oar_tensor numbers = draw(7, 300, 5, 100);

    for (int64_t i = 0; i < 100; i++)
        ck_assert_double_eq(test_element(numbers, i), ldexp(splitmix64(key, i) >> 40, -24));
}

/* Pairs of numbers should fill a square evenly. With 255 degrees of freedom, chi-squared lies
 * between these bounds in all but one of 50,000 tries. */
static void assert_even_and_unrelated(const float *a, const float *b, int64_t count)
{
    const double expected = (double)count / (BINS * BINS);
    int counts[BINS * BINS] = {0};
    double chi_squared = 0;

    for (int64_t i = 0; i < count; i++) {
        if (!(a[i] >= 0 && a[i] < 1 && b[i] >= 0 && b[i] < 1))
            ck_abort_msg("%g or %g is out of range", a[i], b[i]);
        counts[(int)(a[i] * BINS) * BINS + (int)(b[i] * BINS)]++;
    }
    for (size_t i = 0; i < OAR_LENGTH(counts); i++)
        chi_squared += pow(counts[i] - expected, 2) / expected;
    ck_assert_double_gt(chi_squared, 169);
    ck_assert_double_lt(chi_squared, 364);
}

TEST(numbers_are_uniform_and_unrelated_across_positions_seeds_steps_and_streams)
{
    const int64_t count = 100000;
    const float *numbers = draw(0, 0, 0, count).data;

    assert_even_and_unrelated(numbers, numbers + 1, count - 1);
    assert_even_and_unrelated(numbers, draw(1, 0, 0, count).data, count);
    assert_even_and_unrelated(numbers, draw(0, 1, 0, count).data, count);
    assert_even_and_unrelated(numbers, draw(0, 0, 1, count).data, count);
}
