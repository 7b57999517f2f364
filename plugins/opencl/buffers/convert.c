/* Conversions from one buffer to another. */
#include "buffers/recipes.h"

static const program_source convert_source = {"convert", (const char[]){
#include "buffers/convert.inc"
                                                         }};

oar_status buffer_conversion(const oar_node *node, node_recipe *recipe)
{
    const oar_form from = node->attrs.convert.from;
    const oar_value *value = node->inputs[0];
    const int count = oar_shape_count(&value->shape);

    if (from.memory != OAR_MEMORY_DEVICE || from.layout >= OAR_LAYOUT_PRIVATE ||
        value->dtype != OAR_FLOAT32 || (from.dtype != OAR_FLOAT32 && from.dtype != OAR_FLOAT16))
        return DECLINE("only float32 and float16 in buffers are converted");

    recipe->source = &convert_source;
    add_input(recipe, value, from.dtype, from.layout);
    set_output(recipe, value, from.dtype == OAR_FLOAT32 ? OAR_FLOAT16 : OAR_FLOAT32, from.layout);
    add_launch(recipe, &(kernel_launch){.kernel = "buffer_precision",
                                        .items = count,
                                        .input_count = 1,
                                        ARGUMENTS(count)});
    return OAR_OK;
}
