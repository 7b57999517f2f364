/* Device memory. A block is a cl_mem: a buffer, or an image. */
#ifndef OPENCL_MEMORY_H
#define OPENCL_MEMORY_H

#include "device/device.h"

oar_status allocate_block(void *opened, const oar_storage *storage, void **block);
void free_block(void *device, void *block);

/* Both return once the copy is queued, and use the queue's staging if it has room. */
oar_status upload(void *handle, oar_buffer to, const void *from, uint64_t bytes, int32_t threads);
oar_status download(void *handle, void *to, oar_buffer from, uint64_t bytes, int32_t threads);

#endif
