/* What random cases of recurrent, quantize and pow do not reach. */
#include "base/memory.h"
#include "support/network.h"
#include "support/running.h"
#include "support/test.h"

#include <math.h>

#define HIDDEN 37
#define SEQUENCES 9
#define STEPS 6
#define ROWS_APART INT64_C(240)

#define ON_THE_PLUGIN(count) TEST_OPTIONS(.places = "cpu_onednn", .strict = 1, .threads = (count))

static const oar_recurrent_attrs cells[] = {{.kind = OAR_RECURRENT_PLAIN},
                                            {.kind = OAR_RECURRENT_GRU},
                                            {.kind = OAR_RECURRENT_GRU, .resets_product = 1},
                                            {.kind = OAR_RECURRENT_LSTM}};

static int64_t width_of(const oar_recurrent_attrs *cell)
{
    static const int64_t gates[] = {
        [OAR_RECURRENT_PLAIN] = 1, [OAR_RECURRENT_GRU] = 3, [OAR_RECURRENT_LSTM] = 4};
    return gates[cell->kind] * HIDDEN;
}

static void build_recurrent(test_network *net)
{
    oar_recurrent_attrs attrs = *(const oar_recurrent_attrs *)net->context;
    const oar_value *operands[OAR_RECURRENT_OPERANDS] = {
        net->inputs[0], test_weight(net, TEST_SHAPE(width_of(&attrs), HIDDEN), -0.2, 0.2),
        net->inputs[1], net->inputs[2]};

    attrs.row_step = 1;
    attrs.gate.kind = OAR_UNARY_SIGMOID;
    attrs.candidate.kind = attrs.state.kind = OAR_UNARY_TANH;
    test_output(net, oar__add_node(net->graph, OAR_OP_RECURRENT, &attrs, operands,
                                   OAR_LENGTH(operands), OAR_FLOAT32, &(oar_shape){0})
                         ->outputs[0]);
}

static oar_model *recurrent_model(const oar_recurrent_attrs *cell)
{
    return test_model(&(test_recipe){.build = build_recurrent,
                                     .context = cell,
                                     .input_count = 3,
                                     .dtypes = {OAR_FLOAT32, OAR_INT64, OAR_INT64}});
}

/* Each team cuts the sequences into other batches, which shrink as their sequences end. */
TEST_EACH(sequences_have_the_same_bits_in_any_company, index, OAR_LENGTH(cells))
{
    int64_t starts[SEQUENCES], lengths[SEQUENCES];
    for (int64_t n = 0; n < SEQUENCES; n++) {
        starts[n] = n * ROWS_APART;
        lengths[n] = (3 * n + 1) % (STEPS + 1);
    }

    /* The spare rows make the op large enough for a team. */
    const oar_tensor inputs[] = {
        test_random_tensor(1, TEST_SHAPE(SEQUENCES * ROWS_APART, width_of(&cells[index]))),
        {OAR_INT64, TEST_SHAPE(SEQUENCES), starts},
        {OAR_INT64, TEST_SHAPE(SEQUENCES), lengths}};
    oar_model *model = recurrent_model(&cells[index]);
    oar_predictor *reference = test_reference(model, NULL, inputs);
    oar_predictor *alone = test_predict(model, ON_THE_PLUGIN(1), inputs);

    ck_assert_double_lt(test_worst_error(alone, reference), 1e-5);
    for (int32_t threads = 2; threads <= 3; threads++) {
        oar_predictor *team = test_predict(model, ON_THE_PLUGIN(threads), inputs);
        ck_assert(test_same_bits(test_result(team, 0), test_result(alone, 0)));
        oar_predictor_destroy(team);
    }
    oar_predictor_destroy(alone);
    oar_predictor_destroy(reference);
    oar_model_destroy(model);
}

TEST(sequences_that_do_not_fit_their_rows_fail_the_run)
{
    static const struct {
        int64_t starts[2], lengths[2];
        const char *words;
    } cases[] = {
        {{0, 2}, {1, 2}, "row 3 of a sequence is out of range"},
        {{-1, 1}, {1, 1}, "row -1 of"},
        {{0, INT64_MAX}, {1, 3}, "row 9223372036854775807 of"},
        {{0, 1}, {1, -1}, "sequence length -1 is"},
        {{0, 1}, {INT64_MAX, 1}, "sequence length 9223372036854775807 is"},
        {{0, 1}, {2, 2}, "row 1 of a sequence is used twice"},
    };
    oar_model *model = recurrent_model(&cells[0]);
    oar_predictor *predictor = test_predictor(model, ON_THE_PLUGIN(1));

    for (size_t i = 0; i < OAR_LENGTH(cases); i++) {
        const oar_tensor inputs[] = {test_random_tensor(1, TEST_SHAPE(3, HIDDEN)),
                                     {OAR_INT64, TEST_SHAPE(2), cases[i].starts},
                                     {OAR_INT64, TEST_SHAPE(2), cases[i].lengths}};
        for (size_t input = 0; input < OAR_LENGTH(inputs); input++)
            ASSERT_OK(oar_predictor_set_input(predictor, input, &inputs[input]));
        ASSERT_FAILS(oar_predictor_run(predictor), OAR_BAD_ARGUMENT, cases[i].words);
    }
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

static void build_quantize(test_network *net)
{
    test_output(net, oar__add_node(net->graph, OAR_OP_QUANTIZE, net->context, net->inputs, 3,
                                   OAR_INT8, &net->inputs[0]->shape)
                         ->outputs[0]);
}

TEST_EACH(quantizing_rounds_halves_and_saturates, rounds_away, 2)
{
    static const float x[] = {1, -1, 3, 5, -5, 0.99999994f, 1e30f, -INFINITY, NAN};
    static const int8_t zero_point = -3;
    static const int8_t expected[][9] = {{-3, -3, -1, -1, -5, -3, 127, -127, -3},
                                         {-2, -4, -1, 0, -6, -3, 127, -127, -3}};
    const oar_quantize_attrs attrs = {-127, 127, rounds_away};
    const oar_tensor inputs[] = {{OAR_FLOAT32, TEST_SHAPE(9), x},
                                 test_filled_tensor(TEST_SHAPE(1), 2),
                                 {OAR_INT8, TEST_SHAPE(1), &zero_point}};
    oar_model *model = test_model(&(test_recipe){.build = build_quantize,
                                                 .context = &attrs,
                                                 .input_count = 3,
                                                 .dtypes = {OAR_FLOAT32, OAR_FLOAT32, OAR_INT8}});
    oar_predictor *predictor = test_predict(model, ON_THE_PLUGIN(1), inputs);

    ck_assert_mem_eq(test_result(predictor, 0).data, expected[rounds_away], sizeof *expected);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

static void build_power(test_network *net)
{
    test_output(net, oar__binary(net->graph, OAR_BINARY_POW, net->inputs[0], net->inputs[1]));
}

TEST_EACH(whole_powers_are_right, exponent, 5)
{
    const oar_tensor inputs[] = {test_random_tensor(1, TEST_SHAPE(3, 19)),
                                 test_filled_tensor(TEST_SHAPE(1, 1), exponent)};
    oar_model *model = test_model(&(test_recipe){.build = build_power, .input_count = 2});
    oar_predictor *predictor = test_predict(model, ON_THE_PLUGIN(1), inputs);

    for (int64_t i = 0; i < oar_shape_count(&inputs[0].shape); i++)
        ck_assert_double_eq_tol(test_element(test_result(predictor, 0), i),
                                pow(test_element(inputs[0], i), exponent), 2e-7);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}
