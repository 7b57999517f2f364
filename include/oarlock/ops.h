/* The op set, and the graph as a plugin sees it.
 *
 * Every shape is concrete and has been checked against the op's rule, every axis is in range and
 * not negative, and no format's quirk is left. The comments here give each op's meaning on plain
 * row-major tensors; `?` marks an operand that may be NULL. A node whose outputs are all empty is
 * never offered, but an input may be empty. */
#ifndef OARLOCK_OPS_H
#define OARLOCK_OPS_H

#include <oarlock/types.h>

#define OAR_OPS(X)                                                                                 \
    X(CONVERT, convert)                                                                            \
    X(CONV, conv)                                                                                  \
    X(CONV_TRANSPOSE, conv_transpose)                                                              \
    X(MATMUL, matmul)                                                                              \
    X(POOL, pool)                                                                                  \
    X(UNARY, unary)                                                                                \
    X(BINARY, binary)                                                                              \
    X(REDUCE, reduce)                                                                              \
    X(SOFTMAX, softmax)                                                                            \
    X(RESIZE, resize)                                                                              \
    X(CONCAT, concat)                                                                              \
    X(RESHAPE, reshape)                                                                            \
    X(TRANSPOSE, transpose)                                                                        \
    X(SLICE, slice)                                                                                \
    X(EXPAND, expand)                                                                              \
    X(CAST, cast)

typedef int32_t oar_op;
#define OAR_X(id, name) OAR_OP_##id,
enum { OAR_OPS(OAR_X) OAR_OP_COUNT };
#undef OAR_X

/* ---- Forms: how a tensor is held ---- */

enum {
    OAR_MEMORY_HOST,  /* the process's own */
    OAR_MEMORY_DEVICE /* that of the device which is being asked */
};

enum {
    OAR_LAYOUT_NCHW,   /* row-major, at any rank */
    OAR_LAYOUT_NHWC,   /* row-major with axis 1 moved to the end; the same as nchw below rank 3 */
    OAR_LAYOUT_PRIVATE /* this and higher numbers belong to a plugin, and to its device's memory */
};

/* All zeros is the plain form: host memory, the value's own type, row-major. */
typedef struct oar_form {
    int32_t memory;
    oar_dtype dtype; /* OAR_NO_DTYPE stands for the value's own type */
    int32_t layout;
} oar_form;

/* convert(x): x in another form, within one memory. The plugin answers with one candidate for
 * each form that it can make out of `from` in one step. */
typedef struct oar_convert_attrs {
    oar_form from;
} oar_convert_attrs;

/* ---- Element-wise ops ---- */

/* unary(x): a function of each element, with constants a (`alpha`) and b (`beta`). A NaN stays a
 * NaN on the reference plugin; other places may lose it in relu and clip. */
#define OAR_UNARY_KINDS(X)                                                                         \
    X(IDENTITY, identity)         /* x */                                                          \
    X(LINEAR, linear)             /* a x + b */                                                    \
    X(RELU, relu)                 /* max(x, 0) */                                                  \
    X(LEAKY_RELU, leaky_relu)     /* x < 0 ? a x : x */                                            \
    X(CLIP, clip)                 /* min(max(x, a), b) */                                          \
    X(SIGMOID, sigmoid)           /* 1 / (1 + exp(-x)) */                                          \
    X(HARD_SIGMOID, hard_sigmoid) /* min(max(a x + b, 0), 1) */                                    \
    X(SWISH, swish)               /* x sigmoid(a x) */                                             \
    X(HARD_SWISH, hard_swish)     /* x min(max(a x + b, 0), 1) */                                  \
    X(GELU, gelu)                 /* x (1 + erf(x / sqrt(2))) / 2 */                               \
    X(GELU_TANH, gelu_tanh)       /* x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2 */          \
    X(ELU, elu)                   /* x < 0 ? a (exp(x) - 1) : x */                                 \
    X(SOFTPLUS, softplus)         /* log(1 + exp(x)), without overflow */                          \
    X(TANH, tanh)                                                                                  \
    X(ERF, erf)                                                                                    \
    X(EXP, exp)                                                                                    \
    X(LOG, log)                                                                                    \
    X(SQRT, sqrt)                                                                                  \
    X(RECIPROCAL, reciprocal)                                                                      \
    X(ABS, abs)                                                                                    \
    X(FLOOR, floor)                                                                                \
    X(CEIL, ceil)

