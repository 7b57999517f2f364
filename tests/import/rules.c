/* Lowering programs that Paddle would not write. The good ones are in tests/paddle. */
#include "base/memory.h"
#include "base/status.h"
#include "import/wire.h"
#include "support/running.h"
#include "support/test.h"

#define INPUT_SHAPE TEST_SHAPE(1, 2, 4, 4)

static float first_output;

/* Plans the ops between "x", which is all 3, and "y"; and runs them, unless `fetch` is NULL. */
static oar_status try_program(oar_bytes contents, const char *fetch)
{
    const oar_tensor x = test_filled_tensor(INPUT_SHAPE, 3);
    const oar_predictor_options *options =
        TEST_OPTIONS(.places = "host", .fetches = &fetch, .fetch_count = fetch != NULL);
    oar_model *model;
    oar_predictor *predictor = NULL;
    const oar_plan_report *plan;

    oar_status status = oar_model_open_memory(contents.data, contents.size, NULL, 0, NULL, &model);
    if (status == OAR_OK)
        status = oar_predictor_create(test_runtime(), model, options, &predictor);
    if (status == OAR_OK)
        status = oar_predictor_set_input(predictor, 0, &x);
    if (status == OAR_OK)
        status = fetch ? oar_predictor_run(predictor) : oar_predictor_plan(predictor, &plan);
    if (status == OAR_OK && fetch)
        first_output = (float)test_element(test_result(predictor, 1), 0);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
    return status;
}

static oar_bytes program_of(oar_bytes ops)
{
    return wire_block(JOIN(wire_feed("x", INPUT_SHAPE, 0), ops, wire_fetch("y", 0)));
}

static oar_status try_op(const char *type, oar_bytes parts)
{
    return try_program(program_of(wire_unary(type, "x", "y", parts)), "y");
}

TEST(a_variable_holds_its_latest_value)
{
    const oar_bytes doubled = wire_attribute("scale", wire_float(4, 2));
    const oar_bytes contents = program_of(
        JOIN(wire_unary("scale", "x", "t", doubled), wire_unary("square", "t", "t", NOTHING),
             wire_unary("elementwise_sub", "t", "y", wire_input("Y", "x")),
             wire_unary("scale", "t", "t", doubled)));

    ASSERT_OK(try_program(contents, "y"));
    ck_assert_float_eq(first_output, 33);
    ASSERT_OK(try_program(contents, "t"));
    ck_assert_float_eq(first_output, 72);
}

TEST(a_variable_without_a_value_is_named)
{
    const oar_bytes flatten = wire_unary("flatten2", "x", "y", wire_output("XShape", "side"));

    ASSERT_FAILS(try_op("elementwise_add", wire_input("Y", "ghost")), OAR_BAD_MODEL, "'ghost'");
    ASSERT_FAILS(try_op("elementwise_add", NOTHING), OAR_BAD_MODEL, "'Y' is missing");
    ASSERT_FAILS(try_program(program_of(NOTHING), NULL), OAR_BAD_MODEL, "'y' never gets a value");
    ASSERT_FAILS(try_program(program_of(flatten), "side"), OAR_BAD_ARGUMENT, "'side' never gets");
}

TEST(an_unknown_operand_is_refused_unless_its_slot_is_empty)
{
    ASSERT_OK(try_op("relu", wire_input("Bias", NULL)));
    ASSERT_FAILS(try_op("relu", wire_input("Bias", "x")), OAR_UNSUPPORTED, "'Bias'");
    ASSERT_FAILS(try_op("relu", wire_attribute("slope", wire_text(17, "x"))), OAR_UNSUPPORTED,
                 "'slope'");
}

TEST(an_attribute_of_the_wrong_sort_is_named)
{
    ASSERT_FAILS(try_op("softmax", wire_attribute("axis", wire_text(5, "1"))), OAR_BAD_MODEL,
                 "'axis' holds text");
    ASSERT_FAILS(try_op("softmax", wire_longs("axis", TEST_SHAPE(1, 2))), OAR_BAD_MODEL,
                 "'axis' has 2 values");
    ASSERT_FAILS(try_op("pool2d", wire_longs("pooling_type", TEST_SHAPE(1))), OAR_BAD_MODEL,
                 "'pooling_type' holds numbers");
    ASSERT_FAILS(try_op("pool2d", wire_attribute("pooling_type", wire_text(5, "lp"))),
                 OAR_UNSUPPORTED, "'pooling_type' is \"lp\"");
    ASSERT_FAILS(try_op("reshape2", wire_longs("shape", TEST_SHAPE(-1, 5))), OAR_BAD_SHAPE,
                 "1x2x4x4 cannot be reshaped");
}

TEST(old_files_may_hang_axes_of_size_one_over_the_end)
{
    const oar_bytes column =
        JOIN(wire_longs("shape", TEST_SHAPE(4, 1, 1)), wire_attribute("value", wire_float(4, 5)),
             wire_output("Out", "c"));
    const oar_bytes add = JOIN(wire_input("Y", "c"), wire_longs("axis", TEST_SHAPE(3)));

    ASSERT_OK(try_program(program_of(JOIN(wire_op("fill_constant", column),
                                          wire_unary("elementwise_add", "x", "y", add))),
                          "y"));
    ck_assert_float_eq(first_output, 8);
}

