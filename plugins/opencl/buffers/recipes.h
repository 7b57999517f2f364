/* The recipes on buffers. A place's layout is nhwc, but its kernels take row-major tensors too. */
#ifndef OPENCL_BUFFERS_RECIPES_H
#define OPENCL_BUFFERS_RECIPES_H

#include "recipe.h"

/* Products */

/* Reductions, attention and gather */
recipe_fn buffer_reduce, buffer_softmax, buffer_normalize; /* reductions.c */

/* Other ops */
recipe_fn buffer_conversion; /* convert.c */

#endif
