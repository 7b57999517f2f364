#include "passes/product.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "graph/op_table.h"

#include <string.h>

oar_product oar__edit_product(const oar_node *node)
{
    oar_product product = {.node = node, .attrs = node->attrs};
    memcpy(product.inputs, node->inputs, sizeof product.inputs);
    return product;
}

const oar_node *oar__add_product(oar_graph *graph, const oar_product *product)
{
    return oar__add_node(graph, product->node->op, &product->attrs, product->inputs, 4,
                         OAR_NO_DTYPE, NULL);
}

static bool is_open_product(const oar_value *value, const oar_node *reader)
{
    const oar_node *producer = value->producer;

    return producer && oar__is_product(producer) && value->dtype == OAR_FLOAT32 &&
           value->reader_count == 1 && !value->is_output && !oar__is_known(value) &&
           producer->attrs.epilogue.activation.kind == OAR_UNARY_IDENTITY &&
           oar_shape_equal(&value->shape, &reader->outputs[0]->shape);
}

/* The merged node stands where the reader stood, since only there are all its operands ready. */
static bool try_absorbing(oar_graph *graph, oar_absorb_fn *absorb, const oar_node *reader,
                          uint32_t position)
{
    if (!is_open_product(reader->inputs[position], reader))
        return false;

    oar_product product = oar__edit_product(reader->inputs[position]->producer);
    graph->before = oar__node(reader);
    graph->source_name = product.node->name;
    if (!absorb(graph, &product, reader, position))
        return false;

    oar__replace_node(graph, reader, oar__add_product(graph, &product));
    oar__remove_node(graph, product.node);
    return true;
}

static size_t producer_index(const oar_value *value)
{
    return value->producer ? oar__node(value->producer)->index : 0;
}

void oar__absorb_readers(oar_graph *graph, oar_absorb_fn *absorb)
{
    OAR_EACH_NODE (node, graph) {
        if (node->op == OAR_OP_UNARY) {
            try_absorbing(graph, absorb, node, 0);
        } else if (node->op == OAR_OP_BINARY) {
            /* Of two products, the later one, so that the order of the work stays. */
            const uint32_t later =
                producer_index(node->inputs[1]) > producer_index(node->inputs[0]);
            if (!try_absorbing(graph, absorb, node, later))
                try_absorbing(graph, absorb, node, !later);
        }
    }
    graph->before = NULL;
}

bool oar__is_per_channel(const oar_product *product, const oar_value *value)
{
    return oar__is_known(value) &&
           oar_shape_count(&value->shape) == value->shape.dims[oar__channel_axis(product->node)];
}

const oar_value *oar__channel_vector(oar_graph *graph, const oar_product *product,
                                     const oar_value *value)
{
    const int64_t channels =
        product->node->outputs[0]->shape.dims[oar__channel_axis(product->node)];

    oar__fold(value);
    value = oar__as_vector(graph, value);
    value = oar__expand(graph, value, &(oar_shape){1, {channels}});
    oar__fold(value);
    return value;
}

const oar_value *oar__fold_binary(oar_graph *graph, int32_t kind, const oar_value *a,
                                  const oar_value *b)
{
    const oar_value *result = oar__binary(graph, kind, a, b);
    oar__fold(result);
    return result;
}

bool oar__absorb_bias(oar_graph *graph, oar_product *product, const oar_node *reader,
                      uint32_t position)
{
    const oar_value **bias = &product->inputs[OAR_PRODUCT_BIAS];

    if (reader->op != OAR_OP_BINARY)
        return false;

    const int32_t kind = reader->attrs.binary.kind;
    const oar_value *term = reader->inputs[!position];
    if (!(kind == OAR_BINARY_ADD || (kind == OAR_BINARY_SUB && position == 0)) ||
        !oar__is_per_channel(product, term) || (*bias && !oar__is_known(*bias)))
        return false;

    term = oar__channel_vector(graph, product, term);
    if (*bias || kind == OAR_BINARY_SUB)
        term =
            oar__fold_binary(graph, kind, *bias ? *bias : oar__scalar(graph, OAR_FLOAT32, 0), term);
    *bias = term;
    return true;
}
