#include "device/launch.h"

#include "device/arithmetic.h"

/* Work groups are laid out in rows, since PoCL compiles again for a grid 65536 items wide. */
#define ITEMS_PER_ROW 32768

bound_launch start_launch(cl_program program, const char *kernel, int64_t items, int group_size)
{
    const int64_t groups = divide_up(items, group_size);
    const int64_t rows = divide_up(groups, ITEMS_PER_ROW / group_size);
    bound_launch launch = {.grid = {divide_up(groups, rows) * group_size, rows},
                           .group = {group_size, 1}};

    launch.kernel = clCreateKernel(program, kernel, &launch.error);
    return launch;
}

void add_argument(bound_launch *launch, const void *value, size_t size)
{
    if (launch->error == CL_SUCCESS)
        launch->error = clSetKernelArg(launch->kernel, launch->argument_count++, size, value);
}

void add_buffer(bound_launch *launch, oar_buffer buffer, oar_dtype dtype)
{
    add_argument(launch, &buffer.base, sizeof(cl_mem));
    add_argument(launch, &(buffer_view){.offset = buffer.offset, .type = dtype},
                 sizeof(buffer_view));
}

oar_status check_launch(const bound_launch *launch)
{
    return check_driver(launch->error,
                        launch->kernel ? "set a kernel's arguments" : "create a kernel");
}

void release_launch(const bound_launch *launch)
{
    if (launch->kernel)
        clReleaseKernel(launch->kernel);
}

oar_status queue_launch(const bound_launch *launch, cl_command_queue commands, cl_event *event)
{
    return check_driver(clEnqueueNDRangeKernel(commands, launch->kernel, 2, NULL, launch->grid,
                                               launch->group, 0, NULL, event),
                        "launch a kernel");
}

/* Unlike clFinish, waiting for the event tells whether the kernel itself failed. */
static oar_status run_and_wait(const opencl_device *device, const bound_launch *launch)
{
    cl_event done;

    TRY(check_launch(launch));
    TRY(queue_launch(launch, device->chores, &done));

    const cl_int error = clWaitForEvents(1, &done);
    oar_status status = check_command(done);
    if (status == OAR_OK)
        status = check_driver(error, "finish its work");
    clReleaseEvent(done);
    return status;
}

oar_status run_launch_now(opencl_device *device, const bound_launch *launch, cl_mem result,
                          void *copy, size_t bytes)
{
    const oar_status status = run_and_wait(device, launch);

    release_launch(launch);
    if (status != OAR_OK || !copy)
        return status;
    return check_driver(
        clEnqueueReadBuffer(device->chores, result, CL_TRUE, 0, bytes, copy, 0, NULL, NULL),
        "copy from the device");
}
