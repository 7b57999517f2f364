#include "device/probe.h"

#include "device/launch.h"
#include "device/program.h"

#include "kernels/probe.inc"

#define SIDE 16
#define PROBE_ITEMS 32

/* From 1024 to 2047, halves are the whole numbers in order. A sum of such products needs over 24
 * bits, so the right factor is 0 or 1. */
#define HALF_1024 0x6400
#define HALF_ONE 0x3c00

static int left_factor(int row, int k)
{
    return 1024 + 53 * row + 3 * k;
}

static bool right_factor(int column, int k)
{
    return k <= column;
}

static bool is_right(float product[SIDE][SIDE])
{
    for (int row = 0; row < SIDE; row++) {
        for (int column = 0; column < SIDE; column++) {
            int sum = 0;
            for (int k = 0; row < SIDE - 1 && k < SIDE; k++)
                sum += left_factor(row, k) * right_factor(column, k);
            if (product[row][column] != (float)sum)
                return false;
        }
    }
    return true;
}

static oar_status multiply(opencl_device *device, cl_program program, float product[SIDE][SIDE])
{
    cl_half factors[2][SIDE][SIDE];
    cl_int errors[2];

    for (int i = 0; i < SIDE; i++) {
        for (int k = 0; k < SIDE; k++) {
            factors[0][i][k] = HALF_1024 + left_factor(i, k) - 1024;
            factors[1][i][k] = right_factor(i, k) ? HALF_ONE : 0;
        }
    }

    const size_t bytes = sizeof(float[SIDE][SIDE]);
    cl_mem buffers[] = {
        clCreateBuffer(device->context, CL_MEM_COPY_HOST_PTR, sizeof factors, factors, &errors[0]),
        clCreateBuffer(device->context, CL_MEM_COPY_HOST_PTR, bytes, product, &errors[1])};
    oar_status status = check_driver(errors[0] ? errors[0] : errors[1], "allocate a buffer");

    if (status == OAR_OK) {
        bound_launch launch = start_launch(program, "probe", PROBE_ITEMS, PROBE_ITEMS);
        add_argument(&launch, &buffers[0], sizeof(cl_mem));
        add_argument(&launch, &buffers[1], sizeof(cl_mem));
        status = run_launch_now(device, &launch, buffers[1], product, bytes);
    }
    for (int i = 0; i < 2; i++)
        if (buffers[i])
            clReleaseMemObject(buffers[i]);
    return status;
}

/* Gives what went wrong, or NULL. */
static const char *probe(opencl_device *device)
{
    float product[SIDE][SIDE] = {{0}};
    cl_program program;

    if (get_program(device, &kernels_probe_cl, " -DUSES_PTX=1", PROBE_ITEMS, &program) != OAR_OK)
        return "does not compile";
    if (multiply(device, program, product) != OAR_OK)
        return "does not run";
    return is_right(product) ? NULL : "gives a wrong answer";
}

bool has_ptx(opencl_device *device)
{
    pthread_mutex_lock(&device->probe_lock);
    if (device->needs_probe) {
        const char *fault = probe(device);

        if (fault)
            core->log(device->runtime, OAR_LOG_WARNING,
                      "the probe for the tensor cores of %s %s, so plain kernels are used",
                      device->name, fault);
        device->passed_probe = !fault;
        device->needs_probe = false;
    }

    const bool has_passed = device->passed_probe;
    pthread_mutex_unlock(&device->probe_lock);
    return has_passed;
}
