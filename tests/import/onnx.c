/* ONNX models in memory, which the command cannot open. tests/onnx has the rest. */
#include "import/wire.h"
#include "support/running.h"
#include "support/tensors.h"
#include "support/test.h"

static const float numbers[] = {0, 10, 20};

static oar_bytes weight(const char *name, oar_bytes data)
{
    return wire_nested(5, JOIN(wire_integer(1, 2), wire_integer(2, 1), wire_text(8, name), data));
}

static oar_bytes external(const char *location)
{
    return JOIN(wire_nested(13, JOIN(wire_text(1, "location"), wire_text(2, location))),
                wire_nested(13, JOIN(wire_text(1, "offset"), wire_text(2, "4"))),
                wire_integer(14, 1));
}

/* y = x + a + b, on pairs of float32. */
static oar_bytes sum_model(oar_bytes a, oar_bytes b)
{
    const oar_bytes node = JOIN(wire_text(1, "x"), wire_text(1, "a"), wire_text(1, "b"),
                                wire_text(2, "y"), wire_text(4, "Sum"));
    const oar_bytes input =
        JOIN(wire_text(1, "x"), wire_nested(2, wire_nested(1, wire_integer(1, 1))));
    const oar_bytes graph = JOIN(wire_nested(1, node), weight("a", a), weight("b", b),
                                 wire_nested(11, input), wire_nested(12, wire_text(1, "y")));

    return JOIN(wire_integer(1, 8), wire_nested(7, graph), wire_nested(8, wire_integer(2, 17)));
}

TEST(an_onnx_model_in_memory_is_neither_changed_nor_kept)
{
    const oar_bytes contents = sum_model(wire_nested(9, (oar_bytes){numbers, 8}), external("data"));
    const oar_bytes copy = JOIN(contents), data = JOIN((oar_bytes){numbers, sizeof numbers});
    const oar_tensor x = {OAR_FLOAT32, {1, {2}}, (float[]){1, 2}};
    oar_model *model;
    oar_tensor y;

    ASSERT_OK(
        oar_model_open_memory(contents.data, contents.size, data.data, data.size, NULL, &model));
    ck_assert_mem_eq(contents.data, copy.data, copy.size);
    memset((void *)contents.data, 0xff, contents.size);
    memset((void *)data.data, 0xff, data.size);

    oar_predictor *predictor = test_reference(model, NULL, &x);
    ASSERT_OK(oar_predictor_output(predictor, 0, &y));
    ck_assert_float_eq(((const float *)y.data)[0], 1 + 0 + 10);
    ck_assert_float_eq(((const float *)y.data)[1], 2 + 10 + 20);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST(an_onnx_model_in_memory_takes_external_data_only_from_the_weights_given)
{
    const oar_bytes two = sum_model(external("first"), external("second"));
    oar_model *model;

    ASSERT_FAILS(oar_model_open_memory(two.data, two.size, NULL, 0, NULL, &model), OAR_BAD_MODEL,
                 "'first', whose contents were not given");
    ASSERT_FAILS(oar_model_open_memory(two.data, two.size, numbers, 8, NULL, &model), OAR_BAD_MODEL,
                 "past the end");
    ASSERT_FAILS(oar_model_open_memory(two.data, two.size, numbers, sizeof numbers, NULL, &model),
                 OAR_UNSUPPORTED, "a second data file");
}
