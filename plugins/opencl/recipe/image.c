#include "recipe/image.h"

int64_t pixel_count(int4 size)
{
    return size.s[AXIS_N] * divide_up(size.s[AXIS_C], 4) * size.s[AXIS_H] * size.s[AXIS_W];
}

static oar_storage image_storage(const oar_shape *shape, oar_dtype precision)
{
    const int4 size = picture_size(shape);
    const oar_dtype lanes = precision == OAR_BOOL ? OAR_FLOAT16 : precision;
    return (oar_storage){.kind = lanes,
                         .cell_bytes = 4 * oar_dtype_size(lanes),
                         .width = divide_up(size.s[AXIS_C], 4) * size.s[AXIS_W],
                         .height = (int64_t)size.s[AXIS_N] * size.s[AXIS_H]};
}

oar_status measure_image(void *device, oar_form form, const oar_shape *shape, oar_storage *storage)
{
    (void)device;
    *storage = image_storage(shape, form.dtype);
    return OAR_OK;
}

oar_status check_image(const opencl_device *device, const oar_value *value, oar_dtype precision)
{
    if (value->dtype != OAR_FLOAT32 && value->dtype != OAR_BOOL)
        return DECLINE("%s is %s, and images hold only float32 and bool tensors", value->name,
                       oar_dtype_name(value->dtype));

    const oar_storage image = image_storage(&value->shape, precision);
    const int64_t width = image.width, height = image.height;
    const int64_t bytes = width * height * image.cell_bytes;

    if (width > device->max_width || height > device->max_height)
        return DECLINE("%s needs an image of %" PRId64 "x%" PRId64
                       ", and the device's limit is %" PRId64 "x%" PRId64,
                       value->name, width, height, device->max_width, device->max_height);
    if (bytes > device->max_block_bytes)
        return DECLINE("%s needs an image of %" PRId64 " bytes, and the device's limit is %" PRId64,
                       value->name, bytes, device->max_block_bytes);
    return OAR_OK;
}

oar_status check_rows(const oar_shape *shape, uint32_t axes, const char *treatment)
{
    bool seen[2] = {false, false};
    for (int32_t axis = 2; axis < shape->rank - 1; axis++)
        if (shape->dims[axis] > 1)
            seen[axes >> axis & 1] = true;

    if (seen[0] && seen[1])
        return DECLINE("at rank %d, axes 2 to %d share an image's rows, and only some are %s",
                       shape->rank, shape->rank - 2, treatment);
    return OAR_OK;
}
