/* ONNX's attention and its rotary positions. Both work on [batch, heads, sequence, size]. */
#include "import/onnx/rules.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/picking.h"

#include <inttypes.h>
#include <math.h>

enum { BATCH, HEADS, SEQUENCE, SIZE, KEYS = SIZE /* of the scores */ };

/* An operand of rank 3 is [batch, sequence, heads * size], with its heads in an attribute. */
static const oar_value *read_heads(oar_lowering *op, const char *name, const char *head_count)
{
    const oar_value *x = oar__onnx_operand(op, name);
    const int64_t *dims = x->shape.dims;

    if (x->shape.rank == 4)
        return x;

    const int64_t heads = oar__onnx_required_integer(op, head_count);
    if (x->shape.rank != 3 || heads < 1 || dims[2] % heads)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "'%s' is %s, which does not make %" PRId64 " heads",
                    name, OAR_SHAPE_TEXT(&x->shape), heads);
    x = oar__reshape_to(op->graph, x, (int64_t[]){dims[0], dims[1], heads, dims[2] / heads}, 4);
    return oar__move_axis(op->graph, x, 2, HEADS);
}

/* Gives the result the rank of the operand `like`. */
static void set_heads(oar_lowering *op, const oar_value *y, const char *like)
{
    const int64_t *dims = y->shape.dims;

    if (oar__operand(op, like)->shape.rank == 3)
        y = oar__reshape_to(op->graph, oar__move_axis(op->graph, y, HEADS, 2),
                            (int64_t[]){dims[BATCH], dims[SEQUENCE], dims[HEADS] * dims[SIZE]}, 3);
    oar__onnx_out(op, y);
}

/* ---- Attention ---- */

/* The keys or the values, after those of the past. */
static const oar_value *read_memory(oar_lowering *op, const char *name, const char *past_name,
                                    size_t result)
{
    const oar_value *all = read_heads(op, name, "kv_num_heads");
    const oar_value *past = oar__onnx_optional(op, past_name);

    if (past)
        all = oar__concat(op->graph, (const oar_value *[]){past, all}, 2, SEQUENCE);
    if (oar__onnx_wants_result(op, result))
        oar__onnx_exact_result(op, result,
                               oar__cast(op->graph, all, oar__operand(op, name)->dtype));
    return all;
}

/* The heads of `a` that share a head of `b` are stacked as rows, so that `b` is not repeated. */
static const oar_value *multiply_heads(oar_graph *graph, const oar_value *a, const oar_value *b,
                                       bool transpose_b)
{
    const int64_t groups = b->shape.dims[HEADS];
    oar_shape shape = a->shape;

    if (!groups || shape.dims[HEADS] % groups || shape.dims[BATCH] != b->shape.dims[BATCH])
        oar__refuse(graph, OAR_BAD_SHAPE, "the heads of %s cannot share those of %s",
                    OAR_SHAPE_TEXT(&a->shape), OAR_SHAPE_TEXT(&b->shape));
    shape.dims[SEQUENCE] *= shape.dims[HEADS] / groups;
    shape.dims[HEADS] = groups;

    const oar_value *product =
        oar__matmul(graph, oar__reshape(graph, a, &shape), b, false, transpose_b);
    shape = a->shape;
    shape.dims[SIZE] = product->shape.dims[SIZE];
    return oar__reshape(graph, product, &shape);
}

static const oar_value *cap_softly(oar_lowering *op, const oar_value *scores)
{
    const double cap = oar__number(op, "softcap", 0);

    if (!(cap > 0))
        return scores;
    scores = oar__unary(op->graph, OAR_UNARY_TANH, oar__affine(op->graph, scores, 1 / cap, 0));
    return oar__affine(op->graph, scores, cap, 0);
}

/* A mask is added to the scores, or says as bools which keys are seen. */
static const oar_value *as_bias(oar_graph *graph, const oar_value *mask, const oar_value *scores)
{
    mask = oar__raise_rank(graph, mask, 4);
    if (mask->dtype != OAR_BOOL)
        return oar__cast(graph, mask, scores->dtype);

    const oar_value *seen = oar__scalar(graph, scores->dtype, 0);
    return oar__select(graph, mask, seen, oar__scalar(graph, scores->dtype, -INFINITY));
}

