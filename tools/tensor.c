#include "tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_ELEMENTS (INT64_C(1) << 30)

bool is_float_type(oar_dtype dtype)
{
    return dtype == OAR_FLOAT32 || dtype == OAR_FLOAT16 || dtype == OAR_BFLOAT16 ||
           dtype == OAR_FLOAT64;
}

short_text shape_text(const oar_shape *shape)
{
    short_text result = shape->rank < 0 ? (short_text){"any shape"} : (short_text){"scalar"};
    size_t used = 0;

    for (int32_t axis = 0; axis < shape->rank; axis++)
        used += snprintf(result.text + used, sizeof result.text - used,
                         shape->dims[axis] < 0 ? "%s?" : "%s%" PRId64, axis ? "x" : "",
                         shape->dims[axis]);
    return result;
}

bool shape_fits(const oar_shape *shape, const oar_shape *declared)
{
    if (declared->rank >= 0 && shape->rank != declared->rank)
        return false;
    for (int32_t axis = 0; axis < declared->rank; axis++)
        if (declared->dims[axis] >= 0 && declared->dims[axis] != shape->dims[axis])
            return false;
    return true;
}

void *allocate_tensor(oar_tensor *tensor, const char *source)
{
    if (!check_tensor_size(&tensor->shape, source))
        return NULL;

    void *data = allocate(oar_shape_count(&tensor->shape), oar_dtype_size(tensor->dtype));
    tensor->data = data;
    return data;
}

bool check_tensor_size(const oar_shape *shape, const char *source)
{
    double count = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        count *= fmax((double)shape->dims[axis], 1);
    return count <= MAX_ELEMENTS ||
           fail("'%s': the shape %s is past the limit of %" PRId64 " elements", source,
                shape_text(shape).text, MAX_ELEMENTS);
}

void free_tensor(oar_tensor *tensor)
{
    free((void *)tensor->data);
    tensor->data = NULL;
}

/* ---- 16-bit floats, which differ only in how many of their bits are the fraction ---- */

typedef struct short_float {
    int fraction_bits, bias, infinity;
} short_float;

static short_float short_float_of(oar_dtype dtype)
{
    return dtype == OAR_FLOAT16 ? (short_float){10, 15, 0x7c00} : (short_float){7, 127, 0x7f80};
}

static double decode_short(short_float type, uint16_t bits)
{
    const int magnitude = bits & 0x7fff;
    const int exponent = magnitude >> type.fraction_bits ? magnitude >> type.fraction_bits : 1;
    const int significand = magnitude - ((exponent - 1) << type.fraction_bits);
    double value = ldexp(significand, exponent - type.bias - type.fraction_bits);

    if (magnitude >= type.infinity)
        value = magnitude == type.infinity ? INFINITY : NAN;
    return bits & 0x8000 ? -value : value;
}

static uint16_t encode_short(short_float type, double value)
{
    if (isnan(value))
        return 0x7fff;

    /* A significand that rounds up to the next power of two carries into the exponent. */
    const int exponent = (int)fmin(fmax(logb(value), 1 - type.bias), type.bias + 1);
    const double significand = rint(ldexp(fabs(value), type.fraction_bits - exponent));
    const double bits = ((exponent + type.bias - 1) << type.fraction_bits) + significand;
    return (signbit(value) ? 0x8000 : 0) | (uint16_t)fmin(bits, type.infinity);
}

/* ---- Elements ---- */

number get_element(const oar_tensor *tensor, int64_t index)
{
    const void *data = tensor->data;

    switch (tensor->dtype) {
    case OAR_FLOAT32:
        return ((const float *)data)[index];
    case OAR_FLOAT64:
        return ((const double *)data)[index];
    case OAR_FLOAT16:
    case OAR_BFLOAT16:
        return decode_short(short_float_of(tensor->dtype), ((const uint16_t *)data)[index]);
    case OAR_INT8:
        return ((const int8_t *)data)[index];
    case OAR_UINT8:
        return ((const uint8_t *)data)[index];
    case OAR_INT32:
        return ((const int32_t *)data)[index];
    case OAR_INT64:
        return ((const int64_t *)data)[index];
    default:
        return ((const uint8_t *)data)[index] != 0;
    }
}

int64_t find_not_finite(const oar_tensor *tensor)
{
    const int64_t count = is_float_type(tensor->dtype) ? oar_shape_count(&tensor->shape) : 0;

    for (int64_t i = 0; i < count; i++)
        if (!isfinite(get_element(tensor, i)))
            return i;
    return -1;
}

static void set_float(oar_dtype dtype, void *data, int64_t index, number value)
{
    if (dtype == OAR_FLOAT32)
        ((float *)data)[index] = (float)value;
    else if (dtype == OAR_FLOAT64)
        ((double *)data)[index] = (double)value;
    else
        ((uint16_t *)data)[index] = encode_short(short_float_of(dtype), (double)value);
}

static void set_integer(oar_dtype dtype, void *data, int64_t index, int64_t value)
{
    if (dtype == OAR_INT64)
        ((int64_t *)data)[index] = value;
    else if (dtype == OAR_INT32)
        ((int32_t *)data)[index] = (int32_t)value;
    else
        ((uint8_t *)data)[index] = (uint8_t)value;
}

bool set_element(oar_dtype dtype, void *data, int64_t index, number value)
{
    const oar_tensor stored = {.dtype = dtype, .data = data};

    if (is_float_type(dtype)) {
        set_float(dtype, data, index, value);
        return !isfinite(value) || isfinite(get_element(&stored, index));
    }
    if (!(value >= -0x1p63L && value < 0x1p63L))
        return false;
    set_integer(dtype, data, index, (int64_t)value);
    return get_element(&stored, index) == value;
}

bool convert_tensor(const oar_tensor *tensor, oar_dtype dtype, const char *source,
                    oar_tensor *result)
{
    const int shown_digits = is_float_type(tensor->dtype) ? 10 : 19;

    *result = (oar_tensor){.dtype = dtype, .shape = tensor->shape};
    void *data = allocate_tensor(result, source);
    if (!data)
        return false;

    for (int64_t i = 0, count = oar_shape_count(&tensor->shape); i < count; i++) {
        if (!set_element(dtype, data, i, get_element(tensor, i))) {
            free_tensor(result);
            return fail("'%s': element %" PRId64 " is %.*Lg, which the model's type, %s, "
                        "cannot hold",
                        source, i, shown_digits, get_element(tensor, i), oar_dtype_name(dtype));
        }
    }
    return true;
}
