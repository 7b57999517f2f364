/* Indices that only the device sees. */
#include "opencl/driver.h"

#include <inttypes.h>

#define TABLE_ROWS 5

/* The context says whether negative indices count from the end. */
static void build_embedding(test_network *net)
{
    const oar_value *table = test_weight(net, TEST_SHAPE(TABLE_ROWS, 8), -1, 1);

    test_output(net, *(const bool *)net->context ? oar__take(net->graph, table, net->inputs[0], 0)
                                                 : oar__look_up(net->graph, table, net->inputs[0]));
}

static const struct {
    oar_dtype dtype;
    bool allows_negative;
    int64_t index;
} bad_indices[] = {
    {OAR_INT32, true, TABLE_ROWS}, {OAR_INT64, true, -TABLE_ROWS - 1},  {OAR_INT64, false, -1},
    {OAR_INT32, true, INT32_MIN},  {OAR_INT64, true, INT64_C(1) << 32}, /* its low half is a good
                                                                           index */
};

TEST_EACH(a_bad_index_fails_its_own_run_alone, i, sizeof bad_indices / sizeof *bad_indices)
{
    const char *place = EITHER_BUFFERS(i % 2);
    const oar_tensor good = test_tensor_in(test_arena(), &(test_random){1}, bad_indices[i].dtype,
                                           TEST_SHAPE(3), 0, TABLE_ROWS - 1);
    const oar_tensor bad = test_copy_tensor(good);
    oar_model *model = test_model(&(test_recipe){.build = build_embedding,
                                                 .context = &bad_indices[i].allows_negative,
                                                 .dtypes = {good.dtype}});
    oar_predictor *predictor = test_predict(model, TEST_OPTIONS(.places = place), &good), *clone;
    const char *words = oar__arena_text(
        test_arena(), "index %" PRId64 " is out of range: it must be from %d to %d",
        bad_indices[i].index, bad_indices[i].allows_negative ? -TABLE_ROWS : 0, TABLE_ROWS - 1);

    test_assert_ran_on(predictor, "gather", place);
    test_set_element(bad, 1, (double)bad_indices[i].index);
    ASSERT_OK(oar_predictor_clone(predictor, &clone));
    for (int round = 0; round < 2; round++) {
        ASSERT_OK(oar_predictor_set_input(predictor, 0, &bad));
        ASSERT_FAILS(oar_predictor_run(predictor), OAR_BAD_ARGUMENT, words);
        ck_assert_ptr_nonnull(strstr(oar_last_error(), "gather '"));
        test_run(clone, &good, 1);
        test_run(predictor, &good, 1);
        ck_assert_double_le(test_error_from_host(predictor, model, &good), 1e-3);
    }
    oar_predictor_destroy(clone);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

static void build_scatter(test_network *net)
{
    const oar_value *x = test_weight(net, TEST_SHAPE(2, TABLE_ROWS), -1, 1);
    const oar_value *updates = test_weight(net, TEST_SHAPE(2, 1), -1, 1);

    test_output(net, oar__scatter(net->graph, OAR_SCATTER_ADD, x, net->inputs[0], updates, 1));
}

TEST(a_bad_index_fails_a_scatter)
{
    const oar_tensor good = {OAR_INT64, TEST_SHAPE(2, 1), (int64_t[]){4, -5}};
    const oar_tensor bad = {OAR_INT64, TEST_SHAPE(2, 1), (int64_t[]){4, 7}};
    oar_predictor *predictor = run_like_host(
        &(test_recipe){.build = build_scatter, .dtypes = {OAR_INT64}}, FP32_BUFFERS, good);

    ASSERT_OK(oar_predictor_set_input(predictor, 0, &bad));
    ASSERT_FAILS(oar_predictor_run(predictor), OAR_BAD_ARGUMENT, "index 7 is out of range");
    ck_assert_ptr_nonnull(strstr(oar_last_error(), "scatter '"));
    oar_predictor_destroy(predictor);
}
