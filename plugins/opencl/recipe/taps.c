#include "recipe/taps.h"

/* Past this, the float that stands for the last position may lie beyond it. */
#define MAX_RESIZED_SIDE (1 << 24)

/* The kernels find a bin's end by multiplying its position with the length, in an int. */
static oar_status check_bins(const pool_arguments *pool)
{
    for (int axis = AXIS_H; axis <= AXIS_W; axis++) {
        const int bins = pool->size.s[axis], length = pool->x_size.s[axis];

        if (((int64_t)length + 1) * bins > INT32_MAX)
            return DECLINE("%d bins over %d positions are too many for 32-bit arithmetic", bins,
                           length);
    }
    return OAR_OK;
}

oar_status describe_pool(const oar_node *node, pool_arguments *pool)
{
    const oar_pool_attrs *attrs = &node->attrs.pool;

    TRY(check_planar(node));
    *pool = (pool_arguments){.size = picture_size(&node->outputs[0]->shape),
                             .x_size = picture_size(&node->inputs[0]->shape),
                             .is_average = attrs->kind == OAR_POOL_AVERAGE,
                             .count_padding = attrs->count_padding,
                             .adaptive = attrs->adaptive};
    if (attrs->adaptive)
        return check_bins(pool);
    TRY(describe_window(node, &attrs->window, AXIS_H, &pool->rows));
    return describe_window(node, &attrs->window, AXIS_W, &pool->columns);
}

int64_t taps_in_x(const pool_arguments *pool, int axis)
{
    const int64_t length = pool->x_size.s[axis];
    const int taps = axis == AXIS_H ? pool->rows.taps : pool->columns.taps;
    return pool->adaptive ? divide_up(length, pool->size.s[axis]) : smaller(taps, length);
}

static float resize_step(const oar_node *node, int axis)
{
    const int entry = spatial_entry(node, axis);
    return entry < 0 ? 0 : node->attrs.resize.steps[entry];
}

oar_status describe_resize(const oar_node *node, resize_arguments *resize)
{
    const oar_resize_attrs *attrs = &node->attrs.resize;

    TRY(check_planar(node));
    *resize = (resize_arguments){.size = picture_size(&node->outputs[0]->shape),
                                 .x_size = picture_size(&node->inputs[0]->shape),
                                 .row_step = resize_step(node, AXIS_H),
                                 .column_step = resize_step(node, AXIS_W),
                                 .center = attrs->center,
                                 .offset = attrs->offset,
                                 .is_linear = attrs->kind == OAR_RESIZE_LINEAR};
    if (larger(resize->x_size.s[AXIS_H], resize->x_size.s[AXIS_W]) > MAX_RESIZED_SIDE)
        return DECLINE("a side that is resized has at most %d positions", MAX_RESIZED_SIDE);
    return OAR_OK;
}

oar_status describe_sampling(const oar_node *node, sample_arguments *sample)
{
    static const int taps[OAR_SAMPLE_COUNT] = {
        [OAR_SAMPLE_NEAREST] = 1, [OAR_SAMPLE_LINEAR] = 2, [OAR_SAMPLE_CUBIC] = 4};
    const oar_grid_sample_attrs *attrs = &node->attrs.grid_sample;
    const oar_shape *result = &node->outputs[0]->shape;
    if (result->rank != 4)
        return DECLINE("only pictures with 2 spatial axes are sampled, and this has %d",
                       result->rank - 2);

    *sample = (sample_arguments){.size = picture_size(result),
                                 .x_size = picture_size(&node->inputs[0]->shape),
                                 .taps = taps[attrs->kind],
                                 .has_zeros_outside = attrs->outside == OAR_OUTSIDE_ZEROS,
                                 .reflects = attrs->outside == OAR_OUTSIDE_REFLECTION,
                                 .aligns_corners = attrs->aligns_corners,
                                 .rounds_away = attrs->rounds_away};
    return OAR_OK;
}
