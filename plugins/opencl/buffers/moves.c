/* Conversions, and the ops that only move elements. */
#include "buffers/moves.h"

#include "buffers/recipes.h"
#include "buffers/tensor.h"
#include "buffers/walk.h"

#include <math.h>
#include <string.h>

#include "buffers/moves.inc"

#define UNIT_BYTES 16

/* With fewer rows or columns most of a tile is empty, and the cache joins the accesses as well. */
#define MIN_TILE_SIDE 12

_Static_assert(JOINED_PARTS <= MAX_LAUNCH_INPUTS, "a launch must take all parts");

/* ---- Launches, for a recipe that has its operands ---- */

static int most_lanes(const node_recipe *recipe)
{
    int lanes = UNIT_BYTES;

    for (uint32_t i = 0; i <= recipe->input_count; i++) {
        const oar_operand *operand = i < recipe->input_count ? &recipe->inputs[i] : &recipe->output;
        while (lanes * oar_dtype_size(operand->form.dtype) > UNIT_BYTES)
            lanes /= 2;
    }
    return lanes;
}

/* The most lanes, up to `lanes`, of which `offset` is a multiple. */
static int align_lanes(int lanes, int64_t offset)
{
    while (offset % lanes)
        lanes /= 2;
    return lanes;
}

static void launch_move(move_arguments *move, node_recipe *recipe)
{
    const move_axis *inner = &move->axes[0];
    int offsets = move->start | inner->count.number | inner->begin | inner->length;

    for (int i = 1; i < move->rank; i++)
        offsets |= move->axes[i].stride;
    move->lanes = inner->stride == 1 ? align_lanes(most_lanes(recipe), offsets) : 1;
    move->count = (int)oar_shape_count(&recipe->output.value->shape);

    const int64_t groups =
        divide_up(move->count / move->lanes, (int64_t)recipe->group_size * UNITS_PER_ITEM);
    recipe->source = &buffers_moves_cl;
    add_launch(recipe, &(kernel_launch){.kernel = "move",
                                        .items = groups * recipe->group_size,
                                        .input_count = 1,
                                        ARGUMENTS(*move)});
}

/* `down` is the digit along which x is contiguous. */
static void launch_turn(const tensor_walk *walk, int down, node_recipe *recipe)
{
    turn_arguments turn = {.tiles = 1,
                           .start = (int)walk->start,
                           .tiles_across = divider_for(divide_up(walk->digits[0].count, TILE_SIDE)),
                           .tiles_down =
                               divider_for(divide_up(walk->digits[down].count, TILE_SIDE))};

    for (int i = 0, stride = 1; i < walk->rank; i++) {
        const walk_digit digit = walk->digits[i];
        tile_axis *axis = i == 0      ? &turn.across
                          : i == down ? &turn.down
                                      : &turn.others[turn.rank++];

        *axis = (tile_axis){divider_for(digit.count), (int)digit.strides[0], stride};
        stride *= (int)digit.count;
        turn.tiles *= (int)(i == 0 || i == down ? divide_up(digit.count, TILE_SIDE) : digit.count);
    }
    recipe->source = &buffers_moves_cl;
    add_launch(recipe, &(kernel_launch){.kernel = "turn",
                                        .items = (int64_t)turn.tiles * recipe->group_size,
                                        .input_count = 1,
                                        ARGUMENTS(turn)});
}

/* The digit for `down` of tiles, or 0 if they do not help. */
static int find_turn(const tensor_walk *walk, oar_dtype dtype)
{
    const int64_t size = oar_dtype_size(dtype);

    if ((size == 2 || size == 4) && walk->digits[0].count >= MIN_TILE_SIDE)
        for (int i = 0; i < walk->rank; i++)
            if (walk->digits[i].strides[0] == 1 && walk->digits[i].count >= MIN_TILE_SIDE)
                return i;
    return 0;
}

static bool is_view(const tensor_walk *walk, const node_recipe *recipe)
{
    const oar_operand *x = &recipe->inputs[0], *result = &recipe->output;

    return is_straight(walk) && x->form.dtype == result->form.dtype &&
           oar_shape_count(&x->value->shape) == oar_shape_count(&result->value->shape);
}

