/* The recipe for gates.cl. */
#include "images/recipes.h"

/* With more, one compute unit would take longer than the launches that it saves. */
#define MAX_WEIGHTS 32768

static bool is_gate_layer(const oar_node *node, convolution *conv)
{
    return node && is_pointwise(node, conv) && !node->inputs[OAR_PRODUCT_RESIDUAL] &&
           picture_size(&node->outputs[0]->shape).s[AXIS_H] == 1 &&
           picture_size(&node->outputs[0]->shape).s[AXIS_W] == 1 &&
           larger(conv->filter.inputs, conv->filter.outputs) <= GATE_CHANNELS &&
           conv->filter.inputs * conv->filter.outputs <= MAX_WEIGHTS;
}

static gate_layer take_layer(const oar_node *node, const convolution *conv, node_recipe *recipe)
{
    const filter_packing filter = in_blocks(conv->filter, false);
    int team = 1;

    while (2 * team * divide_up(filter.outputs, 4) <= recipe->group_size &&
           2 * team <= filter.depth / 4)
        team *= 2;
    add_input(recipe, node->inputs[OAR_PRODUCT_BIAS], OAR_FLOAT32, OAR_LAYOUT_NCHW);
    add_filter(recipe, node->inputs[OAR_PRODUCT_WEIGHT], &filter);
    return (gate_layer){filter.depth, filter.outputs, team, describe_epilogue(node)};
}

oar_status image_gate(const oar_node *node, node_recipe *recipe)
{
    const oar_node *second = next_in_line(node);
    convolution layers[2];

    if (!is_gate_layer(node, &layers[0]) || !is_gate_layer(second, &layers[1]))
        return DECLINE("it starts no gate");

    const oar_node *function = next_in_line(second);
    const bool has_function =
        function && function->op == OAR_OP_UNARY && check_kind(function) == OAR_OK;
    const oar_value *result = (has_function ? function : second)->outputs[0];
    gate_arguments gate = {
        .size = picture_size(&result->shape),
        .last = describe_activation(has_function ? &function->attrs.unary : &(oar_unary_attrs){0})};

    use_images(recipe, true);
    add_node(recipe, second);
    if (has_function)
        add_node(recipe, function);
    add_image(recipe, node->inputs[OAR_PRODUCT_X], false);
    gate.first = take_layer(node, &layers[0], recipe);
    gate.second = take_layer(second, &layers[1], recipe);
    set_output(recipe, result, recipe->precision, LAYOUT_IMAGE);
    add_launch(recipe, &(kernel_launch){.kernel = "gate",
                                        .items = (int64_t)gate.size.s[AXIS_N] * recipe->group_size,
                                        .inputs = {0, 1, 3},
                                        .input_count = 3,
                                        ARGUMENTS(gate)});
    return OAR_OK;
}
