#include "opencl/mock.h"

#include "base/memory.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <pthread.h>

#define MAX_OBJECTS 8192

/* The real driver's function. */
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* The error with which the calling function must fail, if any. */
#define REFUSAL(kinds) enter(__func__, kinds)

/* The body of a function that returns a status. */
#define ANSWER(kinds, call)                                                                        \
    const cl_int refusal = REFUSAL(kinds);                                                         \
    return refusal ? refusal : (call)

/* The body of a function that returns a new object, and has the parameter `error`. */
#define CREATE(kinds, call, ...)                                                                   \
    const cl_int refusal = REFUSAL(kinds);                                                         \
    return refusal ? refuse(refusal, error) : adopt((object){.handle = (call), __VA_ARGS__})

typedef struct object {
    void *handle;
    int references;
    bool is_queue, has_launched;
    cl_int failure;      /* of an event, or of the commands that a queue is given now */
    size_t pinned_bytes; /* of a buffer */
    const char *mapped;
} object;

static struct {
    pthread_mutex_t lock;
    bool is_posing, is_on;
    mock_device device;
    mock_counts counts;
    object objects[MAX_OBJECTS];
    size_t object_count;

    const mock_fault *fault;
    size_t countdown;
    bool is_paused;
    const char *struck;
} mock = {.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

static void unlock(pthread_mutex_t **lock)
{
    pthread_mutex_unlock(*lock);
}

/* Holds the lock to the end of the block. */
#define LOCKED                                                                                     \
    __attribute__((cleanup(unlock), unused)) pthread_mutex_t *held = &mock.lock;                   \
    pthread_mutex_lock(&mock.lock)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* ---- Objects ---- */

static object *find(const void *handle)
{
    for (size_t i = mock.object_count; i-- > 0;)
        if (mock.objects[i].handle == handle)
            return &mock.objects[i];
    ck_abort_msg("the driver is given an object that does not exist");
    return NULL;
}

static void *adopt(object made)
{
    LOCKED;
    if (!mock.is_on || !made.handle)
        return made.handle;
    if (mock.object_count == MAX_OBJECTS)
        ck_abort_msg("the driver has too many objects");
    made.references = 1;
    mock.objects[mock.object_count++] = made;
    return made.handle;
}

static void add_references(const void *handle, int count)
{
    LOCKED;
    object *found = mock.is_on ? find(handle) : NULL;
    if (found && (found->references += count) == 0)
        *found = mock.objects[--mock.object_count];
}

#define RELEASE(name, type)                                                                        \
    OAR_API cl_int name(type handle)                                                               \
    {                                                                                              \
        add_references(handle, -1);                                                                \
        return REAL(name)(handle);                                                                 \
    }

RELEASE(clReleaseContext, cl_context)
RELEASE(clReleaseCommandQueue, cl_command_queue)
RELEASE(clReleaseProgram, cl_program)
RELEASE(clReleaseKernel, cl_kernel)
RELEASE(clReleaseEvent, cl_event)
RELEASE(clReleaseMemObject, cl_mem)

/* ---- Faults ---- */

static bool is_armed(mock_failure failure)
{
    return mock.fault && !mock.is_paused && mock.fault->failure == failure;
}

/* Counts a call towards the fault, and returns the error if its time has come. */
static cl_int strike(const char *function)
{
    if (mock.struck)
        return is_armed(REFUSES_FROM_THEN_ON) ? mock.fault->error : CL_SUCCESS;
    if (--mock.countdown > 0)
        return CL_SUCCESS;
    mock.struck = function;
    return mock.fault->error;
}

static cl_int enter(const char *function, unsigned kinds)
{
    LOCKED;
    for (size_t bit = 0; bit < OAR_LENGTH(mock.counts.calls); bit++)
        mock.counts.calls[bit] += kinds >> bit & 1;

    const bool refuses = is_armed(REFUSES_ONCE) || is_armed(REFUSES_FROM_THEN_ON);
    return refuses && (mock.fault->kinds & kinds) ? strike(function) : CL_SUCCESS;
}

static void *refuse(cl_int refusal, cl_int *error)
{
    if (error)
        *error = refusal;
    return NULL;
}

/* The error with which a command that has been accepted will end. */
static cl_int fate(const char *function, cl_command_queue commands, bool is_first_use)
{
    LOCKED;
    if (is_armed(LOSES_A_FIRST_USE) && is_first_use)
        return strike(function);
    if (!is_armed(LOSES_THE_REST))
        return CL_SUCCESS;

    object *queue = find(commands);
    if (!queue->failure)
        queue->failure = strike(function);
    return queue->failure;
}

static cl_int adopt_event(cl_int error, const cl_event *event, cl_int failure)
{
    if (error == CL_SUCCESS && event)
        adopt((object){.handle = *event, .failure = failure});
    return error;
}

static cl_int lose_command(cl_command_queue commands, bool blocks, cl_event *event, cl_int failure)
{
    if (blocks)
        return failure;
    return adopt_event(REAL(clEnqueueMarkerWithWaitList)(commands, 0, NULL, event), event, failure);
}

/* The body of a function that queues a command, and has the parameters `commands` and `event`. */
#define COMMAND(blocks, is_first_use, call)                                                        \
    const cl_int refusal = REFUSAL(CALL_COMMAND | ((blocks) ? CALL_WAIT : 0));                     \
    if (refusal)                                                                                   \
        return refusal;                                                                            \
    const cl_int failure = fate(__func__, commands, is_first_use);                                 \
    return failure ? lose_command(commands, blocks, event, failure)                                \
                   : adopt_event(call, event, CL_SUCCESS)

static cl_int failure_of(cl_event event)
{
    LOCKED;
    return mock.is_on ? find(event)->failure : CL_SUCCESS;
}

/* ---- The device ---- */

static cl_int pose(cl_int error, cl_device_info name, void *value)
{
    const mock_device *device = &mock.device;

    if (!mock.is_posing || !value)
        return error;
    for (size_t i = 0; i < OAR_LENGTH(device->answers); i++) {
        if (name == device->answers[i].name) {
            memcpy(value, device->answers[i].value, device->answers[i].size);
            return CL_SUCCESS;
        }
    }
    if (name == CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV && device->probe) {
        *(cl_uint *)value = 9;
        return CL_SUCCESS;
    }
    if (error != CL_SUCCESS)
        return error;
    if (name == CL_DEVICE_VENDOR_ID && device->probe)
        *(cl_uint *)value = NVIDIA;
    if (name == CL_DEVICE_VENDOR_ID && device->kernel_group_size)
        *(cl_uint *)value = 0;
    if (name == CL_DEVICE_NAME && device->name)
        memcpy(value, device->name, strlen(device->name) + 1);
    if (name == CL_DEVICE_TYPE && device->gpu_units)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    if (name == CL_DEVICE_MAX_COMPUTE_UNITS && device->gpu_units)
        *(cl_uint *)value = device->gpu_units;
    if (name == CL_DEVICE_HOST_UNIFIED_MEMORY)
        *(cl_bool *)value = device->shares_host_memory;
    if (name == CL_DEVICE_IMAGE_SUPPORT && device->lacks_images)
        *(cl_bool *)value = CL_FALSE;
    if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE && device->max_group_size)
        *(size_t *)value = device->max_group_size;
    if (name == CL_DEVICE_LOCAL_MEM_SIZE && device->max_local_bytes)
        *(cl_ulong *)value = device->max_local_bytes;
    return CL_SUCCESS;
}

