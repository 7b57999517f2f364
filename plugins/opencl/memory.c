#include "memory.h"

#include "images/image.h"
#include "queue.h"

oar_status measure_image(void *device, oar_form form, const oar_shape *shape, oar_storage *storage)
{
    (void)device;
    *storage = image_storage(shape, form.dtype);
    return OAR_OK;
}

static oar_status allocate_buffer(const opencl_device *device, uint64_t bytes, void **block)
{
    if (bytes > (uint64_t)device->max_block_bytes)
        return FAIL(OAR_TOO_LARGE,
                    "a buffer of %" PRIu64 " bytes is needed, and the limit of %s is %" PRId64,
                    bytes, device->name, device->max_block_bytes);

    cl_int error;
    *block = clCreateBuffer(device->context, CL_MEM_READ_WRITE, bytes ? bytes : 1, NULL, &error);
    return check_driver(error, "allocate a buffer");
}

oar_status allocate_block(void *opened, const oar_storage *storage, void **block)
{
    const opencl_device *device = opened;
    if (storage->kind == OAR_STORAGE_LINEAR)
        return allocate_buffer(device, storage->width, block);

    const cl_image_format format = {CL_RGBA,
                                    storage->kind == OAR_FLOAT16 ? CL_HALF_FLOAT : CL_FLOAT};
    const cl_image_desc image = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                                 .image_width = storage->width,
                                 .image_height = storage->height};
    cl_int error;
    *block = clCreateImage(device->context, CL_MEM_READ_WRITE, &format, &image, NULL, &error);
    return check_driver(error, "allocate an image");
}

void free_block(void *device, void *block)
{
    (void)device;
    clReleaseMemObject(block);
}

oar_status upload(void *queue, oar_buffer to, const void *from, uint64_t bytes)
{
    if (bytes == 0)
        return OAR_OK;
    return check_driver(clEnqueueWriteBuffer(((opencl_queue *)queue)->commands, to.base, CL_FALSE,
                                             to.offset, bytes, from, 0, NULL, next_event(queue)),
                        "copy to the device");
}

oar_status download(void *queue, void *to, oar_buffer from, uint64_t bytes)
{
    if (bytes == 0)
        return OAR_OK;
    return check_driver(clEnqueueReadBuffer(((opencl_queue *)queue)->commands, from.base, CL_FALSE,
                                            from.offset, bytes, to, 0, NULL, next_event(queue)),
                        "copy from the device");
}
