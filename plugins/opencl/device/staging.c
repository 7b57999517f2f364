#include "device/staging.h"

#include "device/arithmetic.h"

#include <string.h>

/* Pinned pages are taken from the whole system. This holds 32 float32 pictures of 224x224. */
#define MAX_STAGING_BYTES ((size_t)32 << 20)

#define BYTES_PER_THREAD (384 << 10)
#define MAX_COPYING_THREADS 8

#define PAGE_BYTES 4096
#define ROOM_ALIGNMENT 256

/* Lies just before its room, so that any number of downloads need no other memory. */
typedef struct delivery {
    struct delivery *next;
    const void *room;
    void *target;
    size_t bytes;
    int32_t threads;
} delivery;

/* ---- Copying ---- */

typedef struct host_copy {
    char *to;
    const char *from;
} host_copy;

int32_t copying_threads(size_t bytes, int32_t threads)
{
    return smaller(larger((int64_t)bytes / BYTES_PER_THREAD, 1),
                   smaller(threads, MAX_COPYING_THREADS));
}

static void copy_range(void *context, int64_t begin, int64_t end, int32_t thread)
{
    const host_copy *copy = context;

    (void)thread;
    memcpy(copy->to + begin, copy->from + begin, end - begin);
}

void copy_on_host(void *to, const void *from, size_t bytes, int32_t threads)
{
    core->parallel_for(threads, (int64_t)bytes, copy_range, &(host_copy){to, from});
}

/* ---- Between two waits ---- */

void *take_room(staging_area *staging, size_t bytes)
{
    const size_t start = round_up((int64_t)(staging->wanted + sizeof(delivery)), ROOM_ALIGNMENT);

    if (start + bytes > MAX_STAGING_BYTES)
        return NULL;
    staging->wanted = start + bytes;
    return staging->wanted <= staging->capacity ? staging->memory + start : NULL;
}

void add_delivery(staging_area *staging, void *room, void *target, size_t bytes, int32_t threads)
{
    delivery *added = (delivery *)room - 1;

    *added = (delivery){
        .room = room, .target = target, .bytes = bytes, .threads = copying_threads(bytes, threads)};
    *(staging->last_delivery ? &staging->last_delivery->next : &staging->first_delivery) = added;
    staging->last_delivery = added;
}

bool awaits_delivery(const staging_area *staging, const void *memory, size_t bytes)
{
    const uintptr_t start = (uintptr_t)memory;

    for (const delivery *due = staging->first_delivery; due; due = due->next)
        if (start < (uintptr_t)due->target + due->bytes && (uintptr_t)due->target < start + bytes)
            return true;
    return false;
}

/* ---- At a wait ---- */

void deliver(const staging_area *staging)
{
    for (const delivery *due = staging->first_delivery; due; due = due->next)
        copy_on_host(due->target, due->room, due->bytes, due->threads);
}

void empty_staging(staging_area *staging)
{
    staging->wanted = 0;
    staging->first_delivery = staging->last_delivery = NULL;
}

static cl_int pin(staging_area *staging, cl_context context, cl_command_queue commands)
{
    cl_int error;

    staging->buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                     staging->capacity, NULL, &error);
    if (error != CL_SUCCESS)
        return error;

    staging->memory =
        clEnqueueMapBuffer(commands, staging->buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                           staging->capacity, 0, NULL, NULL, &error);
    if (error != CL_SUCCESS)
        clReleaseMemObject(staging->buffer);
    return error;
}

/* By half at least, since pinning is slow and inputs may grow a little at a time. */
void grow_staging(staging_area *staging, const opencl_device *device, cl_command_queue commands)
{
    if (staging->wanted <= staging->capacity || staging->cannot_grow || device->shares_host_memory)
        return;

    const int64_t bytes = larger((int64_t)staging->wanted, (int64_t)staging->capacity * 3 / 2);
    staging_area grown = {.capacity = smaller(round_up(bytes, PAGE_BYTES), MAX_STAGING_BYTES)};
    const cl_int error = pin(&grown, device->context, commands);

    if (error == CL_SUCCESS) {
        release_staging(staging, commands);
        *staging = grown;
    } else {
        staging->cannot_grow = true;
        core->log(device->runtime, OAR_LOG_INFO,
                  "the driver of %s cannot pin %zu bytes (error %d), so transfers may be slower",
                  device->name, grown.capacity, error);
    }
}

void release_staging(const staging_area *staging, cl_command_queue commands)
{
    if (!staging->buffer)
        return;
    clEnqueueUnmapMemObject(commands, staging->buffer, staging->memory, 0, NULL, NULL);
    clFinish(commands);
    clReleaseMemObject(staging->buffer);
}
