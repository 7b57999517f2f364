/* normalize and recurrent. */
#include "host/cases.h"

/* An element of an operand that may be absent. */
static double optional(oar_tensor tensor, int64_t index, double fallback)
{
    return tensor.dtype ? test_element(tensor, index) : fallback;
}

/* ---- normalize ---- */

static double normalize_formula(const op_case *one, const int64_t *at)
{
    const oar_tensor x = one->inputs[0];
    const int64_t size = x.shape.dims[x.shape.rank - 1], column = at[x.shape.rank - 1];
    const int64_t first = position_of(&x.shape, at) - column;
    double mean = 0, variance = 0;

    for (int64_t i = 0; one->attrs.normalize.is_centered && i < size; i++)
        mean += test_element(x, first + i) / (double)size;
    for (int64_t i = 0; i < size; i++)
        variance += pow(test_element(x, first + i) - mean, 2) / (double)size;
    return (element_at(x, at) - mean) / sqrt(variance + one->attrs.normalize.epsilon) *
               optional(one->inputs[1], column, 1) +
           optional(one->inputs[2], column, 0);
}

TEST_EACH(normalize_is_accurate_far_from_zero, is_centered, 2)
{
    test_random random = {is_centered};

    for (int i = 0; i < case_count() / 2; i++) {
        const int64_t size = i ? test_between(&random, 1, 70) : 9;
        const double middle = i % 3 ? 0 : 1e4;
        op_case one = {OAR_OP_NORMALIZE,
                       {.normalize = {0.01f, is_centered}},
                       .shape = TEST_SHAPE(i ? 2 : 2000, 3, size)};

        one.inputs[0] = random_tensor(&random, OAR_FLOAT32, one.shape, middle - 1, middle + 2);
        for (int operand = 1; operand <= 2; operand++)
            if (i & operand)
                one.inputs[operand] = random_tensor(&random, OAR_FLOAT32, TEST_SHAPE(size), -2, 2);
        assert_follows(&one, normalize_formula, 1e-6);
    }
}

/* ---- recurrent ---- */

#define MAX_HIDDEN 40

typedef struct state {
    double h[MAX_HIDDEN], c[MAX_HIDDEN];
} state;

/* One unit of one step. The case's gate, candidate and state functions are fixed. */
typedef struct unit {
    const op_case *one;
    int64_t hidden, row, index;
} unit;

static double p_of(unit at, int gate)
{
    return element_at(at.one->inputs[OAR_RECURRENT_X],
                      (int64_t[]){at.row, gate * at.hidden + at.index});
}

static double q_of(unit at, int gate, const double *h)
{
    const int64_t line = gate * at.hidden + at.index;
    double sum = optional(at.one->inputs[OAR_RECURRENT_BIAS], line, 0);

    for (int64_t i = 0; i < at.hidden; i++)
        sum += test_element(at.one->inputs[OAR_RECURRENT_WEIGHT], line * at.hidden + i) * h[i];
    return sum;
}

static double clipped(unit at, double x)
{
    const double clip = at.one->attrs.recurrent.clip;
    return clip > 0 ? fmin(fmax(x, -clip), clip) : x;
}

static double gate_of(unit at, int gate, const double *h, double extra)
{
    return 1 / (1 + exp(-clipped(at, p_of(at, gate) + q_of(at, gate, h) + extra)));
}

static double candidate_of(unit at, int gate, double q)
{
    return tanh(clipped(at, p_of(at, gate) + q));
}

static double peephole(unit at, int which)
{
    return optional(at.one->inputs[OAR_RECURRENT_PEEPHOLES], which * at.hidden + at.index, 0);
}

