/* Arithmetic on layouts. */
#ifndef COMMON_COUNTING_H
#define COMMON_COUNTING_H

#include <oarlock/plugin_helpers.h>

/* The last layout worth offering for tensors of this shape; the first is nchw. */
static inline int32_t last_layout(const oar_shape *shape)
{
    return shape->rank < 3 ? OAR_LAYOUT_NCHW : OAR_LAYOUT_NHWC;
}

/* The axis that comes at `position` in memory, counting from the outermost. */
static inline int32_t axis_at(const oar_shape *shape, int32_t layout, int32_t position)
{
    if (layout == OAR_LAYOUT_NCHW || position == 0)
        return position;
    return position == shape->rank - 1 ? 1 : position + 1;
}

/* The product of the dimensions that lie outside `axis` in memory. */
static inline int64_t count_outside(const oar_shape *shape, int32_t layout, int32_t axis)
{
    int64_t count = 1;

    for (int32_t position = 0; axis_at(shape, layout, position) != axis; position++)
        count *= shape->dims[axis_at(shape, layout, position)];
    return count;
}

#endif
