/* Finding softmax(queries x keys + mask) x values, with the transposes before and after it. The
 * transposes become steps between elements. */
#ifndef COMMON_ATTENTION_H
#define COMMON_ATTENTION_H

#include "neighbours.h"

#define MOST_ATTENTION_NODES 8

enum { QUERIES, KEYS, VALUES, MASK, RESULT, VIEW_COUNT };

/* A tensor as the matrices that a product sees. An axis that repeats has a step of 0. */
typedef struct matrix_view {
    const oar_value *value;
    int64_t steps[OAR_MAX_RANK];
} matrix_view;

typedef struct attention_block {
    const oar_node *scoring, *mixing;
    const oar_node *nodes[MOST_ATTENTION_NODES]; /* the softmax comes first */
    uint32_t node_count;
    matrix_view views[VIEW_COUNT];

    oar_shape scores; /* [heads..., queries, keys] */
    int64_t heads, queries, keys, depth, width;
} attention_block;

static inline matrix_view plain_view(const oar_value *value)
{
    const oar_shape *shape = &value->shape;
    matrix_view plain = {.value = value};

    for (int32_t axis = 0; axis < shape->rank; axis++)
        plain.steps[axis] =
            shape->dims[axis] > 1 ? oar_shape_product(shape, axis + 1, shape->rank) : 0;
    return plain;
}

static inline matrix_view operand_view(attention_block *block, const oar_value *value,
                                       bool is_transposed)
{
    const oar_node *transpose = private_producer(value, OAR_OP_TRANSPOSE);
    const int32_t last = value->shape.rank - 1;
    const matrix_view source = plain_view(transpose ? transpose->inputs[0] : value);
    matrix_view seen = {.value = source.value};

    if (transpose)
        block->nodes[block->node_count++] = transpose;
    for (int32_t axis = 0; axis <= last; axis++) {
        const int32_t own = is_transposed && axis >= last - 1 ? 2 * last - 1 - axis : axis;
        seen.steps[axis] = source.steps[transpose ? transpose->attrs.transpose.order[own] : own];
    }
    return seen;
}

/* A product writes whole rows, so the last axis must stay where it is. */
static inline matrix_view result_view(attention_block *block, const oar_value *value)
{
    const oar_node *transpose = private_reader(value, OAR_OP_TRANSPOSE);
    const int32_t last = value->shape.rank - 1;

    if (!transpose || transpose->attrs.transpose.order[last] != last)
        return plain_view(value);

    const matrix_view target = plain_view(transpose->outputs[0]);
    matrix_view seen = {.value = target.value};
    block->nodes[block->node_count++] = transpose;
    for (int32_t axis = 0; axis <= last; axis++)
        seen.steps[transpose->attrs.transpose.order[axis]] = target.steps[axis];
    return seen;
}

static inline bool is_bare(const oar_node *matmul)
{
    return matmul && !matmul->inputs[OAR_PRODUCT_BIAS] && floats_of(matmul->inputs[0]) &&
           matmul->attrs.epilogue.activation.kind == OAR_UNARY_IDENTITY;
}

/* The mask is the product's residual, or is added after it. */
static inline bool find_scoring(attention_block *block, const oar_value *scores)
{
    const oar_node *add = private_producer(scores, OAR_OP_BINARY);
    const int32_t last = scores->shape.rank - 1;
    const oar_value *mask = NULL;

    block->scoring = private_producer(scores, OAR_OP_MATMUL);
    for (int i = 0; i < 2 && is_binary(add, OAR_BINARY_ADD) && !block->scoring; i++) {
        block->scoring = private_producer(add->inputs[i], OAR_OP_MATMUL);
        mask = add->inputs[!i];
    }
    if (!is_bare(block->scoring) ||
        !oar_shape_equal(&block->scoring->outputs[0]->shape, &scores->shape))
        return false;

    const oar_value *residual = block->scoring->inputs[OAR_PRODUCT_RESIDUAL];
    if (mask && (residual || mask->shape.dims[last] != scores->shape.dims[last]))
        return false;
    block->nodes[block->node_count++] = block->scoring;
    if (mask)
        block->nodes[block->node_count++] = add;
    if (mask || residual)
        block->views[MASK] = plain_view(mask ? mask : residual);
    return true;
}

static inline bool find_attention(const oar_node *softmax, attention_block *block)
{
    const oar_value *shares = softmax->outputs[0];
    const oar_node *mixing = private_reader(shares, OAR_OP_MATMUL);
    const oar_shape *scores = &shares->shape;
    const int32_t last = scores->rank - 1;

    *block = (attention_block){.mixing = mixing, .nodes = {softmax, mixing}, .node_count = 2};
    if (softmax->attrs.softmax.axis != last || !is_bare(mixing) || mixing->inputs[0] != shares ||
        mixing->attrs.matmul.transpose_a || mixing->inputs[OAR_PRODUCT_RESIDUAL] ||
        oar_shape_product(&mixing->outputs[0]->shape, 0, last) !=
            oar_shape_product(scores, 0, last) ||
        !find_scoring(block, softmax->inputs[0]))
        return false;

    const oar_node *scoring = block->scoring;
    const oar_matmul_attrs *attrs = &scoring->attrs.matmul;
    block->views[QUERIES] = operand_view(block, scoring->inputs[0], attrs->transpose_a);
    block->views[KEYS] = operand_view(block, scoring->inputs[1], attrs->transpose_b);
    block->views[VALUES] = operand_view(block, mixing->inputs[1], mixing->attrs.matmul.transpose_b);
    block->views[RESULT] = result_view(block, mixing->outputs[0]);
    block->scores = *scores;
    block->heads = oar_shape_product(scores, 0, last - 1);
    block->queries = scores->dims[last - 1];
    block->keys = scores->dims[last];
    block->depth = scoring->inputs[0]->shape.dims[attrs->transpose_a ? last - 1 : last];
    block->width = mixing->outputs[0]->shape.dims[last];
    return true;
}

#endif
