/* Recipes for products.cl. */
#include "images/recipes.h"

static const char *const conv_names[] = {
    [CONV_DENSE] = "conv", [CONV_DEPTHWISE] = "conv_depthwise", [CONV_GROUPED] = "conv_grouped"};

static int conv_method(const filter_packing *filter)
{
    if (filter->groups == 1 || (filter->inputs % 4 == 0 && filter->outputs % 4 == 0))
        return CONV_DENSE;
    return filter->inputs == 1 && filter->outputs == 1 ? CONV_DEPTHWISE : CONV_GROUPED;
}

/* The gradient of a filter has few tiles, and a window that is higher than its result. */
static int crew_count(const opencl_device *device, int64_t tiles, int crew_size,
                      const window_axis *rows, int4 size)
{
    if (rows->taps <= size.s[AXIS_H])
        return 1;

    const int most = smaller(GROUP_SIZE / crew_size, rows->taps);
    int count = team_size(device, tiles * crew_size, (int64_t)rows->taps * rows->taps);
    while (count > most)
        count /= 2;
    return count;
}

static oar_status launch_conv(const oar_node *node, convolution described, node_recipe *recipe)
{
    const window_axis rows = described.rows, columns = described.columns;
    filter_packing filter = described.filter;
    const int method = conv_method(&filter);

    filter.depth = method == CONV_DENSE ? round_up(filter.inputs, 4) : filter.inputs;
    filter.length = smaller((int64_t)filter.taps * filter.depth, MAX_ELEMENTS);
    filter.block = 4;
    TRY(take_images(node, NULL, &filter, recipe));

    const int4 size = picture_size(&node->outputs[0]->shape);
    const int64_t positions = (int64_t)size.s[AXIS_N] * size.s[AXIS_H] * size.s[AXIS_W];
    const int64_t tiles = divide_up(positions, TILE) * divide_up(size.s[AXIS_C], 4);
    const int crew_size =
        method == CONV_DENSE ? team_size(recipe->device, tiles, filter.depth / 4) : 1;
    const conv_arguments conv = {
        .size = size,
        .x_size = picture_size(&node->inputs[OAR_PRODUCT_X]->shape),
        .rows = rows,
        .columns = columns,
        .method = method,
        .depth = filter.depth,
        .outputs_per_group = filter.outputs,
        .team_size = crew_size * crew_count(recipe->device, tiles, crew_size, &rows, size),
        .crew_size = crew_size,
        .epilogue = describe_epilogue(node)};

    name_recipe(recipe, "%s", conv_names[method]);
    add_launch(recipe,
               &(kernel_launch){.kernel = "conv",
                                .items = tiles * conv.team_size,
                                .inputs = {OAR_PRODUCT_X, OAR_PRODUCT_BIAS, OAR_PRODUCT_RESIDUAL},
                                .input_count = 3,
                                ARGUMENTS(conv)});
    return OAR_OK;
}

oar_status image_conv(const oar_node *node, node_recipe *recipe)
{
    convolution described;

    TRY(describe_convolution(node, &described));
    return launch_conv(node, described, recipe);
}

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
    if (result->rank == 2 && !attrs->transpose_a)
        return launch_conv(node, describe_matrices(node), recipe);
    TRY(take_images(node, NULL, NULL, recipe));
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
