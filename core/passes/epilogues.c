/* Gives a product the scale, bias, residual and activation that follow it, and takes them off
 * again for a place that would only run the parts. */
#include "graph/build.h"
#include "graph/op_table.h"
#include "passes/passes.h"
#include "passes/patterns.h"
#include "passes/product.h"

#include <string.h>

static bool absorb_epilogue(oar_graph *graph, oar_product *product, const oar_node *reader,
                            uint32_t position)
{
    oar_epilogue *epilogue = &product->attrs.epilogue;
    const oar_value **residual = &product->inputs[OAR_PRODUCT_RESIDUAL];
    oar_line line;

    if (!*residual && !product->inputs[OAR_PRODUCT_BIAS] && oar__is_line(graph, reader, &line) &&
        line.shift == 0) {
        epilogue->scale *= (float)line.scale;
        return true;
    }
    if (reader->op == OAR_OP_UNARY) {
        epilogue->activation = reader->attrs.unary;
        return true;
    }
    if (oar__absorb_bias(graph, product, reader, position))
        return true;

    const oar_value *other = reader->inputs[!position];
    if (reader->attrs.binary.kind != OAR_BINARY_ADD || *residual ||
        !oar_shape_equal(&other->shape, &reader->outputs[0]->shape))
        return false;
    *residual = other;
    return true;
}

void oar__fuse_epilogues(oar_graph *graph)
{
    oar__absorb_readers(graph, absorb_epilogue);
}

static oar_product peeled(const oar_node *node, int depth)
{
    oar_product product = oar__edit_product(node);

    if (depth >= OAR_PEEL_ACTIVATION)
        product.attrs.epilogue.activation = (oar_unary_attrs){0};
    if (depth >= OAR_PEEL_RESIDUAL)
        product.inputs[OAR_PRODUCT_RESIDUAL] = NULL;
    if (depth >= OAR_PEEL_ALL) {
        product.inputs[OAR_PRODUCT_BIAS] = NULL;
        product.attrs.epilogue.scale = 1;
    }
    return product;
}

bool oar__try_peeling(const oar_node *product, int depth, oar_node *trial,
                      const oar_value *inputs[4])
{
    const oar_product before = peeled(product, depth - 1), after = peeled(product, depth);

    *trial = *product;
    trial->attrs = after.attrs;
    trial->inputs = memcpy(inputs, after.inputs, sizeof after.inputs);
    return memcmp(before.inputs, after.inputs, sizeof after.inputs) != 0 ||
           memcmp(before.attrs.bytes, after.attrs.bytes, sizeof after.attrs.bytes) != 0;
}

void oar__peel_epilogue(oar_graph *graph, const oar_node *product, int depth)
{
    const oar_epilogue *epilogue = &product->attrs.epilogue;
    const oar_value *bias = product->inputs[OAR_PRODUCT_BIAS];
    const oar_value *residual = product->inputs[OAR_PRODUCT_RESIDUAL];
    const oar_product bare = peeled(product, depth);

    graph->before = oar__node(product);
    graph->source_name = product->name;

    const oar_value *y = oar__add_product(graph, &bare)->outputs[0];
    if (depth >= OAR_PEEL_ALL) {
        y = oar__unary_with(graph, OAR_UNARY_LINEAR, y, epilogue->scale, 0);
        if (bias)
            y = oar__binary(graph, OAR_BINARY_ADD, y,
                            oar__align(graph, bias, oar__channel_axis(product), y->shape.rank));
    }
    if (depth >= OAR_PEEL_RESIDUAL && residual)
        y = oar__binary(graph, OAR_BINARY_ADD, y, residual);
    y = oar__unary_with(graph, epilogue->activation.kind, y, epilogue->activation.alpha,
                        epilogue->activation.beta);

    oar__replace_node(graph, product, y->producer);
    graph->before = NULL;
}
