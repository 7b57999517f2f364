/* Checking and printing shapes. */
#ifndef OAR_BASE_SHAPE_H
#define OAR_BASE_SHAPE_H

#include <oarlock/types.h>

/* The most elements in a tensor. It keeps every product of dimensions and every size in bytes far
 * from overflow, and lets kernels index with 32 bits. */
#define OAR_MAX_ELEMENTS INT32_MAX

/* Fails unless the rank is in range, no dimension is negative, and the dimensions that are not
 * zero multiply to at most OAR_MAX_ELEMENTS. */
oar_status oar__check_shape(const oar_shape *shape);

/* For a shape that has been checked. */
static inline size_t oar__tensor_bytes(oar_dtype dtype, const oar_shape *shape)
{
    return (size_t)oar_shape_count(shape) * oar_dtype_size(dtype);
}

static inline int oar__is_aligned(const void *data, oar_dtype dtype)
{
    return ((uintptr_t)data & (oar_dtype_size(dtype) - 1)) == 0;
}

typedef struct oar_shape_text {
    char text[OAR_MAX_RANK * sizeof "-9223372036854775808"];
} oar_shape_text;

oar_shape_text oar__shape_text(const oar_shape *shape);

/* Such as "?x3x224x224", where ? is -1; valid to the end of the statement. */
#define OAR_SHAPE_TEXT(shape) (oar__shape_text(shape).text)

#endif
