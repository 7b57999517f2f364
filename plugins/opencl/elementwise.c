/* Recipes for kernels/elementwise.cl. */
#include "recipe.h"

void launch_unary(const oar_shape *shape, const oar_unary_attrs *attrs, node_recipe *recipe)
{
    const unary_arguments unary = {.size = image_size(shape),
                                   .function = {attrs->kind, attrs->alpha, attrs->beta}};

    add_launch(recipe, &(kernel_launch){.kernel = "unary",
                                        .items = pixel_count(unary.size),
                                        .input_count = 1,
                                        ARGUMENTS(unary)});
}

oar_status describe_unary(const oar_node *node, node_recipe *recipe)
{
    launch_unary(&node->outputs[0]->shape, &node->attrs.unary, recipe);
    return OAR_OK;
}

static oar_status match_broadcast(const oar_shape *shape, const oar_shape *result,
                                  matched_operand *operand)
{
    uint32_t repeated = 0;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        repeated |= (uint32_t)(shape->dims[axis] == 1) << axis;

    operand->size = image_size(shape);
    for (int axis = AXIS_N; axis <= AXIS_W; axis++)
        operand->follows.s[axis] = operand->size.s[axis] == 1 ? AXIS_NONE : axis;
    return check_rows(result, repeated, "broadcast");
}

oar_status describe_binary(const oar_node *node, node_recipe *recipe)
{
    const oar_shape *result = &node->outputs[0]->shape;
    binary_arguments binary = {.size = image_size(result), .kind = node->attrs.binary.kind};

    TRY(match_broadcast(&node->inputs[0]->shape, result, &binary.a));
    TRY(match_broadcast(&node->inputs[1]->shape, result, &binary.b));
    add_launch(recipe, &(kernel_launch){.kernel = "binary",
                                        .items = pixel_count(binary.size),
                                        .inputs = {0, 1},
                                        .input_count = 2,
                                        ARGUMENTS(binary)});
    return OAR_OK;
}
