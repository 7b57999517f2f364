/* Recipes for moves.cl and gather.cl. */
#include "images/recipes.h"
#include "recipe/digits.h"
#include "recipe/taps.h"

#include <string.h>

#include "images/moves.inc"

_Static_assert(GATHER_RANK >= OAR_MAX_RANK, "gather needs a digit for each axis");

oar_status image_resize(const oar_node *node, node_recipe *recipe)
{
    TRY(take_images(node, NULL, recipe));
    recipe->source = &images_moves_cl;

    resize_arguments resize;
    TRY(describe_resize(node, &resize));
    add_launch(recipe, &(kernel_launch){.kernel = "resize",
                                        .items = pixel_count(resize.size),
                                        .input_count = 1,
                                        ARGUMENTS(resize)});
    return OAR_OK;
}

/* How far the row-major index in x moves with one step along an axis of the result. */
static int64_t source_stride(const oar_node *node, int32_t axis)
{
    const oar_shape *x = &node->inputs[0]->shape, *result = &node->outputs[0]->shape;

    switch (node->op) {
    case OAR_OP_TRANSPOSE:
        return oar_shape_product(x, node->attrs.transpose.order[axis] + 1, x->rank);
    case OAR_OP_SLICE:
        return node->attrs.slice.steps[axis] * oar_shape_product(x, axis + 1, x->rank);
    case OAR_OP_EXPAND:
        return x->dims[axis] == 1 ? 0 : oar_shape_product(x, axis + 1, x->rank);
    default:
        return oar_shape_product(result, axis + 1, result->rank);
    }
}

static void list_digits(const oar_node *node, gather_arguments *gather)
{
    const oar_shape *x = &node->inputs[0]->shape, *result = &node->outputs[0]->shape;
    tensor_walk walk = {0};

    for (int32_t axis = result->rank - 1; axis >= 0; axis--) {
        add_digit(&walk, (walk_digit){result->dims[axis], {source_stride(node, axis)}});
        if (node->op == OAR_OP_SLICE)
            walk.start += node->attrs.slice.starts[axis] * oar_shape_product(x, axis + 1, x->rank);
    }
    gather->start = (int)walk.start;
    gather->rank = walk.rank;
    for (int i = 0; i < walk.rank; i++) {
        gather->counts[i] = (int)walk.digits[i].count;
        gather->strides[i] = (int)walk.digits[i].strides[0];
    }
}

oar_status image_move(const oar_node *node, node_recipe *recipe)
{
    TRY(take_images(node, NULL, recipe));

    const oar_value *x = node->inputs[0];
    const oar_shape *result = &node->outputs[0]->shape;
    gather_arguments gather = {.size = picture_size(result), .x_size = picture_size(&x->shape)};

    /* A constant is no view, since its image may have another precision than the result's. */
    if (node->op == OAR_OP_RESHAPE && !x->is_constant &&
        memcmp(gather.size.s, gather.x_size.s, sizeof gather.size.s) == 0) {
        name_recipe(recipe, "view");
        return OAR_OK;
    }

    list_digits(node, &gather);
    add_launch(recipe, &(kernel_launch){.kernel = "gather",
                                        .items = pixel_count(gather.size),
                                        .input_count = 1,
                                        ARGUMENTS(gather)});
    return OAR_OK;
}

static int part_length(const oar_node *node, uint32_t part)
{
    return part < node->input_count ? node->inputs[part]->shape.dims[node->attrs.concat.axis] : 0;
}

/* Writes the result from position `done` on, as far as the parts from `first` on fill whole pixels.
 * Part `first` begins at `start`. Returns the position that is reached. */
static int launch_concat(const oar_node *node, uint32_t first, int start, int done,
                         node_recipe *recipe)
{
    const oar_shape *result = &node->outputs[0]->shape;
    const int axis = picture_axis(result->rank, node->attrs.concat.axis);
    concat_arguments concat = {
        .size = picture_size(result), .box = picture_size(result), .axis = axis};
    kernel_launch launch = {.kernel = "concat", .input_count = CONCAT_PARTS, ARGUMENTS(concat)};

    int end = start;
    for (uint32_t i = 0; i < CONCAT_PARTS; i++) {
        launch.inputs[i] = smaller(first + i, node->input_count - 1);
        concat.starts.s[i] = end;
        concat.lengths.s[i] = part_length(node, first + i);
        end += concat.lengths.s[i];
    }
    if (axis == AXIS_C && end < concat.size.s[axis])
        end -= end % 4;

    concat.origin.s[axis] = done;
    concat.box.s[axis] = end - done;
    launch.items = pixel_count(concat.box);
    add_launch(recipe, &launch);
    return end;
}

oar_status image_concat(const oar_node *node, node_recipe *recipe)
{
    const oar_shape *result = &node->outputs[0]->shape;
    const int32_t axis = node->attrs.concat.axis;
    if (result->dims[axis] == 1)
        return image_move(node, recipe);
    TRY(take_images(node, NULL, recipe));
    recipe->source = &images_moves_cl;
    TRY(check_rows(result, 1u << axis, "joined"));

    uint32_t first = 0;
    for (int start = 0, done = 0; done < result->dims[axis];) {
        while (start + part_length(node, first) <= done)
            start += part_length(node, first++);
        done = launch_concat(node, first, start, done, recipe);
    }
    return OAR_OK;
}

oar_status image_pad(const oar_node *node, node_recipe *recipe)
{
    TRY(take_images(node, NULL, recipe));
    recipe->source = &images_moves_cl;

    const oar_shape *x = &node->inputs[0]->shape, *result = &node->outputs[0]->shape;
    pad_arguments pad = {.size = picture_size(result),
                         .x_size = picture_size(x),
                         .value = (float)node->attrs.pad.value};

    for (int32_t axis = 0; axis < result->rank; axis++) {
        if (result->dims[axis] != x->dims[axis])
            TRY(check_rows(result, 1u << axis, "padded"));
        pad.begins.s[picture_axis(result->rank, axis)] += node->attrs.pad.begins[axis];
    }
    add_launch(recipe, &(kernel_launch){.kernel = "pad",
                                        .items = pixel_count(pad.size),
                                        .input_count = 1,
                                        ARGUMENTS(pad)});
    return OAR_OK;
}
