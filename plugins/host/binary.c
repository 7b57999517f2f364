/* binary: one loop for each kind and type, and a walk that broadcasts. */
#include "walk.h"

#include <math.h>

/* ---- Arithmetic. Integers are computed without a sign, where wrapping around is defined. ---- */

static inline uint64_t divide(int64_t a, int64_t b)
{
    if (b == -1)
        return -(uint64_t)a; /* the lowest integer has no opposite, and dividing would trap */
    return b ? (uint64_t)(a / b) : 0;
}

static inline uint64_t power(int64_t base, int64_t exponent)
{
    /* A negative power is a division, so it rounds toward zero. */
    uint64_t factor = exponent < 0 ? divide(1, base) : (uint64_t)base;
    uint64_t bits = exponent < 0 ? -(uint64_t)exponent : (uint64_t)exponent;
    uint64_t result = 1;

    for (; bits; bits >>= 1, factor *= factor)
        if (bits & 1)
            result *= factor;
    return result;
}

static inline int64_t integer_remainder(int64_t a, int64_t b)
{
    return b == 0 || b == -1 ? 0 : a % b;
}

static inline int64_t integer_mod(int64_t a, int64_t b)
{
    const int64_t rest = integer_remainder(a, b);
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline double real_mod(double a, double b)
{
    const double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

/* A narrower type needs no test of its own width: the bits leave it on the way back. */
static inline uint64_t shift_left(int64_t a, int64_t count)
{
    return count < 0 || count > 63 ? 0 : (uint64_t)a << count;
}

static inline int64_t shift_right(int64_t a, int64_t count)
{
    return a >> (count < 0 || count > 63 ? 63 : count);
}

#define EACH(type, a_at, b_at, formula)                                                            \
    for (int64_t i = 0; i < count; i++) {                                                          \
        const type a = ((const type *)as)[a_at], b = ((const type *)bs)[b_at];                     \
        ((type *)ys)[i] = (type)(formula);                                                         \
    }

/* A host_binary_fn. With the steps spelled out, each of its loops can be vectorised. */
#define BINARY(name, type, formula)                                                                \
    static void name(void *ys, const void *as, int64_t a_step, const void *bs, int64_t b_step,     \
                     int64_t count)                                                                \
    {                                                                                              \
        if (a_step == b_step)                                                                      \
            EACH (type, i, i, formula)                                                             \
                else if (a_step) EACH (type, i, 0, formula) else EACH (type, 0, i, formula)        \
    }

/* In the order of the kinds. */
#define ARITHMETIC_ROWS(name)                                                                      \
    name##_add, name##_sub, name##_mul, name##_div, name##_max, name##_min, name##_pow,            \
        name##_prelu, name##_mod, name##_remainder
#define BITWISE_ROWS(name) name##_and, name##_or, name##_xor, name##_shift_left, name##_shift_right

#define FLOAT_KINDS(name, type, raise)                                                             \
    BINARY(name##_add, type, a + b)                                                                \
    BINARY(name##_sub, type, a - b)                                                                \
    BINARY(name##_mul, type, (a * b))                                                              \
    BINARY(name##_div, type, a / b)                                                                \
    BINARY(name##_max, type, a > b || isnan(a) ? a : b)                                            \
    BINARY(name##_min, type, a < b || isnan(a) ? a : b)                                            \
    BINARY(name##_pow, type, raise(a, b))                                                          \
    BINARY(name##_prelu, type, a < 0 ? a * b : a)                                                  \
    BINARY(name##_mod, type, real_mod(a, b))                                                       \
    BINARY(name##_remainder, type, fmod((double)a, (double)b))                                     \
    static host_binary_fn *const name##_rows[OAR_BINARY_COUNT] = {ARITHMETIC_ROWS(name)};

#define INTEGER_KINDS(name, type)                                                                  \
    BINARY(name##_add, type, (uint64_t)a + (uint64_t)b)                                            \
    BINARY(name##_sub, type, (uint64_t)a - (uint64_t)b)                                            \
    BINARY(name##_mul, type, ((uint64_t)a * (uint64_t)b))                                          \
    BINARY(name##_div, type, divide(a, b))                                                         \
    BINARY(name##_max, type, a > b ? a : b)                                                        \
    BINARY(name##_min, type, a < b ? a : b)                                                        \
    BINARY(name##_pow, type, power(a, b))                                                          \
    BINARY(name##_prelu, type, a > 0 ? (uint64_t)a : (uint64_t)a * (uint64_t)b)                    \
    BINARY(name##_mod, type, integer_mod(a, b))                                                    \
    BINARY(name##_remainder, type, integer_remainder(a, b))                                        \
    BINARY(name##_and, type, (a & b))                                                              \
    BINARY(name##_or, type, a | b)                                                                 \
    BINARY(name##_xor, type, a ^ b)                                                                \
    BINARY(name##_shift_left, type, shift_left(a, b))                                              \
    BINARY(name##_shift_right, type, shift_right(a, b))                                            \
    static host_binary_fn *const name##_rows[OAR_BINARY_COUNT] = {ARITHMETIC_ROWS(name),           \
                                                                  BITWISE_ROWS(name)};

FLOAT_KINDS(float32, float, powf)
FLOAT_KINDS(float64, double, pow)
INTEGER_KINDS(int8, int8_t)
INTEGER_KINDS(uint8, uint8_t)
INTEGER_KINDS(int32, int32_t)
INTEGER_KINDS(int64, int64_t)

static host_binary_fn *const bool_rows[OAR_BINARY_COUNT] = {
    [OAR_BINARY_MAX] = uint8_or, [OAR_BINARY_MIN] = uint8_and, [OAR_BINARY_AND] = uint8_and,
    [OAR_BINARY_OR] = uint8_or,  [OAR_BINARY_XOR] = uint8_xor,
};

host_binary_fn *host_binary_row(int32_t kind, oar_dtype dtype)
{
    static host_binary_fn *const *const rows[HOST_DTYPE_COUNT] = {
        [OAR_FLOAT32] = float32_rows, [OAR_FLOAT64] = float64_rows, [OAR_INT8] = int8_rows,
        [OAR_UINT8] = uint8_rows,     [OAR_INT32] = int32_rows,     [OAR_INT64] = int64_rows,
        [OAR_BOOL] = bool_rows,
    };
    return rows[dtype] ? rows[dtype][kind] : NULL;
}

/* ---- The op ---- */

oar_status host_offer_binary(const oar_request *request, oar_candidate *candidate)
{
#define HOST_X(id, name) #name,
    static const char *const names[] = {OAR_BINARY_KINDS(HOST_X)};
#undef HOST_X
    const int32_t kind = request->nodes[0]->attrs.binary.kind;

    if (!host_binary_row(kind, request->inputs[0]->dtype))
        return host_decline_type(request, names[kind]);
    return host_offer_in_place(request, candidate);
}

typedef struct binary_job {
    host_binary_fn *combine;
    host_tensor y, a, b;
} binary_job;

static void binary_row(const void *context, const int64_t *offsets, const host_loop *row)
{
    const binary_job *job = context;

    job->combine(host_element(&job->y, offsets[HOST_Y]), host_element(&job->a, offsets[HOST_A]),
                 row->steps[HOST_A], host_element(&job->b, offsets[HOST_B]), row->steps[HOST_B],
                 row->size);
}

void host_binary(const host_call *call)
{
    const host_tensor a = host_input(call, 0), b = host_input(call, 1), y = host_output(call, 0);
    const binary_job job = {host_binary_row(call->attrs->binary.kind, y.dtype), y, a, b};

    host_walk_rows(call, host_walk_broadcast(call), binary_row, &job);
}
