#include "buffers/endings.h"

#include "buffers/tensor.h"
#include "recipe/estimates.h"

void take_ending(const oar_node *product, int32_t layout, node_recipe *recipe)
{
    add_input(recipe, product->inputs[OAR_PRODUCT_BIAS], OAR_FLOAT32, OAR_LAYOUT_NCHW);

    const uint32_t residual =
        add_input(recipe, product->inputs[OAR_PRODUCT_RESIDUAL],
                  adds_mask(product) ? OAR_FLOAT32 : recipe->precision, layout);
    set_held_output(recipe, product->outputs[0], layout);
    if (recipe->status != OAR_OK)
        return;
    define(recipe, "RESIDUAL_TYPE", recipe->inputs[residual].form.dtype);
    define(recipe, "RESULT_TYPE", recipe->output.form.dtype);
}

void define_activations(node_recipe *recipe, unary_function first, unary_function second)
{
    define(recipe, "ONLY_CLIPS",
           first.kind == OAR_UNARY_CLIP && second.kind == OAR_UNARY_CLIP &&
               !recipe->device->is_cpu);
}

filter_packing depthwise_packing(const convolution *conv)
{
    filter_packing filter = conv->filter;

    filter.depth = 1;
    filter.length = filter.taps;
    filter.block = round_up(filter.groups, 4);
    return filter;
}

/* In cycles of an H200. */
float estimate_depthwise(const node_recipe *recipe, const oar_node *node, const convolution *conv)
{
    const int elements = 16 * USUAL_GROUP_SIZE; /* of a work group */
    const double bytes =
        (double)oar_dtype_size(recipe->precision) * conv->rows.stride * conv->columns.stride;

    return estimate_us(recipe->device, OAR_LAYOUT_NHWC,
                       divide_up(oar_shape_count(&node->outputs[0]->shape), elements),
                       elements * (0.02 * conv->filter.taps + 0.04 * bytes), 1500);
}
