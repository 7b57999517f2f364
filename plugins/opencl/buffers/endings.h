/* What the recipes of products.cl and depthwise.cl have in common. */
#ifndef OPENCL_BUFFERS_ENDINGS_H
#define OPENCL_BUFFERS_ENDINGS_H

#include "buffers/recipes.h"
#include "recipe/convolution.h"

/* Adds the bias and the residual as the next two inputs, and the output. Defines
 * RESIDUAL_TYPE and RESULT_TYPE. */
void take_ending(const oar_node *product, int32_t layout, node_recipe *recipe);

/* Defines ONLY_CLIPS for activation.cl. A CPU does without, and so compiles fewer variants. */
void define_activations(node_recipe *recipe, unary_function first, unary_function second);

/* Floats, with the channels of a tap side by side. */
filter_packing depthwise_packing(const convolution *conv);

float estimate_depthwise(const node_recipe *recipe, const oar_node *node, const convolution *conv);

#endif
