/* The way from a node to a prepared kernel. */
#ifndef OPENCL_METHODS_H
#define OPENCL_METHODS_H

#include "recipe/recipe.h"

/* The programs are borrowed. */
typedef struct prepared_node {
    node_recipe recipe;
    cl_program program;
    filter_packer packer; /* zeros unless a filter is packed on each run */
} prepared_node;

oar_status offer_recipes(void *device, const oar_request *request);
oar_status prepare_recipe(void *device, const oar_preparation *preparation, void **kernel);
void release_recipe(void *kernel);

#endif