static state next_state(unit at, const state *old)
{
    const oar_recurrent_attrs *recurrent = &at.one->attrs.recurrent;
    double resets[MAX_HIDDEN], reset_h[MAX_HIDDEN];
    state next = {0};

    for (at.index = 0; at.index < at.hidden; at.index++) {
        resets[at.index] = gate_of(at, 0, old->h, 0);
        reset_h[at.index] = resets[at.index] * old->h[at.index];
    }
    for (int64_t i = 0; i < at.hidden; i++) {
        at.index = i;
        if (recurrent->kind == OAR_RECURRENT_PLAIN) {
            next.h[i] = candidate_of(at, 0, q_of(at, 0, old->h));
        } else if (recurrent->kind == OAR_RECURRENT_GRU) {
            const double z = gate_of(at, 1, old->h, 0);
            const double q =
                recurrent->resets_product ? resets[i] * q_of(at, 2, old->h) : q_of(at, 2, reset_h);
            next.h[i] = (1 - z) * candidate_of(at, 2, q) + z * old->h[i];
        } else {
            next.c[i] = gate_of(at, 1, old->h, peephole(at, 1) * old->c[i]) * old->c[i] +
                        gate_of(at, 0, old->h, peephole(at, 0) * old->c[i]) *
                            candidate_of(at, 2, q_of(at, 2, old->h));
            next.h[i] = gate_of(at, 3, old->h, peephole(at, 2) * next.c[i]) * sin(next.c[i]);
        }
    }
    return next;
}

static void store(const state *now, oar_tensor h, oar_tensor c, int64_t row)
{
    const int64_t hidden = h.shape.dims[1];

    for (int64_t i = 0; i < hidden; i++) {
        test_set_element(h, row * hidden + i, now->h[i]);
        test_set_element(c, row * hidden + i, now->c[i]);
    }
}

static void run_sequence(const op_case *one, int64_t n, const oar_tensor *outputs)
{
    const oar_recurrent_attrs *recurrent = &one->attrs.recurrent;
    const int64_t start = (int64_t)test_element(one->inputs[OAR_RECURRENT_STARTS], n);
    const int64_t length = (int64_t)test_element(one->inputs[OAR_RECURRENT_LENGTHS], n);
    const int64_t hidden = one->shape.dims[1];
    state now = {0};

    for (int64_t i = 0; i < hidden; i++) {
        now.h[i] = optional(one->inputs[OAR_RECURRENT_FIRST_H], n * hidden + i, 0);
        now.c[i] = optional(one->inputs[OAR_RECURRENT_FIRST_C], n * hidden + i, 0);
    }
    for (int64_t t = 0; t < length; t++) {
        const int64_t row =
            start + (recurrent->is_reversed ? length - 1 - t : t) * recurrent->row_step;
        now = next_state((unit){one, hidden, row, 0}, &now);
        store(&now, outputs[0], outputs[2], row);
    }
    store(&now, outputs[1], outputs[3], n);
}

static op_case random_recurrent(test_random *random, int32_t kind)
{
    const int64_t sequences = test_between(random, 1, 5), steps = 6;
    const int64_t hidden = TEST_PICK(random, 1, 3, 16, MAX_HIDDEN);
    const int64_t width = hidden * (kind == OAR_RECURRENT_PLAIN ? 1
                                    : kind == OAR_RECURRENT_GRU ? 3
                                                                : 4);
    const uint64_t choices = test_bits(random);
    const bool is_packed = choices >> 8 & 1;
    const oar_shape shapes[OAR_RECURRENT_OPERANDS] = {
        {2, {sequences * steps, width}},
        {2, {width, hidden}},
        {1, {sequences}},
        {1, {sequences}},
        {1, {width}},
        {2, {sequences, hidden}},
        {2, {sequences, hidden}},
        {1, {3 * hidden}},
    };
    op_case one = {OAR_OP_RECURRENT,
                   {.recurrent = {kind,
                                  is_packed ? 1 : (int32_t)sequences,
                                  (choices & 1) != 0,
                                  (choices & 2) != 0,
                                  choices & 4 ? 0.4f : 0,
                                  {.kind = OAR_UNARY_SIGMOID},
                                  {.kind = OAR_UNARY_TANH},
                                  {.kind = OAR_UNARY_SIN}}},
                   .shape = TEST_SHAPE(sequences * steps, hidden)};

    for (int i = 0; i < OAR_RECURRENT_OPERANDS; i++)
        if (i == OAR_RECURRENT_STARTS || i == OAR_RECURRENT_LENGTHS)
            one.inputs[i] = random_tensor(random, OAR_INT64, shapes[i], 0, (double)steps);
        else if (i < OAR_RECURRENT_BIAS || choices >> i & 1)
            one.inputs[i] = random_tensor(random, OAR_FLOAT32, shapes[i], -0.5, 0.5);
    for (int64_t n = 0; n < sequences; n++)
        test_set_element(one.inputs[OAR_RECURRENT_STARTS], n, (double)(is_packed ? n * steps : n));
    return one;
}

