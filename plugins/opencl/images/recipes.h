/* The recipes on images. common.cl says which program has which kernel. */
#ifndef OPENCL_IMAGES_RECIPES_H
#define OPENCL_IMAGES_RECIPES_H

#include "images/arguments.h"
#include "recipe/convolution.h"
#include "recipe/image.h"
#include "recipe/recipe.h"

/* Gives the recipe the common program. Returns whether a dense conv there multiplies halves, which
 * it does at fp16 on a device with cl_khr_fp16, if the caller allows it. */
bool use_images(node_recipe *recipe, bool allows_halves);

/* An input at the recipe's precision or, if `is_exact`, in its own type. */
void add_image(node_recipe *recipe, const oar_value *value, bool is_exact);

/* Takes all the node's operands as images, in their positions. `exact_input` may be NULL. */
oar_status take_images(const oar_node *node, const oar_value *exact_input, node_recipe *recipe);

/* How a filter is packed for the kernels here. Only a dense one can have halves. */
filter_packing in_blocks(filter_packing filter, bool has_halves);

oar_status describe_image_conv(const oar_node *node, convolution *described, node_recipe *recipe);
void launch_unary(const oar_shape *shape, const oar_unary_attrs *attrs, node_recipe *recipe);

/* How many work items should share each of `tasks`, which have `steps` steps each. */
int team_size(const node_recipe *recipe, int64_t tasks, int64_t steps);

recipe_fn image_conversion;                                         /* convert.c */
recipe_fn image_unary, image_snap, image_binary, image_select;      /* elementwise.c */
recipe_fn image_conv, image_separable;                              /* convolution.c */
recipe_fn image_gate;                                               /* gates.c */
recipe_fn image_matmul;                                             /* matmul.c */
recipe_fn image_pool, image_reduce, image_softmax, image_normalize; /* reductions.c */
recipe_fn image_resize, image_move, image_concat, image_pad;        /* moves.c */
recipe_fn image_grid_sample;                                        /* sampling.c */

#endif
