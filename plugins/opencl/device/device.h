/* Finding and opening OpenCL devices. */
#ifndef OPENCL_DEVICE_H
#define OPENCL_DEVICE_H

#include "device/errors.h"

#include <pthread.h>

/* About what a GPU's compute unit needs in flight to hide the latency of memory. */
#define ITEMS_PER_COMPUTE_UNIT 1024

enum { LAYOUT_IMAGE = OAR_LAYOUT_PRIVATE };

/* Any thread may use it. Only what is under a lock ever changes. */
typedef struct opencl_device {
    const oar_runtime *runtime;
    const char *name;
    const char *identity; /* the device and its driver, with their versions */
    cl_device_id id;
    cl_context context;
    cl_command_queue chores; /* for work outside any run, such as packing */

    bool is_phone; /* an Adreno or a Mali */
    bool is_nvidia, is_cpu, has_images, has_half_arithmetic;
    bool shares_host_memory;
    int64_t max_width, max_height; /* of an image, in pixels */
    int64_t max_block_bytes;
    int64_t max_local_bytes, max_group_size;
    int64_t compute_units;

    pthread_mutex_t probe_lock;
    bool needs_probe, passed_probe; /* see probe.h */

    pthread_mutex_t program_lock;
    struct built_program *programs;
} opencl_device;

oar_status list_device(uint32_t index, const oar_device_info **info);
oar_status open_device(const oar_runtime *runtime, uint32_t index, void **opened);
void close_device(void *opened);

#endif
