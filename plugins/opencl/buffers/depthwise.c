/* The recipe for depthwise.cl. */
#include "buffers/depthwise.h"

#include "buffers/endings.h"

#include "buffers/depthwise.inc"

oar_status buffer_depthwise(const oar_node *node, node_recipe *recipe)
{
    const oar_value *x = node->inputs[OAR_PRODUCT_X];
    convolution conv;

    TRY(describe_convolution(node, &conv));

    const int4 size = picture_size(&node->outputs[0]->shape);
    const int taps = size.s[AXIS_C] % 4 == 0 ? usual_taps(&conv) : 0;
    const int patch = taps ? 2 : 1; /* larger ones are no quicker */
    const filter_packing filter = depthwise_packing(&conv);
    depthwise_arguments depthwise = {.size = size,
                                     .x_size = picture_size(&x->shape),
                                     .down = conv.rows,
                                     .across = conv.columns,
                                     .quads = divider_for(divide_up(size.s[AXIS_C], 4)),
                                     .patches_across =
                                         divider_for(divide_up(size.s[AXIS_W], patch)),
                                     .patches_down = divider_for(divide_up(size.s[AXIS_H], patch)),
                                     .epilogue = describe_epilogue(node)};
    const int64_t items = (int64_t)size.s[AXIS_N] * depthwise.quads.number *
                          depthwise.patches_across.number * depthwise.patches_down.number;

    recipe->cost_us = estimate_depthwise(recipe, node, &conv);
    recipe->source = &buffers_depthwise_cl;
    define(recipe, "ELEMENT_TYPE", recipe->precision);
    define(recipe, "TAPS", taps);
    define(recipe, "STRIDE", taps ? conv.rows.stride : 0);
    define(recipe, "PATCH", patch);
    define_activations(recipe, depthwise.epilogue.activation, depthwise.epilogue.activation);

    add_input(recipe, x, recipe->precision, OAR_LAYOUT_NHWC);
    add_filter(recipe, node->inputs[OAR_PRODUCT_WEIGHT], &filter);
    take_ending(node, OAR_LAYOUT_NHWC, recipe);
    add_launch(recipe,
               &(kernel_launch){.kernel = "depthwise",
                                .items = items,
                                .inputs = {OAR_PRODUCT_X, OAR_PRODUCT_BIAS, OAR_PRODUCT_RESIDUAL},
                                .input_count = 3,
                                ARGUMENTS(depthwise)});
    return OAR_OK;
}
