/* Queues: giving them work, learning how it ended, and timing it.
 *
 * clFinish may succeed after a command has failed, which only that command's event tells. Events
 * slow launches down, so these commands alone are watched:
 *
 *   - transfers, and a kernel's first launch, at which drivers claim memory and load code;
 *   - the last before a wait. A fault in a kernel that has run before, such as a reset of the
 *     device, takes the commands after it along. */
#ifndef OPENCL_QUEUE_H
#define OPENCL_QUEUE_H

#include "device/faults.h"
#include "device/launch.h"
#include "device/staging.h"

/* What has been queued since the last wait. */
typedef struct queued_work {
    size_t event_count, launch_count, next_flush;
    bool ends_unwatched;
    uintptr_t written_start,
        written_end;   /* around the downloads that went straight to the driver */
    oar_status status; /* of keeping the events */
} queued_work;

/* Profiling slows some drivers down, so it has a queue of its own, made when it is first wanted. */
typedef struct opencl_queue {
    cl_command_queue commands; /* takes the work: one of the next two */
    cl_command_queue plain, profiling;
    const opencl_device *device;
    staging_area staging;
    fault_watch faults;

    queued_work work;
    cl_event *events;
    size_t event_capacity;
    uint64_t era; /* counts from 1; after a failure, every launch is a first one again */

    cl_ulong started, ended; /* the work that is being timed, in the device's nanoseconds */
} opencl_queue;

oar_status create_queue(void *opened, void **handle);
oar_status finish_queue(void *handle);
void destroy_queue(void *handle);

oar_status start_timer(void *handle);
oar_status stop_timer(void *handle, double *time_us);

/* The `event` argument for the queue's next command, which is then watched. */
cl_event *next_event(opencl_queue *queue);

/* Lets the device start on what is queued. */
oar_status flush_queue(const opencl_queue *queue);

/* `era` is kept with the launches, and starts as 0. */
oar_status queue_launches(opencl_queue *queue, const bound_launch *launches, uint32_t count,
                          uint64_t *era);

#endif
