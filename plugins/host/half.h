/* The two 16-bit floats, which C lacks. Rounding is to the nearest, with ties to even. */
#ifndef HOST_HALF_H
#define HOST_HALF_H

#include <math.h>
#include <stdint.h>

typedef union host_float {
    float value;
    uint32_t bits;
} host_float;

static inline uint32_t host_bits_of(float value)
{
    return (host_float){.value = value}.bits;
}

static inline float host_float_of(uint32_t bits)
{
    return (host_float){.bits = bits}.value;
}

/* `bits` without the lowest `count`. A carry moves into the exponent, as it should. */
static inline uint32_t host_round_off(uint32_t bits, int count)
{
    const uint32_t is_odd = bits >> count & 1;
    return (bits + (UINT32_C(1) << (count - 1)) - 1 + is_odd) >> count;
}

/* ---- bfloat16: the upper half of a float32 ---- */

static inline float host_from_bfloat16(uint16_t half)
{
    return host_float_of((uint32_t)half << 16);
}

static inline uint16_t host_to_bfloat16(float x)
{
    return isnan(x) ? 0x7fc0 : (uint16_t)host_round_off(host_bits_of(x), 16);
}

/* ---- float16: 13 bits less fraction than a float32, and an exponent with a smaller bias ---- */

#define HOST_FLOAT16_REBIAS ((127 - 15) << 23)

static inline float host_from_float16(uint16_t half)
{
    const int32_t bits = half & 0x7fff;
    const uint32_t shifted = (uint32_t)bits << 13;
    const uint32_t magnitude = bits >= 0x7c00   ? shifted | host_bits_of(INFINITY)
                               : bits >= 0x0400 ? shifted + HOST_FLOAT16_REBIAS
                                                : host_bits_of((float)bits * 0x1p-24f);
    return host_float_of((uint32_t)(half & 0x8000) << 16 | magnitude);
}

static inline uint16_t host_to_float16(float x)
{
    const float size = fabsf(x);
    const uint32_t normal = host_round_off(host_bits_of(size) - HOST_FLOAT16_REBIAS, 13);
    /* Floats just above 0.5 lie 2^-24 apart, as subnormal halves do, so the sum rounds for us. */
    const uint32_t subnormal = host_bits_of(size + 0.5f) - host_bits_of(0.5f);
    const uint32_t magnitude = isnan(x)           ? 0x7e00
                               : size >= 0x1p16f  ? 0x7c00
                               : size >= 0x1p-14f ? normal
                                                  : subnormal;
    return (uint16_t)((host_bits_of(x) >> 16 & 0x8000) | magnitude);
}

#endif
