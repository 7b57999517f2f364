/* unary, whose functions are also the activations of the products. */
#include "host.h"

#include <tgmath.h>

typedef void row_fn(void *ys, const void *xs, int64_t count, float alpha, float beta);

/* One loop for each kind and type, so that the compiler can vectorise it. */
#define ROW(name, type, formula)                                                                   \
    static void name(void *ys, const void *xs, int64_t count, float alpha, float beta)             \
    {                                                                                              \
        typedef type real;                                                                         \
        const real a = alpha, b = beta;                                                            \
        (void)a, (void)b;                                                                          \
        for (int64_t i = 0; i < count; i++) {                                                      \
            const real x = ((const real *)xs)[i];                                                  \
            ((real *)ys)[i] = (formula);                                                           \
        }                                                                                          \
    }

/* A formula computes in the type of x, which it knows as `real`. */
#define UNARY(name, formula)                                                                       \
    ROW(name##_float32, float, formula) ROW(name##_float64, double, formula)

#define SIGMOID(x) (1 / (1 + exp(-(x))))
#define ROOT_OF_8_OVER_PI (2 * M_2_SQRTPI * M_SQRT1_2)

UNARY(identity, x)
UNARY(linear, (a * x) + b)
UNARY(relu, HOST_AT_LEAST(x, 0))
UNARY(leaky_relu, x < 0 ? a * x : x)
UNARY(clip, HOST_CLIP(x, a, b))
UNARY(sigmoid, SIGMOID(x))
UNARY(hard_sigmoid, HOST_CLIP((a * x) + b, 0, 1))
UNARY(swish, (x * SIGMOID(a * x)))
UNARY(hard_swish, (x * HOST_CLIP(a * x + b, 0, 1)))
/* Both forms of gelu avoid 1 + erf and 1 + tanh, which lose every digit far below zero. */
UNARY(gelu, (x / 2 * erfc(-x * (real)M_SQRT1_2)))
UNARY(gelu_tanh, (x * SIGMOID((real)ROOT_OF_8_OVER_PI * (x + (real)0.044715 * x * x * x))))
UNARY(elu, x < 0 ? a * expm1(x) : x)
UNARY(softplus, HOST_AT_LEAST(x, 0) + log1p(exp(-fabs(x))))
UNARY(tanh, tanh(x))
UNARY(erf, erf(x))
UNARY(exp, exp(x))
UNARY(log, log(x))
UNARY(sqrt, sqrt(x))
UNARY(reciprocal, 1 / x)
UNARY(abs, fabs(x))
UNARY(floor, floor(x))
UNARY(ceil, ceil(x))
UNARY(round, rint(x))
UNARY(sign, x > 0 ? 1 : x < 0 ? -1 : x)
UNARY(sin, sin(x))
UNARY(cos, cos(x))
UNARY(tan, tan(x))
UNARY(asin, asin(x))
UNARY(acos, acos(x))
UNARY(atan, atan(x))
UNARY(sinh, sinh(x))
UNARY(cosh, cosh(x))
UNARY(asinh, asinh(x))
UNARY(acosh, acosh(x))
UNARY(atanh, atanh(x))

void host_unary_row(const oar_unary_attrs *function, oar_dtype dtype, void *y, const void *x,
                    int64_t count)
{
#define HOST_X(id, name) {name##_float32, name##_float64},
    static row_fn *const rows[][2] = {OAR_UNARY_KINDS(HOST_X)};
#undef HOST_X

    rows[function->kind][dtype == OAR_FLOAT64](y, x, count, function->alpha, function->beta);
}

static void unary_elements(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const host_call *call = context;
    const host_tensor x = host_input(call, 0), y = host_output(call, 0);

    host_unary_row(&call->attrs->unary, x.dtype, host_element(&y, begin), host_element(&x, begin),
                   end - begin);
}

void host_unary(const host_call *call)
{
    host_parallel(call, oar_shape_count(host_output(call, 0).shape), 1, unary_elements,
                  (void *)call);
}
