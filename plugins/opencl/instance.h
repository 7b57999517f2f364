/* Running a recipe. Each instance has its own cl_kernel objects, whose arguments are set once. */
#ifndef OPENCL_INSTANCE_H
#define OPENCL_INSTANCE_H

#include "device/errors.h"

oar_status bind_instance(void *kernel, const oar_binding *binding, void **instance);
oar_status run_instance(void *instance, const oar_binding *binding);
void unbind_instance(void *instance);

#endif
