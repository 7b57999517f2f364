#include "device/device.h"

#include "device/abilities.h"
#include "device/program.h"

#include <stdio.h>
#include <string.h>

#define MAX_PLATFORMS 16
#define MAX_DEVICES 64

/* The local memory that the tiles for tensor cores count on. */
#define TENSOR_TILE_BYTES (48 << 10)

/* So that the kernels can multiply two lengths in an int. */
#define MAX_IMAGE_SIDE 32768

typedef struct found_device {
    oar_device_info info;
    cl_platform_id platform;
    cl_device_id id;
    char name[TEXT_SIZE];
    char identity[4 * TEXT_SIZE];
} found_device;

/* The drivers are asked once in a process. */
static struct {
    pthread_once_t once;
    found_device devices[MAX_DEVICES];
    uint32_t count;
    const char *why_none;
    const char *lack; /* of a device that was left out */
    cl_int error;     /* of a device that could not be described */
} found = {.once = PTHREAD_ONCE_INIT};

#define BUFFER_PLACES                                                                              \
    {OAR_FLOAT32, OAR_LAYOUT_NHWC},                                                                \
    {                                                                                              \
        OAR_FLOAT16, OAR_LAYOUT_NHWC                                                               \
    }
#define IMAGE_PLACES                                                                               \
    {OAR_FLOAT32, LAYOUT_IMAGE},                                                                   \
    {                                                                                              \
        OAR_FLOAT16, LAYOUT_IMAGE                                                                  \
    }

/* Best first. A device without images has the first half of the first list. */
static const oar_place places[] = {BUFFER_PLACES, IMAGE_PLACES};
static const oar_place phone_places[] = {IMAGE_PLACES, BUFFER_PLACES};

static bool is_phone(const char *name)
{
    return strstr(name, "Adreno") || strstr(name, "Mali");
}

static void add_device(cl_platform_id platform, cl_device_id id, bool is_cpu, bool has_images)
{
    found_device *device = &found.devices[found.count++];
    char name[TEXT_SIZE] = "", version[TEXT_SIZE] = "";
    char driver[TEXT_SIZE] = "", platform_version[TEXT_SIZE] = "";

    clGetDeviceInfo(id, CL_DEVICE_NAME, TEXT_SIZE, name, NULL);
    clGetDeviceInfo(id, CL_DEVICE_VERSION, TEXT_SIZE, version, NULL);
    clGetDeviceInfo(id, CL_DRIVER_VERSION, TEXT_SIZE, driver, NULL);
    clGetPlatformInfo(platform, CL_PLATFORM_VERSION, TEXT_SIZE, platform_version, NULL);
    snprintf(device->name, sizeof device->name, "%s", name);
    snprintf(device->identity, sizeof device->identity, "%s\n%s\n%s\n%s", name, version, driver,
             platform_version);

    device->platform = platform;
    device->id = id;
    device->info = (oar_device_info){.size = sizeof device->info,
                                     .name = device->name,
                                     .places = has_images && is_phone(name) ? phone_places : places,
                                     .place_count = LENGTH(places) / (has_images ? 1 : 2),
                                     .is_cpu = is_cpu,
                                     .driver = device->identity};
}

static void add_devices(cl_platform_id platform, bool wants_cpus)
{
    cl_device_id ids[MAX_DEVICES];
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &count) != CL_SUCCESS)
        return;

    for (cl_uint i = 0; i < count && i < MAX_DEVICES && found.count < MAX_DEVICES; i++) {
        inquiry asked = {.id = ids[i]};
        const bool is_cpu = PROPERTY(&asked, cl_device_type, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
        const bool has_images = PROPERTY(&asked, cl_bool, CL_DEVICE_IMAGE_SUPPORT);
        const char *lack = find_lack(&asked);

        if (asked.error != CL_SUCCESS)
            found.error = asked.error;
        else if (lack)
            found.lack = lack;
        else if (is_cpu == wants_cpus)
            add_device(platform, ids[i], is_cpu, has_images);
    }
}

