/* One kernel with its arguments set, ready to be queued. */
#ifndef OPENCL_LAUNCH_H
#define OPENCL_LAUNCH_H

#include "device/device.h"

/* Arguments are added in order. The first error is kept, and the calls after it do nothing. */
typedef struct bound_launch {
    cl_kernel kernel; /* may be NULL */
    size_t grid[2], group[2];
    cl_uint argument_count;
    cl_int error;
} bound_launch;

bound_launch start_launch(cl_program program, const char *kernel, int64_t items, int group_size);
void add_argument(bound_launch *launch, const void *value, size_t size);
void add_buffer(bound_launch *launch, oar_buffer buffer, oar_dtype dtype);
oar_status check_launch(const bound_launch *launch);
void release_launch(const bound_launch *launch);

/* `event` may be NULL. */
oar_status queue_launch(const bound_launch *launch, cl_command_queue commands, cl_event *event);

/* For work outside any run: checks the launch, runs it to its end, and releases it. Then the first
 * `bytes` of `result` are copied to `copy`, unless that is NULL. */
oar_status run_launch_now(opencl_device *device, const bound_launch *launch, cl_mem result,
                          void *copy, size_t bytes);

#endif
