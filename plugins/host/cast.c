/* cast. Elements go through a wide type that loses nothing, so each type needs three loops, and not
 * one for every other type. */
#include "half.h"
#include "host.h"

/* ---- Single elements ---- */

static inline int64_t saturate(double x, int64_t lowest, int64_t highest)
{
    if (isnan(x))
        return 0;
    return x <= (double)lowest ? lowest : x >= (double)highest ? highest : (int64_t)x;
}

/* Rounding twice on the way to 16 bits could make a tie where there was none. So the first rounding
 * is toward zero, and sets the last bit if anything was lost. */
static inline float real_to_odd(double x)
{
    const float nearest = (float)x;
    const uint32_t toward_zero = host_bits_of(nearest) - (fabsf(nearest) > fabs(x));
    return host_float_of(toward_zero | (nearest != x));
}

static inline float integer_to_odd(int64_t x)
{
    const int64_t low_bits = 0x7ff; /* those that a double may have no room for */
    const bool is_exact = fabs((double)x) < 0x1p53 || !(x & low_bits);
    return real_to_odd((double)(is_exact ? x : (x & ~low_bits) | (low_bits + 1)));
}

/* ---- Rows ---- */

typedef struct element_type {
    oar_dtype wide;
    void (*widen)(host_wide *ys, const void *xs, int64_t step, int64_t count);
    void (*from_reals)(void *ys, const host_wide *xs, int64_t count);
    void (*from_integers)(void *ys, const host_wide *xs, int64_t count);
} element_type;

#define WIDEN(name, type, member, formula)                                                         \
    static void name(host_wide *ys, const void *xs, int64_t step, int64_t count)                   \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++) {                                                      \
            const type x = ((const type *)xs)[i * step];                                           \
            ys[i].member = (formula);                                                              \
        }                                                                                          \
    }

#define NARROW(name, type, wide_type, member, formula)                                             \
    static void name(void *ys, const host_wide *xs, int64_t count)                                 \
    {                                                                                              \
        for (int64_t i = 0; i < count; i++) {                                                      \
            const wide_type x = xs[i].member;                                                      \
            ((type *)ys)[i] = (type)(formula);                                                     \
        }                                                                                          \
    }

#define ELEMENT_TYPE(name, type, wide, member, widened, from_real, from_integer)                   \
    WIDEN(name##_widen, type, member, widened)                                                     \
    NARROW(name##_from_reals, type, double, real, from_real)                                       \
    NARROW(name##_from_integers, type, int64_t, integer, from_integer)                             \
    static const element_type name = {wide, name##_widen, name##_from_reals, name##_from_integers};

#define REAL(name, type, widened, from_real, from_integer)                                         \
    ELEMENT_TYPE(name, type, OAR_FLOAT64, real, widened, from_real, from_integer)
#define INTEGER(name, type, from_real, from_integer)                                               \
    ELEMENT_TYPE(name, type, OAR_INT64, integer, (int64_t)x, from_real, from_integer)

REAL(float32, float, x, x, x)
REAL(float64, double, x, x, x)
REAL(float16, uint16_t, host_from_float16(x), host_to_float16(real_to_odd(x)),
     host_to_float16(integer_to_odd(x)))
REAL(bfloat16, uint16_t, host_from_bfloat16(x), host_to_bfloat16(real_to_odd(x)),
     host_to_bfloat16(integer_to_odd(x)))
INTEGER(int8, int8_t, saturate(x, INT8_MIN, INT8_MAX), x)
INTEGER(uint8, uint8_t, saturate(x, 0, UINT8_MAX), x)
INTEGER(int32, int32_t, saturate(x, INT32_MIN, INT32_MAX), x)
INTEGER(int64, int64_t, saturate(x, INT64_MIN, INT64_MAX), x)
INTEGER(boolean, uint8_t, x != 0, x != 0)

static const element_type *const types[HOST_DTYPE_COUNT] = {
    [OAR_FLOAT32] = &float32, [OAR_FLOAT16] = &float16, [OAR_BFLOAT16] = &bfloat16,
    [OAR_FLOAT64] = &float64, [OAR_INT8] = &int8,       [OAR_UINT8] = &uint8,
    [OAR_INT32] = &int32,     [OAR_INT64] = &int64,     [OAR_BOOL] = &boolean,
};

oar_dtype host_wide_dtype(oar_dtype dtype)
{
    return types[dtype]->wide;
}

void host_widen(host_wide *y, const void *x, oar_dtype dtype, int64_t step, int64_t count)
{
    types[dtype]->widen(y, x, step, count);
}

void host_narrow(void *y, oar_dtype dtype, const host_wide *x, oar_dtype wide, int64_t count)
{
    (wide == OAR_FLOAT64 ? types[dtype]->from_reals : types[dtype]->from_integers)(y, x, count);
}

/* ---- The op ---- */

static void cast_elements(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const host_tensor x = host_input(context, 0), y = host_output(context, 0);
    host_wide chunk[HOST_CHUNK];

    for (int64_t at = begin; at < end; at += HOST_CHUNK) {
        const int64_t count = smaller(HOST_CHUNK, end - at);
        host_widen(chunk, host_element(&x, at), x.dtype, 1, count);
        host_narrow(host_element(&y, at), y.dtype, chunk, host_wide_dtype(x.dtype), count);
    }
}

void host_cast(const host_call *call)
{
    host_parallel(call, oar_shape_count(host_output(call, 0).shape), 1, cast_elements,
                  (void *)call);
}
