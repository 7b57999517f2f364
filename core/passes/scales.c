/* Folds what scales and shifts a product's channels, such as batch norm, into its weights. */
#include "base/memory.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "passes/passes.h"
#include "passes/patterns.h"
#include "passes/product.h"

#include <math.h>

#define MOST_INPUT_FOLDS 4

/* ---- After a product ---- */

/* The weight in four axes, and the shape in which a per-channel factor lines up with them. */
static void line_up(const oar_product *product, oar_shape *weight, oar_shape *factor)
{
    const oar_shape *given = &product->inputs[OAR_PRODUCT_WEIGHT]->shape;
    int64_t groups = 1, before = 1;
    int32_t axis = 0;

    if (product->node->op == OAR_OP_MATMUL) {
        axis = given->rank - (product->attrs.matmul.transpose_b ? 2 : 1);
        before = oar_shape_product(given, 0, axis);
    } else if (product->node->op == OAR_OP_CONV_TRANSPOSE) {
        axis = 1;
        groups = product->attrs.conv.groups;
        before = given->dims[0] / groups;
    }

    const int64_t after = oar_shape_product(given, axis + 1, given->rank);
    *weight = (oar_shape){4, {groups, before, given->dims[axis], after}};
    *factor = (oar_shape){4, {groups, 1, given->dims[axis], 1}};
}

static bool can_scale(const oar_product *product)
{
    const oar_value *bias = product->inputs[OAR_PRODUCT_BIAS];

    return oar__is_known(product->inputs[OAR_PRODUCT_WEIGHT]) && (!bias || oar__is_known(bias)) &&
           !product->inputs[OAR_PRODUCT_RESIDUAL];
}

/* Multiplies the weight and the bias by a per-channel value. */
static void scale_channels(oar_graph *graph, oar_product *product, const oar_value *factor)
{
    const oar_value *weight = product->inputs[OAR_PRODUCT_WEIGHT];
    const oar_value *bias = product->inputs[OAR_PRODUCT_BIAS];
    oar_shape weight_shape, factor_shape;

    line_up(product, &weight_shape, &factor_shape);
    oar__fold(weight);
    factor = oar__channel_vector(graph, product, factor);

    const oar_value *rows = oar__reshape(graph, weight, &weight_shape);
    rows =
        oar__fold_binary(graph, OAR_BINARY_MUL, rows, oar__reshape(graph, factor, &factor_shape));
    product->inputs[OAR_PRODUCT_WEIGHT] = oar__reshape(graph, rows, &weight->shape);
    if (bias)
        product->inputs[OAR_PRODUCT_BIAS] = oar__fold_binary(graph, OAR_BINARY_MUL, bias, factor);
}

static bool absorb_line(oar_graph *graph, oar_product *product, const oar_line *line)
{
    if (!can_scale(product))
        return false;
    if (line->scale != 1)
        scale_channels(graph, product, oar__scalar(graph, OAR_FLOAT32, line->scale));
    if (line->shift != 0) {
        const oar_value **bias = &product->inputs[OAR_PRODUCT_BIAS];
        const oar_value *shift =
            oar__channel_vector(graph, product, oar__scalar(graph, OAR_FLOAT32, line->shift));
        *bias = *bias ? oar__fold_binary(graph, OAR_BINARY_ADD, *bias, shift) : shift;
    }
    return true;
}

static bool absorb_scale(oar_graph *graph, oar_product *product, const oar_node *reader,
                         uint32_t position)
{
    oar_line line;

    if (oar__is_line(graph, reader, &line) && absorb_line(graph, product, &line))
        return true;
    if (reader->op == OAR_OP_UNARY)
        return false;

    const int32_t kind = reader->attrs.binary.kind;
    const oar_value *factor = reader->inputs[!position];
    if (kind != OAR_BINARY_MUL)
        return oar__absorb_bias(graph, product, reader, position);
    if (!can_scale(product) || !oar__is_per_channel(product, factor))
        return false;
    scale_channels(graph, product, factor);
    return true;
}

/* ---- Before a product ---- */

/* scale * x + shift, where each of the two is NULL, or known and the same over a channel. */
typedef struct channel_line {
    const oar_value *x, *scale, *shift;
} channel_line;

static bool is_small_shift(oar_graph *graph, const oar_value *shift)
{
    const double *numbers = shift ? oar__numbers(graph, shift) : NULL;

    for (int64_t i = 0; shift && i < oar_shape_count(&shift->shape); i++)
        if (fabs(numbers[i]) > OAR_MOST_MOVED_SHIFT)
            return false;
    return true;
}

