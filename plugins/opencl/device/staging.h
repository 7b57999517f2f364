/* Pinned host memory, through which one queue's transfers go.
 *
 * The transfers between two waits each take a room, and the wait empties all rooms. One that finds
 * no room goes straight to the driver, and the memory grows at the wait to hold it next time. */
#ifndef OPENCL_STAGING_H
#define OPENCL_STAGING_H

#include "device/device.h"

/* Starts as zeros. */
typedef struct staging_area {
    cl_mem buffer;
    char *memory; /* the buffer, mapped for as long as it lasts */
    size_t capacity;
    size_t wanted;    /* since the last wait, whether or not it was there */
    bool cannot_grow; /* the driver has refused once */
    struct delivery *first_delivery, *last_delivery;
} staging_area;

/* One core copies at a fraction of the speed of the bus, so a large tensor is worth several. */
int32_t copying_threads(size_t bytes, int32_t threads);
void copy_on_host(void *to, const void *from, size_t bytes, int32_t threads);

/* NULL if there is none. */
void *take_room(staging_area *staging, size_t bytes);

/* Notes that a download into `room` is queued, and that its bytes belong at `target`. */
void add_delivery(staging_area *staging, void *room, void *target, size_t bytes, int32_t threads);
bool awaits_delivery(const staging_area *staging, const void *memory, size_t bytes);

/* The rest are for a queue that has finished. */
void deliver(const staging_area *staging);
void grow_staging(staging_area *staging, const opencl_device *device, cl_command_queue commands);
void empty_staging(staging_area *staging);
void release_staging(const staging_area *staging, cl_command_queue commands);

#endif
