/* What the reader makes of a ProgramDesc. */
#include "import/wire.h"
#include "models/import.h"
#include "support/tensors.h"
#include "support/test.h"

static oar_program program;

static oar_status read_memory(oar_bytes contents, oar_bytes weights)
{
    oar__program_clear(&program);
    return oar__import_memory(contents, weights, NULL, &program);
}

static oar_status read_block(oar_bytes parts)
{
    return read_memory(wire_block(parts), (oar_bytes){0});
}

static oar_bytes from_x_to_y(oar_bytes parts)
{
    return JOIN(wire_feed("x", TEST_SHAPE(2), 0), parts, wire_fetch("y", 0));
}

TEST(inputs_and_outputs_go_by_their_column)
{
    ASSERT_OK(
        read_block(JOIN(wire_feed("b", TEST_SHAPE(-1, 3), 1), wire_feed("a", TEST_SHAPE(2), 0),
                        wire_fetch("a", 1), wire_fetch("b", 0))));
    ck_assert(program.info.input_count == 2 && program.info.output_count == 2);
    ck_assert_str_eq(program.info.inputs[0].name, "a");
    ck_assert_str_eq(program.info.outputs[0].name, "b");
    ck_assert(program.info.inputs[1].dtype == OAR_FLOAT32);
    ck_assert(oar_shape_equal(&program.info.inputs[1].shape, &TEST_SHAPE(-1, 3)));
    ck_assert(program.info.op_count == 0 && program.info.has_weights);
}

TEST(inputs_and_outputs_must_be_clear)
{
    ASSERT_FAILS(read_block(wire_feed("x", TEST_SHAPE(2), 0)), OAR_BAD_MODEL, "no outputs");
    ASSERT_FAILS(read_block(from_x_to_y(wire_feed("z", TEST_SHAPE(2), 0))), OAR_BAD_MODEL,
                 "the same position");
    ASSERT_FAILS(read_block(from_x_to_y(wire_feed("x", TEST_SHAPE(2), 1))), OAR_BAD_MODEL,
                 "'x' is fed twice");
    ASSERT_FAILS(read_block(wire_op("fetch", NOTHING)), OAR_BAD_MODEL, "must name one variable");
}

TEST(every_unsupported_op_is_listed_once)
{
    const oar_bytes loop = wire_op("while", wire_attribute("sub_block", wire_integer(12, 1)));

    ASSERT_OK(read_block(from_x_to_y(
        JOIN(loop, wire_unary("relu", "x", "y", NOTHING), wire_op("levitate", NOTHING), loop))));
    ck_assert(program.info.op_count == 3 && program.info.ops[1].is_supported);
    ck_assert(program.info.ops[2].count == 2 && !program.info.ops[2].is_supported);
    ASSERT_FAILS(oar__program_check_runnable(&program), OAR_UNSUPPORTED,
                 "2 unsupported ops: levitate, while");
}

TEST(attributes_of_any_width_become_numbers_and_tracebacks_are_dropped)
{
    const oar_bytes attributes[] = {
        wire_attribute("op_callstack", wire_text(8, "File \"train.py\", line 1")),
        wire_attribute("int", wire_integer(3, -3)),
        wire_attribute("float", wire_float(4, -3)),
        wire_attribute("packed", wire_nested(6, (oar_bytes){"\xfd\xff\xff\xff\x0f", 5})),
        wire_attribute("long", wire_integer(13, -3)),
        wire_attribute("scalar", wire_nested(20, wire_integer(3, -3))),
        wire_attribute("empty", NOTHING),
    };

    ASSERT_OK(read_block(from_x_to_y(wire_unary("relu", "x", "y", wire_join(attributes, 7)))));
    const oar_source_op *op = &program.ops.items[0];
    ck_assert_uint_eq(op->attribute_count, 5);
    for (size_t i = 0; i < op->attribute_count; i++)
        ck_assert(op->attributes[i].integers[0] == -3 && op->attributes[i].numbers[0] == -3);
}

TEST(the_weights_of_other_blocks_have_their_turn)
{
    const oar_bytes inner = wire_block(wire_variable("b", WIRE_BOOL, TEST_SHAPE(2), true));
    const oar_bytes flags = wire_record(WIRE_BOOL, TEST_SHAPE(2), (oar_bytes){"\0\7", 2});

    ASSERT_OK(read_memory(JOIN(wire_affine_program("a", "c"), inner),
                          JOIN(wire_pair(1, 2), flags, wire_pair(3, 4))));
    ck_assert_mem_eq(oar__find_variable(&program, "b")->data, "\0\1", 2);
    ck_assert(*(const float *)oar__find_variable(&program, "c")->data == 3);
}

TEST(weights_in_memory_are_checked_like_files)
{
    const oar_bytes affine = wire_affine_program("a", "b");

    ASSERT_FAILS(read_memory(affine, (oar_bytes){0}), OAR_BAD_ARGUMENT, "none were given");
    ASSERT_FAILS(read_memory(affine, NOTHING), OAR_BAD_MODEL, "'a': the data is cut short");
    ASSERT_FAILS(read_memory(affine, wire_pair(1, 2)), OAR_BAD_MODEL, "'b': the data is cut short");
}

static oar_status read_one_weight(int element_type, oar_shape shape)
{
    return read_memory(wire_block(from_x_to_y(wire_variable("w", element_type, shape, true))),
                       wire_record(element_type, shape, NOTHING));
}

TEST(a_weight_needs_a_known_type_and_a_real_size)
{
    ASSERT_OK(read_one_weight(WIRE_FLOAT32, TEST_SHAPE(0, 3)));
    ASSERT_FAILS(read_one_weight(WIRE_INT16, TEST_SHAPE(1)), OAR_UNSUPPORTED, "'w'");
    ASSERT_FAILS(read_one_weight(WIRE_FLOAT32, TEST_SHAPE(-1)), OAR_BAD_SHAPE, "'w'");
    ASSERT_FAILS(read_one_weight(WIRE_FLOAT32, TEST_SHAPE(INT64_MAX, 4)), OAR_TOO_LARGE, "'w'");
    ASSERT_FAILS(read_one_weight(WIRE_FLOAT32, TEST_SHAPE(INT32_MAX)), OAR_BAD_MODEL, "cut short");
}
