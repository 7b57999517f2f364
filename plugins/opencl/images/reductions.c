/* Recipes for reductions.cl and rows.cl. */
#include "images/recipes.h"
#include "recipe/taps.h"

#include "images/rows.inc"

oar_status image_pool(const oar_node *node, node_recipe *recipe)
{
    TRY(take_images(node, NULL, recipe));

    pool_arguments pool;
    TRY(describe_pool(node, &pool));

    const int64_t windows = pixel_count(pool.size);
    const int64_t taps = taps_in_x(&pool, AXIS_H) * taps_in_x(&pool, AXIS_W);
    pool.team_size = team_size(recipe, windows, taps);
    add_launch(recipe, &(kernel_launch){.kernel = "pool",
                                        .items = windows * pool.team_size,
                                        .input_count = 1,
                                        ARGUMENTS(pool)});
    return OAR_OK;
}

static reduce_arguments cut_into_boxes(const oar_shape *x, int kind, uint32_t axes,
                                       const node_recipe *recipe)
{
    oar_shape box = *x, boxes = *x;
    for (int32_t axis = 0; axis < x->rank; axis++)
        (axes >> axis & 1 ? &boxes : &box)->dims[axis] = 1;

    reduce_arguments reduce = {.x_size = picture_size(x),
                               .box = picture_size(&box),
                               .boxes = picture_size(&boxes),
                               .kind = kind};
    reduce.team_size = team_size(recipe, pixel_count(reduce.boxes), pixel_count(reduce.box));
    return reduce;
}

static oar_status launch_over_boxes(const oar_node *node, const char *kernel, int kind,
                                    uint32_t axes, node_recipe *recipe)
{
    const oar_shape *x = &node->inputs[0]->shape;
    TRY(take_images(node, NULL, recipe));
    TRY(check_rows(x, axes, "reduced"));

    const reduce_arguments reduce = cut_into_boxes(x, kind, axes, recipe);
    add_launch(recipe, &(kernel_launch){.kernel = kernel,
                                        .items = pixel_count(reduce.boxes) * reduce.team_size,
                                        .input_count = 1,
                                        ARGUMENTS(reduce)});
    return OAR_OK;
}

oar_status image_reduce(const oar_node *node, node_recipe *recipe)
{
    const oar_reduce_attrs *attrs = &node->attrs.reduce;
    return launch_over_boxes(node, "reduce", attrs->kind, attrs->axes, recipe);
}

oar_status image_softmax(const oar_node *node, node_recipe *recipe)
{
    const uint32_t axes = 1u << node->attrs.softmax.axis;

    TRY(launch_over_boxes(node, "softmax", OAR_REDUCE_MAX, axes, recipe));
    recipe->source = &images_rows_cl;
    return OAR_OK;
}

oar_status image_normalize(const oar_node *node, node_recipe *recipe)
{
    TRY(take_images(node, NULL, recipe));
    recipe->source = &images_rows_cl;

    const oar_shape *x = &node->inputs[0]->shape;
    const normalize_arguments normalize = {
        .rows = cut_into_boxes(x, OAR_REDUCE_SUM, 1u << (x->rank - 1), recipe),
        .vector_size = picture_size(&(oar_shape){1, {x->dims[x->rank - 1]}}),
        .epsilon = node->attrs.normalize.epsilon,
        .is_centered = node->attrs.normalize.is_centered,
        .has_scale = node->inputs[1] != NULL,
        .has_bias = node->inputs[2] != NULL};
    const reduce_arguments *rows = &normalize.rows;

    add_launch(recipe, &(kernel_launch){.kernel = "normalize_rows",
                                        .items = pixel_count(rows->boxes) * rows->team_size,
                                        .inputs = {0, 1, 2},
                                        .input_count = 3,
                                        ARGUMENTS(normalize)});
    return OAR_OK;
}
