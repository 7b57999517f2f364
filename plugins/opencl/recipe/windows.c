#include "recipe/windows.h"

int picture_axis(int32_t rank, int32_t axis)
{
    if (rank == 1)
        return AXIS_C;
    return axis == 0 ? AXIS_N : axis == 1 ? AXIS_C : axis == rank - 1 ? AXIS_W : AXIS_H;
}

int4 picture_size(const oar_shape *shape)
{
    int4 size = {{1, 1, 1, 1}};
    for (int32_t axis = 0; axis < shape->rank; axis++)
        size.s[picture_axis(shape->rank, axis)] *= (cl_int)shape->dims[axis];
    return size;
}

int4 picture_strides(int4 size, int32_t layout)
{
    const int c = size.s[AXIS_C], h = size.s[AXIS_H], w = size.s[AXIS_W];
    return layout == OAR_LAYOUT_NHWC ? (int4){{c * h * w, 1, w * c, c}}
                                     : (int4){{c * h * w, h * w, w, 1}};
}

int spatial_entry(const oar_node *node, int axis)
{
    return node->outputs[0]->shape.rank - (axis == AXIS_W ? 3 : 4);
}

oar_status check_planar(const oar_node *node)
{
    const int32_t spatial = node->outputs[0]->shape.rank - 2;
    if (spatial > 2)
        return DECLINE("it has %d spatial axes, and the kernels take 2", spatial);
    return OAR_OK;
}

window_axis point_window(void)
{
    return (window_axis){.taps = 1, .stride = 1, .dilation = 1, .divisor = divider_for(1)};
}

oar_status describe_window(const oar_node *node, const oar_window *window, int axis,
                           window_axis *described)
{
    *described = point_window();
    const int entry = spatial_entry(node, axis);
    if (entry < 0)
        return OAR_OK;

    described->taps = window->sizes[entry];
    described->stride = window->strides[entry];
    described->dilation = window->dilations[entry];
    described->pad = window->pads_begin[entry];
    described->pad_end = window->pads_end[entry];

    const int64_t reach = node->outputs[0]->shape.dims[2 + entry] * described->stride +
                          (int64_t)described->taps * described->dilation + imaxabs(described->pad) +
                          imaxabs(described->pad_end);
    if (reach > MAX_ELEMENTS)
        return DECLINE("its windows reach over %" PRId64 " positions, and the limit is %" PRId64,
                       reach, MAX_ELEMENTS);
    return OAR_OK;
}
