/* What applications and plugins have in common: statuses, element types and shapes. These structs
 * never change. */
#ifndef OARLOCK_TYPES_H
#define OARLOCK_TYPES_H

#include <stddef.h>
#include <stdint.h>

#define OAR_API __attribute__((visibility("default")))
#define OAR_PRINTF(format_at, values_at) __attribute__((format(printf, format_at, values_at)))

/* Lists like this one only grow at the end, so that the numbers stay. */
#define OAR_STATUSES(X)                                                                            \
    X(OK, "ok")                                                                                    \
    X(NO_MEMORY, "out of memory")                                                                  \
    X(BAD_ARGUMENT, "bad argument")                                                                \
    X(BAD_FILE, "a file cannot be read or written")                                                \
    X(BAD_MODEL, "bad model")                                                                      \
    X(BAD_SHAPE, "bad shape")                                                                      \
    X(BAD_PLACE, "bad place")                                                                      \
    X(UNSUPPORTED, "unsupported")                                                                  \
    X(TOO_LARGE, "past a limit")                                                                   \
    X(DEVICE_FAILED, "a device failed")                                                            \
    X(BAD_PLUGIN, "a plugin broke the interface")                                                  \
    X(CANCELLED, "cancelled")

typedef int32_t oar_status;
#define OAR_X(id, text) OAR_##id,
enum { OAR_STATUSES(OAR_X) };
#undef OAR_X

/* Element types, with NumPy's names and their sizes. A bool is one byte, 0 or 1. */
#define OAR_DTYPES(X)                                                                              \
    X(NO_DTYPE, "unknown", 0)                                                                      \
    X(FLOAT32, "float32", 4)                                                                       \
    X(FLOAT16, "float16", 2)                                                                       \
    X(BFLOAT16, "bfloat16", 2)                                                                     \
    X(FLOAT64, "float64", 8)                                                                       \
    X(INT8, "int8", 1)                                                                             \
    X(UINT8, "uint8", 1)                                                                           \
    X(INT32, "int32", 4)                                                                           \
    X(INT64, "int64", 8)                                                                           \
    X(BOOL, "bool", 1)

typedef int32_t oar_dtype;
#define OAR_X(id, name, size) OAR_##id,
enum { OAR_DTYPES(OAR_X) };
#undef OAR_X

/* Bytes per element; 0 for a number that is no type. */
static inline size_t oar_dtype_size(oar_dtype dtype)
{
#define OAR_X(id, name, size) size,
    static const uint8_t sizes[] = {OAR_DTYPES(OAR_X)};
#undef OAR_X
    return (size_t)dtype < sizeof sizes ? sizes[dtype] : 0;
}

static inline const char *oar_dtype_name(oar_dtype dtype)
{
#define OAR_X(id, name, size) name,
    static const char *const names[] = {OAR_DTYPES(OAR_X)};
#undef OAR_X
    return names[oar_dtype_size(dtype) ? dtype : OAR_NO_DTYPE];
}

#define OAR_MAX_RANK 8

/* Rank 0 is one number. A shape that a model only declares has -1 for what it leaves open: a
 * dimension, or the rank. */
typedef struct oar_shape {
    int32_t rank;
    int64_t dims[OAR_MAX_RANK];
} oar_shape;

/* The product of the dimensions from `first` up to, but without, `end`. */
static inline int64_t oar_shape_product(const oar_shape *shape, int32_t first, int32_t end)
{
    int64_t product = 1;
    for (int32_t axis = first; axis < end; axis++)
        product *= shape->dims[axis];
    return product;
}

static inline int64_t oar_shape_count(const oar_shape *shape)
{
    return oar_shape_product(shape, 0, shape->rank);
}

static inline int oar_shape_equal(const oar_shape *a, const oar_shape *b)
{
    if (a->rank != b->rank)
        return 0;
    for (int32_t axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis])
            return 0;
    return 1;
}

/* How a float32 tensor may be held as uint8: the byte q stands for (q - zero_point) * scale. */
typedef struct oar_quantization {
    float scale; /* 0 if its range is not known */
    int32_t zero_point;
} oar_quantization;

/* The plugins and devices of an application. A plugin passes it back to the core's services. */
typedef struct oar_runtime oar_runtime;

typedef int32_t oar_log_level;
enum {
    OAR_LOG_WARNING, /* the work goes on, but not as asked */
    OAR_LOG_INFO     /* something slow happened, such as planning or compiling */
};

#endif
