/* Reading an element of any type as a number. */
#ifndef OAR_BASE_ELEMENTS_H
#define OAR_BASE_ELEMENTS_H

#include <oarlock/types.h>

#include <math.h>
#include <stdbool.h>

static inline bool oar__is_half(oar_dtype dtype)
{
    return dtype == OAR_FLOAT16 || dtype == OAR_BFLOAT16;
}

static inline bool oar__is_float(oar_dtype dtype)
{
    return dtype == OAR_FLOAT32 || dtype == OAR_FLOAT64 || oar__is_half(dtype);
}

/* A 16-bit float, whose exponent has the bits that the sign and the fraction leave. */
static inline double oar__widen(uint16_t bits, int fraction_bits)
{
    const int one = 1 << fraction_bits, top = 0x7fff >> fraction_bits;
    const int exponent = bits >> fraction_bits & top, fraction = bits & (one - 1);
    const int scale = (exponent ? exponent : 1) - top / 2 - fraction_bits;
    const double size = exponent < top ? ldexp(exponent ? one + fraction : fraction, scale)
                        : fraction     ? NAN
                                       : INFINITY;

    return bits >> 15 ? -size : size;
}

static inline double oar__load_number(const void *data, oar_dtype dtype, int64_t at)
{
    switch (dtype) {
    case OAR_FLOAT32:
        return ((const float *)data)[at];
    case OAR_FLOAT64:
        return ((const double *)data)[at];
    case OAR_FLOAT16:
        return oar__widen(((const uint16_t *)data)[at], 10);
    case OAR_BFLOAT16:
        return oar__widen(((const uint16_t *)data)[at], 7);
    case OAR_INT8:
        return ((const int8_t *)data)[at];
    case OAR_INT32:
        return ((const int32_t *)data)[at];
    case OAR_INT64:
        return (double)((const int64_t *)data)[at];
    default:
        return ((const uint8_t *)data)[at];
    }
}

#endif
