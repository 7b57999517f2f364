/* The recipe for sampling.cl. */
#include "images/recipes.h"
#include "recipe/taps.h"

#include "images/sampling.inc"

oar_status image_grid_sample(const oar_node *node, node_recipe *recipe)
{
    sample_arguments sample;
    TRY(describe_sampling(node, &sample));

    /* Near the edge of a picture 1024 wide, halves are a quarter of a pixel apart. */
    TRY(take_images(node, node->inputs[1], recipe));
    recipe->source = &images_sampling_cl;
    add_launch(recipe, &(kernel_launch){.kernel = "grid_sample",
                                        .items = pixel_count(sample.size),
                                        .inputs = {0, 1},
                                        .input_count = 2,
                                        ARGUMENTS(sample)});
    return OAR_OK;
}