static void find_devices(void)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS || count == 0) {
        found.why_none = "no OpenCL driver is installed: the ICD loader finds no platform";
        return;
    }

    found.why_none = "the OpenCL drivers find no device";
    for (int wants_cpus = 0; wants_cpus <= 1; wants_cpus++)
        for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++)
            add_devices(platforms[i], wants_cpus);
}

oar_status list_device(uint32_t index, const oar_device_info **info)
{
    pthread_once(&found.once, find_devices);
    if (found.count == 0) {
        TRY(check_driver(found.error, "describe a device"));
        return found.lack
                   ? FAIL(OAR_BAD_PLACE, "no OpenCL device will do: one lacks %s", found.lack)
                   : FAIL(OAR_BAD_PLACE, "%s", found.why_none);
    }
    if (index >= found.count)
        return FAIL(OAR_BAD_PLACE, "the last OpenCL device is number %" PRIu32, found.count - 1);

    *info = &found.devices[index].info;
    return OAR_OK;
}

oar_status open_device(const oar_runtime *runtime, uint32_t index, void **opened)
{
    const oar_device_info *info;
    TRY(list_device(index, &info));

    const found_device *listed = &found.devices[index];
    cl_device_id id = listed->id;
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)listed->platform, 0};
    cl_int error;
    cl_context context = clCreateContext(properties, 1, &id, NULL, NULL, &error);
    TRY(check_driver(error, "open the device"));

    opencl_device *device = core->allocate(sizeof *device);
    if (!device) {
        clReleaseContext(context);
        return OAR_NO_MEMORY;
    }
    inquiry asked = {.id = id};
    *device = (opencl_device){
        .runtime = runtime,
        .name = listed->name,
        .identity = listed->identity,
        .id = id,
        .context = context,
        .chores = clCreateCommandQueue(context, id, 0, &error),
        .is_cpu = info->is_cpu,
        .has_images = info->place_count == LENGTH(places),
        .has_half_arithmetic = has_sound_halves(id),
        .is_phone = is_phone(listed->name),
        .is_nvidia = is_nvidia(id),
        .shares_host_memory = PROPERTY(&asked, cl_bool, CL_DEVICE_HOST_UNIFIED_MEMORY),
        .max_width = smaller(PROPERTY(&asked, size_t, CL_DEVICE_IMAGE2D_MAX_WIDTH), MAX_IMAGE_SIDE),
        .max_height =
            smaller(PROPERTY(&asked, size_t, CL_DEVICE_IMAGE2D_MAX_HEIGHT), MAX_IMAGE_SIDE),
        .max_block_bytes = PROPERTY(&asked, cl_ulong, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        .max_local_bytes = PROPERTY(&asked, cl_ulong, CL_DEVICE_LOCAL_MEM_SIZE),
        .max_group_size = longest_group(&asked),
        .compute_units = PROPERTY(&asked, cl_uint, CL_DEVICE_MAX_COMPUTE_UNITS),
        .probe_lock = PTHREAD_MUTEX_INITIALIZER,
        .needs_probe = may_have_tensor_cores(id),
        .program_lock = PTHREAD_MUTEX_INITIALIZER,
    };

    device->needs_probe &= device->max_local_bytes >= TENSOR_TILE_BYTES;

    const oar_status status = error != CL_SUCCESS
                                  ? check_driver(error, "create a queue")
                                  : check_driver(asked.error, "describe the device");
    if (status == OAR_OK)
        *opened = device;
    else
        close_device(device);
    return status;
}

void close_device(void *opened)
{
    opencl_device *device = opened;

    release_programs(device);
    if (device->chores)
        clReleaseCommandQueue(device->chores);
    clReleaseContext(device->context);
    pthread_mutex_destroy(&device->probe_lock);
    pthread_mutex_destroy(&device->program_lock);
    core->free(device);
}
