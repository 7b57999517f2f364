/* unary, whose functions are also the activations of the products. */
#include "host.h"

#include <math.h>

/* Unlike fminf and fmaxf, these keep a NaN in `x`. */
static inline float at_least(float x, float low)
{
    return x < low ? low : x;
}

static inline float clip(float x, float low, float high)
{
    const float raised = at_least(x, low);
    return raised > high ? high : raised;
}

static inline float sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

/* Both forms of gelu avoid 1 + erf and 1 + tanh, which lose every digit far below zero. */
static inline float gelu(float x)
{
    return 0.5f * x * erfcf(-x * (float)M_SQRT1_2);
}

static inline float gelu_tanh(float x)
{
    const float root_of_2_over_pi = (float)(M_2_SQRTPI * M_SQRT1_2);
    return x * sigmoid(2 * root_of_2_over_pi * (x + 0.044715f * x * x * x));
}

typedef void row_fn(float *ys, const float *xs, int64_t count, float a, float b);

/* One loop for each kind, so that the compiler can vectorise it. */
#define UNARY(name, formula)                                                                       \
    static void name##_row(float *ys, const float *xs, int64_t count, float a, float b)            \
    {                                                                                              \
        (void)a, (void)b;                                                                          \
        for (int64_t i = 0; i < count; i++) {                                                      \
            const float x = xs[i];                                                                 \
            ys[i] = (formula);                                                                     \
        }                                                                                          \
    }

UNARY(identity, x)
UNARY(linear, (a * x) + b)
UNARY(relu, at_least(x, 0))
UNARY(leaky_relu, x < 0 ? a * x : x)
UNARY(clip, clip(x, a, b))
UNARY(sigmoid, sigmoid(x))
UNARY(hard_sigmoid, clip((a * x) + b, 0, 1))
UNARY(swish, (x * sigmoid(a * x)))
UNARY(hard_swish, (x * clip(a * x + b, 0, 1)))
UNARY(gelu, gelu(x))
UNARY(gelu_tanh, gelu_tanh(x))
UNARY(elu, x < 0 ? a * expm1f(x) : x)
UNARY(softplus, at_least(x, 0) + log1pf(expf(-fabsf(x))))
UNARY(tanh, tanhf(x))
UNARY(erf, erff(x))
UNARY(exp, expf(x))
UNARY(log, logf(x))
UNARY(sqrt, sqrtf(x))
UNARY(reciprocal, 1 / x)
UNARY(abs, fabsf(x))
UNARY(floor, floorf(x))
UNARY(ceil, ceilf(x))

#define HOST_X(id, name) name##_row,
static row_fn *const rows[] = {OAR_UNARY_KINDS(HOST_X)};
#undef HOST_X

void host_unary_row(const oar_unary_attrs *function, float *y, const float *x, int64_t count)
{
    rows[function->kind](y, x, count, function->alpha, function->beta);
}

static void unary_elements(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const host_call *call = context;
    const float *x = host_input(call, 0).data;
    float *y = host_output(call, 0).data;

    host_unary_row(&call->attrs->unary, y + begin, x + begin, end - begin);
}

void host_unary(const host_call *call)
{
    host_parallel(call, oar_shape_count(host_output(call, 0).shape), 1, unary_elements,
                  (void *)call);
}
