/* Ops over a picture: N, C, and at most two spatial axes. With one, H is 1. */
#ifndef OPENCL_WINDOWS_H
#define OPENCL_WINDOWS_H

#include "device/arithmetic.h"
#include "device/errors.h"

/* Any shape of at most MAX_ELEMENTS, as four axes. N and C are its first two, W is its last, and H
 * is all those between; a vector has C alone. */
int picture_axis(int32_t rank, int32_t axis);
int4 picture_size(const oar_shape *shape);

/* In a buffer of a public layout. */
int4 picture_strides(int4 size, int32_t layout);

/* Which entry of a window or of a resize is for AXIS_H or AXIS_W; -1 if there is no such axis. */
int spatial_entry(const oar_node *node, int axis);

/* Declines a node whose result has more than two spatial axes. */
oar_status check_planar(const oar_node *node);

/* A window of one tap, which stays where it is. */
window_axis point_window(void);

/* The window of a conv or pool along AXIS_H or AXIS_W. */
oar_status describe_window(const oar_node *node, const oar_window *window, int axis,
                           window_axis *described);

#endif
