#include "backend/queue.h"

#include "base/memory.h"
#include "base/status.h"

#include <stdio.h>

oar_status oar__find_queue(oar_queue **queues, oar_device *device, oar_queue **queue)
{
    for (*queue = *queues; *queue; *queue = (*queue)->next)
        if ((*queue)->device == device)
            return OAR_OK;

    oar_queue *added = oar__allocate(sizeof *added);
    if (!added)
        return OAR_NO_MEMORY;
    *added = (oar_queue){.next = *queues, .device = device, .handle = device->handle};

    if (device->plugin->create_queue) {
        const oar_status status = device->plugin->create_queue(device->handle, &added->handle);
        if (status != OAR_OK) {
            oar__free(added);
            return oar__fail_within(status, "%s", device->info->name);
        }
    }
    *queues = *queue = added;
    return OAR_OK;
}

static oar_status finish(oar_queue *queue)
{
    queue->is_busy = queue->touches_host = false;

    const oar_status status = queue->device->plugin->finish(queue->handle);
    return status == OAR_OK ? OAR_OK : oar__fail_within(status, "%s", queue->device->info->name);
}

oar_status oar__enter_queue(oar_queue *queues, oar_queue *queue, bool touches_host)
{
    for (oar_queue *other = queues; touches_host && other; other = other->next)
        if (other != queue && other->touches_host)
            OAR_TRY(finish(other));

    if (queue->device->plugin->finish) {
        queue->is_busy = true;
        queue->touches_host |= touches_host;
    }
    return OAR_OK;
}

oar_status oar__transfer(oar_queue *queue, bool is_upload, oar_buffer from, oar_buffer to,
                         uint64_t bytes, int32_t threads)
{
    const oar_plugin *plugin = queue->device->plugin;
    const oar_status status = is_upload
                                  ? plugin->upload(queue->handle, to, from.base, bytes, threads)
                                  : plugin->download(queue->handle, to.base, from, bytes, threads);

    return status == OAR_OK ? OAR_OK : oar__fail_within(status, "%s", queue->device->info->name);
}

/* One failure often brings on more, and the message of the first names the cause. */
static void finish_after_failure(oar_queue *queue)
{
    char cause[OAR_MESSAGE_SIZE];

    snprintf(cause, sizeof cause, "%s", oar__message());
    if (finish(queue) != OAR_OK)
        oar__set_message("%s", cause);
}

oar_status oar__finish_queues(oar_queue *queues, oar_status status)
{
    for (oar_queue *queue = queues; queue; queue = queue->next) {
        if (!queue->is_busy)
            continue;
        if (status == OAR_OK)
            status = finish(queue);
        else
            finish_after_failure(queue);
    }
    return status;
}

void oar__destroy_queues(oar_queue **queues)
{
    while (*queues) {
        oar_queue *queue = *queues;
        *queues = queue->next;
        if (queue->device->plugin->destroy_queue)
            queue->device->plugin->destroy_queue(queue->handle);
        oar__free(queue);
    }
}