#define OAR_X(id, name) OAR_UNARY_##id,
enum { OAR_UNARY_KINDS(OAR_X) OAR_UNARY_COUNT };
#undef OAR_X

typedef struct oar_unary_attrs {
    int32_t kind;
    float alpha, beta;
} oar_unary_attrs;

/* binary(a, b): a, b and the result have one rank and one type. An operand repeats along each
 * axis where its size is 1. Integers wrap around. */
#define OAR_BINARY_KINDS(X)                                                                        \
    X(ADD, add)                                                                                    \
    X(SUB, sub)                                                                                    \
    X(MUL, mul)                                                                                    \
    X(DIV, div) /* integers round toward zero, and division by zero gives 0 */                     \
    X(MAX, max)                                                                                    \
    X(MIN, min)                                                                                    \
    X(POW, pow)                                                                                    \
    X(PRELU, prelu) /* a < 0 ? a b : a */

#define OAR_X(id, name) OAR_BINARY_##id,
enum { OAR_BINARY_KINDS(OAR_X) OAR_BINARY_COUNT };
#undef OAR_X

typedef struct oar_binary_attrs {
    int32_t kind;
} oar_binary_attrs;

/* cast(x): x as the output's type. Floats become integers toward zero, saturating, with 0 for
 * NaN; integers wrap; anything but zero is true. */

/* ---- Products ---- */

/* The operands of conv, conv_transpose and matmul. All four entries exist. */
enum { OAR_PRODUCT_X, OAR_PRODUCT_WEIGHT, OAR_PRODUCT_BIAS, OAR_PRODUCT_RESIDUAL };

/* What follows a product: activation(scale * product + bias + residual).
 * The bias has rank 1, with one number per output channel (for matmul, per column). The residual
 * has the output's shape. Sums are kept in at least 32 bits. */
typedef struct oar_epilogue {
    float scale;
    oar_unary_attrs activation;
} oar_epilogue;

#define OAR_MAX_SPATIAL 3

/* A window that slides over the axes after the first two; entry 0 is for axis 2. Tap k of output
 * position i lies at i * stride + k * dilation - pad_begin. Pads are not negative. */
typedef struct oar_window {
    int32_t sizes[OAR_MAX_SPATIAL];
    int32_t strides[OAR_MAX_SPATIAL];
    int32_t dilations[OAR_MAX_SPATIAL];
    int32_t pads_begin[OAR_MAX_SPATIAL];
    int32_t pads_end[OAR_MAX_SPATIAL];
} oar_window;

/* conv(x [N, C, spatial...], weight [M, C / groups, window...], bias?, residual?): zeros lie
 * outside x.
 *
 * conv_transpose(x [N, C, spatial...], weight [C, M / groups, window...], bias?, residual?): tap k
 * of *input* position i is added to output position i * stride + k * dilation - pad_begin, if the
 * output has one. The output's size is (in - 1) * stride + (size - 1) * dilation + 1 - both pads.
 * Here alone a pad may be negative: it adds positions that no tap reaches. */
typedef struct oar_conv_attrs {
    oar_epilogue epilogue;
    oar_window window;
    int32_t groups;
} oar_conv_attrs;

/* matmul(a [batch..., M, K], b [batch..., K, N], bias?, residual?): a and b have one rank, at
 * least 2, and their batch axes broadcast. A transposed operand has its last two axes swapped. */
typedef struct oar_matmul_attrs {
    oar_epilogue epilogue;
    int32_t transpose_a, transpose_b;
} oar_matmul_attrs;

/* ---- Pooling, reduction and resizing ---- */

#define OAR_POOL_KINDS(X) X(MAX, max) X(AVERAGE, average)

#define OAR_X(id, name) OAR_POOL_##id,
enum { OAR_POOL_KINDS(OAR_X) OAR_POOL_COUNT };
#undef OAR_X

/* pool(x [N, C, spatial...]): the largest or the average of the taps that lie in x.
 *
 * The output's shape says how many windows there are; the last may reach past the end padding.
 * An average divides by the number of taps in x or, with `count_padding`, in x and its padding. A
 * window with no tap in x gives -FLT_MAX, or an average of 0. Global pooling is a window of x's
 * size. With `adaptive` the window is unused, and position i of `out` covers
 * floor(i * in / out) up to, but without, ceil((i + 1) * in / out). */
