/* What the recipes of products.cl and depthwise.cl have in common. */
#ifndef OPENCL_BUFFERS_CONVOLUTION_H
#define OPENCL_BUFFERS_CONVOLUTION_H

#include "buffers/recipes.h"
#include "windows.h"

/* Declines a product on integers. */
oar_status check_floats(const oar_node *product);

/* Adds the bias and the residual as the next two inputs, and the output. */
void take_ending(const oar_node *product, int32_t layout, node_recipe *recipe);

/* Defines ONLY_CLIPS for activation.cl, and writes the activations as clips if it holds. */
void define_activations(node_recipe *recipe, unary_function *first, unary_function *second);

bool is_depthwise(const convolution *conv);

/* Floats, with the channels of a tap side by side. */
filter_packing depthwise_packing(const convolution *conv);

/* The side of a square window of 3, 5 or 7 taps with no gaps, that moves forward by 1 or 2 along
 * both axes; 0 for any other. */
int usual_taps(const convolution *conv);

#endif