TEST_EACH(recurrent_follows_its_equations, kind, OAR_RECURRENT_COUNT)
{
    test_random random = {kind};

    for (int i = 0; i < case_count() / 2; i++) {
        const op_case one = random_recurrent(&random, kind);
        const int64_t sequences = one.inputs[OAR_RECURRENT_STARTS].shape.dims[0];
        oar_tensor outputs[4];

        for (int output = 0; output < 4; output++)
            outputs[output] = test_filled_tensor(
                output % 2 ? TEST_SHAPE(sequences, one.shape.dims[1]) : one.shape, 0);
        for (int64_t n = 0; n < sequences; n++)
            run_sequence(&one, n, outputs);
        for (uint32_t output = 0; output < (kind == OAR_RECURRENT_LSTM ? 4 : 2); output++)
            ck_assert_double_lt(test_error(run_output(&one, output), outputs[output]), 1e-5);
    }
}

/* h = x + h, over a column of numbers. */
static op_case running_sum(oar_tensor x, oar_tensor starts, oar_tensor lengths)
{
    return (op_case){OAR_OP_RECURRENT,
                     {.recurrent = {OAR_RECURRENT_PLAIN, .row_step = 1}},
                     .inputs = {shaped(x, TEST_SHAPE(x.shape.dims[0], 1)),
                                test_filled_tensor(TEST_SHAPE(1, 1), 1), starts, lengths}};
}

TEST(no_sequences_give_zeros_and_no_rows_keep_the_first_state)
{
    const oar_tensor none = shaped(INT64S(0), TEST_SHAPE(0));
    const op_case unused = running_sum(FLOATS(1, 2), none, none);
    op_case empty = running_sum(shaped(FLOATS(0), TEST_SHAPE(0)), INT64S(0), INT64S(0));

    assert_elements(run_output(&unused, 0), FLOATS(0, 0));
    empty.inputs[OAR_RECURRENT_FIRST_H] = test_filled_tensor(TEST_SHAPE(1, 1), 7);
    assert_elements(run_output(&empty, 1), FLOATS(7));
}

TEST(sequences_that_do_not_fit_are_named)
{
    const struct {
        oar_tensor starts, lengths;
        const char *words;
    } cases[] = {
        {INT64S(2), INT64S(2), "row 3 of a sequence is out of range: it must be from 0 to 2"},
        {INT64S(-1), INT64S(1), "row -1 of"},
        {INT64S(INT64_MAX), INT64S(3), "row 9223372036854775807 of"},
        {INT64S(0), INT64S(-1), "sequence length -1 is out of range: it must be from 0 to 3"},
        {INT64S(0), INT64S(INT64_MAX), "sequence length 9223372036854775807 is"},
        {INT64S(0, 1), INT64S(2, 2), "use row 1 twice"},
    };

    for (size_t i = 0; i < OAR_LENGTH(cases); i++) {
        const op_case one = running_sum(FLOATS(1, 2, 3), cases[i].starts, cases[i].lengths);
        assert_fails(&one, OAR_BAD_ARGUMENT, cases[i].words);
    }
}