/* From opset 24 on, the keys past a mask's end are hidden, so its last axis does not broadcast. */
static const oar_value *read_mask(oar_lowering *op, const oar_value *scores)
{
    const oar_value *mask = oar__onnx_optional(op, "attn_mask");
    const int64_t begins[4] = {0};
    int64_t ends[4] = {0};

    if (!mask)
        return NULL;
    mask = as_bias(op->graph, mask, scores);
    if (oar__onnx_opset(op) >= 24 || mask->shape.dims[KEYS] != 1)
        ends[KEYS] = OAR_MAX(scores->shape.dims[KEYS] - mask->shape.dims[KEYS], 0);
    return oar__pad(op->graph, mask, begins, ends, -INFINITY);
}

/* How many keys each query sees; NULL for all. Causal queries follow the past keys or, in a cache
 * with stated lengths, are its last entries. */
static const oar_value *count_seen_keys(oar_lowering *op, const oar_value *scores)
{
    oar_graph *graph = op->graph;
    const oar_value *lengths = oar__optional_operand(op, "nonpad_kv_seqlen");
    const oar_value *past = oar__optional_operand(op, "past_key");

    if (lengths && past)
        oar__refuse(graph, OAR_BAD_MODEL, "'nonpad_kv_seqlen' cannot go with 'past_key'");
    if (lengths)
        lengths = oar__per_channel(graph, lengths, scores, BATCH);
    if (!oar__flag(op, "is_causal", false))
        return lengths;

    const oar_value *queries = oar__positions_along(graph, &scores->shape, SEQUENCE);
    if (!lengths)
        return oar__with_integer(graph, OAR_BINARY_ADD, queries,
                                 1 + (past ? past->shape.dims[SEQUENCE] : 0));
    queries = oar__with_integer(graph, OAR_BINARY_ADD, queries, 1 - scores->shape.dims[SEQUENCE]);
    return oar__binary(graph, OAR_BINARY_ADD, queries, lengths);
}

/* All that is added to the scores; NULL if nothing is. */
static const oar_value *read_bias(oar_lowering *op, const oar_value *scores)
{
    oar_graph *graph = op->graph;
    const oar_value *bias = read_mask(op, scores), *counts = count_seen_keys(op, scores);

    if (bias)
        oar__require_fit(graph, &bias->shape, &scores->shape);
    if (!counts)
        return bias;

    const oar_value *keys = oar__positions_along(graph, &scores->shape, KEYS);
    const oar_value *limit =
        as_bias(graph, oar__compare(graph, OAR_COMPARE_LESS, keys, counts), scores);
    return bias ? oar__binary(graph, OAR_BINARY_ADD, bias, limit) : limit;
}

/* A query that sees no key gets zeros for the NaNs of its softmax. Causality alone makes none. */
static const oar_value *unless_blind(oar_lowering *op, const oar_value *bias, const oar_value *rows)
{
    oar_graph *graph = op->graph;

    if (!oar__is_given(op, "attn_mask") && !oar__is_given(op, "nonpad_kv_seqlen"))
        return rows;

    const oar_value *best = oar__reduce(graph, OAR_REDUCE_MAX, bias, 1U << KEYS, true);
    const oar_value *is_blind =
        oar__compare(graph, OAR_COMPARE_EQUAL, best, oar__scalar(graph, best->dtype, -INFINITY));
    return oar__select(graph, is_blind, oar__scalar(graph, rows->dtype, 0), rows);
}

