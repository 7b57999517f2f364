#include "device/program.h"

#include <stdio.h>
#include <string.h>

/* No fast-math option, since the kernels rely on infinities and NaNs. No warnings, since some
 * drivers print them. */
#define COMMON_OPTIONS "-cl-std=CL1.2 -w"

#define TYPE(id, name, size) "TYPE_" #id ","
#define UNARY_KIND(id, name) "UNARY_" #id ","
#define BINARY_KIND(id, name) "BINARY_" #id ","
#define COMPARE_KIND(id, name) "COMPARE_" #id ","
#define REDUCE_KIND(id, name) "REDUCE_" #id ","
#define ENUM(kinds) "enum {" kinds "};\n"

/* The types and the kinds of the op set, with the numbers that they have in its headers. */
static const char kinds_source[] =
    ENUM(OAR_DTYPES(TYPE)) ENUM(OAR_UNARY_KINDS(UNARY_KIND)) ENUM(OAR_BINARY_KINDS(BINARY_KIND))
        ENUM(OAR_COMPARE_KINDS(COMPARE_KIND)) ENUM(OAR_REDUCE_KINDS(REDUCE_KIND));

typedef struct built_program {
    struct built_program *next;
    const program_source *source;
    char options[2 * OPTIONS_SIZE];
    cl_program program;
} built_program;

static oar_status explain_build_failure(const opencl_device *device, const built_program *built,
                                        cl_int error)
{
    if (error != CL_BUILD_PROGRAM_FAILURE)
        return check_driver(error, "build a program");

    size_t size = 0;
    clGetProgramBuildInfo(built->program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = core->allocate(size + 1);
    if (!log)
        return OAR_NO_MEMORY;

    clGetProgramBuildInfo(built->program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const oar_status status =
        FAIL(OAR_DEVICE_FAILED, "the driver of %s cannot compile the kernels of %s: %s",
             device->name, built->source->name, log);
    core->free(log);
    return status;
}

static oar_status compile(const opencl_device *device, built_program *built)
{
    core->log(device->runtime, OAR_LOG_INFO, "compiling OpenCL program '%s' for %s",
              built->source->name, device->name);

    const char *sources[] = {kinds_source, built->source->text};
    cl_int error;
    built->program = clCreateProgramWithSource(device->context, 2, sources, NULL, &error);
    TRY(check_driver(error, "create a program"));

    error = clBuildProgram(built->program, 1, &device->id, built->options, NULL, NULL);
    if (error == CL_SUCCESS)
        return OAR_OK;

    const oar_status status = explain_build_failure(device, built, error);
    clReleaseProgram(built->program);
    return status;
}

/* NULL if the cache has no entry, or the driver rejects it. */
static cl_program load_binary(const opencl_device *device, const char *options, const char *key,
                              size_t key_size)
{
    uint64_t size;
    void *entry = core->cache_load(device->runtime, key, key_size, &size);
    if (!entry)
        return NULL;

    const unsigned char *binary = entry;
    cl_program program =
        clCreateProgramWithBinary(device->context, 1, &device->id, &size, &binary, NULL, NULL);
    core->free(entry);

    if (program && clBuildProgram(program, 1, &device->id, options, NULL, NULL) != CL_SUCCESS) {
        clReleaseProgram(program);
        return NULL;
    }
    return program;
}

/* A failure here costs only the time to compile again. */
static void store_binary(const opencl_device *device, cl_program program, const char *key,
                         size_t key_size)
{
    size_t size = 0;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    void *binary = size ? core->allocate(size) : NULL;
    if (!binary)
        return;

    if (clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        core->cache_store(device->runtime, key, key_size, binary, size);
    core->free(binary);
}

static size_t write_key(const opencl_device *device, const built_program *built, char *key,
                        size_t capacity)
{
    return snprintf(key, capacity, "%s\n%s\n%s%s", device->identity, built->options, kinds_source,
                    built->source->text);
}

static oar_status load_or_compile(const opencl_device *device, built_program *built)
{
    const size_t key_size = write_key(device, built, NULL, 0);
    char *key = core->allocate(key_size + 1);
    if (!key)
        return OAR_NO_MEMORY;
    write_key(device, built, key, key_size + 1);

    oar_status status = OAR_OK;
    built->program = load_binary(device, built->options, key, key_size);
    if (!built->program) {
        status = compile(device, built);
        if (status == OAR_OK)
            store_binary(device, built->program, key, key_size);
    }
    core->free(key);
    return status;
}

static oar_status find_or_add(opencl_device *device, built_program *wanted)
{
    for (const built_program *built = device->programs; built; built = built->next) {
        if (built->source == wanted->source && strcmp(built->options, wanted->options) == 0) {
            wanted->program = built->program;
            return OAR_OK;
        }
    }

    built_program *added = core->allocate(sizeof *added);
    const oar_status status = added ? load_or_compile(device, wanted) : OAR_NO_MEMORY;
    if (status != OAR_OK) {
        core->free(added);
        return status;
    }
    *added = *wanted;
    added->next = device->programs;
    device->programs = added;
    return OAR_OK;
}

oar_status get_program(opencl_device *device, const program_source *source, const char *options,
                       int group_size, cl_program *program)
{
    built_program wanted = {.source = source};

    snprintf(wanted.options, sizeof wanted.options, "%s%s -DGROUP_SIZE=%d%s", COMMON_OPTIONS,
             device->is_cpu ? " -DIS_CPU" : "", group_size, options);
    pthread_mutex_lock(&device->program_lock);
    const oar_status status = find_or_add(device, &wanted);
    pthread_mutex_unlock(&device->program_lock);
    *program = status == OAR_OK ? wanted.program : NULL;
    return status;
}

void release_programs(opencl_device *device)
{
    while (device->programs) {
        built_program *built = device->programs;
        device->programs = built->next;
        clReleaseProgram(built->program);
        core->free(built);
    }
}
