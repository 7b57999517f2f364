/* Inputs and outputs: by name, copied, and borrowed. */
#include "support/guarded.h"
#include "support/network.h"
#include "support/running.h"

#define COUNT 24
#define BYTES (COUNT * sizeof(float))
#define SHAPE TEST_SHAPE(1, 4, 2, 3)

/* y0 = x0 - x1, y1 = y2 = 2 y0, y3 = x0 */
static void build_difference(test_network *net)
{
    const oar_value *difference =
        oar__binary(net->graph, OAR_BINARY_SUB, net->inputs[0], net->inputs[1]);
    const oar_value *twice = oar__binary(net->graph, OAR_BINARY_ADD, difference, difference);

    test_output(net, difference);
    test_output(net, twice);
    test_output(net, twice);
    test_output(net, net->inputs[0]);
}

/* It has run on x0 = 5 and x1 = 2. */
static oar_predictor *start(const char *place, oar_reuse reuse)
{
    const oar_tensor inputs[] = {test_filled_tensor(SHAPE, 5), test_filled_tensor(SHAPE, 2)};
    oar_model *model =
        test_model(&(test_recipe){.build = build_difference, .input_count = 2, .output_count = 4});
    oar_predictor *predictor =
        test_predict(model, TEST_OPTIONS(.places = place, .reuse = reuse), inputs);

    oar_model_destroy(model);
    return predictor;
}

static bool is_all(const void *data, double value)
{
    return test_same_bits((oar_tensor){OAR_FLOAT32, SHAPE, data}, test_filled_tensor(SHAPE, value));
}

static void expect_run(oar_predictor *predictor, double x0, double x1)
{
    ASSERT_OK(oar_predictor_run(predictor));
    ck_assert(is_all(test_result(predictor, 0).data, x0 - x1));
    ck_assert(is_all(test_result(predictor, 1).data, 2 * (x0 - x1)));
    ck_assert(is_all(test_result(predictor, 2).data, 2 * (x0 - x1)));
    ck_assert(is_all(test_result(predictor, 3).data, x0));
}

static void overwrite(oar_tensor tensor, double value)
{
    for (int64_t i = 0; i < COUNT; i++)
        test_set_element(tensor, i, value);
}

TEST(inputs_and_outputs_are_found_by_name)
{
    oar_predictor *predictor = start("host", OAR_REUSE_KEEP_INPUTS);
    const oar_tensor one = test_filled_tensor(SHAPE, 1);
    size_t index;

    ASSERT_OK(oar_predictor_find_input(predictor, "x1", &index));
    ASSERT_OK(oar_predictor_set_input(predictor, index, &one));
    expect_run(predictor, 5, 1);
    ASSERT_OK(oar_predictor_find_output(predictor, "y3", &index));
    ck_assert_uint_eq(index, 3);

    ASSERT_FAILS(oar_predictor_find_input(predictor, "y0", &index), OAR_BAD_ARGUMENT, "y0");
    ASSERT_FAILS(oar_predictor_find_output(predictor, "x0", &index), OAR_BAD_ARGUMENT, "x0");
    ASSERT_FAILS(oar_predictor_find_input(predictor, "a\nb\033\330\234c", &index), OAR_BAD_ARGUMENT,
                 "a?b??c");
    oar_predictor_destroy(predictor);
}

TEST(a_copied_input_is_the_predictors_own)
{
    oar_predictor *predictor = start("host", OAR_REUSE_KEEP_INPUTS);
    const oar_tensor input = test_filled_tensor(SHAPE, 7);

    ASSERT_OK(oar_predictor_set_input(predictor, 0, &input));
    overwrite(input, 8);
    expect_run(predictor, 7, 2);
    oar_predictor_destroy(predictor);
}

TEST(outputs_last_until_the_next_run_and_can_be_fed_back)
{
    for (oar_reuse reuse = OAR_REUSE_KEEP_INPUTS; reuse <= OAR_REUSE_ALL; reuse++) {
        oar_predictor *predictor = start("host", reuse);
        const oar_tensor twice = test_result(predictor, 1), x0 = test_result(predictor, 3);
        const oar_tensor larger = test_filled_tensor(TEST_SHAPE(64, 4, 2, 3), 9);

        ASSERT_OK(oar_predictor_set_input(predictor, 0, &larger));
        ASSERT_OK(oar_predictor_set_input(predictor, 1, &larger));
        test_plan(predictor);
        ck_assert(is_all(twice.data, 6));
        ck_assert(is_all(x0.data, 5));

        ASSERT_OK(oar_predictor_set_input(predictor, 0, &twice));
        ASSERT_OK(oar_predictor_set_input(predictor, 1, &x0));
        expect_run(predictor, 6, 5);
        oar_predictor_destroy(predictor);
    }
}

