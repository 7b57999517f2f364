/* Faults that only a kernel can see, such as an index that is out of range.
 *
 * The first item to find one fills in its queue's record. The host reads that when it waits for the
 * queue anyway, and only if such a kernel has been queued. */
#ifndef OPENCL_FAULTS_H
#define OPENCL_FAULTS_H

#include "device/errors.h"
#include "kernels/fault.h"

struct opencl_queue;

/* Starts as zeros. */
typedef struct fault_watch {
    cl_mem record;
    fault_record copy;
    bool is_expected; /* a kernel that has the record was queued since the last wait */
    bool is_stale;    /* the record may hold a fault of an earlier run */
} fault_watch;

/* For the indices of a gather or a scatter into an axis of `size`. */
index_check describe_check(const char *op, const oar_node *node, int64_t size,
                           bool allows_negative);

/* Makes the queue's record, if it has none. */
oar_status open_faults(struct opencl_queue *queue);
void close_faults(const fault_watch *faults);

/* Comes before each launch that has the record. */
oar_status expect_faults(struct opencl_queue *queue);

/* finish_queue, which also fails with OAR_BAD_ARGUMENT if a kernel found a fault. */
oar_status finish_with_faults(void *handle);

#endif
