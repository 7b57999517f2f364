/* The functions of paddle/matrix.h. */
#include "storage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

paddle_matrix paddle_matrix_create(uint64_t height, uint64_t width, bool use_gpu)
{
    capi_storage *storage = capi_create_storage(height, width, sizeof(paddle_real));

    (void)use_gpu;
    return storage ? capi_create_handle(CAPI_MATRIX, storage) : NULL;
}

paddle_matrix paddle_matrix_create_none(void)
{
    return capi_create_handle(CAPI_MATRIX, NULL);
}

paddle_error paddle_matrix_destroy(paddle_matrix matrix)
{
    return capi_destroy_handle(matrix, CAPI_MATRIX);
}

paddle_error paddle_matrix_get_shape(paddle_matrix matrix, uint64_t *height, uint64_t *width)
{
    capi_storage *storage;

    CAPI_TRY(capi_open_handle(matrix, CAPI_MATRIX, &storage));
    if (height)
        *height = storage->height;
    if (width)
        *width = storage->width;
    return kPD_NO_ERROR;
}

/* ---- Dense ---- */

typedef struct span {
    paddle_real *numbers;
    size_t bytes;
} span;

/* One row, or all of them if `row` is NULL. */
static paddle_error find_rows(paddle_matrix matrix, const uint64_t *row, span *found)
{
    capi_storage *storage;

    CAPI_TRY(capi_open_handle(matrix, CAPI_MATRIX, &storage));
    if (storage->offsets)
        return capi_fail(kPD_NOT_SUPPORTED, "the matrix is sparse");
    if (row && *row >= storage->height)
        return capi_fail(kPD_OUT_OF_RANGE, "there is no row %" PRIu64 " among %zu", *row,
                         storage->height);
    found->numbers = (paddle_real *)storage->data + (row ? *row * storage->width : 0);
    found->bytes = (row ? 1 : storage->height) * storage->width * sizeof(paddle_real);
    return kPD_NO_ERROR;
}

static paddle_error set_rows(paddle_matrix matrix, const uint64_t *row, const paddle_real *source)
{
    span rows;

    CAPI_REQUIRE(source);
    CAPI_TRY(find_rows(matrix, row, &rows));
    memmove(rows.numbers, source, rows.bytes);
    return kPD_NO_ERROR;
}

paddle_error paddle_matrix_set_row(paddle_matrix matrix, uint64_t row, paddle_real *source)
{
    return set_rows(matrix, &row, source);
}

paddle_error paddle_matrix_set_value(paddle_matrix matrix, paddle_real *source)
{
    return set_rows(matrix, NULL, source);
}

paddle_error paddle_matrix_get_row(paddle_matrix matrix, uint64_t row, paddle_real **pointer)
{
    span rows;

    CAPI_REQUIRE(pointer);
    CAPI_TRY(find_rows(matrix, &row, &rows));
    *pointer = rows.numbers;
    return kPD_NO_ERROR;
}

paddle_error paddle_matrix_get_value(paddle_matrix matrix, paddle_real *destination)
{
    span rows;

    CAPI_REQUIRE(destination);
    CAPI_TRY(find_rows(matrix, NULL, &rows));
    memmove(destination, rows.numbers, rows.bytes);
    return kPD_NO_ERROR;
}

/* ---- Sparse ---- */

paddle_matrix paddle_matrix_create_sparse(uint64_t height, uint64_t width, uint64_t nonzeros,
                                          bool is_binary, bool use_gpu)
{
    capi_storage *storage = capi_create_storage(height, width, 0);

    (void)nonzeros;
    (void)use_gpu;
    if (!storage)
        return NULL;
    storage->is_binary = is_binary;
    storage->offsets = capi_allocate(height + 1, sizeof *storage->offsets);
    if (storage->offsets)
        return capi_create_handle(CAPI_MATRIX, storage);
    capi_share(&storage, NULL);
    return NULL;
}

static paddle_error check_offsets(const int *offsets, uint64_t count, size_t height,
                                  uint64_t entries)
{
    bool is_valid = count == height + 1 && offsets[0] == 0 && (uint64_t)offsets[height] == entries;

    for (size_t i = 0; is_valid && i < height; i++)
        is_valid = offsets[i] <= offsets[i + 1];
    if (is_valid && entries <= INT32_MAX)
        return kPD_NO_ERROR;
    return capi_fail(kPD_OUT_OF_RANGE, "there must be %zu offsets, which run from 0 up to %" PRIu64,
                     height + 1, entries);
}

static paddle_error check_columns(const int *columns, uint64_t count, size_t width)
{
    for (size_t i = 0; i < count; i++)
        if ((size_t)columns[i] >= width)
            return capi_fail(kPD_OUT_OF_RANGE, "there is no column %d among %zu", columns[i],
                             width);
    return kPD_NO_ERROR;
}

paddle_error paddle_matrix_sparse_copy_from(paddle_matrix matrix, int *offsets,
                                            uint64_t offset_count, int *columns,
                                            uint64_t column_count, float *values,
                                            uint64_t value_count)
{
    capi_storage *storage;

    CAPI_TRY(capi_open_handle(matrix, CAPI_MATRIX, &storage));
    CAPI_REQUIRE(offsets);
    if ((column_count && !columns) || (value_count && !values))
        return capi_fail(kPD_NULLPTR, "the columns or the values are NULL");
    if (!storage->offsets)
        return capi_fail(kPD_NOT_SUPPORTED, "the matrix is dense");
    if (!storage->is_binary && value_count != column_count)
        return capi_fail(kPD_OUT_OF_RANGE, "each column needs one value");
    CAPI_TRY(check_offsets(offsets, offset_count, storage->height, column_count));
    CAPI_TRY(check_columns(columns, column_count, storage->width));

    capi_entry *entries = capi_allocate(column_count, sizeof *entries);
    if (!entries)
        return kPD_UNDEFINED_ERROR;
    for (size_t i = 0; i < column_count; i++)
        entries[i] = (capi_entry){columns[i], storage->is_binary ? 1 : values[i]};
    for (size_t i = 0; i < offset_count; i++)
        storage->offsets[i] = offsets[i];
    free(storage->data);
    storage->data = entries;
    return kPD_NO_ERROR;
}
