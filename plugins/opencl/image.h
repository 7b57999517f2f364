/* The layout "image": a tensor in a two-dimensional RGBA image.
 *
 * A tensor of any rank is seen as four axes. N and C are its first two, W is its last, and H is all
 * those between; a vector has C alone. Element (n, c, h, w) is lane c % 4 of the pixel in column
 * c / 4 * W + w and row n * H + h. A bool is 0 or 1 in an image of halves. */
#ifndef OPENCL_IMAGE_H
#define OPENCL_IMAGE_H

#include "device.h"
#include "kernels/arguments.h"

#include <stdbool.h>

enum { LAYOUT_IMAGE = OAR_LAYOUT_PRIVATE };

/* The kernels count elements in an int, with room to spare. */
#define MAX_ELEMENTS ((int64_t)1 << 30)

static inline int64_t divide_up(int64_t count, int64_t divisor)
{
    return (count + divisor - 1) / divisor;
}

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* The image's axis that holds `axis` of a tensor. */
int image_axis(int32_t rank, int32_t axis);

/* N, C, H and W, for a shape of at most MAX_ELEMENTS. */
int4 image_size(const oar_shape *shape);
int64_t pixel_count(int4 size);
oar_storage image_storage(const oar_shape *shape, oar_dtype precision);

/* Declines a value that the kernels cannot hold in any layout, or not in an image. */
oar_status check_value(const oar_value *value);
oar_status check_image(const opencl_device *device, const oar_value *value, oar_dtype precision);

/* Declines unless the axes that share H are all in the set `axes`, or all outside it. Those of size
 * 1 do not count. `treatment` says what happens to the set, such as "reduced". */
oar_status check_rows(const oar_shape *shape, uint32_t axes, const char *treatment);

#endif