TEST_ON_EVERY_PLACE(every_run_reads_a_borrowed_input_and_none_writes_it, place)
{
    for (oar_reuse reuse = OAR_REUSE_KEEP_INPUTS; reuse <= OAR_REUSE_ALL; reuse++) {
        oar_predictor *predictor = start(place, reuse);
        const oar_tensor changing = test_filled_tensor(SHAPE, 7);
        const test_guarded read_only =
            test_guard_input(predictor, 1, test_filled_tensor(SHAPE, 1), TEST_GUARD_AFTER);

        ASSERT_OK(oar_predictor_borrow_input(predictor, 0, &changing));
        expect_run(predictor, 7, 1);
        ck_assert(is_all(changing.data, 7));
        overwrite(changing, 8);
        expect_run(predictor, 8, 1);
        test_assert_ran_on(predictor, "binary", place);

        /* Setting it again ends the loan. */
        ASSERT_OK(oar_predictor_set_input(predictor, 1, &changing));
        test_unguard(read_only);
        overwrite(changing, 11);
        expect_run(predictor, 11, 8);
        oar_predictor_destroy(predictor);
    }
}

TEST_ON_EVERY_PLACE(every_run_writes_a_borrowed_output_until_the_loan_ends, place)
{
    oar_predictor *predictor = start(place, OAR_REUSE_KEEP_INPUTS);
    const oar_tensor one = test_filled_tensor(SHAPE, 1);

    for (size_t i = 0; i < 4; i++) {
        const test_guarded lent = test_guard_output(predictor, i, one, TEST_GUARD_AFTER);

        for (int repeat = 0; repeat < 2; repeat++) {
            memset(lent.data, 0, lent.bytes);
            expect_run(predictor, 5, 2);
            ck_assert_ptr_eq(test_result(predictor, i).data, lent.data);
        }
        ASSERT_OK(oar_predictor_borrow_output(predictor, i, NULL, 0));
        test_unguard(lent);
        expect_run(predictor, 5, 2);
    }
    oar_predictor_destroy(predictor);
}

TEST(a_borrowed_output_that_is_too_small_fails_the_run_untouched)
{
    oar_predictor *predictor = start("host", OAR_REUSE_KEEP_INPUTS);
    void *buffer = (void *)test_filled_tensor(SHAPE, 9).data;
    oar_tensor output;

    ASSERT_OK(oar_predictor_borrow_output(predictor, 1, buffer, BYTES - 1));
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_BAD_ARGUMENT, "y1");
    ck_assert(is_all(buffer, 9));
    ck_assert_int_ne(oar_predictor_output(predictor, 0, &output), OAR_OK);

    ASSERT_OK(oar_predictor_borrow_output(predictor, 1, buffer, BYTES));
    expect_run(predictor, 5, 2);
    oar_predictor_destroy(predictor);
}

TEST(borrowed_buffers_may_touch_but_not_overlap)
{
    oar_predictor *predictor = start("host", OAR_REUSE_KEEP_INPUTS);
    float *room = (float *)test_filled_tensor(TEST_SHAPE(3 * COUNT), 5).data;

    ASSERT_OK(oar_predictor_borrow_input(predictor, 0, &(oar_tensor){OAR_FLOAT32, SHAPE, room}));
    ASSERT_OK(oar_predictor_borrow_output(predictor, 0, room + COUNT - 1, BYTES));
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_BAD_ARGUMENT, "overlap");

    ASSERT_OK(oar_predictor_borrow_output(predictor, 0, room + COUNT, BYTES));
    ASSERT_OK(oar_predictor_borrow_output(predictor, 1, room + 2 * COUNT - 1, BYTES));
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_BAD_ARGUMENT, "overlap");

    ASSERT_OK(oar_predictor_borrow_output(predictor, 1, room + 2 * COUNT, BYTES));
    expect_run(predictor, 5, 2);
    oar_predictor_destroy(predictor);
}

