#include "recipe/functions.h"

#include <math.h>

oar_status check_kind(const oar_node *node)
{
    return has_functions(node, KINDS_THROUGH(OAR_UNARY_SIGN), KINDS_THROUGH(OAR_BINARY_PRELU))
               ? OAR_OK
               : DECLINE("there is no kernel for this function");
}

unary_function describe_function(const oar_unary_attrs *attrs)
{
    return (unary_function){attrs->kind, attrs->alpha, attrs->beta};
}

unary_function describe_activation(const oar_unary_attrs *attrs)
{
    if (attrs->kind != OAR_UNARY_IDENTITY && attrs->kind != OAR_UNARY_RELU)
        return describe_function(attrs);
    return (unary_function){OAR_UNARY_CLIP, attrs->kind == OAR_UNARY_RELU ? 0 : -INFINITY,
                            INFINITY};
}

product_epilogue describe_epilogue(const oar_node *product)
{
    return (product_epilogue){.scale = product->attrs.epilogue.scale,
                              .has_bias = product->inputs[OAR_PRODUCT_BIAS] != NULL,
                              .has_residual = product->inputs[OAR_PRODUCT_RESIDUAL] != NULL,
                              .activation =
                                  describe_activation(&product->attrs.epilogue.activation)};
}
