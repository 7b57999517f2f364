/* Where tensors are kept: forms across all devices, and blocks of memory. */
#ifndef OAR_BACKEND_STORAGE_H
#define OAR_BACKEND_STORAGE_H

#include "backend/registry.h"

/* No machine has more, so a size past this has wrapped around. */
#define OAR_MAX_STORAGE_BYTES (UINT64_C(1) << 48)

/* A form that says whose memory it means. Two of them are the same if the bytes are. */
typedef struct oar_full_form {
    oar_device *device; /* NULL for host memory */
    oar_dtype dtype;
    int32_t layout;
} oar_full_form;

/* An operand's form, as the plugin of `device` gave it. */
oar_full_form oar__full_form(oar_device *device, const oar_operand *operand);

static inline oar_full_form oar__plain_form(const oar_value *value)
{
    return (oar_full_form){NULL, value->dtype, OAR_LAYOUT_NCHW};
}

static inline bool oar__same_form(oar_full_form a, oar_full_form b)
{
    return a.device == b.device && a.dtype == b.dtype && a.layout == b.layout;
}

/* The form as a plugin sees it. */
static inline oar_form oar__local_form(oar_full_form form)
{
    return (oar_form){form.device ? OAR_MEMORY_DEVICE : OAR_MEMORY_HOST, form.dtype, form.layout};
}

/* Fails with OAR_BAD_PLUGIN if the device has no such form or the value cannot take it, and with
 * OAR_UNSUPPORTED if the operand is too large for it. */
oar_status oar__check_form(oar_device *device, const oar_operand *operand);

static inline oar_storage oar__linear_storage(uint64_t bytes)
{
    return (oar_storage){OAR_STORAGE_LINEAR, 1, bytes, 1};
}

static inline uint64_t oar__storage_bytes(const oar_storage *storage)
{
    return storage->cell_bytes * storage->width * storage->height;
}

oar_status oar__measure(oar_full_form form, const oar_shape *shape, oar_storage *storage);

/* Memory of `device`, or of the host if that is NULL. Its contents are not set. */
oar_status oar__allocate_block(oar_device *device, const oar_storage *storage, void **block);
void oar__free_block(oar_device *device, void *block);

#endif
