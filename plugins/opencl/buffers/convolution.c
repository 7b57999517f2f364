#include "buffers/convolution.h"

#include <math.h>

oar_status check_floats(const oar_node *product)
{
    const oar_value *x = product->inputs[OAR_PRODUCT_X];

    if (x->dtype != OAR_FLOAT32)
        return DECLINE("%s is %s, and this kernel takes only float32", x->name,
                       oar_dtype_name(x->dtype));
    return OAR_OK;
}

void take_ending(const oar_node *product, int32_t layout, node_recipe *recipe)
{
    add_input(recipe, product->inputs[OAR_PRODUCT_BIAS], OAR_FLOAT32, OAR_LAYOUT_NCHW);
    add_input(recipe, product->inputs[OAR_PRODUCT_RESIDUAL], recipe->precision, layout);
    set_output(recipe, product->outputs[0], recipe->precision, layout);
}

static bool is_clip(const unary_function *function)
{
    return function->kind == OAR_UNARY_IDENTITY || function->kind == OAR_UNARY_RELU ||
           function->kind == OAR_UNARY_CLIP;
}

static void write_as_clip(unary_function *function)
{
    if (function->kind != OAR_UNARY_CLIP)
        *function = (unary_function){OAR_UNARY_CLIP,
                                     function->kind == OAR_UNARY_RELU ? 0 : -INFINITY, INFINITY};
}

void define_activations(node_recipe *recipe, unary_function *first, unary_function *second)
{
    const bool only_clips = is_clip(first) && is_clip(second);

    define(recipe, "ONLY_CLIPS", only_clips);
    if (only_clips) {
        write_as_clip(first);
        write_as_clip(second);
    }
}

bool is_depthwise(const convolution *conv)
{
    return conv->filter.groups > 1 && conv->filter.inputs == 1 && conv->filter.outputs == 1;
}

filter_packing depthwise_packing(const convolution *conv)
{
    filter_packing filter = conv->filter;

    filter.depth = 1;
    filter.length = filter.taps;
    filter.block = round_up(filter.groups, 4);
    return filter;
}

int usual_taps(const convolution *conv)
{
    const window_axis *down = &conv->rows, *across = &conv->columns;
    const bool is_usual = down->taps == across->taps && down->stride == across->stride &&
                          down->stride <= 2 && down->dilation == 1 && across->dilation == 1;

    return is_usual && (down->taps == 3 || down->taps == 5 || down->taps == 7) ? down->taps : 0;
}
