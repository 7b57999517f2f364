#include "image.h"

int image_axis(int32_t rank, int32_t axis)
{
    if (rank == 1)
        return AXIS_C;
    return axis == 0 ? AXIS_N : axis == 1 ? AXIS_C : axis == rank - 1 ? AXIS_W : AXIS_H;
}

int4 image_size(const oar_shape *shape)
{
    int4 size = {{1, 1, 1, 1}};
    for (int32_t axis = 0; axis < shape->rank; axis++)
        size.s[image_axis(shape->rank, axis)] *= (cl_int)shape->dims[axis];
    return size;
}

int64_t pixel_count(int4 size)
{
    return size.s[AXIS_N] * divide_up(size.s[AXIS_C], 4) * size.s[AXIS_H] * size.s[AXIS_W];
}

oar_storage image_storage(const oar_shape *shape, oar_dtype precision)
{
    const int4 size = image_size(shape);
    const oar_dtype lanes = precision == OAR_BOOL ? OAR_FLOAT16 : precision;
    return (oar_storage){.kind = lanes,
                         .cell_bytes = 4 * oar_dtype_size(lanes),
                         .width = divide_up(size.s[AXIS_C], 4) * size.s[AXIS_W],
                         .height = (int64_t)size.s[AXIS_N] * size.s[AXIS_H]};
}

oar_status check_value(const oar_value *value)
{
    const int64_t count = oar_shape_count(&value->shape);

    if (value->dtype != OAR_FLOAT32 && value->dtype != OAR_BOOL)
        return DECLINE("%s is %s, and images hold only float32 and bool tensors", value->name,
                       oar_dtype_name(value->dtype));
    if (count == 0)
        return DECLINE("%s is empty, and an image cannot be", value->name);
    if (count > MAX_ELEMENTS)
        return DECLINE("%s has %" PRId64 " elements, and the limit is %" PRId64, value->name, count,
                       MAX_ELEMENTS);
    return OAR_OK;
}

oar_status check_image(const opencl_device *device, const oar_value *value, oar_dtype precision)
{
    TRY(check_value(value));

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
