/* The arguments of pool, resize and grid_sample. Each call declines what has too many axes. */
#ifndef OPENCL_TAPS_H
#define OPENCL_TAPS_H

#include "kernels/taps.h"
#include "recipe/windows.h"

/* Leaves `team_size` to the caller. */
oar_status describe_pool(const oar_node *node, pool_arguments *pool);

/* About how many taps of a window lie in x, along AXIS_H or AXIS_W. */
int64_t taps_in_x(const pool_arguments *pool, int axis);

oar_status describe_resize(const oar_node *node, resize_arguments *resize);
oar_status describe_sampling(const oar_node *node, sample_arguments *sample);

#endif
