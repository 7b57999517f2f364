/* Recipes for gather.cl, on row-major tensors. */
#include "buffers/gather.h"
#include "buffers/recipes.h"
#include "buffers/tensor.h"
#include "buffers/walk.h"
#include "device/faults.h"

#include "buffers/gather.inc"

/* Each element of a scatter's result looks at every update along the axis. */
#define MAX_UPDATES 256

/* Units are quads where whole ones share an index, and fit in one access. */
static oar_status describe_picks(const oar_value *value, const oar_shape *indices, int32_t axis,
                                 index_arguments *op)
{
    const oar_shape *picked = &value->shape;
    int32_t i = picked->rank - 1;
    int64_t sharing = 1;

    for (; i > axis && indices->dims[i] == 1; i--)
        sharing *= picked->dims[i];
    op->lanes = sharing % 4 == 0 && oar_dtype_size(value->dtype) <= 4 ? 4 : 1;
    op->inner = divider_for(oar_shape_product(picked, axis + 1, picked->rank) / op->lanes);
    op->picks = divider_for(picked->dims[axis]);

    tensor_walk walk = {0};
    add_digit(&walk, (walk_digit){sharing / op->lanes, {0}});
    for (int64_t stride = 1; i >= 0; stride *= indices->dims[i--])
        add_digit(&walk, (walk_digit){picked->dims[i], {indices->dims[i] > 1 ? stride : 0}});
    if (!list_runs(&walk, &op->indices))
        return DECLINE("the indices repeat along too many separate axes");
    return OAR_OK;
}

/* A table that is a constant or is fed stays as it is, and only what is picked is rounded. */
oar_status buffer_gather(const oar_node *node, node_recipe *recipe)
{
    const oar_gather_attrs *attrs = &node->attrs.gather;
    const oar_value *x = node->inputs[0], *indices = node->inputs[1], *result = node->outputs[0];
    index_arguments gather = {.check = describe_check("gather", node, x->shape.dims[attrs->axis],
                                                      !attrs->forbids_negative)};

    TRY(describe_picks(result, &indices->shape, attrs->axis, &gather));
    recipe->source = &buffers_gather_cl;
    add_held_input(recipe, x, OAR_LAYOUT_NCHW);
    add_held_input(recipe, indices, OAR_LAYOUT_NCHW);
    set_held_output(recipe, result, OAR_LAYOUT_NCHW);
    add_launch(recipe, &(kernel_launch){.kernel = "gather_units",
                                        .items = gather.indices.count,
                                        .inputs = {0, 1, FAULTS},
                                        .input_count = 3,
                                        ARGUMENTS(gather)});
    return OAR_OK;
}

oar_status buffer_scatter(const oar_node *node, node_recipe *recipe)
{
    static const int kinds[OAR_SCATTER_COUNT] = {[OAR_SCATTER_ADD] = OAR_REDUCE_SUM,
                                                 [OAR_SCATTER_MUL] = OAR_REDUCE_PRODUCT,
                                                 [OAR_SCATTER_MAX] = OAR_REDUCE_MAX,
                                                 [OAR_SCATTER_MIN] = OAR_REDUCE_MIN};
    const oar_scatter_attrs *attrs = &node->attrs.scatter;
    const oar_value *x = node->inputs[0], *indices = node->inputs[1], *updates = node->inputs[2];
    const int64_t size = x->shape.dims[attrs->axis];
    scatter_arguments scatter = {.picks.check = describe_check("scatter", node, size, true),
                                 .size = divider_for(size),
                                 .replaces = attrs->kind == OAR_SCATTER_REPLACE,
                                 .kind = kinds[attrs->kind]};

    if (x->dtype != OAR_FLOAT32 || updates->shape.dims[attrs->axis] > MAX_UPDATES)
        return DECLINE("scatter takes only float32, and up to %d updates along the axis",
                       MAX_UPDATES);
    TRY(describe_picks(updates, &indices->shape, attrs->axis, &scatter.picks));
    scatter.count = oar_shape_count(&x->shape) / scatter.picks.lanes;
    recipe->source = &buffers_gather_cl;
    for (uint32_t i = 0; i < node->input_count; i++)
        add_held_input(recipe, node->inputs[i], OAR_LAYOUT_NCHW);
    set_held_output(recipe, node->outputs[0], OAR_LAYOUT_NCHW);
    add_launch(recipe, &(kernel_launch){.kernel = "scatter_units",
                                        .items = scatter.count,
                                        .inputs = {0, 1, 2, FAULTS},
                                        .input_count = 4,
                                        ARGUMENTS(scatter)});
    return OAR_OK;
}
