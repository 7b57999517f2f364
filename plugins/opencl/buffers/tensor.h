/* How a value lies in a buffer: the type of its elements, and the order of its axes. */
#ifndef OPENCL_BUFFERS_TENSOR_H
#define OPENCL_BUFFERS_TENSOR_H

#include "device/arithmetic.h"
#include "recipe/recipe.h"

/* The type in which `value` is written, so that a kernel which reads this type needs no conversion.
 * At fp16 it is still float32 where halves would lose what the model needs. */
oar_dtype held_type(const node_recipe *recipe, const oar_value *value);

/* Whether it makes the scores of an attention, and has their mask as its residual. */
bool adds_mask(const oar_node *product);

/* Operands in their held type. */
uint32_t add_held_input(node_recipe *recipe, const oar_value *value, int32_t layout);
void set_held_output(node_recipe *recipe, const oar_value *value, int32_t layout);

/* How many layouts differ for this shape, and each of them. nhwc comes first if there are two. */
int layout_count(const oar_shape *shape);
int32_t nth_layout(const oar_shape *shape, int number);

/* How many elements lie between neighbours along an axis. */
int64_t stride_of(const oar_shape *shape, int32_t layout, int32_t axis);

/* Makes the recipe's variants the layouts of the node's result, and gives this variant's. */
int32_t vary_layout(const oar_node *node, node_recipe *recipe);

/* For the names of candidates. */
const char *layout_name(int32_t layout);
void name_with_layout(node_recipe *recipe, const char *name, int32_t layout);

#endif
