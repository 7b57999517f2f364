/* Conversions into and out of images. Each changes either the layout or the precision. */
#include "images/recipes.h"

static void change_layout(const char *kernel, int4 size, oar_form buffer, node_recipe *recipe)
{
    const layout_arguments layout = {size, picture_strides(size, buffer.layout)};

    add_launch(recipe, &(kernel_launch){.kernel = kernel,
                                        .items = pixel_count(size),
                                        .input_count = 1,
                                        ARGUMENTS(layout)});
}

/* A buffer becomes an image. An image becomes either sort of buffer or, unless it holds bools, an
 * image of the other precision. */
oar_status image_conversion(const oar_node *node, node_recipe *recipe)
{
    const oar_form from = node->attrs.convert.from;
    const oar_value *value = node->inputs[0];
    const int32_t layouts[] = {OAR_LAYOUT_NCHW, OAR_LAYOUT_NHWC, LAYOUT_IMAGE};
    oar_form to = {OAR_MEMORY_DEVICE, from.dtype, LAYOUT_IMAGE};

    if (!recipe->device->has_images || from.memory != OAR_MEMORY_DEVICE ||
        (value->dtype != OAR_FLOAT32 && value->dtype != OAR_BOOL) || from.dtype == OAR_BFLOAT16 ||
        from.dtype == OAR_UINT8)
        return DECLINE("only float32, at 32 or 16 bits, and bool in device memory are converted");

    if (from.layout == LAYOUT_IMAGE) {
        recipe->variant_count = from.dtype == OAR_BOOL ? 2 : 3;
        to.layout = layouts[recipe->variant];
    }
    if (from.layout == to.layout)
        to.dtype = from.dtype == OAR_FLOAT32 ? OAR_FLOAT16 : OAR_FLOAT32;
    use_images(recipe, true);
    add_input(recipe, value, from.dtype, from.layout);
    set_output(recipe, value, to.dtype, to.layout);

    if (from.layout != LAYOUT_IMAGE) {
        change_layout("buffer_to_image", picture_size(&value->shape), from, recipe);
    } else if (to.layout != LAYOUT_IMAGE) {
        change_layout("image_to_buffer", picture_size(&value->shape), to, recipe);
    } else {
        name_recipe(recipe, "image_precision"); /* reading and writing convert by themselves */
        launch_unary(&value->shape, &(oar_unary_attrs){.kind = OAR_UNARY_IDENTITY}, recipe);
    }
    return OAR_OK;
}
