/* Recipes for elementwise.cl. */
#include "images/recipes.h"

void launch_unary(const oar_shape *shape, const oar_unary_attrs *attrs, node_recipe *recipe)
{
    const unary_arguments unary = {.size = picture_size(shape),
                                   .function = describe_function(attrs)};

    add_launch(recipe, &(kernel_launch){.kernel = "unary",
                                        .items = pixel_count(unary.size),
                                        .input_count = 1,
                                        ARGUMENTS(unary)});
}

oar_status image_unary(const oar_node *node, node_recipe *recipe)
{
    TRY(take_images(node, NULL, recipe));

    launch_unary(&node->outputs[0]->shape, &node->attrs.unary, recipe);
    return OAR_OK;
}

oar_status image_snap(const oar_node *node, node_recipe *recipe)
{
    TRY(take_images(node, NULL, recipe));

    const oar_snap_attrs *attrs = &node->attrs.snap;
    const snap_arguments snap = {.size = picture_size(&node->outputs[0]->shape),
                                 .step = attrs->step,
                                 .scale = attrs->scale,
                                 .least = attrs->least,
                                 .most = attrs->most,
                                 .rounds_away = attrs->rounds_away};

    add_launch(recipe, &(kernel_launch){.kernel = "snap",
                                        .items = pixel_count(snap.size),
                                        .input_count = 1,
                                        ARGUMENTS(snap)});
    return OAR_OK;
}

static oar_status match_broadcast(const oar_shape *shape, const oar_shape *result,
                                  matched_operand *operand)
{
    uint32_t repeated = 0;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        repeated |= (uint32_t)(shape->dims[axis] == 1) << axis;

    operand->size = picture_size(shape);
    for (int axis = AXIS_N; axis <= AXIS_W; axis++)
        operand->follows.s[axis] = operand->size.s[axis] == 1 ? AXIS_NONE : axis;
    return check_rows(result, repeated, "broadcast");
}

oar_status image_binary(const oar_node *node, node_recipe *recipe)
{
    TRY(take_images(node, NULL, recipe));

    const oar_shape *result = &node->outputs[0]->shape;
    const bool compares = node->op == OAR_OP_COMPARE;
    binary_arguments binary = {.size = picture_size(result),
                               .kind =
                                   compares ? node->attrs.compare.kind : node->attrs.binary.kind};

    TRY(match_broadcast(&node->inputs[0]->shape, result, &binary.a));
    TRY(match_broadcast(&node->inputs[1]->shape, result, &binary.b));
    add_launch(recipe, &(kernel_launch){.kernel = compares ? "compare" : "binary",
                                        .items = pixel_count(binary.size),
                                        .inputs = {0, 1},
                                        .input_count = 2,
                                        ARGUMENTS(binary)});
    return OAR_OK;
}

oar_status image_select(const oar_node *node, node_recipe *recipe)
{
    TRY(take_images(node, NULL, recipe));

    const oar_shape *result = &node->outputs[0]->shape;
    select_arguments select = {.size = picture_size(result)};

    TRY(match_broadcast(&node->inputs[0]->shape, result, &select.condition));
    TRY(match_broadcast(&node->inputs[1]->shape, result, &select.a));
    TRY(match_broadcast(&node->inputs[2]->shape, result, &select.b));
    name_recipe(recipe, "select");
    add_launch(recipe, &(kernel_launch){.kernel = "choose",
                                        .items = pixel_count(select.size),
                                        .inputs = {0, 1, 2},
                                        .input_count = 3,
                                        ARGUMENTS(select)});
    return OAR_OK;
}
