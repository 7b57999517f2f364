#include "device/memory.h"

#include "device/queue.h"

/* Of a staged upload. Each piece costs a command, so it must take far longer than that to copy. */
#define MIN_PIECE_BYTES (256 << 10)
#define MAX_PIECES 8
#define PIECE_ALIGNMENT 4096

/* ---- Blocks ---- */

static oar_status allocate_buffer(const opencl_device *device, uint64_t bytes, void **block)
{
    if (bytes > (uint64_t)device->max_block_bytes)
        return FAIL(OAR_TOO_LARGE,
                    "a buffer of %" PRIu64 " bytes is needed, and the limit of %s is %" PRId64,
                    bytes, device->name, device->max_block_bytes);

    cl_int error;
    *block = clCreateBuffer(device->context, CL_MEM_READ_WRITE, bytes ? bytes : 1, NULL, &error);
    return check_driver(error, "allocate a buffer");
}

oar_status allocate_block(void *opened, const oar_storage *storage, void **block)
{
    const opencl_device *device = opened;
    if (storage->kind == OAR_STORAGE_LINEAR)
        return allocate_buffer(device, storage->width, block);

    const cl_image_format format = {CL_RGBA,
                                    storage->kind == OAR_FLOAT16 ? CL_HALF_FLOAT : CL_FLOAT};
    const cl_image_desc image = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                                 .image_width = storage->width,
                                 .image_height = storage->height};
    cl_int error;
    *block = clCreateImage(device->context, CL_MEM_READ_WRITE, &format, &image, NULL, &error);
    return check_driver(error, "allocate an image");
}

void free_block(void *device, void *block)
{
    (void)device;
    clReleaseMemObject(block);
}

/* ---- Transfers ---- */

static bool awaits_driver(const queued_work *work, const void *memory, uint64_t bytes)
{
    return (uintptr_t)memory < work->written_end && work->written_start < (uintptr_t)memory + bytes;
}

/* No transfer may touch the target of a download before the wait. A staged one arrives only then,
 * and NVIDIA's driver reads pageable memory at once, without regard to the queue's order. */
static oar_status await_host_side(opencl_queue *queue, const void *memory, uint64_t bytes)
{
    return awaits_delivery(&queue->staging, memory, bytes) ||
                   awaits_driver(&queue->work, memory, bytes)
               ? finish_queue(queue)
               : OAR_OK;
}

static void note_target(queued_work *work, const void *memory, uint64_t bytes)
{
    if (!work->written_end || (uintptr_t)memory < work->written_start)
        work->written_start = (uintptr_t)memory;
    if ((uintptr_t)memory + bytes > work->written_end)
        work->written_end = (uintptr_t)memory + bytes;
}

static oar_status queue_write(opencl_queue *queue, oar_buffer to, const void *from, size_t bytes)
{
    TRY(check_driver(clEnqueueWriteBuffer(queue->commands, to.base, CL_FALSE, to.offset, bytes,
                                          from, 0, NULL, next_event(queue)),
                     "copy to the device"));
    return flush_queue(queue);
}

/* The device fetches each piece while the next is copied. */
static oar_status write_through(opencl_queue *queue, char *room, oar_buffer to, const char *from,
                                int64_t bytes, int32_t threads)
{
    const int64_t least = (int64_t)MIN_PIECE_BYTES * copying_threads(bytes, threads);
    const int64_t pieces = smaller(larger(bytes / least, 1), MAX_PIECES);
    const int64_t piece_bytes = round_up(divide_up(bytes, pieces), PIECE_ALIGNMENT);

    for (int64_t done = 0; done < bytes; done += piece_bytes) {
        const size_t length = smaller(piece_bytes, bytes - done);
        copy_on_host(room + done, from + done, length, copying_threads(bytes, threads));
        TRY(queue_write(queue, (oar_buffer){to.base, to.offset + done}, room + done, length));
    }
    return OAR_OK;
}

oar_status upload(void *handle, oar_buffer to, const void *from, uint64_t bytes, int32_t threads)
{
    opencl_queue *queue = handle;

    if (bytes == 0)
        return OAR_OK;
    TRY(await_host_side(queue, from, bytes));

    char *room = take_room(&queue->staging, bytes);
    return room ? write_through(queue, room, to, from, (int64_t)bytes, threads)
                : queue_write(queue, to, from, bytes);
}

oar_status download(void *handle, void *to, oar_buffer from, uint64_t bytes, int32_t threads)
{
    opencl_queue *queue = handle;

    if (bytes == 0)
        return OAR_OK;
    TRY(await_host_side(queue, to, bytes));

    void *room = take_room(&queue->staging, bytes);
    TRY(check_driver(clEnqueueReadBuffer(queue->commands, from.base, CL_FALSE, from.offset, bytes,
                                         room ? room : to, 0, NULL, next_event(queue)),
                     "copy from the device"));
    if (room)
        add_delivery(&queue->staging, room, to, bytes, threads);
    else
        note_target(&queue->work, to, bytes);
    return OAR_OK;
}
