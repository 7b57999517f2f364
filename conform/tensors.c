#include "tensors.h"

#include "base/elements.h"
#include "base/shape.h"

#include <math.h>
#include <string.h>

#define ELEMENT_TYPES(X)                                                                           \
    X(OAR_FLOAT32, float)                                                                          \
    X(OAR_FLOAT64, double)                                                                         \
    X(OAR_INT8, int8_t)                                                                            \
    X(OAR_UINT8, uint8_t)                                                                          \
    X(OAR_INT32, int32_t)                                                                          \
    X(OAR_INT64, int64_t)                                                                          \
    X(OAR_BOOL, bool)

static bool is_floating(oar_dtype dtype)
{
    return dtype == OAR_FLOAT32 || dtype == OAR_FLOAT64;
}

static size_t bytes_of(oar_tensor tensor)
{
    return oar__tensor_bytes(tensor.dtype, &tensor.shape);
}

double test_element(oar_tensor tensor, int64_t index)
{
    return oar__load_number(tensor.data, tensor.dtype, index);
}

/* The bits of a 16-bit float, toward zero. Sizes rise with the bits, and the NaNs come last. */
static uint16_t narrow(double number, int fraction_bits)
{
    uint16_t bits = 0;

    for (uint16_t bit = 0x4000; bit; bit >>= 1)
        if (isnan(number) || oar__widen(bits | bit, fraction_bits) <= fabs(number))
            bits |= bit;
    return number < 0 ? bits | 0x8000 : bits;
}

void test_set_element(oar_tensor tensor, int64_t index, double value)
{
#define WRITE(id, type)                                                                            \
    if (tensor.dtype == (id))                                                                      \
        ((type *)tensor.data)[index] = (type)value;
    ELEMENT_TYPES(WRITE)
#undef WRITE
    if (oar__is_half(tensor.dtype))
        ((uint16_t *)tensor.data)[index] = narrow(value, tensor.dtype == OAR_FLOAT16 ? 10 : 7);
}

oar_tensor test_tensor_in(oar_arena *arena, test_random *random, oar_dtype dtype, oar_shape shape,
                          double low, double high)
{
    const int64_t count = oar_shape_count(&shape);
    const oar_tensor tensor = {dtype, shape, oar__arena_array(arena, count, oar_dtype_size(dtype))};

    for (int64_t i = 0; tensor.data && i < count; i++) {
        const double value = low < high ? test_uniform(random, low, high) : low;
        test_set_element(tensor, i, oar__is_float(dtype) ? value : round(value));
    }
    return tensor;
}

static bool are_alike(oar_tensor a, oar_tensor b)
{
    return a.dtype == b.dtype && oar_shape_equal(&a.shape, &b.shape);
}

bool test_same_bits(oar_tensor a, oar_tensor b)
{
    return are_alike(a, b) && (bytes_of(a) == 0 || memcmp(a.data, b.data, bytes_of(a)) == 0);
}

double test_error(oar_tensor out, oar_tensor reference)
{
    const int64_t count = oar_shape_count(&reference.shape);
    double difference = 0, norm = 0;

    if (!are_alike(out, reference) || !is_floating(out.dtype) || count == 0)
        return test_same_bits(out, reference) ? 0 : INFINITY;

    for (int64_t i = 0; i < count; i++) {
        const double given = test_element(out, i), expected = test_element(reference, i);
        if (isinf(expected) && given == expected)
            continue;
        difference += (given - expected) * (given - expected);
        norm += expected * expected;
    }
    const double error = sqrt(difference / fmax(norm, 1e-6 * (double)count));
    return isnan(error) ? INFINITY : error;
}
