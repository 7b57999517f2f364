/* Recipes for convolution.cl. */
#include "images/recipes.h"
#include "recipe/estimates.h"

/* Tiles take so many registers that more work items than this only wait for each other. */
#define TILES_PER_COMPUTE_UNIT 256

/* Weights of this exponent are below 1/4, so four products add up to no more than their pixel. */
#define HALF_TOP_EXPONENT (-3)

typedef struct tile_kernel {
    const char *kernel;
    int blocks, positions;
} tile_kernel;

/* Tiles of more than 32 sums would not fit the registers of a phone, and were slower on an H200. */
static const tile_kernel shapes[] = {{"conv_c4w4", 1, 4}, {"conv_c8w4", 2, 4}};
static const tile_kernel depthwise_tile = {"conv_depthwise", 1, 2};
static const tile_kernel separable_tile = {"separable", SEPARABLE_BLOCKS, 1};

static bool is_dense(const filter_packing *filter)
{
    return filter->groups == 1 || (filter->inputs % 4 == 0 && filter->outputs % 4 == 0);
}

filter_packing in_blocks(filter_packing filter, bool has_halves)
{
    filter.depth = is_dense(&filter) ? round_up(filter.inputs, 4) : filter.inputs;
    filter.length = smaller((int64_t)filter.taps * filter.depth, MAX_ELEMENTS);
    filter.block = 4;
    filter.has_halves = has_halves && is_dense(&filter);
    filter.top_exponent = HALF_TOP_EXPONENT;
    return filter;
}

/* `x` is the first input, and the others are those of `product`, in their positions. */
static oar_status take_operands(const oar_value *x, const oar_node *product, filter_packing *filter,
                                node_recipe *recipe)
{
    const oar_value *bias = product->inputs[OAR_PRODUCT_BIAS];
    const bool has_halves = use_images(recipe, !x->is_constant);

    add_image(recipe, x, false);
    if (recipe->status != OAR_OK)
        return recipe->status;
    *filter = in_blocks(*filter, has_halves);
    add_filter(recipe, product->inputs[OAR_PRODUCT_WEIGHT], filter);
    add_input(recipe, bias, OAR_FLOAT32, OAR_LAYOUT_NCHW);
    add_image(recipe, product->inputs[OAR_PRODUCT_RESIDUAL], false);
    set_output(recipe, product->outputs[0], recipe->precision, LAYOUT_IMAGE);
    return recipe->status;
}

static int64_t tile_count(const conv_arguments *conv, const tile_kernel *tile)
{
    return conv->tiles.number * divide_up(conv->size.s[AXIS_C], 4 * tile->blocks);
}

/* A team's crews take rows of taps in turn, and a crew's members take blocks of input channels. */
static void form_teams(conv_arguments *conv, const tile_kernel *tile, const node_recipe *recipe)
{
    const int64_t wanted = smaller(
        divide_up(recipe->device->compute_units * TILES_PER_COMPUTE_UNIT, tile_count(conv, tile)),
        recipe->group_size);
    const int blocks = conv->depth / 4, taps = conv->rows.taps * conv->columns.taps;

    conv->crew_size = conv->crew_count = 1;
    while (conv->method == CONV_DENSE && conv->crew_size < smaller(wanted, 64) &&
           2 * conv->crew_size <= (taps > 1 ? blocks : blocks / 2))
        conv->crew_size *= 2;
    while (2 * conv->crew_count <= conv->rows.taps && conv->crew_size * conv->crew_count < wanted)
        conv->crew_count *= 2;
    conv->team_size = conv->crew_size * conv->crew_count;
}

/* In cycles of an H200. A work item makes `passes` over its share of the input channels, and reads
 * so many pixels and quads of weights for each. */
static float estimate_conv(const conv_arguments *conv, const tile_kernel *tile, int passes,
                           int pixels, int weights, const opencl_device *device)
{
    const int64_t inputs =
        conv->method == CONV_DENSE ? divide_up(conv->depth / 4, conv->crew_size) : conv->depth;
    const double own_passes = (double)passes / conv->crew_count,
                 steps = own_passes * (double)inputs;

    return estimate_us(device, LAYOUT_IMAGE,
                       divide_up(tile_count(conv, tile) * conv->team_size, USUAL_GROUP_SIZE),
                       steps * (7 * pixels + 31 * weights) + 70 * tile->blocks * tile->positions,
                       360 * steps + 450 * own_passes + 3700);
}

static int method_of(const convolution *conv)
{
    return is_dense(&conv->filter) ? CONV_DENSE
           : is_depthwise(conv)    ? CONV_DEPTHWISE
                                   : CONV_GROUPED;
}

