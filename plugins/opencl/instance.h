/* Running a recipe. Each instance has its own cl_kernel objects, whose arguments are set once. */
#ifndef OPENCL_INSTANCE_H
#define OPENCL_INSTANCE_H

#include "recipe.h"

/* What `prepare` makes. The program and the filter are borrowed. */
typedef struct prepared_node {
    cl_program program;
    cl_mem filter; /* NULL if there is none, or if it is in the scratch */
    uint32_t launch_count;
    kernel_launch launches[];
} prepared_node;

oar_status bind_instance(void *kernel, const oar_binding *binding, void **instance);
oar_status run_instance(void *instance, const oar_binding *binding);
void unbind_instance(void *instance);

#endif
