#include "device/queue.h"

#include <string.h>

#define FIRST_EVENT_CAPACITY 16

/* Some drivers hold commands back until a flush, and each flush costs time. So the first comes
 * after this many launches, and each later one after this many times as many. */
#define FLUSH_FACTOR 4

#define NO_WORK ((queued_work){.next_flush = FLUSH_FACTOR})

static oar_status create_commands(const opencl_device *device, cl_command_queue_properties options,
                                  cl_command_queue *commands)
{
    cl_int error;
    *commands = clCreateCommandQueue(device->context, device->id, options, &error);
    return check_driver(error, "create a queue");
}

oar_status create_queue(void *opened, void **handle)
{
    cl_command_queue plain;
    TRY(create_commands(opened, 0, &plain));

    opencl_queue *queue = core->allocate(sizeof *queue);
    if (!queue) {
        clReleaseCommandQueue(plain);
        return OAR_NO_MEMORY;
    }
    *queue = (opencl_queue){
        .commands = plain, .plain = plain, .device = opened, .era = 1, .work = NO_WORK};
    *handle = queue;
    return OAR_OK;
}

static void forget_work(opencl_queue *queue)
{
    for (size_t i = 0; i < queue->work.event_count; i++)
        if (queue->events[i])
            clReleaseEvent(queue->events[i]);
    queue->work = NO_WORK;
    empty_staging(&queue->staging);
}

void destroy_queue(void *handle)
{
    opencl_queue *queue = handle;

    clFinish(queue->plain);
    forget_work(queue);
    release_staging(&queue->staging, queue->plain);
    clReleaseCommandQueue(queue->plain);
    if (queue->profiling)
        clReleaseCommandQueue(queue->profiling);
    close_faults(&queue->faults);
    core->free(queue->events);
    core->free(queue);
}

/* ---- Giving work ---- */

static bool is_timed(const opencl_queue *queue)
{
    return queue->commands != queue->plain;
}

static oar_status make_room_for_event(opencl_queue *queue)
{
    const size_t count = queue->work.event_count;
    if (count < queue->event_capacity)
        return OAR_OK;

    const size_t capacity = count ? 2 * count : FIRST_EVENT_CAPACITY;
    cl_event *events = core->allocate(capacity * sizeof(cl_event));
    if (!events)
        return OAR_NO_MEMORY;
    if (count)
        memcpy(events, queue->events, count * sizeof(cl_event));
    core->free(queue->events);
    queue->events = events;
    queue->event_capacity = capacity;
    return OAR_OK;
}

/* The event stays NULL if the driver refuses the command. */
cl_event *next_event(opencl_queue *queue)
{
    queued_work *work = &queue->work;

    if (work->status == OAR_OK)
        work->status = make_room_for_event(queue);
    work->ends_unwatched = work->status != OAR_OK;
    if (work->ends_unwatched)
        return NULL;
    queue->events[work->event_count] = NULL;
    return &queue->events[work->event_count++];
}

oar_status flush_queue(const opencl_queue *queue)
{
    return check_driver(clFlush(queue->commands), "start its work");
}

oar_status queue_launches(opencl_queue *queue, const bound_launch *launches, uint32_t count,
                          uint64_t *era)
{
    queued_work *work = &queue->work;
    const bool is_watched = *era != queue->era || is_timed(queue);

    for (uint32_t i = 0; i < count; i++) {
        work->ends_unwatched = true;
        TRY(queue_launch(&launches[i], queue->commands, is_watched ? next_event(queue) : NULL));
        if (++work->launch_count == work->next_flush) {
            work->next_flush *= FLUSH_FACTOR;
            TRY(flush_queue(queue));
        }
    }
    *era = queue->era;
    return OAR_OK;
}

/* ---- Waiting ---- */

/* Even if clFinish fails, no transfer may go on: the core is about to reuse the host's side. */
static cl_int wait_for_work(opencl_queue *queue)
{
    cl_int marked = CL_SUCCESS;
    if (queue->work.ends_unwatched)
        marked = clEnqueueMarkerWithWaitList(queue->commands, 0, NULL, next_event(queue));

    const cl_int finished = clFinish(queue->commands);
    for (size_t i = 0; finished != CL_SUCCESS && i < queue->work.event_count; i++)
        if (queue->events[i])
            clWaitForEvents(1, &queue->events[i]);
    return finished != CL_SUCCESS ? finished : marked;
}

static oar_status read_clock(cl_event event, cl_profiling_info moment, cl_ulong *nanoseconds)
{
    return check_driver(
        clGetEventProfilingInfo(event, moment, sizeof *nanoseconds, nanoseconds, NULL),
        "read its timer");
}

static oar_status review_command(opencl_queue *queue, cl_event event)
{
    TRY(check_command(event));
    if (!is_timed(queue))
        return OAR_OK;
    if (!queue->started)
        TRY(read_clock(event, CL_PROFILING_COMMAND_START, &queue->started));
    return read_clock(event, CL_PROFILING_COMMAND_END, &queue->ended);
}

static oar_status wait_and_review(opencl_queue *queue)
{
    TRY(check_driver(wait_for_work(queue), "finish its work"));
    TRY(queue->work.status);
    for (size_t i = 0; i < queue->work.event_count; i++)
        if (queue->events[i])
            TRY(review_command(queue, queue->events[i]));
    return OAR_OK;
}

oar_status finish_queue(void *handle)
{
    opencl_queue *queue = handle;
    const oar_status status = wait_and_review(queue);

    if (status == OAR_OK) {
        deliver(&queue->staging);
        grow_staging(&queue->staging, queue->device, queue->plain);
    } else {
        queue->era++;
    }
    forget_work(queue);
    return status;
}

/* ---- The timer ---- */

oar_status start_timer(void *handle)
{
    opencl_queue *queue = handle;

    if (!queue->profiling)
        TRY(create_commands(queue->device, CL_QUEUE_PROFILING_ENABLE, &queue->profiling));
    queue->commands = queue->profiling;
    queue->started = queue->ended = 0;
    return OAR_OK;
}

oar_status stop_timer(void *handle, double *time_us)
{
    opencl_queue *queue = handle;

    *time_us = queue->ended > queue->started ? (double)(queue->ended - queue->started) / 1e3 : 0;
    queue->commands = queue->plain;
    return OAR_OK;
}
