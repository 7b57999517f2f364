/* The recipes on buffers. A place's layout is nhwc, but its kernels take row-major tensors too. */
#ifndef OPENCL_BUFFERS_RECIPES_H
#define OPENCL_BUFFERS_RECIPES_H

#include "recipe/recipe.h"

/* Products */
recipe_fn buffer_conv, buffer_separable, buffer_matmul; /* products.c */
recipe_fn buffer_depthwise;                             /* depthwise.c */

/* Reductions, attention and gather */
recipe_fn buffer_reduce, buffer_softmax, buffer_normalize; /* reductions.c */
recipe_fn buffer_attention;                                /* attention.c */
recipe_fn buffer_gather, buffer_scatter;                   /* gather.c */

/* Other ops */
recipe_fn buffer_chain;                                                        /* chains.c */
recipe_fn buffer_conversion, buffer_reshape, buffer_transpose, buffer_shuffle; /* moves.c */
recipe_fn buffer_part, buffer_pad, buffer_concat; /* moves.c; a part is a slice or an expand */
recipe_fn buffer_pool, buffer_resize, buffer_grid_sample; /* sampling.c */

#endif