static conv_arguments describe_tiles(const oar_value *x, const oar_node *product,
                                     const convolution *described, const tile_kernel *tile,
                                     const node_recipe *recipe)
{
    const filter_packing *filter = &described->filter;
    const int4 size = picture_size(&product->outputs[0]->shape);
    const int64_t positions = (int64_t)size.s[AXIS_N] * size.s[AXIS_H] * size.s[AXIS_W];

    conv_arguments conv = {
        .size = size,
        .x_size = picture_size(&x->shape),
        .rows = described->rows,
        .columns = described->columns,
        .height = divider_for(size.s[AXIS_H]),
        .width = divider_for(size.s[AXIS_W]),
        .tiles = divider_for(divide_up(positions, tile->positions)),
        .outputs_per_group = divider_for(filter->groups > 1 ? filter->outputs : MAX_ELEMENTS),
        .depth = filter->depth,
        .length = filter->length,
        .filter_lines = lines_to_prefetch(filter),
        .scales_start = filter->has_halves ? round_up(size.s[AXIS_C], 4) * filter->length / 2 : 0,
        .method = method_of(described),
        .writes_halves = recipe->precision == OAR_FLOAT16,
        .epilogue = describe_epilogue(product)};

    form_teams(&conv, tile, recipe);
    return conv;
}

static float estimate_alone(const oar_node *node, const convolution *described,
                            const tile_kernel *tile, const node_recipe *recipe)
{
    const conv_arguments conv =
        describe_tiles(node->inputs[OAR_PRODUCT_X], node, described, tile, recipe);
    const int across = conv.columns.taps;

    if (conv.method == CONV_DEPTHWISE)
        return estimate_conv(&conv, tile, conv.rows.taps, across * tile->positions, across,
                             recipe->device);
    return estimate_conv(&conv, tile, conv.rows.taps * across, tile->positions, 4 * tile->blocks,
                         recipe->device);
}

oar_status describe_image_conv(const oar_node *node, convolution *described, node_recipe *recipe)
{
    const oar_value *x = node->inputs[OAR_PRODUCT_X];
    const filter_packing *filter = &described->filter;
    const tile_kernel *tile = is_depthwise(described) ? &depthwise_tile : &shapes[recipe->variant];

    TRY(take_operands(x, node, &described->filter, recipe));
    recipe->variant_count = is_dense(filter) ? LENGTH(shapes) : 1;
    if (tile->blocks > 1 && filter->groups > 1 && filter->outputs % (4 * tile->blocks))
        return DECLINE("a tile would reach into the next group");

    const conv_arguments conv = describe_tiles(x, node, described, tile, recipe);
    if (conv.method == CONV_GROUPED)
        name_recipe(recipe, "conv_grouped");
    recipe->cost_us = estimate_alone(node, described, tile, recipe);
    add_launch(recipe,
               &(kernel_launch){.kernel = tile->kernel,
                                .items = tile_count(&conv, tile) * conv.team_size,
                                .inputs = {OAR_PRODUCT_X, OAR_PRODUCT_BIAS, OAR_PRODUCT_RESIDUAL},
                                .input_count = 3,
                                ARGUMENTS(conv)});
    return OAR_OK;
}

oar_status image_conv(const oar_node *node, node_recipe *recipe)
{
    convolution described;

    TRY(describe_convolution(node, &described));
    return describe_image_conv(node, &described, recipe);
}

oar_status image_separable(const oar_node *node, node_recipe *recipe)
{
    const oar_value *x = node->inputs[OAR_PRODUCT_X];
    const tile_kernel *tile = &separable_tile;
    separable_pair pair;

    TRY(find_separable(node, 4, &pair));
    add_node(recipe, pair.next);
    TRY(take_operands(x, pair.next, &pair.pointwise.filter, recipe));

    pair.depthwise.filter = in_blocks(pair.depthwise.filter, false);
    add_filter(recipe, node->inputs[OAR_PRODUCT_WEIGHT], &pair.depthwise.filter);

    const uint32_t bias =
        add_input(recipe, node->inputs[OAR_PRODUCT_BIAS], OAR_FLOAT32, OAR_LAYOUT_NCHW);
    separable_arguments separable = {describe_tiles(x, pair.next, &pair.pointwise, tile, recipe),
                                     describe_epilogue(node)};
    conv_arguments *conv = &separable.pointwise;
    conv->rows = pair.depthwise.rows;
    conv->columns = pair.depthwise.columns;

    const int taps = pair.depthwise.filter.taps;
    const int weights = smaller(round_up(conv->size.s[AXIS_C], 8), 4 * tile->blocks) + taps;
    recipe->cost_us = estimate_conv(conv, tile, 1, taps, weights, recipe->device);
    TRY(check_gain(recipe, LAYOUT_IMAGE, recipe->cost_us,
                   estimate_alone(node, &pair.depthwise, &depthwise_tile, recipe) +
                       estimate_alone(pair.next, &pair.pointwise, &shapes[1], recipe)));
    add_launch(recipe, &(kernel_launch){
                           .kernel = tile->kernel,
                           .items = tile_count(conv, tile) * conv->team_size,
                           .inputs = {OAR_PRODUCT_X, OAR_PRODUCT_BIAS, OAR_PRODUCT_RESIDUAL, bias},
                           .input_count = 4,
                           ARGUMENTS(separable)});
    return OAR_OK;
}