/* 0 for a kernel that has the real driver's limit. */
static size_t group_limit(cl_kernel kernel)
{
    const char *limited = mock.device.limited_kernel;
    char name[128] = "";

    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    return !limited || strcmp(name, limited) == 0 ? mock.device.kernel_group_size : 0;
}

static cl_int pose_kernel(cl_int error, cl_kernel kernel, cl_kernel_work_group_info name,
                          void *value)
{
    if (name == CL_KERNEL_WORK_GROUP_SIZE && mock.device.kernel_group_size && group_limit(kernel))
        *(size_t *)value = group_limit(kernel);
    return error;
}

static void check_limits(cl_kernel kernel, cl_uint axes, const size_t *group)
{
    const mock_device *device = &mock.device;
    char name[128] = "";
    cl_ulong local_bytes = 0;
    size_t items = 1;

    for (cl_uint i = 0; group && i < axes; i++)
        items *= group[i];
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    REAL(clGetKernelWorkGroupInfo)
    (kernel, NULL, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes, NULL);
    if ((device->max_group_size && items > device->max_group_size) ||
        (group_limit(kernel) && items > group_limit(kernel)))
        ck_abort_msg("%s is launched in groups of %zu", name, items);
    /* NVIDIA's driver counts the line before an aligned array, which it keeps beyond its limit. */
    if (device->max_local_bytes && local_bytes > device->max_local_bytes + 128)
        ck_abort_msg("%s needs %zu bytes of local memory", name, (size_t)local_bytes);
}

