/* One thread's queues, at most one on each device. */
#ifndef OAR_BACKEND_QUEUE_H
#define OAR_BACKEND_QUEUE_H

#include "backend/registry.h"

typedef struct oar_queue {
    struct oar_queue *next;
    oar_device *device;
    void *handle;
    bool is_busy;      /* work has been queued since the last wait */
    bool touches_host; /* and some of it reads or writes host memory */
} oar_queue;

/* The queue on `device` in a list, which starts as NULL. It is added if it is not there. */
oar_status oar__find_queue(oar_queue **queues, oar_device *device, oar_queue **queue);

/* Call before giving `queue` work. Work on host memory first waits for all such work in the other
 * queues, so that a run waits once each time that it comes back from a device. */
oar_status oar__enter_queue(oar_queue *queues, oar_queue *queue, bool touches_host);

/* Queues a copy of linear storage to the queue's device, or from it. */
oar_status oar__transfer(oar_queue *queue, bool is_upload, oar_buffer from, oar_buffer to,
                         uint64_t bytes, int32_t threads);

/* Waits for all work, even after a failure. Returns `status`, or else the first failure. */
oar_status oar__finish_queues(oar_queue *queues, oar_status status);

void oar__destroy_queues(oar_queue **queues);

#endif
