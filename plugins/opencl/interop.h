/* Working on an application's own buffers. */
#ifndef OPENCL_INTEROP_H
#define OPENCL_INTEROP_H

#include "device/errors.h"

oar_status find_handle(void *queue, const char *name, void **handle);
oar_status borrow_buffer(void *opened, void *buffer, uint64_t bytes, int32_t is_written,
                         oar_origin *origin);
void give_back_buffer(void *opened, void *buffer);
oar_status copy_buffer(void *queue, oar_buffer to, oar_buffer from, uint64_t bytes);

#endif