typedef struct oar_pool_attrs {
    int32_t kind;
    oar_window window;
    int32_t count_padding;
    int32_t adaptive;
} oar_pool_attrs;

/* reduce(x): the reduced axes stay, with size 1. No elements give the kind's neutral value (for
 * max and min, an infinity or the integer type's bound), and a mean of NaN. */
#define OAR_REDUCE_KINDS(X) X(SUM, sum) X(MEAN, mean) X(MAX, max) X(MIN, min) X(PRODUCT, product)

#define OAR_X(id, name) OAR_REDUCE_##id,
enum { OAR_REDUCE_KINDS(OAR_X) OAR_REDUCE_COUNT };
#undef OAR_X

typedef struct oar_reduce_attrs {
    int32_t kind;
    uint32_t axes; /* bit i is set where axis i is reduced */
} oar_reduce_attrs;

/* softmax(x): exp(x) over its sum along the axis.
 * concat(x...): the operands joined along the axis. */
typedef struct oar_axis_attrs {
    int32_t axis;
} oar_axis_attrs;

#define OAR_RESIZE_KINDS(X) X(NEAREST, nearest) X(LINEAR, linear)

#define OAR_X(id, name) OAR_RESIZE_##id,
enum { OAR_RESIZE_KINDS(OAR_X) OAR_RESIZE_COUNT };
#undef OAR_X

/* resize(x [N, C, spatial...]): each output position reads x at oar_resize_source. Nearest takes
 * the element at its floor, and linear mixes that one with the next by the fraction. Half-pixel
 * linear resizing, for example, has step in / out, center 0.5 and offset -0.5. */
typedef struct oar_resize_attrs {
    int32_t kind;
    float steps[OAR_MAX_SPATIAL];
    float center, offset;
} oar_resize_attrs;

/* Where `position` lies in an input of `size` elements. The product is rounded before the sum. */
static inline float oar_resize_source(const oar_resize_attrs *resize, int32_t spatial_axis,
                                      int64_t position, int64_t size)
{
    const volatile float scaled = resize->steps[spatial_axis] * ((float)position + resize->center);
    const float source = scaled + resize->offset;
    const float last = (float)(size - 1);
    return source < 0 ? 0 : source > last ? last : source;
}

/* ---- Moving data, of any type ---- */

/* reshape(x): the same elements in the same row-major order.
 * expand(x): x, of the output's rank, repeated along each axis where its size is 1. */

/* transpose(x): the output's axis i is x's axis order[i]. */
typedef struct oar_transpose_attrs {
    int32_t order[OAR_MAX_RANK];
} oar_transpose_attrs;

/* slice(x): along each axis, position i is x's start + i * step. A step may be negative. */
typedef struct oar_slice_attrs {
    int64_t starts[OAR_MAX_RANK];
    int64_t steps[OAR_MAX_RANK];
} oar_slice_attrs;

/* ---- The graph ---- */

/* Entries that an op does not use, such as those past a tensor's rank, are zero. */
typedef union oar_attrs {
    uint8_t bytes[128];
    oar_convert_attrs convert;
    oar_epilogue epilogue; /* of any product */
    oar_conv_attrs conv;   /* conv and conv_transpose */
    oar_matmul_attrs matmul;
    oar_pool_attrs pool;
    oar_unary_attrs unary;
    oar_binary_attrs binary;
    oar_reduce_attrs reduce;
    oar_axis_attrs softmax, concat;
    oar_resize_attrs resize;
    oar_transpose_attrs transpose;
    oar_slice_attrs slice;
} oar_attrs;

typedef struct oar_node oar_node;

/* A tensor of the graph, assigned once. */
typedef struct oar_value {
    uint32_t size; /* of this struct */
    oar_dtype dtype;
    oar_shape shape;
    const char *name;         /* for messages; not unique */
    const oar_node *producer; /* NULL for inputs and constants */
    const oar_node *const *readers;
    uint32_t reader_count; /* a node that reads it twice is listed twice */
    uint8_t is_constant;
    uint8_t is_output; /* the application reads it: a model output, or a fetched tensor */
} oar_value;

struct oar_node {
    uint32_t size; /* of this struct */
    oar_op op;
    const char *name; /* for messages; not unique */
    const oar_value *const *inputs;
    const oar_value *const *outputs;
    uint32_t input_count, output_count;
    oar_attrs attrs;
};

#endif
