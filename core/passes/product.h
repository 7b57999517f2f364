/* Merging a node into the conv or matmul before it: what the scale and epilogue passes share. */
#ifndef OAR_PASSES_PRODUCT_H
#define OAR_PASSES_PRODUCT_H

#include "graph/graph.h"

/* A product that is being rewritten. */
typedef struct oar_product {
    const oar_node *node;
    const oar_value *inputs[4];
    oar_attrs attrs;
} oar_product;

/* Changes `product` to do the work of `reader` too, whose operand `position` it produces. Returns
 * false, and adds no node, if it cannot. */
typedef bool oar_absorb_fn(oar_graph *graph, oar_product *product, const oar_node *reader,
                           uint32_t position);

/* Offers `absorb` each unary or binary node that is the only use of a float32 product which has
 * no activation yet, and that keeps its shape. */
void oar__absorb_readers(oar_graph *graph, oar_absorb_fn *absorb);

oar_product oar__edit_product(const oar_node *node);
const oar_node *oar__add_product(oar_graph *graph, const oar_product *product);

/* Whether `value` is known, and varies only along the channels of the product's output. */
bool oar__is_per_channel(const oar_product *product, const oar_value *value);

/* Such a value, or a scalar, as a constant with one number for each channel. */
const oar_value *oar__channel_vector(oar_graph *graph, const oar_product *product,
                                     const oar_value *value);

/* A binary op on known values, as a constant. */
const oar_value *oar__fold_binary(oar_graph *graph, int32_t kind, const oar_value *a,
                                  const oar_value *b);

/* Absorbs the addition or subtraction of a per-channel value into the bias. */
oar_absorb_fn oar__absorb_bias;

#endif
