#include "device/faults.h"

#include "device/memory.h"
#include "device/queue.h"

#include <stdio.h>

index_check describe_check(const char *op, const oar_node *node, int64_t size, bool allows_negative)
{
    index_check check = {.least = allows_negative ? -size : 0, .most = size - 1};

    snprintf(check.op, sizeof check.op, "%s '%.100s'", op, node->name);
    return check;
}

oar_status open_faults(opencl_queue *queue)
{
    fault_watch *faults = &queue->faults;
    cl_int error;

    if (faults->record)
        return OAR_OK;
    faults->record = clCreateBuffer(queue->device->context, CL_MEM_READ_WRITE, sizeof(fault_record),
                                    NULL, &error);
    faults->is_stale = true;
    return check_driver(error, "allocate a buffer");
}

void close_faults(const fault_watch *faults)
{
    if (faults->record)
        clReleaseMemObject(faults->record);
}

oar_status expect_faults(opencl_queue *queue)
{
    static const fault_record blank;
    fault_watch *faults = &queue->faults;

    if (faults->is_stale)
        TRY(upload(queue, (oar_buffer){faults->record, 0}, &blank, sizeof blank, 1));
    faults->is_stale = false;
    faults->is_expected = true;
    return OAR_OK;
}

oar_status finish_with_faults(void *handle)
{
    fault_watch *faults = &((opencl_queue *)handle)->faults;
    fault_record *found = &faults->copy;

    if (!faults->is_expected)
        return finish_queue(handle);
    faults->is_expected = false;
    faults->is_stale = true;

    const oar_status copied =
        download(handle, found, (oar_buffer){faults->record, 0}, sizeof *found, 1);
    TRY(finish_queue(handle));
    TRY(copied);
    if (found->is_taken)
        return FAIL(OAR_BAD_ARGUMENT,
                    "%s: index %" PRId64 " is out of range: it must be from %d to %d",
                    found->check.op, (int64_t)found->index, found->check.least, found->check.most);
    faults->is_stale = false;
    return OAR_OK;
}