/* Returns whether it is the kernel's first. */
static bool note_launch(cl_command_queue commands, cl_kernel kernel, cl_uint axes,
                        const size_t *group)
{
    LOCKED;
    if (!mock.is_on)
        return false;

    const bool is_first = !find(kernel)->has_launched;
    if (is_first)
        check_limits(kernel, axes, group);
    find(kernel)->has_launched = find(commands)->has_launched = true;
    mock.counts.launches++;
    mock.counts.largest_group = OAR_MAX(mock.counts.largest_group, group ? group[0] : 0);
    return is_first;
}

static void note_transfer(const void *host_side, size_t bytes)
{
    LOCKED;
    const uintptr_t start = (uintptr_t)host_side;
    bool is_pinned = false;

    for (size_t i = 0; i < mock.object_count; i++) {
        const uintptr_t mapped = (uintptr_t)mock.objects[i].mapped;
        is_pinned |= start >= mapped && start + bytes <= mapped + mock.objects[i].pinned_bytes;
    }
    ++*(is_pinned ? &mock.counts.pinned_transfers : &mock.counts.pageable_transfers);
}

static void *note_mapping(cl_mem buffer, void *mapped)
{
    LOCKED;
    if (mock.is_on)
        find(buffer)->mapped = mapped;
    return mapped;
}

/* ---- The driver's functions ---- */

OAR_API cl_int clGetDeviceInfo(cl_device_id id, cl_device_info name, size_t size, void *value,
                               size_t *needed)
{
    ANSWER(CALL_DESCRIBE, pose(REAL(clGetDeviceInfo)(id, name, size, value, needed), name, value));
}

OAR_API cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                                   const cl_device_id *ids,
                                   void (*notify)(const char *, const void *, size_t, void *),
                                   void *data, cl_int *error)
{
    CREATE(CALL_OPEN, REAL(clCreateContext)(properties, count, ids, notify, data, error));
}

OAR_API cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id id,
                                              cl_command_queue_properties options, cl_int *error)
{
    CREATE(CALL_CREATE, REAL(clCreateCommandQueue)(context, id, options, error), .is_queue = true);
}

OAR_API cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                             const size_t *lengths, cl_int *error)
{
    const bool is_probe = mock.device.probe && strstr(texts[count - 1], " probe(");
    const char *source = is_probe ? mock.device.probe : mock.device.source;

    CREATE(CALL_BUILD,
           source ? REAL(clCreateProgramWithSource)(context, 1, &source, NULL, error)
                  : REAL(clCreateProgramWithSource)(context, count, texts, lengths, error));
}

OAR_API cl_program clCreateProgramWithBinary(cl_context context, cl_uint count,
                                             const cl_device_id *ids, const size_t *sizes,
                                             const unsigned char **binaries, cl_int *statuses,
                                             cl_int *error)
{
    CREATE(CALL_BUILD,
           REAL(clCreateProgramWithBinary)(context, count, ids, sizes, binaries, statuses, error));
}

OAR_API cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *ids,
                              const char *options, void (*notify)(cl_program, void *), void *data)
{
    ANSWER(CALL_BUILD, REAL(clBuildProgram)(program, count, ids, options, notify, data));
}

OAR_API cl_int clGetProgramInfo(cl_program program, cl_program_info name, size_t size, void *value,
                                size_t *needed)
{
    ANSWER(CALL_BUILD, REAL(clGetProgramInfo)(program, name, size, value, needed));
}