TEST(one_number_has_rank_one_where_the_file_declares_that)
{
    const oar_bytes sum = wire_unary("reduce_sum", "x", "t", NOTHING);
    const oar_bytes join = wire_unary("concat", "t", "y", NOTHING);
    const oar_bytes declared = wire_variable("t", WIRE_FLOAT32, TEST_SHAPE(1), false);

    ASSERT_FAILS(try_program(program_of(JOIN(sum, join)), "y"), OAR_BAD_SHAPE, "rank 0");
    ASSERT_OK(try_program(program_of(JOIN(declared, sum, join)), "y"));
    ck_assert_float_eq(first_output, 96);
}

TEST(a_shape_must_be_small)
{
    const oar_bytes huge = wire_op(
        "fill_constant", JOIN(wire_longs("shape", TEST_SHAPE(INT32_MAX)), wire_output("Out", "t")));
    const oar_bytes reshape = wire_unary("reshape2", "x", "y", wire_input("Shape", "t"));

    ASSERT_FAILS(try_program(program_of(JOIN(huge, reshape)), NULL), OAR_TOO_LARGE, "'Shape' has");
    ASSERT_FAILS(try_op("reshape2", wire_input("Shape", "x")), OAR_TOO_LARGE, "rank 32");
}

/* ---- Wild input must end in a plan or in a message; the sanitizers see to the rest. ---- */

static void assert_survives(oar_bytes contents)
{
    oar__set_message("%s", "");
    const oar_status status = try_program(contents, NULL);
    ck_assert_msg(status == OAR_OK || *oar_last_error(), "status %d has no message", status);
}

/* An op, the slots that read "x", and its attributes. */
static const char *const wild_ops[][3] = {
    {"conv2d", "Input Filter", "strides paddings dilations groups"},
    {"conv2d_transpose", "Input Filter", "strides paddings dilations output_size output_padding"},
    {"pool2d", "X", "ksize strides paddings ceil_mode adaptive global_pooling"},
    {"bilinear_interp_v2", "X", "scale out_h out_w align_corners"},
    {"elementwise_add", "X Y", "axis"},
    {"mul", "X Y", "x_num_col_dims y_num_col_dims"},
    {"reduce_sum", "X", "dim out_dtype"},
    {"reshape2", "X", "shape"},
    {"flatten_contiguous_range", "X", "start_axis stop_axis"},
    {"squeeze2", "X", "axes"},
    {"unsqueeze2", "X", "axes"},
    {"expand_v2", "X", "shape"},
    {"tile", "X", "repeat_times"},
    {"slice", "Input", "axes starts ends decrease_axis"},
    {"split", "X", "axis sections"},
    {"assign_value", "", "shape dtype fp32_values"},
    {"fill_constant_batch_size_like", "Input", "shape input_dim_idx output_dim_idx"},
};

static oar_shape wild_values(test_random *random)
{
    static const int64_t values[] = {
        0, 1, 1, 1, 1, 2, 2, 2, 3, -1, -1, -2, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN,
    };
    static const int32_t counts[] = {0, 0, 1, 1, 1, 2, 2, 2, 4, 8};
    oar_shape list = {.rank = counts[test_between(random, 0, OAR_LENGTH(counts) - 1)]};

    for (int32_t i = 0; i < list.rank; i++)
        list.dims[i] = values[test_between(random, 0, OAR_LENGTH(values) - 1)];
    return list;
}

static char *next_word(char **words)
{
    return *words && **words ? strsep(words, " ") : NULL;
}

/* Only the result's shape is an output, so that a huge result takes no memory. */
TEST_EACH(wild_attributes_are_survived, index, OAR_LENGTH(wild_ops))
{
    const oar_bytes shape =
        wire_op("shape", JOIN(wire_input("Input", "t"), wire_output("Out", "y")));
    test_random random = {(uint64_t)index};

    for (int round = 0; round < (test_is_full() ? 4000 : 400); round++) {
        char *slots = oar__arena_text(test_arena(), "%s", wild_ops[index][1]);
        char *names = oar__arena_text(test_arena(), "%s", wild_ops[index][2]);
        oar_bytes parts = JOIN(wire_output("Out", "t"), wire_output("Output", "t"));

        for (const char *slot; (slot = next_word(&slots));)
            parts = JOIN(parts, wire_input(slot, "x"));
        for (const char *name; (name = next_word(&names));)
            parts = JOIN(parts, wire_longs(name, wild_values(&random)));
        assert_survives(program_of(JOIN(wire_op(wild_ops[index][0], parts), shape)));
    }
}

TEST(any_damaged_byte_is_survived)
{
    const oar_bytes whole =
        program_of(JOIN(wire_unary("pool2d", "x", "t", wire_longs("ksize", TEST_SHAPE(2, 2))),
                        wire_unary("reshape2", "t", "y", wire_longs("shape", TEST_SHAPE(0, -1)))));

    ASSERT_OK(try_program(whole, "y"));
    for (size_t bit = 0; bit < 8 * whole.size; bit++) {
        const oar_bytes damaged = JOIN(whole);
        ((uint8_t *)damaged.data)[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_survives(damaged);
    }
}
