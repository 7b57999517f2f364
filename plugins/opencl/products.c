/* Recipes for kernels/products.cl. */
#include "recipe.h"

static const char *const conv_names[] = {
    [CONV_DENSE] = "conv", [CONV_DEPTHWISE] = "conv_depthwise", [CONV_GROUPED] = "conv_grouped"};

static product_epilogue describe_epilogue(const oar_node *node)
{
    const oar_unary_attrs *activation = &node->attrs.epilogue.activation;
    return (product_epilogue){
        .scale = node->attrs.epilogue.scale,
        .has_bias = node->inputs[OAR_PRODUCT_BIAS] != NULL,
        .has_residual = node->inputs[OAR_PRODUCT_RESIDUAL] != NULL,
        .activation = {activation->kind, activation->alpha, activation->beta}};
}

static int conv_method(const filter_packing *filter)
{
    if (filter->groups == 1 || (filter->inputs % 4 == 0 && filter->outputs % 4 == 0))
        return CONV_DENSE;
    return filter->inputs == 1 && filter->outputs == 1 ? CONV_DEPTHWISE : CONV_GROUPED;
}

static void provide_filter(const oar_value *weight, const filter_packing *filter,
                           node_recipe *recipe)
{
    if (weight->is_constant) {
        recipe->packs_filter = true;
        recipe->filter = *filter;
        return;
    }

    const pack_arguments pack = {.weight_size = image_size(&weight->shape),
                                 .groups = filter->groups,
                                 .taps = filter->taps,
                                 .outputs = filter->outputs,
                                 .inputs = filter->inputs,
                                 .depth = filter->depth,
                                 .output_stride = filter->output_stride,
                                 .input_stride = filter->input_stride};
    recipe->exact_input = weight;
    recipe->scratch_bytes = packed_bytes(filter);
    add_launch(recipe, &(kernel_launch){.kernel = "pack",
                                        .items = packed_bytes(filter) / (int64_t)sizeof(cl_float4),
                                        .inputs = {OAR_PRODUCT_WEIGHT},
                                        .input_count = 1,
                                        .uses_filter = true,
                                        .skips_output = true,
                                        ARGUMENTS(pack)});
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

/* `filter` lacks only its depth. */
static oar_status launch_conv(const oar_node *node, window_axis rows, window_axis columns,
                              filter_packing filter, node_recipe *recipe)
{
    const int method = conv_method(&filter);
    filter.depth = method == CONV_DENSE ? 4 * divide_up(filter.inputs, 4) : filter.inputs;
    TRY(check_filter(recipe->device, node->inputs[OAR_PRODUCT_WEIGHT], &filter));

    const int4 size = image_size(&node->outputs[0]->shape);
    const int64_t positions = (int64_t)size.s[AXIS_N] * size.s[AXIS_H] * size.s[AXIS_W];
    const int64_t tiles = divide_up(positions, TILE) * divide_up(size.s[AXIS_C], 4);
    const int crew_size =
        method == CONV_DENSE ? team_size(recipe->device, tiles, filter.depth / 4) : 1;
    const conv_arguments conv = {
        .size = size,
        .x_size = image_size(&node->inputs[OAR_PRODUCT_X]->shape),
        .rows = rows,
        .columns = columns,
        .method = method,
        .depth = filter.depth,
        .outputs_per_group = filter.outputs,
        .team_size = crew_size * crew_count(recipe->device, tiles, crew_size, &rows, size),
        .crew_size = crew_size,
        .epilogue = describe_epilogue(node)};

    recipe->name = conv_names[method];
    provide_filter(node->inputs[OAR_PRODUCT_WEIGHT], &filter, recipe);
    add_launch(recipe,
               &(kernel_launch){.kernel = "conv",
                                .items = tiles * conv.team_size,
                                .inputs = {OAR_PRODUCT_X, OAR_PRODUCT_BIAS, OAR_PRODUCT_RESIDUAL},
                                .input_count = 3,
                                .uses_filter = true,
                                ARGUMENTS(conv)});
    return OAR_OK;
}

/* Solves output = input * stride + tap * dilation - pad for the input. */
static window_axis transposed(window_axis window)
{
    return (window_axis){.taps = window.taps,
                         .stride = 1,
                         .dilation = -window.dilation,
                         .pad = -window.pad,
                         .divisor = window.stride};
}

oar_status describe_conv(const oar_node *node, node_recipe *recipe)
{
    const oar_conv_attrs *attrs = &node->attrs.conv;
    window_axis rows, columns;
    TRY(check_planar(node));
    TRY(describe_window(node, &attrs->window, AXIS_H, &rows));
    TRY(describe_window(node, &attrs->window, AXIS_W, &columns));

    filter_packing filter = {.groups = attrs->groups,
                             .taps = (int64_t)rows.taps * columns.taps,
                             .outputs = node->outputs[0]->shape.dims[1] / attrs->groups,
                             .inputs = node->inputs[OAR_PRODUCT_X]->shape.dims[1] / attrs->groups};
    if (node->op == OAR_OP_CONV) {
        filter.output_stride = filter.inputs * filter.taps;
        filter.input_stride = filter.taps;
        return launch_conv(node, rows, columns, filter, recipe);
    }
    filter.output_stride = filter.taps;
    filter.input_stride = filter.outputs * filter.taps;
    return launch_conv(node, transposed(rows), transposed(columns), filter, recipe);
}

/* At rank 2 a row lies along the channels, so a fully connected layer is a pointwise conv. */
static oar_status describe_fully_connected(const oar_node *node, node_recipe *recipe)
{
    const window_axis point = {.taps = 1, .stride = 1, .dilation = 1, .divisor = 1};
    const bool is_transposed = node->attrs.matmul.transpose_b;
    const int64_t outputs = node->outputs[0]->shape.dims[1];
    const int64_t inputs = node->inputs[OAR_PRODUCT_X]->shape.dims[1];
    const filter_packing filter = {.groups = 1,
                                   .taps = 1,
                                   .outputs = outputs,
                                   .inputs = inputs,
                                   .output_stride = is_transposed ? inputs : 1,
                                   .input_stride = is_transposed ? 1 : outputs};

    return launch_conv(node, point, point, filter, recipe);
}

/* The operand's axis `summed` is summed over, and the other of its last two follows the result's
 * axis `kept`. */
static matched_operand match_factor(const oar_shape *shape, int32_t summed, int32_t kept)
{
    const int32_t rank = shape->rank;
    matched_operand operand = {image_size(shape), {{AXIS_NONE, AXIS_NONE, AXIS_NONE, AXIS_NONE}}};

    for (int32_t axis = 0; axis < rank; axis++)
        if (shape->dims[axis] > 1)
            operand.follows.s[image_axis(rank, axis)] =
                axis == summed ? AXIS_SUMMED : image_axis(rank, axis < rank - 2 ? axis : kept);
    return operand;
}

oar_status describe_matmul(const oar_node *node, node_recipe *recipe)
{
    const oar_matmul_attrs *attrs = &node->attrs.matmul;
    const oar_value *a = node->inputs[OAR_PRODUCT_X], *b = node->inputs[OAR_PRODUCT_WEIGHT];
    const oar_shape *result = &node->outputs[0]->shape;
    const int32_t rows = result->rank - 2, columns = result->rank - 1;

    if (result->rank == 2 && !attrs->transpose_a)
        return describe_fully_connected(node, recipe);
    if (result->rank > 4)
        return DECLINE("its operands have rank %d, and the limit is 4", result->rank);

    const int32_t summed_in_a = attrs->transpose_a ? rows : columns;
    const matmul_arguments matmul = {
        .size = image_size(result),
        .a = match_factor(&a->shape, summed_in_a, rows),
        .b = match_factor(&b->shape, attrs->transpose_b ? columns : rows, columns),
        .bias = {.size = {{1, result->dims[columns], 1, 1}},
                 .follows = {{AXIS_NONE, image_axis(result->rank, columns), AXIS_NONE, AXIS_NONE}}},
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
