/* The storage of matrices and vectors, which handles and arguments share. */
#ifndef CAPI_STORAGE_H
#define CAPI_STORAGE_H

#include "errors.h"

#include <stdatomic.h>

/* Every handle starts with its kind, because all are `void *` and a compiler cannot tell them. */
typedef enum capi_kind { CAPI_MATRIX, CAPI_VECTOR, CAPI_ARGUMENTS, CAPI_MACHINE } capi_kind;

paddle_error capi_check_handle(const void *handle, capi_kind kind);

typedef struct capi_storage {
    atomic_size_t references;
    size_t height, width; /* a vector is one column */
    /* A dense matrix's floats, a vector's ints, or a sparse matrix's capi_entry list. */
    void *data;
    bool is_borrowed;
    size_t capacity;  /* of a vector */
    int64_t *offsets; /* of a sparse matrix's rows among its entries; NULL for all else */
    bool is_binary;
    bool is_result; /* a forward made it, and the next may overwrite it */
} capi_storage;

/* The form in which Oarlock takes a sparse matrix. */
typedef struct capi_entry {
    double column, value;
} capi_entry;

/* Zeroed `height` x `width` items, with one reference; no data if `size` is 0. A NULL result has
 * set the cause. */
capi_storage *capi_create_storage(uint64_t height, uint64_t width, size_t size);

/* Drops the reference in `*holder`, and adds one to `storage` for it. Either may be NULL. */
void capi_share(capi_storage **holder, capi_storage *storage);

/* A paddle_matrix or a paddle_ivector. */
typedef struct capi_handle {
    capi_kind kind;
    capi_storage *storage; /* NULL if it holds nothing */
} capi_handle;

/* Takes over the reference to `storage`, even if it fails. */
capi_handle *capi_create_handle(capi_kind kind, capi_storage *storage);
paddle_error capi_destroy_handle(void *handle, capi_kind kind);

/* The storage of a handle that must hold some. */
paddle_error capi_open_handle(void *handle, capi_kind kind, capi_storage **storage);

#endif
