/* Pool, resize and grid_sample. */
#include "buffers/sampling.h"

#include "buffers/recipes.h"
#include "buffers/tensor.h"
#include "recipe/taps.h"

#include "buffers/pool.inc"
#include "buffers/sampling.inc"

/* A smaller share of a window does not repay the barrier that joins it with the others. */
#define MIN_TAPS_PER_MEMBER 4

static int4 one_channel_each(int4 size)
{
    return (int4){{size.s[AXIS_N] * size.s[AXIS_C], 1, size.s[AXIS_H], size.s[AXIS_W]}};
}

/* To the kernels, each channel of a row-major tensor is a picture of its own. */
static oar_status take_pictures(const oar_node *node, const char *name, int4 *x_size, int4 *size,
                                picture_tasks *tasks, node_recipe *recipe)
{
    const int32_t layout = vary_layout(node, recipe);
    TRY(check_float(node->inputs[0]));

    name_with_layout(recipe, name, layout);
    add_held_input(recipe, node->inputs[0], layout);
    set_held_output(recipe, node->outputs[0], layout);
    if (layout == OAR_LAYOUT_NCHW) {
        *x_size = one_channel_each(*x_size);
        *size = one_channel_each(*size);
    }

    const int lanes = size->s[AXIS_C] % 4 ? 1 : 4;
    *tasks = (picture_tasks){.count = (int)oar_shape_count(&node->outputs[0]->shape) / lanes,
                             .lanes = lanes,
                             .channels = divider_for(size->s[AXIS_C]),
                             .columns = divider_for(size->s[AXIS_W]),
                             .rows = divider_for(size->s[AXIS_H])};
    return OAR_OK;
}

/* ---- Pool ---- */

static bool takes_whole_axis(const pool_arguments *pool, const window_axis *window, int axis)
{
    return pool->size.s[axis] == 1 &&
           (pool->adaptive ||
            (window->taps == pool->x_size.s[axis] && window->pad == 0 && window->dilation == 1));
}

/* A reduction cuts its few long tasks into parts, and so fills the device even at batch 1. */
static oar_status pool_globally(const oar_node *node, node_recipe *recipe)
{
    const bool is_average = node->attrs.pool.kind == OAR_POOL_AVERAGE;
    oar_node reduce = *node;

    reduce.op = OAR_OP_REDUCE;
    reduce.attrs.reduce = (oar_reduce_attrs){.kind = is_average ? OAR_REDUCE_MEAN : OAR_REDUCE_MAX,
                                             .axes = (1u << node->inputs[0]->shape.rank) - 4};
    return buffer_reduce(&reduce, recipe);
}

/* Doubles the teams until they fill the device. */
static void form_teams(const node_recipe *recipe, pool_launch *op)
{
    const int64_t wanted = recipe->device->compute_units * ITEMS_PER_COMPUTE_UNIT / op->tasks.count;
    int64_t rows = taps_in_x(&op->pool, AXIS_H), columns = taps_in_x(&op->pool, AXIS_W);

    for (op->pool.team_size = 1; op->pool.team_size < smaller(recipe->group_size, wanted) &&
                                 rows * columns > MIN_TAPS_PER_MEMBER;
         op->pool.team_size *= 2) {
        if (rows > 1) {
            rows = divide_up(rows, 2);
            op->down++;
        } else {
            columns = divide_up(columns, 2);
            op->across++;
        }
    }
}

oar_status buffer_pool(const oar_node *node, node_recipe *recipe)
{
    pool_launch op = {0};
    TRY(describe_pool(node, &op.pool));
    if (takes_whole_axis(&op.pool, &op.pool.rows, AXIS_H) &&
        takes_whole_axis(&op.pool, &op.pool.columns, AXIS_W))
        return pool_globally(node, recipe);

    TRY(take_pictures(node, "pool", &op.pool.x_size, &op.pool.size, &op.tasks, recipe));
    form_teams(recipe, &op);
    recipe->source = &buffers_pool_cl;
    add_launch(recipe, &(kernel_launch){.kernel = "pool",
                                        .items = (int64_t)op.tasks.count * op.pool.team_size,
                                        .input_count = 1,
                                        ARGUMENTS(op)});
    return OAR_OK;
}

/* ---- Resize and grid_sample ---- */

oar_status buffer_resize(const oar_node *node, node_recipe *recipe)
{
    resize_launch op = {0};
    TRY(describe_resize(node, &op.resize));
    TRY(take_pictures(node, "resize", &op.resize.x_size, &op.resize.size, &op.tasks, recipe));

    recipe->source = &buffers_sampling_cl;
    add_launch(recipe,
               &(kernel_launch){
                   .kernel = "resize", .items = op.tasks.count, .input_count = 1, ARGUMENTS(op)});
    return OAR_OK;
}

oar_status buffer_grid_sample(const oar_node *node, node_recipe *recipe)
{
    sample_launch op = {0};
    TRY(describe_sampling(node, &op.sample));
    TRY(take_pictures(node, "grid_sample", &op.sample.x_size, &op.sample.size, &op.tasks, recipe));

    add_held_input(recipe, node->inputs[1], OAR_LAYOUT_NCHW);
    op.pictures_per_grid = divider_for(op.sample.size.s[AXIS_N] / node->inputs[1]->shape.dims[0]);
    recipe->source = &buffers_sampling_cl;
    add_launch(recipe, &(kernel_launch){.kernel = "grid_sample",
                                        .items = op.tasks.count,
                                        .inputs = {0, 1},
                                        .input_count = 2,
                                        ARGUMENTS(op)});
    return OAR_OK;
}