TEST(a_bad_tensor_is_refused_and_the_earlier_input_stays)
{
    static const float data[COUNT + 1];
    const struct {
        oar_tensor tensor;
        oar_status status;
        const char *words;
    } cases[] = {
        {{OAR_INT32, SHAPE, data}, OAR_BAD_ARGUMENT, "int32"},
        {{99, SHAPE, data}, OAR_BAD_ARGUMENT, "float32"},
        {{OAR_FLOAT32, SHAPE, NULL}, OAR_BAD_ARGUMENT, "x0"},
        {{OAR_FLOAT32, SHAPE, (const char *)data + 1}, OAR_BAD_ARGUMENT, "aligned"},
        {{OAR_FLOAT32, TEST_SHAPE(4, -1), data}, OAR_BAD_SHAPE, "x0"},
        {{OAR_FLOAT32, {.rank = -1}, data}, OAR_BAD_SHAPE, "x0"},
        {{OAR_FLOAT32, TEST_SHAPE(INT64_C(1) << 40, INT64_C(1) << 40), data}, OAR_TOO_LARGE, "x0"},
    };
    oar_predictor *predictor = start("host", OAR_REUSE_KEEP_INPUTS);

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const oar_tensor *tensor = &cases[i].tensor;

        ASSERT_FAILS(oar_predictor_set_input(predictor, 0, tensor), cases[i].status,
                     cases[i].words);
        ASSERT_FAILS(oar_predictor_borrow_input(predictor, 0, tensor), cases[i].status,
                     cases[i].words);
        expect_run(predictor, 5, 2);
    }
    oar_predictor_destroy(predictor);
}

TEST(a_position_past_the_last_is_refused)
{
    oar_predictor *predictor = start("host", OAR_REUSE_KEEP_INPUTS);
    oar_tensor tensor = test_filled_tensor(SHAPE, 1);
    float buffer[COUNT];

    ASSERT_FAILS(oar_predictor_set_input(predictor, 2, &tensor), OAR_BAD_ARGUMENT, "input");
    ASSERT_FAILS(oar_predictor_borrow_input(predictor, 2, &tensor), OAR_BAD_ARGUMENT, "input");
    ASSERT_FAILS(oar_predictor_borrow_output(predictor, 4, buffer, BYTES), OAR_BAD_ARGUMENT,
                 "output");
    ASSERT_FAILS(oar_predictor_output(predictor, 4, &tensor), OAR_BAD_ARGUMENT, "output");
    expect_run(predictor, 5, 2);
    oar_predictor_destroy(predictor);
}

TEST(shapes_that_an_op_rejects_fail_the_run_and_no_more)
{
    oar_predictor *predictor = start("host", OAR_REUSE_KEEP_INPUTS);
    const oar_tensor wrong = test_filled_tensor(TEST_SHAPE(1, 4, 2, 5), 1);
    const oar_tensor right = test_filled_tensor(SHAPE, 1);
    const oar_plan_report *plan = test_plan(predictor);
    oar_tensor output;

    ASSERT_OK(oar_predictor_set_input(predictor, 1, &wrong));
    ASSERT_FAILS(oar_predictor_plan(predictor, &plan), OAR_BAD_SHAPE, "1x4x2x5");
    ck_assert_ptr_null(plan);
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_BAD_SHAPE, "1x4x2x5");
    ck_assert_int_ne(oar_predictor_output(predictor, 0, &output), OAR_OK);

    ASSERT_OK(oar_predictor_set_input(predictor, 1, &right));
    expect_run(predictor, 5, 1);
    oar_predictor_destroy(predictor);
}

TEST(only_full_reuse_uses_up_the_copied_inputs)
{
    for (oar_reuse reuse = OAR_REUSE_KEEP_INPUTS; reuse <= OAR_REUSE_ALL; reuse++) {
        oar_predictor *predictor = start("host", reuse);

        if (reuse == OAR_REUSE_ALL)
            ASSERT_FAILS(oar_predictor_run(predictor), OAR_BAD_ARGUMENT, "set");
        else
            expect_run(predictor, 5, 2);
        oar_predictor_destroy(predictor);
    }
}