/* `walk` is over the result, in row-major order. */
static oar_status follow_walk(tensor_walk walk, node_recipe *recipe)
{
    TRY(recipe->status);
    if (!lay_out_walk(&walk, &recipe->output.value->shape, recipe->output.form.layout) ||
        walk.rank > MOVE_RANK)
        return DECLINE("one launch cannot move the elements between these layouts");

    const oar_form from = recipe->inputs[0].form, to = recipe->output.form;
    const int down = find_turn(&walk, from.dtype);
    name_recipe(recipe, "%s_%s_to_%s",
                is_view(&walk, recipe) ? "view"
                : down                 ? "turn"
                                       : "move",
                layout_name(from.layout), layout_name(to.layout));
    if (down) {
        launch_turn(&walk, down, recipe);
    } else if (!is_view(&walk, recipe)) {
        move_arguments move = {.start = (int)walk.start, .rank = walk.rank};
        for (int i = 0; i < walk.rank; i++)
            move.axes[i] = (move_axis){.count = divider_for(walk.digits[i].count),
                                       .stride = (int)walk.digits[i].strides[0],
                                       .length = (int)walk.digits[i].count};
        launch_move(&move, recipe);
    }
    return OAR_OK;
}

/* ---- Conversions ---- */

oar_status buffer_conversion(const oar_node *node, node_recipe *recipe)
{
    const oar_form from = node->attrs.convert.from;
    const oar_value *value = node->inputs[0];
    const bool is_float =
        value->dtype == OAR_FLOAT32 && (from.dtype == OAR_FLOAT32 || from.dtype == OAR_FLOAT16);
    oar_form to = from;

    if (from.memory != OAR_MEMORY_DEVICE || from.layout >= OAR_LAYOUT_PRIVATE)
        return DECLINE("only buffers are converted to buffers");

    recipe->variant_count = is_float ? 2 : 1;
    if (recipe->variant == 0)
        to.layout = from.layout == OAR_LAYOUT_NCHW ? OAR_LAYOUT_NHWC : OAR_LAYOUT_NCHW;
    else
        to.dtype = from.dtype == OAR_FLOAT32 ? OAR_FLOAT16 : OAR_FLOAT32;
    add_input(recipe, value, from.dtype, from.layout);
    set_output(recipe, value, to.dtype, to.layout);
    TRY(follow_walk(walk_whole(&value->shape, from.layout), recipe));
    if (to.dtype != from.dtype)
        name_recipe(recipe, "buffer_precision");
    return OAR_OK;
}

/* ---- Reshape and transpose ---- */

/* The variants are the pairs of layouts. */
static void take_both_ends(const oar_value *x, const oar_value *result, node_recipe *recipe)
{
    const int x_layouts = layout_count(&x->shape);

    recipe->variant_count = x_layouts * layout_count(&result->shape);
    add_held_input(recipe, x, nth_layout(&x->shape, recipe->variant % x_layouts));
    set_held_output(recipe, result, nth_layout(&result->shape, recipe->variant / x_layouts));
}

/* `x` and `result` are those of the transpose, or reshapes of them. */
static oar_status reorder(const oar_value *x, const oar_node *transpose, const oar_value *result,
                          node_recipe *recipe)
{
    take_both_ends(x, result, recipe);
    TRY(recipe->status);

    tensor_walk walk = walk_whole(&x->shape, recipe->inputs[0].form.layout);
    if (!transpose_walk(&walk, &transpose->inputs[0]->shape, transpose->attrs.transpose.order))
        return DECLINE("one launch cannot move the elements from this layout");
    return follow_walk(walk, recipe);
}

oar_status buffer_transpose(const oar_node *node, node_recipe *recipe)
{
    return reorder(node->inputs[0], node, node->outputs[0], recipe);
}

/* A shuffle of channels or pixels. Apart, its reshapes would each need a change of layout. */
oar_status buffer_shuffle(const oar_node *node, node_recipe *recipe)
{
    const oar_node *transpose = private_reader(node->outputs[0], OAR_OP_TRANSPOSE);
    const oar_node *last = transpose ? private_reader(transpose->outputs[0], OAR_OP_RESHAPE) : NULL;
    if (!last)
        return DECLINE("no transpose and reshape follow");

    add_node(recipe, transpose);
    add_node(recipe, last);
    return reorder(node->inputs[0], transpose, last->outputs[0], recipe);
}

/* Only views are offered, since a conversion does the same as a copy, and readers share it. */
oar_status buffer_reshape(const oar_node *node, node_recipe *recipe)
{
    take_both_ends(node->inputs[0], node->outputs[0], recipe);
    TRY(recipe->status);

    const oar_form from = recipe->inputs[0].form;
    recipe->output.form.dtype = from.dtype;
    TRY(follow_walk(walk_whole(&node->inputs[0]->shape, from.layout), recipe));
    return recipe->launch_count ? DECLINE("these layouts make no view") : OAR_OK;
}

