/* What only the library can ask of a ModelConfig. Its layers are in tests/cli. */
#include "import/wire.h"
#include "support/running.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

static oar_bytes layer(const char *name, const char *type, int64_t size, oar_bytes inputs)
{
    return wire_nested(2,
                       JOIN(wire_text(1, name), wire_text(2, type), wire_integer(3, size), inputs));
}

/* A config with the input "x". */
static oar_model *open_config(int64_t width, oar_bytes parts, const char *output)
{
    const oar_model_options options = {.size = sizeof options, .draws_weights = true};
    const oar_bytes config = JOIN(wire_text(1, "nn"), layer("x", "data", width, NOTHING), parts,
                                  wire_text(4, "x"), wire_text(5, output));
    oar_model *model;

    ASSERT_OK(oar_model_open_memory(config.data, config.size, NULL, 0, &options, &model));
    return model;
}

static oar_status run_on_entry(oar_predictor *predictor, double column)
{
    const double entry[] = {column, 1};
    const oar_tensor x = {.dtype = OAR_FLOAT64, .shape = TEST_SHAPE(1, 2), .data = (void *)entry};

    ASSERT_OK(oar_predictor_set_input(predictor, 0, &x));
    ASSERT_OK(oar_predictor_set_lod(predictor, 0, &(oar_lod){1, {{(int64_t[]){0, 1}, 2}}}));
    return oar_predictor_run(predictor);
}

/* The narrow matrix is made dense, and the wide one is multiplied entry by entry. */
TEST_EACH(a_sparse_column_that_is_negative_or_not_whole_fails_the_run, is_wide, 2)
{
    const int64_t width = is_wide ? 64 : 4;
    const oar_bytes weight = wire_nested(3, JOIN(wire_text(1, "w"), wire_integer(2, width)));
    const oar_bytes input = wire_nested(5, JOIN(wire_text(1, "x"), wire_text(2, "w")));
    oar_model *model = open_config(width, JOIN(layer("y", "fc", 1, input), weight), "y");
    oar_predictor *predictor = test_predictor(model, TEST_OPTIONS(.places = "host"));

    ASSERT_OK(run_on_entry(predictor, 3));
    for (int i = 0; i < 3; i++) {
        ck_assert(run_on_entry(predictor, (double[]){-1, 1.5, NAN}[i]) != OAR_OK);
        ck_assert_ptr_nonnull(strstr(oar_last_error(), "index -1"));
    }
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST(a_layers_name_is_not_copied_for_each_projection)
{
    enum { NAME_SIZE = 20000, PROJECTIONS = 500 };
    const oar_bytes identity =
        JOIN(wire_text(1, "identity"), wire_integer(3, 1), wire_integer(4, 1));
    const oar_bytes input = wire_nested(5, JOIN(wire_text(1, "x"), wire_nested(6, identity)));
    static char name[NAME_SIZE];
    oar_bytes inputs[PROJECTIONS];

    memset(name, 'y', NAME_SIZE - 1);
    for (size_t i = 0; i < PROJECTIONS; i++)
        inputs[i] = input;

    const oar_bytes mixed = layer(name, "mixed", 1, wire_join(inputs, PROJECTIONS));
    const uint64_t before = oar_memory_in_use();
    oar_model *model = open_config(1, mixed, name);

    ck_assert_uint_lt(oar_memory_in_use() - before, NAME_SIZE * PROJECTIONS / 4);
    oar_model_destroy(model);
}
