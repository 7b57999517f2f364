#include "device/groups.h"

#include "kernels/common.h"

static oar_status ask_limit(const opencl_device *device, cl_program program, const char *name,
                            size_t *limit)
{
    cl_int error;
    cl_kernel kernel = clCreateKernel(program, name, &error);
    TRY(check_driver(error, "create a kernel"));

    error = clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof *limit,
                                     limit, NULL);
    clReleaseKernel(kernel);
    return check_driver(error, "describe a kernel");
}

oar_status fit_group(const opencl_device *device, cl_program program, const char *kernel, int *size)
{
    size_t limit;

    /* Its compiler rations the registers for the required size, and its driver launches groups that
     * are larger than the limit it states. */
    if (device->is_nvidia)
        return OAR_OK;

    TRY(ask_limit(device, program, kernel, &limit));
    if (limit < LEAST_GROUP_SIZE)
        return FAIL(OAR_DEVICE_FAILED,
                    "the driver of %s allows the kernel '%s' work groups of %zu, and it needs %d",
                    device->name, kernel, limit, LEAST_GROUP_SIZE);
    while ((size_t)*size > limit)
        *size /= 2;
    return OAR_OK;
}
