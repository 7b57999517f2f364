/* Attention as one block, against `host`. */
#include "opencl/driver.h"

#include <float.h>
#include <math.h>

#define BATCH 2

typedef struct attention_case {
    int64_t heads, queries, keys, depth, width;
    bool has_mask;
    bool is_half;
} attention_case;

/* [batch, tokens, heads * width] as [batch, heads, tokens, width]. */
static const oar_value *split_heads(test_network *net, const oar_value *x, int64_t heads)
{
    const int64_t *dims = x->shape.dims;

    x = oar__reshape(net->graph, x, &TEST_SHAPE(dims[0], dims[1], heads, dims[2] / heads));
    return oar__transpose(net->graph, x, (int64_t[]){0, 2, 1, 3}, 4);
}

static void build_attention(test_network *net)
{
    const attention_case *c = net->context;
    oar_graph *graph = net->graph;
    const oar_value *queries = split_heads(net, net->inputs[0], c->heads);
    const oar_value *keys = split_heads(net, net->inputs[1], c->heads);
    const oar_value *values = split_heads(net, net->inputs[2], c->heads);

    const oar_value *y = oar__matmul(graph, queries, keys, false, true);
    y = oar__unary_with(graph, OAR_UNARY_LINEAR, y, 0.75f, 0);
    if (c->has_mask)
        y = oar__binary(graph, OAR_BINARY_ADD, y, net->inputs[3]);
    y = oar__matmul(graph, oar__softmax(graph, y, -1), values, false, false);
    y = oar__transpose(graph, y, (int64_t[]){0, 2, 1, 3}, 4);
    test_output(net, oar__reshape(graph, y, &TEST_SHAPE(BATCH, c->queries, c->heads * c->width)));
}

/* Where `host` has a NaN, so must the block. */
static void check_block(const attention_case *c, oar_tensor mask, int64_t expected_nans)
{
    const char *place = EITHER_BUFFERS(c->is_half);
    const oar_tensor inputs[] = {
        test_random_tensor(1, TEST_SHAPE(BATCH, c->queries, c->heads * c->depth)),
        test_random_tensor(2, TEST_SHAPE(BATCH, c->keys, c->heads * c->depth)),
        test_random_tensor(3, TEST_SHAPE(BATCH, c->keys, c->heads * c->width)), mask};
    oar_model *model = test_model(
        &(test_recipe){.build = build_attention, .context = c, .input_count = 3 + c->has_mask});
    oar_predictor *host = test_reference(model, NULL, inputs);
    oar_predictor *device = test_predict(model, TEST_OPTIONS(.places = place, .strict = 1), inputs);
    const oar_tensor expected = test_copy_tensor(test_result(host, 0));
    const oar_tensor result = test_copy_tensor(test_result(device, 0));

    int64_t nans = 0;
    for (int64_t i = 0; i < oar_shape_count(&expected.shape); i++) {
        if (isnan(test_element(expected, i)) && isnan(test_element(result, i))) {
            test_set_element(expected, i, 0);
            test_set_element(result, i, 0);
            nans++;
        }
    }
    ck_assert_int_eq(nans, expected_nans);
    ck_assert_double_le(test_error(result, expected), c->is_half ? 2e-3 : 1e-5);
    ck_assert_msg(test_count_steps(device, "compute", NULL) == 1, "%s", test_plan_text(device));
    ck_assert_str_eq(test_last_step(device, "compute")->kernel, "attention");
    oar_predictor_destroy(device);
    oar_predictor_destroy(host);
    oar_model_destroy(model);
}

/* Between them: whole quads and not, either slice and several, and tiles that are cut short. */
static const attention_case cases[] = {
    {3, 9, 70, 32, 32, true, false},  {2, 1, 1, 4, 8, false, false},
    {2, 5, 131, 8, 20, false, true},  {1, 35, 33, 67, 65, true, true},
    {2, 11, 40, 64, 64, true, false},
};

TEST_EACH(attention_of_any_size_is_one_launch, index, sizeof cases / sizeof *cases)
{
    const attention_case *c = &cases[index];
    check_block(c, test_random_tensor(4, TEST_SHAPE(1, c->heads, c->queries, c->keys)), 0);
}

/* Enough for a large GPU to give each item four queries. */
TEST(attention_over_many_heads_takes_taller_tiles)
{
    const attention_case c = {70, 67, 66, 12, 12, true, true};
    check_block(&c, test_random_tensor(4, TEST_SHAPE(BATCH, 1, 1, c.keys)), 0);
}

/* The first sentence is padded in front for more than a tile, and the second is all padding. The
 * lowest float then spreads the shares evenly, and an infinity leaves no softmax. */
static void build_weights(test_network *net)
{
    const oar_value *scores = oar__matmul(net->graph, net->inputs[0], net->inputs[0], false, true);
    scores = oar__binary(net->graph, OAR_BINARY_ADD, scores, net->inputs[1]);
    test_output(net, oar__softmax(net->graph, scores, -1));
}

/* The mask becomes the product's residual, and as halves it would make NaNs. */
TEST(a_row_may_be_wholly_masked_where_attention_is_no_block)
{
    const oar_tensor inputs[] = {test_random_tensor(1, TEST_SHAPE(1, 4, 8)),
                                 test_filled_tensor(TEST_SHAPE(1, 4, 4), -1e9f)};
    oar_model *model = test_model(&(test_recipe){.build = build_weights, .input_count = 2});
    oar_predictor *predictor =
        test_predict(model, TEST_OPTIONS(.places = FP16_BUFFERS, .strict = 1), inputs);

    for (int64_t i = 0; i < 16; i++)
        ck_assert_double_eq_tol(test_element(test_result(predictor, 0), i), 0.25, 1e-3);
    oar_predictor_destroy(predictor);
    oar_model_destroy(model);
}

TEST_EACH(masks_hide_keys_as_on_host, index, 4)
{
    const attention_case c = {2, 3, 80, 8, 8, true, index % 2};
    const bool is_infinite = index / 2;
    const oar_tensor mask =
        test_filled_tensor(TEST_SHAPE(BATCH, 1, 1, c.keys), is_infinite ? -INFINITY : -FLT_MAX);

    for (int64_t key = 70; key < 77; key++)
        test_set_element(mask, key, 0);
    check_block(&c, mask, is_infinite ? c.queries * c.heads * c.width : 0);
}
