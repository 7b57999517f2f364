/* Finding the nodes beside one, to run them as a block. */
#ifndef SIMD_NEIGHBOURS_H
#define SIMD_NEIGHBOURS_H

#include "../common/neighbours.h"
#include "depthwise.h"
#include "functions.h"
#include "product.h"

/* A pointwise conv that a block can run, with weights that are packed once. */
static inline bool is_plain_pointwise(const oar_node *node)
{
    return node && is_pointwise(node) && node->inputs[OAR_PRODUCT_WEIGHT]->is_constant &&
           floats_of(node->inputs[OAR_PRODUCT_X]) &&
           has_function(node->attrs.epilogue.activation.kind);
}

/* A conv with one constant filter for each channel, that depthwise.h can run. */
static inline bool is_depthwise(const oar_node *conv)
{
    const oar_shape *x = &conv->inputs[OAR_PRODUCT_X]->shape;
    const int64_t groups = conv->attrs.conv.groups;

    return (x->rank == 3 ||
            (x->rank == 4 && conv->attrs.conv.window.sizes[0] <= MOST_WINDOW_LINES)) &&
           groups == x->dims[1] && groups == conv->outputs[0]->shape.dims[1] &&
           conv->inputs[OAR_PRODUCT_WEIGHT]->is_constant;
}

static inline bool covers(const oar_candidate *candidate, const oar_node *node)
{
    for (uint32_t i = 0; i < candidate->node_count; i++)
        if (candidate->nodes[i] == node)
            return true;
    return false;
}

/* Whether a node gives the average of each channel of each image. */
static inline bool is_global_average(const oar_node *node)
{
    const oar_shape *x = &node->inputs[0]->shape;
    const oar_pool_attrs *pool = &node->attrs.pool;

    if (node->op == OAR_OP_REDUCE)
        return node->attrs.reduce.kind == OAR_REDUCE_MEAN && x->rank > 2 &&
               node->attrs.reduce.axes == (1u << x->rank) - 4;
    if (node->op != OAR_OP_POOL || pool->kind != OAR_POOL_AVERAGE || pool->adaptive)
        return false;
    for (int32_t i = 0; i < x->rank - 2; i++)
        if (pool->window.sizes[i] != x->dims[2 + i] || pool->window.dilations[i] != 1 ||
            pool->window.pads_begin[i] || node->outputs[0]->shape.dims[2 + i] != 1)
            return false;
    return true;
}

/* If a node multiplies images by a number for each of their channels, the position of those
 * numbers, the gate; else -1. */
static inline int gate_position(const oar_node *node)
{
    if (!is_binary(node, OAR_BINARY_MUL) || node->outputs[0]->shape.rank < 3)
        return -1;

    const oar_shape *result = &node->outputs[0]->shape;
    for (int i = 1; i >= 0; i--) {
        const oar_shape *gate = &node->inputs[i]->shape;
        if (gate->dims[0] == result->dims[0] && gate->dims[1] == result->dims[1] &&
            oar_shape_product(gate, 2, gate->rank) == 1 &&
            oar_shape_equal(&node->inputs[!i]->shape, result))
            return i;
    }
    return -1;
}

#define MOST_LAYERS 8

/* Whether a concat joins the channels of images, and few enough for a collage. */
static inline bool is_collage_concat(const oar_node *concat)
{
    return concat->outputs[0]->shape.rank == 4 && concat->attrs.concat.axis == 1 &&
           concat->input_count <= MOST_LAYERS;
}

static inline oar_operand in_nhwc(const oar_value *value)
{
    return (oar_operand){value, {.layout = OAR_LAYOUT_NHWC}};
}

/* Proposes a node of one result. Its first operand and that result are in `layout`, and so are
 * its other operands of their rank. */
oar_status propose_in(const oar_request *request, oar_candidate candidate, int32_t layout)
    PER_SET(propose_in);

#endif
