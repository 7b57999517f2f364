/* The functions of paddle/vector.h. */
#include "storage.h"

#include <stdlib.h>
#include <string.h>

paddle_ivector paddle_ivector_create(int *data, uint64_t count, bool copies, bool use_gpu)
{
    (void)use_gpu;
    if (!data && count) {
        capi_set_cause("'data' is NULL");
        return NULL;
    }

    capi_storage *storage = capi_create_storage(count, 1, copies ? sizeof *data : 0);
    if (!storage)
        return NULL;
    storage->is_borrowed = !copies;
    if (!copies)
        storage->data = data;
    else if (count)
        memcpy(storage->data, data, count * sizeof *data);
    return capi_create_handle(CAPI_VECTOR, storage);
}

paddle_ivector paddle_ivector_create_none(void)
{
    return capi_create_handle(CAPI_VECTOR, NULL);
}

paddle_error paddle_ivector_destroy(paddle_ivector vector)
{
    return capi_destroy_handle(vector, CAPI_VECTOR);
}

paddle_error paddle_ivector_get(paddle_ivector vector, int **pointer)
{
    capi_storage *storage;

    CAPI_REQUIRE(pointer);
    CAPI_TRY(capi_open_handle(vector, CAPI_VECTOR, &storage));
    *pointer = storage->data;
    return kPD_NO_ERROR;
}

paddle_error paddle_ivector_get_size(paddle_ivector vector, uint64_t *count)
{
    capi_storage *storage;

    CAPI_REQUIRE(count);
    CAPI_TRY(capi_open_handle(vector, CAPI_VECTOR, &storage));
    *count = storage->height;
    return kPD_NO_ERROR;
}

static paddle_error grow(capi_storage *storage, size_t count)
{
    int *larger = capi_allocate(count, sizeof *larger);

    if (!larger)
        return kPD_UNDEFINED_ERROR;
    if (storage->height)
        memcpy(larger, storage->data, storage->height * sizeof *larger);
    if (!storage->is_borrowed)
        free(storage->data);
    storage->data = larger;
    storage->is_borrowed = false;
    storage->capacity = count;
    return kPD_NO_ERROR;
}

paddle_error paddle_ivector_resize(paddle_ivector vector, uint64_t count)
{
    capi_storage *storage;

    CAPI_TRY(capi_open_handle(vector, CAPI_VECTOR, &storage));
    if (count > INT32_MAX)
        return capi_fail(kPD_OUT_OF_RANGE, "a vector has at most %d elements", INT32_MAX);
    if (count > storage->capacity)
        CAPI_TRY(grow(storage, count));
    storage->height = count;
    return kPD_NO_ERROR;
}
