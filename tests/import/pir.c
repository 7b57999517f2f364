/* What the reader makes of PIR JSON. The programs that Paddle writes are in tests/paddle. */
#include "import/wire.h"
#include "models/import.h"
#include "support/tensors.h"
#include "support/test.h"

#include <string.h>

/* The texts here have ' for ". */
#define PAIR "{'#':'0.t_dtensor','D':[{'#':'0.t_f32'},[2],'NCHW',[],0]}"
#define READ(number) "{'%':" #number "}"
#define RESULT(number) "{'%':" #number ",'TT':" PAIR "}"
#define ATTRIBUTE(name, tag, data) "{'N':'" name "','AT':{'#':'" tag "','D':" data "}}"
#define NAMED(name) ATTRIBUTE("name", "0.a_str", "'" name "'")

#define OP(tag, operands, results, attributes)                                                     \
    "{'#':'" tag "','I':[" operands "],'O':[" results "],'A':[" attributes "]},"
#define INPUT(name, number) OP("1.data", "", RESULT(number), NAMED(name))
#define WEIGHT(name, number) "{'#':'p','A':[0,1,1,'" name "'],'O':" RESULT(number) "},"

/* The last op fetches value 9. */
#define PROGRAM(ops)                                                                               \
    "{'base_code':{'magic':'pir','version':1},'program':{'regions':[{'blocks':[{'ops':[" ops       \
    "{'#':'1.fetch','I':[" READ(9) "],'O':[" RESULT(10) "],'A':[" NAMED("y") "," ATTRIBUTE(        \
        "col", "0.a_i32", "0") "]}]}]}]}}"

/* y = x * w1_ + w10, by way of a list. */
static const char affine[] =
    PROGRAM(WEIGHT("w1_", 1) WEIGHT("w10", 2) INPUT("x", 3) /**/
            OP("1.multiply", READ(3) "," READ(1), RESULT(4), "")
                OP("0.combine", READ(4) "," READ(2), READ(5), "")
                    OP("0.slice", READ(5), RESULT(6), ATTRIBUTE("index", "0.a_i32", "1"))
                        OP("1.add", READ(4) "," READ(6), RESULT(9), ""));

static oar_program program;

static oar_status read_part(const char *text, size_t size)
{
    const oar_bytes weights = JOIN(wire_pair(3, 4), wire_pair(1, 2));
    char json[2048];

    ck_assert(size <= sizeof json);
    for (size_t i = 0; i < size; i++)
        json[i] = (char)(text[i] == '\'' ? '"' : text[i]);
    oar__program_clear(&program);
    return oar__import_memory((oar_bytes){json, size},
                              strstr(text, "w10") ? weights : (oar_bytes){0}, NULL, &program);
}

static oar_status read_text(const char *text)
{
    return read_part(text, strlen(text));
}

TEST(a_pir_program_and_its_weights_are_read_from_memory)
{
    ASSERT_OK(read_text(affine));
    ck_assert_str_eq(program.info.inputs[0].name, "x");
    ck_assert_str_eq(program.info.outputs[0].name, "y");
    ck_assert(oar_shape_equal(&program.info.outputs[0].shape, &TEST_SHAPE(2)));
    ck_assert(((const float *)oar__find_variable(&program, "w10")->data)[0] == 3);
    ck_assert(((const float *)oar__find_variable(&program, "%1")->data)[0] == 1);
    ck_assert(oar__find_variable(&program, "%6") == oar__find_variable(&program, "w10"));
    ASSERT_OK(oar__program_check_runnable(&program));
}

TEST(pir_values_are_defined_once_before_they_are_read)
{
    ASSERT_FAILS(read_text(PROGRAM(INPUT("x", 1))), OAR_BAD_MODEL, "%9, which no earlier op");
    ASSERT_FAILS(read_text(PROGRAM(INPUT("x", 9) INPUT("z", 9))), OAR_BAD_MODEL,
                 "%9 is defined twice");
    ASSERT_FAILS(read_text(PROGRAM(INPUT("x", 1) INPUT("x", 9))), OAR_BAD_MODEL, "'x' has a name");
    ASSERT_FAILS(read_text(PROGRAM(INPUT("x", 1) WEIGHT("x", 9))), OAR_BAD_MODEL, "'x' has a name");
}

TEST(pir_lists_hold_tensors_and_have_an_end)
{
    ASSERT_FAILS(read_text(PROGRAM(OP("0.combine", READ(0), READ(9), ""))), OAR_BAD_MODEL,
                 "operand 0 is not one tensor");
    ASSERT_FAILS(
        read_text(PROGRAM(INPUT("x", 1) OP("0.split", READ(1), RESULT(2) "," RESULT(9), ""))),
        OAR_BAD_MODEL, "past the end of a list of 1");
}

TEST(other_json_is_no_pir_program)
{
    ASSERT_FAILS(read_text("{'base_code':{'magic':'pir'}}"), OAR_BAD_MODEL, "not a Paddle program");
    ASSERT_FAILS(read_part(affine, 100), OAR_BAD_MODEL, "cut short or damaged at byte 100");
}

/* Each byte in turn becomes one that often leaves the JSON valid. */
TEST(damaged_pir_is_read_or_refused)
{
    size_t refused = 0;

    for (size_t at = 0; at < sizeof affine - 1; at++) {
        for (const char *replacement = "07_"; *replacement; replacement++) {
            char damaged[sizeof affine];

            memcpy(damaged, affine, sizeof affine);
            damaged[at] = *replacement;
            refused += read_text(damaged) != OAR_OK;
        }
    }
    ck_assert(refused > sizeof affine);
}
