/* Queues, and timing their work. */
#ifndef OPENCL_QUEUE_H
#define OPENCL_QUEUE_H

#include "device.h"

/* Profiling slows some drivers down, so it has a queue of its own, made when it is first wanted. */
typedef struct opencl_queue {
    cl_command_queue commands; /* takes the work: one of the next two */
    cl_command_queue plain, profiling;
    const opencl_device *device;
    cl_event first, last; /* of the work that is being timed */
} opencl_queue;

oar_status create_queue(void *opened, void **handle);
oar_status finish_queue(void *handle);
void destroy_queue(void *handle);

oar_status start_timer(void *handle);
oar_status stop_timer(void *handle, double *time_us);

/* The `event` argument for the queue's next command. */
cl_event *next_event(opencl_queue *queue);

#endif