OAR_API cl_int clGetProgramBuildInfo(cl_program program, cl_device_id id,
                                     cl_program_build_info name, size_t size, void *value,
                                     size_t *needed)
{
    ANSWER(CALL_BUILD, REAL(clGetProgramBuildInfo)(program, id, name, size, value, needed));
}

OAR_API cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *error)
{
    CREATE(CALL_CREATE, REAL(clCreateKernel)(program, name, error));
}

OAR_API cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id id,
                                        cl_kernel_work_group_info name, size_t size, void *value,
                                        size_t *needed)
{
    ANSWER(CALL_OTHER,
           pose_kernel(REAL(clGetKernelWorkGroupInfo)(kernel, id, name, size, value, needed),
                       kernel, name, value));
}

OAR_API cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    ANSWER(CALL_CREATE, REAL(clSetKernelArg)(kernel, index, size, value));
}

OAR_API cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *data,
                              cl_int *error)
{
    const bool is_pinned = flags & CL_MEM_ALLOC_HOST_PTR;

    CREATE(CALL_ALLOCATE,
           is_pinned && mock.device.cannot_pin
               ? refuse(CL_OUT_OF_HOST_MEMORY, error)
               : REAL(clCreateBuffer)(context, flags, bytes, data, error),
           .pinned_bytes = is_pinned ? bytes : 0);
}

OAR_API cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                             const cl_image_desc *image, void *data, cl_int *error)
{
    if (mock.device.lacks_images)
        ck_abort_msg("an image is created on a device that has none");
    CREATE(CALL_ALLOCATE, REAL(clCreateImage)(context, flags, format, image, data, error));
}

OAR_API cl_int clGetMemObjectInfo(cl_mem buffer, cl_mem_info name, size_t size, void *value,
                                  size_t *needed)
{
    ANSWER(CALL_OTHER, REAL(clGetMemObjectInfo)(buffer, name, size, value, needed));
}

OAR_API cl_int clRetainMemObject(cl_mem buffer)
{
    ANSWER(CALL_OTHER, (add_references(buffer, 1), REAL(clRetainMemObject)(buffer)));
}

OAR_API void *clEnqueueMapBuffer(cl_command_queue commands, cl_mem buffer, cl_bool blocks,
                                 cl_map_flags flags, size_t offset, size_t bytes, cl_uint count,
                                 const cl_event *after, cl_event *event, cl_int *error)
{
    const cl_int refusal = REFUSAL(CALL_ALLOCATE | (blocks ? CALL_WAIT : 0));
    if (refusal)
        return refuse(refusal, error);
    return note_mapping(buffer, REAL(clEnqueueMapBuffer)(commands, buffer, blocks, flags, offset,
                                                         bytes, count, after, event, error));
}

/* Unmaps even when it says that it has not, or the real driver might keep the buffer. */
OAR_API cl_int clEnqueueUnmapMemObject(cl_command_queue commands, cl_mem buffer, void *mapped,
                                       cl_uint count, const cl_event *after, cl_event *event)
{
    const cl_int error =
        REAL(clEnqueueUnmapMemObject)(commands, buffer, mapped, count, after, event);

    note_mapping(buffer, NULL);
    ANSWER(CALL_OTHER, error);
}

OAR_API cl_int clEnqueueWriteBuffer(cl_command_queue commands, cl_mem to, cl_bool blocks,
                                    size_t offset, size_t bytes, const void *from, cl_uint count,
                                    const cl_event *after, cl_event *event)
{
    note_transfer(from, bytes);
    COMMAND(
        blocks, true,
        REAL(clEnqueueWriteBuffer)(commands, to, blocks, offset, bytes, from, count, after, event));
}

OAR_API cl_int clEnqueueReadBuffer(cl_command_queue commands, cl_mem from, cl_bool blocks,
                                   size_t offset, size_t bytes, void *to, cl_uint count,
                                   const cl_event *after, cl_event *event)
{
    note_transfer(to, bytes);
    COMMAND(
        blocks, true,
        REAL(clEnqueueReadBuffer)(commands, from, blocks, offset, bytes, to, count, after, event));
}