static void lower_attention(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *queries = read_heads(op, "Q", "q_num_heads");
    const oar_value *keys = read_memory(op, "K", "past_key", 1);
    const oar_value *values = read_memory(op, "V", "past_value", 2);
    const double scale = oar__number(op, "scale", 1 / sqrt((double)queries->shape.dims[SIZE]));
    const int64_t shown = oar__in_range(op, "qk_matmul_output_mode",
                                        oar__integer(op, "qk_matmul_output_mode", 0), 0, 3);
    const oar_value *scores[4];

    scores[0] = oar__affine(graph, multiply_heads(graph, queries, keys, true), scale, 0);
    scores[1] = cap_softly(op, scores[0]);

    const oar_value *bias = read_bias(op, scores[1]);
    scores[2] = bias ? oar__binary(graph, OAR_BINARY_ADD, scores[1], bias) : scores[1];

    const oar_value *shares = oar__softmax(graph, scores[2], KEYS);
    const oar_value *y =
        multiply_heads(graph, shares, oar__cast(graph, values, queries->dtype), false);
    scores[3] = unless_blind(op, bias, shares);
    set_heads(op, unless_blind(op, bias, y), "Q");
    oar__onnx_result(op, 3, scores[shown]);
}

/* ---- Rotary positions ---- */

/* The cosines or sines of each position, for all heads. */
static const oar_value *read_angles(oar_lowering *op, const char *name, int64_t pairs)
{
    const oar_value *table = oar__onnx_operand(op, name);
    const oar_value *positions = oar__optional_operand(op, "position_ids");

    if (positions)
        table = oar__take(op->graph, table, positions, 0);
    oar__require_operand(op->graph, name, table, table->dtype, (oar_shape){3, {-1, -1, pairs}});
    return oar__insert_axis(op->graph, table, HEADS);
}

static const oar_value *mix(oar_graph *graph, int32_t kind, const oar_value *const parts[2],
                            const oar_value *first_factor, const oar_value *second_factor)
{
    const oar_value *first = oar__binary(graph, OAR_BINARY_MUL, parts[0], first_factor);
    return oar__binary(graph, kind, first,
                       oar__binary(graph, OAR_BINARY_MUL, parts[1], second_factor));
}

/* The two numbers of a pair are neighbours if they are interleaved, and else in the two halves. */
static const oar_value *rotate(oar_lowering *op, const oar_value *x)
{
    oar_graph *graph = op->graph;
    const int64_t pairs = x->shape.dims[SIZE] / 2;
    const oar_value *cosines = read_angles(op, "cos_cache", pairs);
    const oar_value *sines = read_angles(op, "sin_cache", pairs);
    const int32_t axis = SIZE + oar__flag(op, "interleaved", false);
    oar_shape split = x->shape;
    const oar_value *parts[2], *rotated[2];

    split.rank++;
    split.dims[SIZE] = split.dims[SIZE + 1] = pairs;
    split.dims[axis] = 2;

    const oar_value *both = oar__reshape(graph, x, &split);
    for (int64_t i = 0; i < 2; i++)
        parts[i] = oar__drop_axes(graph, oar__narrow(graph, both, axis, i, 1), 1U << axis);
    rotated[0] = oar__insert_axis(graph, mix(graph, OAR_BINARY_SUB, parts, cosines, sines), axis);
    rotated[1] = oar__insert_axis(graph, mix(graph, OAR_BINARY_ADD, parts, sines, cosines), axis);
    return oar__reshape(graph, oar__concat(graph, rotated, 2, axis), &x->shape);
}

static void lower_rotary_embedding(oar_lowering *op)
{
    const oar_value *x = read_heads(op, "X", "num_heads");
    const int64_t size = x->shape.dims[SIZE];
    const int64_t stated = oar__in_range(op, "rotary_embedding_dim",
                                         oar__integer(op, "rotary_embedding_dim", 0), 0, size);
    const int64_t turned = stated ? stated : size;
    const oar_value *parts[2];

    parts[0] = rotate(op, oar__narrow(op->graph, x, SIZE, 0, turned));
    parts[1] = oar__narrow(op->graph, x, SIZE, turned, size - turned);
    set_heads(op, oar__concat(op->graph, parts, turned < size ? 2 : 1, SIZE), "X");
}

const oar_onnx_rule oar__onnx_attention[] = {
    {{"Attention", lower_attention, 0},
     "Q K V attn_mask past_key past_value nonpad_kv_seqlen",
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision"},
    {{"RotaryEmbedding", lower_rotary_embedding, 0},
     "X cos_cache sin_cache position_ids",
     "interleaved num_heads rotary_embedding_dim"},
    {.rule = {0}},
};
