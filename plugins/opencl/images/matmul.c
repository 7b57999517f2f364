/* The recipe for matmul.cl. */
#include "images/recipes.h"

#include "images/matmul.inc"

/* The operand's axis `summed` is summed over, and the other of its last two follows the result's
 * axis `kept`. */
static matched_operand match_factor(const oar_shape *shape, int32_t summed, int32_t kept)
{
    const int32_t rank = shape->rank;
    matched_operand operand = {picture_size(shape), {{AXIS_NONE, AXIS_NONE, AXIS_NONE, AXIS_NONE}}};

    for (int32_t axis = 0; axis < rank; axis++)
        if (shape->dims[axis] > 1)
            operand.follows.s[picture_axis(rank, axis)] =
                axis == summed ? AXIS_SUMMED : picture_axis(rank, axis < rank - 2 ? axis : kept);
    return operand;
}

oar_status image_matmul(const oar_node *node, node_recipe *recipe)
{
    const oar_matmul_attrs *attrs = &node->attrs.matmul;
    const oar_value *a = node->inputs[OAR_PRODUCT_X], *b = node->inputs[OAR_PRODUCT_WEIGHT];
    const oar_shape *result = &node->outputs[0]->shape;
    const int32_t rows = result->rank - 2, columns = result->rank - 1;

    /* At rank 2 a row lies along the channels, so a fully connected layer is a pointwise conv. */
    if (result->rank == 2 && !attrs->transpose_a) {
        convolution matrices;
        TRY(describe_matrices(node, &matrices));
        return describe_image_conv(node, &matrices, recipe);
    }
    TRY(take_images(node, NULL, recipe));
    recipe->source = &images_matmul_cl;
    if (result->rank > 4)
        return DECLINE("its operands have rank %d, and the limit is 4", result->rank);

    const int32_t summed_in_a = attrs->transpose_a ? rows : columns;
    const matmul_arguments matmul = {
        .size = picture_size(result),
        .a = match_factor(&a->shape, summed_in_a, rows),
        .b = match_factor(&b->shape, attrs->transpose_b ? columns : rows, columns),
        .bias = {.size = {{1, result->dims[columns], 1, 1}},
                 .follows = {{AXIS_NONE, picture_axis(result->rank, columns), AXIS_NONE,
                              AXIS_NONE}}},
        .depth = a->shape.dims[summed_in_a],
        .epilogue = describe_epilogue(node)};

    int4 tiles = matmul.size;
    tiles.s[AXIS_W] = divide_up(tiles.s[AXIS_W], TILE);
    add_launch(recipe, &(kernel_launch){.kernel = "matmul",
                                        .items = pixel_count(tiles),
                                        .inputs = {OAR_PRODUCT_X, OAR_PRODUCT_WEIGHT,
                                                   OAR_PRODUCT_BIAS, OAR_PRODUCT_RESIDUAL},
                                        .input_count = 4,
                                        ARGUMENTS(matmul)});
    return OAR_OK;
}
