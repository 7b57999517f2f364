#include "interop.h"

#include "device/queue.h"

#include <stdbool.h>
#include <string.h>

#define WIDEST_ACCESS 16

oar_status find_handle(void *queue, const char *name, void **handle)
{
    const opencl_queue *own = queue;
    const struct {
        const char *name;
        void *handle;
    } handles[] = {
        {"cl_context", own->device->context},
        {"cl_device_id", own->device->id},
        {"cl_command_queue", own->plain},
    };

    for (size_t i = 0; i < LENGTH(handles); i++) {
        if (strcmp(handles[i].name, name) == 0) {
            *handle = handles[i].handle;
            return OAR_OK;
        }
    }
    return FAIL(OAR_BAD_ARGUMENT,
                "opencl has no handle '%s', only cl_context, cl_device_id and cl_command_queue",
                name);
}

/* ---- Borrowing ---- */

typedef struct buffer_facts {
    cl_mem_object_type type;
    cl_context context;
    cl_mem_flags flags;
    size_t bytes, offset;
    cl_mem parent;      /* of a sub-buffer */
    void *host_address; /* if it lives in the application's host memory */
} buffer_facts;

static oar_status ask_about(cl_mem buffer, buffer_facts *facts)
{
    const struct {
        cl_mem_info name;
        size_t size;
        void *answer;
    } questions[] = {
        {CL_MEM_TYPE, sizeof facts->type, &facts->type},
        {CL_MEM_CONTEXT, sizeof(cl_context), &facts->context},
        {CL_MEM_FLAGS, sizeof facts->flags, &facts->flags},
        {CL_MEM_SIZE, sizeof facts->bytes, &facts->bytes},
        {CL_MEM_OFFSET, sizeof facts->offset, &facts->offset},
        {CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &facts->parent},
        {CL_MEM_HOST_PTR, sizeof facts->host_address, &facts->host_address},
    };

    for (size_t i = 0; i < LENGTH(questions); i++)
        TRY(check_driver(clGetMemObjectInfo(buffer, questions[i].name, questions[i].size,
                                            questions[i].answer, NULL),
                         "describe its buffer"));
    return OAR_OK;
}

/* Any plan must be able to use the buffer, whichever shapes come and wherever the ops run. */
static oar_status check_access(cl_mem_flags flags, bool is_written)
{
    static const struct {
        cl_mem_flags flag;
        bool suits_inputs;
        const char *name, *need;
    } limits[] = {
        {CL_MEM_READ_ONLY, true, "CL_MEM_READ_ONLY", "kernels write it"},
        {CL_MEM_WRITE_ONLY, false, "CL_MEM_WRITE_ONLY", "kernels may read it"},
        {CL_MEM_HOST_READ_ONLY, true, "CL_MEM_HOST_READ_ONLY", "an op on the CPU may write it"},
        {CL_MEM_HOST_WRITE_ONLY, false, "CL_MEM_HOST_WRITE_ONLY", "an op on the CPU may read it"},
        {CL_MEM_HOST_NO_ACCESS, false, "CL_MEM_HOST_NO_ACCESS", "an op on the CPU may read it"},
    };

    for (size_t i = 0; i < LENGTH(limits); i++)
        if (flags & limits[i].flag && (is_written || !limits[i].suits_inputs))
            return FAIL(OAR_BAD_ARGUMENT, "its buffer is %s, but %s", limits[i].name,
                        limits[i].need);
    return OAR_OK;
}

static oar_origin origin_of(cl_mem buffer, const buffer_facts *facts)
{
    if (facts->flags & CL_MEM_USE_HOST_PTR)
        return (oar_origin){NULL, (uintptr_t)facts->host_address};
    return (oar_origin){facts->parent ? facts->parent : buffer, facts->offset};
}

oar_status borrow_buffer(void *opened, void *buffer, uint64_t bytes, int32_t is_written,
                         oar_origin *origin)
{
    const opencl_device *device = opened;
    buffer_facts facts = {0};

    TRY(ask_about(buffer, &facts));
    if (facts.type != CL_MEM_OBJECT_BUFFER)
        return FAIL(OAR_BAD_ARGUMENT, "its cl_mem is no buffer, but an image or a pipe");
    if (facts.context != device->context)
        return FAIL(OAR_BAD_ARGUMENT, "its buffer is of another cl_context than the predictor's");
    if (facts.bytes < bytes)
        return FAIL(OAR_BAD_ARGUMENT, "its buffer has %zu bytes, not %" PRIu64, facts.bytes, bytes);
    if ((uintptr_t)facts.host_address % WIDEST_ACCESS)
        return FAIL(OAR_BAD_ARGUMENT, "its buffer uses host memory that is not aligned to %d bytes",
                    WIDEST_ACCESS);
    TRY(check_access(facts.flags, is_written));

    *origin = origin_of(buffer, &facts);
    return check_driver(clRetainMemObject(buffer), "retain its buffer");
}

void give_back_buffer(void *opened, void *buffer)
{
    (void)opened;
    clReleaseMemObject(buffer);
}

oar_status copy_buffer(void *queue, oar_buffer to, oar_buffer from, uint64_t bytes)
{
    return check_driver(clEnqueueCopyBuffer(((opencl_queue *)queue)->commands, from.base, to.base,
                                            from.offset, to.offset, bytes, 0, NULL,
                                            next_event(queue)),
                        "copy a buffer");
}
