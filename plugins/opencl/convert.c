/* Conversions inside device memory. Each changes either the layout or the precision. */
#include "recipe.h"

static oar_status propose_conversion(const opencl_device *device, const oar_request *request,
                                     oar_form from, oar_form to)
{
    const oar_value *value = request->inputs[0];
    if (to.layout == LAYOUT_IMAGE)
        TRY(check_image(device, value, to.dtype));

    node_recipe recipe = {.device = device};
    describe_conversion(&value->shape, from, to, &recipe);

    return core->propose(request, &(oar_candidate){.size = sizeof(oar_candidate),
                                                   .name = recipe.name,
                                                   .inputs = &(oar_operand){value, from},
                                                   .outputs = &(oar_operand){value, to},
                                                   .input_count = 1,
                                                   .output_count = 1});
}

oar_status offer_conversions(const opencl_device *device, const oar_request *request)
{
    const oar_form from = request->nodes[0]->attrs.convert.from;
    TRY(check_value(request->inputs[0]));
    if (from.memory != OAR_MEMORY_DEVICE ||
        (from.dtype != OAR_FLOAT32 && from.dtype != OAR_FLOAT16 && from.dtype != OAR_BOOL))
        return DECLINE("only float32, float16 and bool in device memory are converted");

    const oar_dtype other = from.dtype == OAR_FLOAT32 ? OAR_FLOAT16 : OAR_FLOAT32;
    const bool is_image = from.layout == LAYOUT_IMAGE;
    const oar_form targets[] = {
        {OAR_MEMORY_DEVICE, other, from.layout},
        {OAR_MEMORY_DEVICE, from.dtype, is_image ? OAR_LAYOUT_NCHW : LAYOUT_IMAGE},
        {OAR_MEMORY_DEVICE, from.dtype, OAR_LAYOUT_NHWC}};

    /* A bool has no other precision. */
    for (int i = from.dtype == OAR_BOOL; i < (is_image ? 3 : 2); i++) {
        const oar_status status = propose_conversion(device, request, from, targets[i]);
        if (status != OAR_OK && status != OAR_UNSUPPORTED)
            return status;
    }
    return OAR_OK;
}

static void change_layout(const char *kernel, int4 size, oar_form buffer, node_recipe *recipe)
{
    const int c = size.s[AXIS_C], h = size.s[AXIS_H], w = size.s[AXIS_W];
    const int4 nchw = {{c * h * w, h * w, w, 1}}, nhwc = {{c * h * w, 1, w * c, c}};
    const layout_arguments layout = {.size = size,
                                     .strides = buffer.layout == OAR_LAYOUT_NHWC ? nhwc : nchw,
                                     .element_bytes = oar_dtype_size(buffer.dtype)};

    add_launch(recipe, &(kernel_launch){.kernel = kernel,
                                        .items = pixel_count(size),
                                        .input_count = 1,
                                        ARGUMENTS(layout)});
}

void describe_conversion(const oar_shape *shape, oar_form from, oar_form to, node_recipe *recipe)
{
    if (from.layout != LAYOUT_IMAGE && to.layout != LAYOUT_IMAGE) {
        const precision_arguments precision = {.count = oar_shape_count(shape),
                                               .from_half = from.dtype == OAR_FLOAT16};
        add_launch(recipe, &(kernel_launch){.kernel = "buffer_precision",
                                            .items = precision.count,
                                            .input_count = 1,
                                            ARGUMENTS(precision)});
    } else if (from.layout != LAYOUT_IMAGE) {
        change_layout("buffer_to_image", image_size(shape), from, recipe);
    } else if (to.layout != LAYOUT_IMAGE) {
        change_layout("image_to_buffer", image_size(shape), to, recipe);
    } else {
        recipe->name = "image_precision"; /* reading and writing an image convert by themselves */
        launch_unary(shape, &(oar_unary_attrs){.kind = OAR_UNARY_IDENTITY}, recipe);
    }
}
