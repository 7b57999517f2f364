/* Finding and opening OpenCL devices. */
#ifndef OPENCL_DEVICE_H
#define OPENCL_DEVICE_H

#include "errors.h"

#include <pthread.h>

/* Any thread may use it. Only `program` ever changes. */
typedef struct opencl_device {
    const oar_runtime *runtime;
    const char *name;
    const char *identity; /* the device and its driver, with their versions */
    cl_device_id id;
    cl_context context;

    int64_t max_width, max_height; /* of an image, in pixels */
    int64_t max_block_bytes;
    int64_t compute_units;

    pthread_mutex_t program_lock;
    cl_program program; /* NULL until a kernel needs it */
} opencl_device;

oar_status list_device(uint32_t index, const oar_device_info **info);
oar_status open_device(const oar_runtime *runtime, uint32_t index, void **opened);
void close_device(void *opened);

#endif
