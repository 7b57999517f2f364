/* The recipes on images. Their kernels are one program, so a new input size compiles nothing. */
#ifndef OPENCL_IMAGES_RECIPES_H
#define OPENCL_IMAGES_RECIPES_H

#include "images/image.h"
#include "recipe.h"

extern const program_source images_source;

/* Adds the node's operands as images, in their positions. `exact_input` is read as float32 at
 * either precision, and may be NULL. With `filter`, a product's weight is packed. */
oar_status take_images(const oar_node *node, const oar_value *exact_input,
                       const filter_packing *filter, node_recipe *recipe);

void launch_unary(const oar_shape *shape, const oar_unary_attrs *attrs, node_recipe *recipe);

/* How many work items should share each of `tasks`, which have `steps` steps each. */
int team_size(const opencl_device *device, int64_t tasks, int64_t steps);

recipe_fn image_conversion;                                         /* convert.c */
recipe_fn image_unary, image_snap, image_binary, image_select;      /* elementwise.c */
recipe_fn image_conv, image_matmul;                                 /* products.c */
recipe_fn image_pool, image_reduce, image_softmax, image_normalize; /* reductions.c */
recipe_fn image_resize, image_move, image_concat, image_pad;        /* moves.c */
recipe_fn image_grid_sample;                                        /* sampling.c */

#endif
