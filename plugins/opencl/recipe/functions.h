/* Functions of one element or two, and the epilogues of products, as the kernels take them. */
#ifndef OPENCL_FUNCTIONS_H
#define OPENCL_FUNCTIONS_H

#include "device/errors.h"
#include "kernels/common.h"

/* Declines a function that kernels/functions.cl does not have. */
oar_status check_kind(const oar_node *node);

unary_function describe_function(const oar_unary_attrs *attrs);

/* The same for activation.cl: the common functions become clips. */
unary_function describe_activation(const oar_unary_attrs *attrs);
product_epilogue describe_epilogue(const oar_node *product);

#endif