/* ---- Ops that keep the layout ---- */

static int32_t take_operands(const oar_node *node, node_recipe *recipe)
{
    const int32_t layout = vary_layout(node, recipe);

    for (uint32_t i = 0; i < node->input_count; i++)
        add_held_input(recipe, node->inputs[i], layout);
    set_held_output(recipe, node->outputs[0], layout);
    return layout;
}

oar_status buffer_part(const oar_node *node, node_recipe *recipe)
{
    const int32_t layout = take_operands(node, recipe);
    return follow_walk(walk_part(node, layout), recipe);
}

static int64_t saturate(double number, int64_t least, int64_t most)
{
    if (isnan(number))
        return 0;
    return number <= (double)least ? least : number >= (double)most ? most : (int64_t)number;
}

static void fill_unit(char *unit, double number, oar_dtype dtype)
{
    const void *elements[] = {[OAR_FLOAT32] = &(float){(float)number},
                              [OAR_FLOAT64] = &number,
                              [OAR_INT8] = &(int8_t){(int8_t)saturate(number, INT8_MIN, INT8_MAX)},
                              [OAR_UINT8] = &(uint8_t){(uint8_t)saturate(number, 0, UINT8_MAX)},
                              [OAR_INT32] =
                                  &(int32_t){(int32_t)saturate(number, INT32_MIN, INT32_MAX)},
                              [OAR_INT64] = &(int64_t){saturate(number, INT64_MIN, INT64_MAX)},
                              [OAR_BOOL] = &(uint8_t){number != 0}};
    const oar_dtype given = dtype == OAR_FLOAT16 ? OAR_FLOAT32 : dtype;
    const size_t size = oar_dtype_size(given);

    for (size_t at = 0; at < UNIT_BYTES; at += size)
        memcpy(unit + at, elements[given], size);
}

oar_status buffer_pad(const oar_node *node, node_recipe *recipe)
{
    const oar_shape *x = &node->inputs[0]->shape, *result = &node->outputs[0]->shape;
    const int32_t layout = take_operands(node, recipe);
    TRY(recipe->status);
    if (node->outputs[0]->dtype == OAR_BFLOAT16)
        return DECLINE("there is no kernel that pads bfloat16");

    /* Axes without padding merge into the next one outside them. */
    move_arguments move = {0};
    for (int32_t position = x->rank - 1, inside = 1; position >= 0; position--) {
        const int32_t axis = axis_at(x, layout, position);

        if (position > 0 && x->dims[axis] == result->dims[axis]) {
            inside *= (int32_t)x->dims[axis];
            continue;
        }
        move.axes[move.rank++] = (move_axis){.count = divider_for(result->dims[axis] * inside),
                                             .stride = (int)stride_of(x, layout, axis) / inside,
                                             .begin = node->attrs.pad.begins[axis] * inside,
                                             .length = (int)x->dims[axis] * inside};
        inside = 1;
    }
    fill_unit((char *)move.padding, node->attrs.pad.value, recipe->output.form.dtype);
    name_with_layout(recipe, "pad", layout);
    launch_move(&move, recipe);
    return OAR_OK;
}

oar_status buffer_concat(const oar_node *node, node_recipe *recipe)
{
    const oar_shape *result = &node->outputs[0]->shape;
    const int32_t axis = node->attrs.concat.axis, layout = take_operands(node, recipe);
    TRY(recipe->status);

    const int stride = (int)stride_of(result, layout, axis), lanes = most_lanes(recipe);
    join_arguments join = {.row_length = (int)result->dims[axis] * stride};
    const int rows = (int)oar_shape_count(result) / join.row_length;

    recipe->source = &buffers_moves_cl;
    name_with_layout(recipe, "join", layout);
    for (uint32_t first = 0; first < node->input_count; first += JOINED_PARTS) {
        kernel_launch launch = {.kernel = "join", .input_count = JOINED_PARTS, ARGUMENTS(join)};
        int width = 0, offsets = join.row_length | join.start;

        for (uint32_t i = 0; i < JOINED_PARTS; i++) {
            if (first + i < node->input_count) {
                launch.inputs[i] = first + i;
                width += (int)node->inputs[first + i]->shape.dims[axis] * stride;
            }
            join.ends[i] = width;
            offsets |= width;
        }
        join.width = divider_for(width);
        join.count = rows * width;
        join.lanes = align_lanes(lanes, offsets);
        launch.items = join.count / join.lanes;
        add_launch(recipe, &launch);
        join.start += width;
    }
    return OAR_OK;
}
