#include "queue.h"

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
    *queue = (opencl_queue){.commands = plain, .plain = plain, .device = opened};
    *handle = queue;
    return OAR_OK;
}

oar_status finish_queue(void *handle)
{
    return check_driver(clFinish(((opencl_queue *)handle)->commands), "finish its work");
}

void destroy_queue(void *handle)
{
    opencl_queue *queue = handle;

    clFinish(queue->plain);
    clReleaseCommandQueue(queue->plain);
    if (queue->profiling)
        clReleaseCommandQueue(queue->profiling);
    core->free(queue);
}

/* ---- The timer ---- */

static void forget_event(cl_event *event)
{
    if (*event)
        clReleaseEvent(*event);
    *event = NULL;
}

cl_event *next_event(opencl_queue *queue)
{
    if (queue->commands == queue->plain)
        return NULL;
    forget_event(&queue->last);
    return queue->first ? &queue->last : &queue->first;
}

oar_status start_timer(void *handle)
{
    opencl_queue *queue = handle;

    if (!queue->profiling)
        TRY(create_commands(queue->device, CL_QUEUE_PROFILING_ENABLE, &queue->profiling));
    queue->commands = queue->profiling;
    return OAR_OK;
}

static oar_status read_clock(cl_event event, cl_profiling_info moment, cl_ulong *nanoseconds)
{
    return check_driver(
        clGetEventProfilingInfo(event, moment, sizeof *nanoseconds, nanoseconds, NULL),
        "read its timer");
}

oar_status stop_timer(void *handle, double *time_us)
{
    opencl_queue *queue = handle;
    cl_ulong start = 0, end = 0;
    oar_status status = OAR_OK;

    if (queue->first)
        status = read_clock(queue->first, CL_PROFILING_COMMAND_START, &start);
    if (queue->first && status == OAR_OK)
        status =
            read_clock(queue->last ? queue->last : queue->first, CL_PROFILING_COMMAND_END, &end);
    *time_us = end > start ? (double)(end - start) / 1e3 : 0;

    forget_event(&queue->first);
    forget_event(&queue->last);
    queue->commands = queue->plain;
    return status;
}
