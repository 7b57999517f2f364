#include "storage.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *const kind_names[] = {
    [CAPI_MATRIX] = "paddle_matrix",
    [CAPI_VECTOR] = "paddle_ivector",
    [CAPI_ARGUMENTS] = "paddle_arguments",
    [CAPI_MACHINE] = "paddle_gradient_machine",
};

paddle_error capi_check_handle(const void *handle, capi_kind kind)
{
    if (handle && *(const capi_kind *)handle == kind)
        return kPD_NO_ERROR;
    return capi_fail(kPD_NULLPTR, "%s is given for a %s",
                     handle ? "another kind of handle" : "NULL", kind_names[kind]);
}

capi_storage *capi_create_storage(uint64_t height, uint64_t width, size_t size)
{
    if (height > INT32_MAX || width > INT32_MAX || (size && height * width > INT32_MAX)) {
        capi_set_cause("%" PRIu64 " x %" PRIu64 " elements are past the limit of %d", height, width,
                       INT32_MAX);
        return NULL;
    }

    capi_storage *storage = capi_allocate(1, sizeof *storage);
    if (!storage)
        return NULL;
    *storage = (capi_storage){1, height, width, .capacity = height};
    if (!size)
        return storage;

    storage->data = capi_allocate(height * width, size);
    if (!storage->data)
        capi_share(&storage, NULL);
    return storage;
}

void capi_share(capi_storage **holder, capi_storage *storage)
{
    capi_storage *old = *holder;

    if (old == storage)
        return;
    if (storage)
        atomic_fetch_add(&storage->references, 1);
    *holder = storage;
    if (!old || atomic_fetch_sub(&old->references, 1) > 1)
        return;
    if (!old->is_borrowed)
        free(old->data);
    free(old->offsets);
    free(old);
}

capi_handle *capi_create_handle(capi_kind kind, capi_storage *storage)
{
    capi_handle *handle = capi_allocate(1, sizeof *handle);

    if (handle)
        *handle = (capi_handle){kind, storage};
    else
        capi_share(&storage, NULL);
    return handle;
}

paddle_error capi_destroy_handle(void *handle, capi_kind kind)
{
    CAPI_TRY(capi_check_handle(handle, kind));
    capi_share(&((capi_handle *)handle)->storage, NULL);
    free(handle);
    return kPD_NO_ERROR;
}

paddle_error capi_open_handle(void *handle, capi_kind kind, capi_storage **storage)
{
    CAPI_TRY(capi_check_handle(handle, kind));
    *storage = ((capi_handle *)handle)->storage;
    return *storage ? kPD_NO_ERROR
                    : capi_fail(kPD_NULLPTR, "the %s holds nothing", kind_names[kind]);
}
