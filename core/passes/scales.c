/* Folds what scales and shifts a product's channels, such as batch norm, into its weights. */
#include "graph/build.h"
#include "graph/constants.h"
#include "passes/passes.h"
#include "passes/product.h"

#include <math.h>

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

static bool absorb_linear(oar_graph *graph, oar_product *product, const oar_unary_attrs *unary)
{
    if (unary->kind != OAR_UNARY_LINEAR || !can_scale(product) || !isfinite(unary->alpha))
        return false;
    if (unary->alpha != 1)
        scale_channels(graph, product, oar__scalar(graph, OAR_FLOAT32, unary->alpha));
    if (unary->beta != 0) {
        const oar_value **bias = &product->inputs[OAR_PRODUCT_BIAS];
        const oar_value *shift =
            oar__channel_vector(graph, product, oar__scalar(graph, OAR_FLOAT32, unary->beta));
        *bias = *bias ? oar__fold_binary(graph, OAR_BINARY_ADD, *bias, shift) : shift;
    }
    return true;
}

static bool absorb_scale(oar_graph *graph, oar_product *product, const oar_node *reader,
                         uint32_t position)
{
    if (reader->op == OAR_OP_UNARY)
        return absorb_linear(graph, product, &reader->attrs.unary);

    const int32_t kind = reader->attrs.binary.kind;
    const oar_value *factor = reader->inputs[!position];
    if (kind != OAR_BINARY_MUL)
        return oar__absorb_bias(graph, product, reader, position);
    if (!can_scale(product) || !oar__is_per_channel(product, factor))
        return false;
    scale_channels(graph, product, factor);
    return true;
}

void oar__fold_scales(oar_graph *graph)
{
    oar__absorb_readers(graph, absorb_scale);
}