static bool is_channel_line(oar_graph *graph, const oar_value *value, bool may_shift,
                            channel_line *found)
{
    const oar_node *piece = value->producer;
    oar_line line;

    if (!piece || !oar__piece(value, piece->op))
        return false;
    if (oar__is_line(graph, piece, &line)) {
        *found = (channel_line){
            line.x, line.scale != 1 ? oar__scalar(graph, OAR_FLOAT32, line.scale) : NULL,
            line.shift != 0 ? oar__scalar(graph, OAR_FLOAT32, line.shift) : NULL};
        return may_shift || !found->shift;
    }
    if (piece->op != OAR_OP_BINARY)
        return false;

    const int32_t kind = piece->attrs.binary.kind;
    const bool is_first = oar__is_known(piece->inputs[0]), adds = kind == OAR_BINARY_ADD;
    const oar_value *known = piece->inputs[!is_first];
    *found = (channel_line){piece->inputs[is_first], adds ? NULL : known, adds ? known : NULL};
    return (adds ? may_shift : kind == OAR_BINARY_MUL) && oar__is_known(known) &&
           oar_shape_count(&known->shape) == known->shape.dims[1] &&
           oar_shape_equal(&found->x->shape, &value->shape);
}

/* A conv's weight as [groups, filters, channels, taps], times a number for each input channel. */
static const oar_value *weigh(oar_graph *graph, const oar_product *conv, const oar_value *factor)
{
    const oar_value *weight = conv->inputs[OAR_PRODUCT_WEIGHT];
    const int64_t groups = conv->attrs.conv.groups, *dims = weight->shape.dims;
    const int64_t taps = oar_shape_product(&weight->shape, 2, weight->shape.rank);

    oar__fold(weight);
    oar__fold(factor);
    if (oar_shape_count(&factor->shape) > 1)
        factor = oar__reshape(graph, factor, &(oar_shape){4, {groups, 1, dims[1], 1}});
    else
        factor = oar__as_vector(graph, factor);
    weight =
        oar__reshape(graph, weight, &(oar_shape){4, {groups, dims[0] / groups, dims[1], taps}});
    return oar__fold_binary(graph, OAR_BINARY_MUL, weight, factor);
}

static void absorb_channel_line(oar_graph *graph, oar_product *conv, const channel_line *line)
{
    const oar_value **weight = &conv->inputs[OAR_PRODUCT_WEIGHT];
    const oar_value **bias = &conv->inputs[OAR_PRODUCT_BIAS];

    if (line->shift) {
        const oar_value *sums =
            oar__reduce(graph, OAR_REDUCE_SUM, weigh(graph, conv, line->shift), 0xc, true);
        sums = oar__channel_vector(graph, conv, sums);
        *bias = *bias ? oar__fold_binary(graph, OAR_BINARY_ADD, *bias, sums) : sums;
    }
    if (line->scale)
        *weight = oar__reshape(graph, weigh(graph, conv, line->scale), &(*weight)->shape);
    conv->inputs[OAR_PRODUCT_X] = line->x;
}

/* Padding is zeros, and would not be shifted with the rest. */
static const oar_value *scale_input(oar_graph *graph, const oar_node *node)
{
    if (node->op != OAR_OP_CONV || node->outputs[0]->dtype != OAR_FLOAT32)
        return NULL;

    const oar_window *window = &node->attrs.conv.window;
    oar_product conv = oar__edit_product(node);
    bool may_shift = conv.attrs.epilogue.scale == 1;
    channel_line line;

    for (int32_t axis = 0; axis < OAR_MAX_SPATIAL; axis++)
        may_shift &= !window->pads_begin[axis] && !window->pads_end[axis];
    for (int folds = 0; folds < MOST_INPUT_FOLDS && can_scale(&conv) &&
                        is_channel_line(graph, conv.inputs[OAR_PRODUCT_X], may_shift, &line) &&
                        is_small_shift(graph, line.shift);
         folds++)
        absorb_channel_line(graph, &conv, &line);
    return conv.inputs[OAR_PRODUCT_X] != node->inputs[OAR_PRODUCT_X]
               ? oar__add_product(graph, &conv)->outputs[0]
               : NULL;
}

/* Attention is often written with its scale on the queries, or half on them and half on the keys.
 */
static const oar_value *scale_operand(oar_graph *graph, const oar_node *node)
{
    if (node->op != OAR_OP_MATMUL)
        return NULL;

    oar_product matmul = oar__edit_product(node);
    for (uint32_t i = 0; i <= OAR_PRODUCT_WEIGHT; i++) {
        const oar_line line = oar__trace_line(graph, node->inputs[i]);
        const float scale = matmul.attrs.epilogue.scale * (float)line.scale;

        if (line.shift == 0 && isnormal(scale)) {
            matmul.inputs[i] = line.x;
            matmul.attrs.epilogue.scale = scale;
        }
    }
    return matmul.inputs[0] != node->inputs[0] || matmul.inputs[1] != node->inputs[1]
               ? oar__add_product(graph, &matmul)->outputs[0]
               : NULL;
}

void oar__fold_scales(oar_graph *graph)
{
    static oar_rewrite_fn *const rules[] = {scale_input, scale_operand};

    oar__absorb_readers(graph, absorb_scale);
    oar__rewrite(graph, rules, OAR_LENGTH(rules));
}
