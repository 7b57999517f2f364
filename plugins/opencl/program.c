#include "program.h"

#include <stdio.h>

/* No fast-math option, since the kernels rely on infinities and NaNs. No warnings, since some
 * drivers print them. */
#define BUILD_OPTIONS "-cl-std=CL1.2 -w"

#define UNARY_KIND(id, name) "UNARY_" #id ","
#define BINARY_KIND(id, name) "BINARY_" #id ","
#define COMPARE_KIND(id, name) "COMPARE_" #id ","
#define REDUCE_KIND(id, name) "REDUCE_" #id ","
#define ENUM(kinds) "enum {" kinds "};\n"

/* The kinds of the op set, with the numbers that they have in ops.h. */
static const char kinds_source[] =
    ENUM(OAR_UNARY_KINDS(UNARY_KIND)) ENUM(OAR_BINARY_KINDS(BINARY_KIND))
        ENUM(OAR_COMPARE_KINDS(COMPARE_KIND)) ENUM(OAR_REDUCE_KINDS(REDUCE_KIND));

static const char kernels_source[] = {
#include "plugins/opencl/kernels.inc"
    0};

static oar_status explain_build_failure(const opencl_device *device, cl_program program,
                                        cl_int error)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = core->allocate(size + 1);
    if (!log)
        return OAR_NO_MEMORY;

    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const oar_status status =
        FAIL(OAR_DEVICE_FAILED, "the driver of %s cannot compile the kernels (error %d): %s",
             device->name, error, log);
    core->free(log);
    return status;
}

static oar_status compile(opencl_device *device)
{
    core->log(device->runtime, OAR_LOG_INFO, "compiling OpenCL program for %s", device->name);

    const char *sources[] = {kinds_source, kernels_source};
    cl_int error;
    cl_program program = clCreateProgramWithSource(device->context, 2, sources, NULL, &error);
    TRY(check_driver(error, "create a program"));

    error = clBuildProgram(program, 1, &device->id, BUILD_OPTIONS, NULL, NULL);
    if (error != CL_SUCCESS) {
        const oar_status status = explain_build_failure(device, program, error);
        clReleaseProgram(program);
        return status;
    }
    device->program = program;
    return OAR_OK;
}

/* NULL if the cache has no entry, or the driver rejects it. */
static cl_program load_binary(const opencl_device *device, const char *key, size_t key_size)
{
    size_t size;
    void *entry = core->cache_load(device->runtime, key, key_size, &size);
    if (!entry)
        return NULL;

    const unsigned char *binary = entry;
    cl_program program =
        clCreateProgramWithBinary(device->context, 1, &device->id, &size, &binary, NULL, NULL);
    core->free(entry);

    if (program &&
        clBuildProgram(program, 1, &device->id, BUILD_OPTIONS, NULL, NULL) != CL_SUCCESS) {
        clReleaseProgram(program);
        return NULL;
    }
    return program;
}

/* A failure here costs only the time to compile again. */
static void store_binary(const opencl_device *device, const char *key, size_t key_size)
{
    size_t size = 0;
    clGetProgramInfo(device->program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    void *binary = size ? core->allocate(size) : NULL;
    if (!binary)
        return;

    if (clGetProgramInfo(device->program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) ==
        CL_SUCCESS)
        core->cache_store(device->runtime, key, key_size, binary, size);
    core->free(binary);
}

static size_t write_key(const opencl_device *device, char *key, size_t capacity)
{
    return snprintf(key, capacity, "%s\n%s\n%s%s", device->identity, BUILD_OPTIONS, kinds_source,
                    kernels_source);
}

static oar_status load_or_compile(opencl_device *device)
{
    const size_t key_size = write_key(device, NULL, 0);
    char *key = core->allocate(key_size + 1);
    if (!key)
        return OAR_NO_MEMORY;
    write_key(device, key, key_size + 1);

    oar_status status = OAR_OK;
    device->program = load_binary(device, key, key_size);
    if (!device->program) {
        status = compile(device);
        if (status == OAR_OK)
            store_binary(device, key, key_size);
    }
    core->free(key);
    return status;
}

oar_status get_program(opencl_device *device, cl_program *program)
{
    pthread_mutex_lock(&device->program_lock);
    const oar_status status = device->program ? OAR_OK : load_or_compile(device);
    *program = device->program;
    pthread_mutex_unlock(&device->program_lock);
    return status;
}
