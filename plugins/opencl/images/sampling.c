/* The recipe for sampling.cl. */
#include "images/recipes.h"

oar_status image_grid_sample(const oar_node *node, node_recipe *recipe)
{
    static const int taps[OAR_SAMPLE_COUNT] = {
        [OAR_SAMPLE_NEAREST] = 1, [OAR_SAMPLE_LINEAR] = 2, [OAR_SAMPLE_CUBIC] = 4};
    const oar_grid_sample_attrs *attrs = &node->attrs.grid_sample;
    const oar_shape *result = &node->outputs[0]->shape;
    if (result->rank != 4)
        return DECLINE("only pictures with 2 spatial axes are sampled, and this has %d",
                       result->rank - 2);

    const sample_arguments sample = {.size = picture_size(result),
                                     .x_size = picture_size(&node->inputs[0]->shape),
                                     .taps = taps[attrs->kind],
                                     .has_zeros_outside = attrs->outside == OAR_OUTSIDE_ZEROS,
                                     .reflects = attrs->outside == OAR_OUTSIDE_REFLECTION,
                                     .aligns_corners = attrs->aligns_corners,
                                     .rounds_away = attrs->rounds_away};

    /* Near the edge of a picture 1024 wide, halves are a quarter of a pixel apart. */
    TRY(take_images(node, node->inputs[1], NULL, recipe));
    add_launch(recipe, &(kernel_launch){.kernel = "grid_sample",
                                        .items = pixel_count(sample.size),
                                        .inputs = {0, 1},
                                        .input_count = 2,
                                        ARGUMENTS(sample)});
    return OAR_OK;
}
