/* Sequences (LoD) on their way in and out. */
#include "runtime/model.h"
#include "support/network.h"
#include "support/running.h"

/* A result with as many rows keeps the sequences, also across a stage; another has none. */
static void build_rows_and_total(test_network *net)
{
    const oar_value *total = oar__reduce(net->graph, OAR_REDUCE_SUM, net->inputs[0], 1, true);
    const float shift = (float)*oar__numbers(net->graph, total);

    test_output(net, oar__unary_with(net->graph, OAR_UNARY_LINEAR, net->inputs[0], 1, shift));
    test_output(net, total);
}

static oar_predictor *predictor_of_seven_rows(size_t lod_levels)
{
    oar_model *model = test_model(&(test_recipe){.build = build_rows_and_total, .output_count = 2});
    const oar_tensor x = test_filled_tensor(TEST_SHAPE(7), 1);

    model->program.lod_levels = lod_levels;

    oar_predictor *predictor = test_predictor(model, NULL);
    oar_model_destroy(model);
    ASSERT_OK(oar_predictor_set_input(predictor, 0, &x));
    return predictor;
}

#define LEVEL(...)                                                                                 \
    {                                                                                              \
        (const int64_t[]){__VA_ARGS__}, sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t)           \
    }

TEST(nested_sequences_come_out_as_they_went_in)
{
    oar_predictor *predictor = predictor_of_seven_rows(OAR_MAX_LOD_LEVELS);
    const oar_lod given = {2, {LEVEL(0, 1, 3), LEVEL(0, 3, 3, 7)}};
    oar_lod lod;

    ASSERT_OK(oar_predictor_set_lod(predictor, 0, &given));
    ASSERT_OK(oar_predictor_run(predictor));
    ck_assert(test_element(test_result(predictor, 0), 6) == 8);
    ASSERT_OK(oar_predictor_output_lod(predictor, 0, &lod));
    ck_assert_uint_eq(lod.level_count, 2);
    for (size_t i = 0; i < 2; i++) {
        ck_assert_uint_eq(lod.levels[i].count, given.levels[i].count);
        ck_assert_mem_eq(lod.levels[i].offsets, given.levels[i].offsets,
                         lod.levels[i].count * sizeof(int64_t));
    }
    ASSERT_OK(oar_predictor_output_lod(predictor, 1, &lod));
    ck_assert_uint_eq(lod.level_count, 0);

    ASSERT_OK(oar_predictor_set_lod(predictor, 0, NULL));
    ASSERT_OK(oar_predictor_run(predictor));
    ASSERT_OK(oar_predictor_output_lod(predictor, 0, &lod));
    ck_assert_uint_eq(lod.level_count, 0);
    oar_predictor_destroy(predictor);
}

TEST(offsets_that_do_not_divide_the_rows_are_refused)
{
    oar_predictor *predictor = predictor_of_seven_rows(OAR_MAX_LOD_LEVELS);
    const struct {
        oar_lod lod;
        const char *words;
    } cases[] = {
        {{1, {LEVEL(1, 7)}}, "must start with 0"},
        {{1, {LEVEL(0, 5, 4, 7)}}, "fall from 5 to 4"},
        {{2, {LEVEL(0, 3), LEVEL(0, 3, 7)}}, "level 0 ends at 3"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        ASSERT_FAILS(oar_predictor_set_lod(predictor, 0, &cases[i].lod), OAR_BAD_ARGUMENT,
                     cases[i].words);
    ASSERT_OK(oar_predictor_set_lod(predictor, 0, &(oar_lod){1, {LEVEL(0, 3, 9)}}));
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_BAD_ARGUMENT, "ends at 9, but it has 7 rows");
    oar_predictor_destroy(predictor);
}

TEST(a_model_without_sequences_takes_none)
{
    oar_predictor *predictor = predictor_of_seven_rows(0);
    const oar_lod lod = {1, {LEVEL(0, 7)}};

    ASSERT_FAILS(oar_predictor_set_lod(predictor, 0, &lod), OAR_BAD_ARGUMENT,
                 "does not work on sequences");
    oar_predictor_destroy(predictor);
}
