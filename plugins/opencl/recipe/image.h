/* The layout "image": a tensor in a two-dimensional RGBA image.
 *
 * A tensor of any rank is seen as the four axes of `picture_size`. Element (n, c, h, w) is lane
 * c % 4 of the pixel in column c / 4 * W + w and row n * H + h. A bool is 0 or 1 in an image of
 * halves. */
#ifndef OPENCL_IMAGE_H
#define OPENCL_IMAGE_H

#include "device/device.h"
#include "recipe/windows.h"

int64_t pixel_count(int4 size);
oar_status measure_image(void *device, oar_form form, const oar_shape *shape, oar_storage *storage);

/* Declines a value, of at most MAX_ELEMENTS, that no image can hold. */
oar_status check_image(const opencl_device *device, const oar_value *value, oar_dtype precision);

/* Declines unless the axes that share H are all in the set `axes`, or all outside it. Those of size
 * 1 do not count. `treatment` says what happens to the set, such as "reduced". */
oar_status check_rows(const oar_shape *shape, uint32_t axes, const char *treatment);

#endif
