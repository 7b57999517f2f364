#include "recipe.h"

/* About what a GPU's compute unit needs in flight to hide the latency of memory. */
#define ITEMS_PER_COMPUTE_UNIT 1024

void add_launch(node_recipe *recipe, const kernel_launch *launch)
{
    if (!recipe->name)
        recipe->name = launch->kernel;
    if (recipe->launches)
        recipe->launches[recipe->launch_count] = *launch;
    recipe->launch_count++;
}

int team_size(const opencl_device *device, int64_t tasks, int64_t steps)
{
    const int64_t wanted = divide_up(device->compute_units * ITEMS_PER_COMPUTE_UNIT, tasks);

    /* The parts are combined one by one, so a team must stay small beside its task. */
    int size = 1;
    while (size < GROUP_SIZE && size < wanted && 4 * size <= steps && size * size <= 2 * steps)
        size *= 2;
    return size;
}

int spatial_entry(const oar_node *node, int axis)
{
    return node->outputs[0]->shape.rank - (axis == AXIS_W ? 3 : 4);
}

oar_status check_planar(const oar_node *node)
{
    const int32_t spatial = node->outputs[0]->shape.rank - 2;
    if (spatial > 2)
        return DECLINE("it has %d spatial axes, and images have room for 2", spatial);
    return OAR_OK;
}

oar_status describe_window(const oar_node *node, const oar_window *window, int axis,
                           window_axis *described)
{
    *described = (window_axis){.taps = 1, .stride = 1, .dilation = 1, .divisor = 1};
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