OAR_API cl_int clEnqueueCopyBuffer(cl_command_queue commands, cl_mem from, cl_mem to,
                                   size_t from_offset, size_t to_offset, size_t bytes,
                                   cl_uint count, const cl_event *after, cl_event *event)
{
    if (bytes == 0) /* as in OpenCL 1.2; some drivers let it pass */
        return CL_INVALID_VALUE;
    COMMAND(false, true,
            REAL(clEnqueueCopyBuffer)(commands, from, to, from_offset, to_offset, bytes, count,
                                      after, event));
}

OAR_API cl_int clEnqueueNDRangeKernel(cl_command_queue commands, cl_kernel kernel, cl_uint axes,
                                      const size_t *origin, const size_t *grid, const size_t *group,
                                      cl_uint count, const cl_event *after, cl_event *event)
{
    COMMAND(false, note_launch(commands, kernel, axes, group),
            REAL(clEnqueueNDRangeKernel)(commands, kernel, axes, origin, grid, group, count, after,
                                         event));
}

OAR_API cl_int clEnqueueMarkerWithWaitList(cl_command_queue commands, cl_uint count,
                                           const cl_event *after, cl_event *event)
{
    COMMAND(false, false, REAL(clEnqueueMarkerWithWaitList)(commands, count, after, event));
}

OAR_API cl_int clFlush(cl_command_queue commands)
{
    ANSWER(CALL_OTHER, REAL(clFlush)(commands));
}

static void recover(cl_command_queue commands)
{
    LOCKED;
    if (mock.is_on)
        find(commands)->failure = CL_SUCCESS;
}

OAR_API cl_int clFinish(cl_command_queue commands)
{
    recover(commands);
    ANSWER(CALL_WAIT, REAL(clFinish)(commands));
}

static cl_int outcome(cl_int error, cl_uint count, const cl_event *events)
{
    for (cl_uint i = 0; i < count; i++)
        if (failure_of(events[i]))
            return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    return error;
}

OAR_API cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    ANSWER(CALL_WAIT, outcome(REAL(clWaitForEvents)(count, events), count, events));
}

OAR_API cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t size, void *value,
                              size_t *needed)
{
    const cl_int error = REAL(clGetEventInfo)(event, name, size, value, needed);

    if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && failure_of(event))
        *(cl_int *)value = failure_of(event);
    ANSWER(CALL_OTHER, error);
}

OAR_API cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t size,
                                       void *value, size_t *needed)
{
    ANSWER(CALL_OTHER, REAL(clGetEventProfilingInfo)(event, name, size, value, needed));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* ---- The test's side ---- */

void pose_as(mock_device device)
{
    mock.device = device;
    mock.is_posing = true;
}

void start_mock(mock_device device)
{
    pose_as(device);
    mock.is_on = true;
}

void arm_fault(const mock_fault *fault, size_t nth)
{
    mock.fault = fault;
    mock.countdown = nth;
    mock.struck = NULL;
}

void pause_fault(bool is_paused)
{
    mock.is_paused = is_paused;
}

const char *disarm_fault(void)
{
    mock.fault = NULL;
    for (size_t i = 0; i < mock.object_count; i++)
        if (mock.objects[i].is_queue)
            mock.objects[i].failure = CL_SUCCESS;
    return mock.struck;
}

mock_counts count_driver_use(void)
{
    mock_counts counts = mock.counts;

    counts.objects = mock.object_count;
    for (size_t i = 0; i < mock.object_count; i++) {
        const object *next = &mock.objects[i];
        counts.busy_queues += next->is_queue && next->has_launched;
        counts.pinned_bytes += next->pinned_bytes;
    }
    return counts;
}

size_t count_calls(unsigned kinds)
{
    size_t count = 0;

    for (size_t bit = 0; bit < OAR_LENGTH(mock.counts.calls); bit++)
        count += kinds >> bit & 1 ? mock.counts.calls[bit] : 0;
    return count;
}

void forget_calls(void)
{
    mock.counts = (mock_counts){0};
}
