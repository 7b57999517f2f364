/* The op set, and the graph as a plugin sees it.
 *
 * The manual's ops.md gives each op's meaning, types and shapes. Here, `?` marks an input that may
 * be NULL. Every shape is concrete and has been checked against the op's rule, every axis is in
 * range and not negative, and no format's quirk is left. A node whose outputs are all empty is
 * never offered, but an input may be empty. No shape depends on data: where a model's does, the
 * core runs the graph up to there, and plans the rest then.
 *
 * The graph is the core's, and read-only. Numbers and meanings here never change. A later minor
 * version may add ops, kinds and types at the ends of their lists, and members that are safe to
 * ignore at the ends of oar_value and oar_node. A new meaning is always a new op or kind, never a
 * new attribute of an old one. The core gives a plugin no node that needs a later version than the
 * plugin's table states. It may still see one beside its own, and must leave that out of its
 * blocks. Take what you know by name, and decline the rest: then a plugin stays right when it is
 * built again with later headers. */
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
    X(CAST, cast)                                                                                  \
    X(COMPARE, compare)                                                                            \
    X(SELECT, select)                                                                              \
    X(QUANTIZE, quantize)                                                                          \
    X(DEQUANTIZE, dequantize)                                                                      \
    X(NORMALIZE, normalize)                                                                        \
    X(CUMSUM, cumsum)                                                                              \
    X(TOP_K, top_k)                                                                                \
    X(PAD, pad)                                                                                    \
    X(GATHER, gather)                                                                              \
    X(SCATTER, scatter)                                                                            \
    X(GRID_SAMPLE, grid_sample)                                                                    \
    X(ROI_ALIGN, roi_align)                                                                        \
    X(SUPPRESS, suppress)                                                                          \
    X(RECURRENT, recurrent)                                                                        \
    X(RANDOM, random)                                                                              \
    X(SNAP, snap)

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
    /* OAR_NO_DTYPE stands for the value's own type. A float32 value may be held as float16, as
     * bfloat16 or, if it has a quantization, as uint8. */
    oar_dtype dtype;
    int32_t layout;
} oar_form;

/* convert(x): x in another form. Each candidate is one step from this one. */
typedef struct oar_convert_attrs {
    oar_form from;
} oar_convert_attrs;

/* ---- Element-wise ops ---- */

/* unary(x), with constants a (`alpha`) and b (`beta`) */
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
    X(SOFTPLUS, softplus)         /* log(1 + exp(x)) */                                            \
    X(TANH, tanh)                                                                                  \
    X(ERF, erf)                                                                                    \
    X(EXP, exp)                                                                                    \
    X(LOG, log)                                                                                    \
    X(SQRT, sqrt)                                                                                  \
    X(RECIPROCAL, reciprocal)                                                                      \
    X(ABS, abs)                                                                                    \
    X(FLOOR, floor)                                                                                \
    X(CEIL, ceil)                                                                                  \
    X(ROUND, round)                                                                                \
    X(SIGN, sign)                                                                                  \
    X(SIN, sin)                                                                                    \
    X(COS, cos)                                                                                    \
    X(TAN, tan)                                                                                    \
    X(ASIN, asin)                                                                                  \
    X(ACOS, acos)                                                                                  \
    X(ATAN, atan)                                                                                  \
    X(SINH, sinh)                                                                                  \
    X(COSH, cosh)                                                                                  \
    X(ASINH, asinh)                                                                                \
    X(ACOSH, acosh)                                                                                \
    X(ATANH, atanh)

#define OAR_X(id, name) OAR_UNARY_##id,
enum { OAR_UNARY_KINDS(OAR_X) OAR_UNARY_COUNT };
#undef OAR_X

typedef struct oar_unary_attrs {
    int32_t kind;
    float alpha, beta;
} oar_unary_attrs;

/* binary(a, b) */
#define OAR_BINARY_KINDS(X)                                                                        \
    X(ADD, add)                                                                                    \
    X(SUB, sub)                                                                                    \
    X(MUL, mul)                                                                                    \
    X(DIV, div)                                                                                    \
    X(MAX, max)                                                                                    \
    X(MIN, min)                                                                                    \
    X(POW, pow)                                                                                    \
    X(PRELU, prelu)                                                                                \
    X(MOD, mod)                                                                                    \
    X(REMAINDER, remainder)                                                                        \
    X(AND, and)                                                                                    \
    X(OR, or)                                                                                      \
    X(XOR, xor)                                                                                    \
    X(SHIFT_LEFT, shift_left)                                                                      \
    X(SHIFT_RIGHT, shift_right)

#define OAR_X(id, name) OAR_BINARY_##id,
enum { OAR_BINARY_KINDS(OAR_X) OAR_BINARY_COUNT };
#undef OAR_X

typedef struct oar_binary_attrs {
    int32_t kind;
} oar_binary_attrs;

/* cast(x) and select(condition, a, b) have no attributes. */

/* compare(a, b) */
#define OAR_COMPARE_KINDS(X)                                                                       \
    X(EQUAL, equal) X(NOT_EQUAL, not_equal) X(LESS, less) X(LESS_EQUAL, less_equal)

#define OAR_X(id, name) OAR_COMPARE_##id,
enum { OAR_COMPARE_KINDS(OAR_X) OAR_COMPARE_COUNT };
#undef OAR_X

typedef struct oar_compare_attrs {
    int32_t kind;
} oar_compare_attrs;

/* quantize(x, scale, zero_point). Its inverse, dequantize(x, scale, zero_point), has no
 * attributes. */
typedef struct oar_quantize_attrs {
    int32_t least, most;
    int32_t rounds_away;
} oar_quantize_attrs;

/* snap(x): a quantize and its dequantize, on float32 */
typedef struct oar_snap_attrs {
    float step, scale;
    int32_t least, most;
    int32_t rounds_away;
} oar_snap_attrs;

/* ---- Products ---- */

/* The operands of conv, conv_transpose and matmul. All four entries exist. */
enum { OAR_PRODUCT_X, OAR_PRODUCT_WEIGHT, OAR_PRODUCT_BIAS, OAR_PRODUCT_RESIDUAL };

/* What follows a product: activation(scale * product + bias + residual). */
typedef struct oar_epilogue {
    float scale;
    oar_unary_attrs activation;
} oar_epilogue;

#define OAR_MAX_SPATIAL 3

/* A window that slides over the axes after the first two; entry 0 is for axis 2. */
typedef struct oar_window {
    int32_t sizes[OAR_MAX_SPATIAL];
    int32_t strides[OAR_MAX_SPATIAL];
    int32_t dilations[OAR_MAX_SPATIAL];
    int32_t pads_begin[OAR_MAX_SPATIAL];
    int32_t pads_end[OAR_MAX_SPATIAL];
} oar_window;

/* conv(x, weight, bias?, residual?)
 * conv_transpose(x, weight, bias?, residual?) */
typedef struct oar_conv_attrs {
    oar_epilogue epilogue;
    oar_window window;
    int32_t groups;
} oar_conv_attrs;

/* matmul(a, b, bias?, residual?) */
typedef struct oar_matmul_attrs {
    oar_epilogue epilogue;
    int32_t transpose_a, transpose_b;
} oar_matmul_attrs;

/* ---- Pooling, reduction and resizing ---- */

#define OAR_POOL_KINDS(X) X(MAX, max) X(AVERAGE, average)

#define OAR_X(id, name) OAR_POOL_##id,
enum { OAR_POOL_KINDS(OAR_X) OAR_POOL_COUNT };
#undef OAR_X

/* pool(x) */
typedef struct oar_pool_attrs {
    int32_t kind;
    oar_window window;
    int32_t count_padding;
    int32_t adaptive;
} oar_pool_attrs;

/* reduce(x) */
#define OAR_REDUCE_KINDS(X) X(SUM, sum) X(MEAN, mean) X(MAX, max) X(MIN, min) X(PRODUCT, product)

#define OAR_X(id, name) OAR_REDUCE_##id,
enum { OAR_REDUCE_KINDS(OAR_X) OAR_REDUCE_COUNT };
#undef OAR_X

typedef struct oar_reduce_attrs {
    int32_t kind;
    uint32_t axes; /* bit i is set where axis i is reduced */
} oar_reduce_attrs;

/* softmax(x), cumsum(x), concat(x...) */
typedef struct oar_axis_attrs {
    int32_t axis;
} oar_axis_attrs;

/* normalize(x, scale?, bias?) */
typedef struct oar_normalize_attrs {
    float epsilon;
    int32_t is_centered;
} oar_normalize_attrs;

/* top_k(x) gives values and positions. */
typedef struct oar_top_k_attrs {
    int32_t axis;
    int32_t takes_smallest;
} oar_top_k_attrs;

#define OAR_RESIZE_KINDS(X) X(NEAREST, nearest) X(LINEAR, linear)

#define OAR_X(id, name) OAR_RESIZE_##id,
enum { OAR_RESIZE_KINDS(OAR_X) OAR_RESIZE_COUNT };
#undef OAR_X

/* resize(x) */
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

#define OAR_SAMPLE_KINDS(X) X(NEAREST, nearest) X(LINEAR, linear) X(CUBIC, cubic)

#define OAR_X(id, name) OAR_SAMPLE_##id,
enum { OAR_SAMPLE_KINDS(OAR_X) OAR_SAMPLE_COUNT };
#undef OAR_X

enum { OAR_OUTSIDE_ZEROS, OAR_OUTSIDE_BORDER, OAR_OUTSIDE_REFLECTION };

/* grid_sample(x, grid) */
typedef struct oar_grid_sample_attrs {
    int32_t kind;
    int32_t outside;
    int32_t aligns_corners;
    int32_t rounds_away;
} oar_grid_sample_attrs;

/* ---- Detection ---- */

/* roi_align(x, boxes, images) */
typedef struct oar_roi_align_attrs {
    int32_t kind; /* of pooling */
    int32_t samples;
    int32_t is_aligned;
    float scale;
} oar_roi_align_attrs;

#define OAR_SUPPRESS_KINDS(X)                                                                      \
    X(GREEDY, greedy)                                                                              \
    X(MATRIX_LINEAR, matrix_linear)                                                                \
    X(MATRIX_GAUSSIAN, matrix_gaussian)

#define OAR_X(id, name) OAR_SUPPRESS_##id,
enum { OAR_SUPPRESS_KINDS(OAR_X) OAR_SUPPRESS_COUNT };
#undef OAR_X

/* suppress(boxes, scores) gives scores and positions. */
typedef struct oar_suppress_attrs {
    int32_t kind;
    int32_t candidate_limit;
    float score_threshold, threshold;
    float side_offset, eta, sigma;
} oar_suppress_attrs;

/* ---- Recurrence ---- */

#define OAR_RECURRENT_KINDS(X) X(PLAIN, plain) X(GRU, gru) X(LSTM, lstm)

#define OAR_X(id, name) OAR_RECURRENT_##id,
enum { OAR_RECURRENT_KINDS(OAR_X) OAR_RECURRENT_COUNT };
#undef OAR_X

/* The operands of recurrent, for N sequences, H hidden units and 1, 3 or 4 gates. */
enum {
    OAR_RECURRENT_X,         /* [rows, gates * H]: the input, already projected */
    OAR_RECURRENT_WEIGHT,    /* [gates * H, H] */
    OAR_RECURRENT_STARTS,    /* [N] of int64 */
    OAR_RECURRENT_LENGTHS,   /* [N] of int64 */
    OAR_RECURRENT_BIAS,      /* [gates * H]; this and the rest may be NULL, for zeros */
    OAR_RECURRENT_FIRST_H,   /* [N, H] */
    OAR_RECURRENT_FIRST_C,   /* [N, H] */
    OAR_RECURRENT_PEEPHOLES, /* [3 * H] */
    OAR_RECURRENT_OPERANDS
};

/* recurrent(x, weight, starts, lengths, bias?, first_h?, first_c?, peepholes?) gives h for each row
 * and the last h of each sequence; an LSTM then gives the same two for c. */
typedef struct oar_recurrent_attrs {
    int32_t kind;
    int32_t row_step;
    int32_t is_reversed; /* each sequence runs from its last step to its first */
    int32_t resets_product;
    float clip; /* counts only if it is above 0 */
    oar_unary_attrs gate, candidate, state;
} oar_recurrent_attrs;

/* ---- Chance ---- */

/* random(state): element i is oar_random_number(oar_random_key(state[0], state[1], stream), i). */
typedef struct oar_random_attrs {
    int64_t stream;
} oar_random_attrs;

/* Number `position` of the SplitMix64 sequence that starts at `key`. */
static inline uint64_t oar_random_bits(uint64_t key, uint64_t position)
{
    uint64_t bits = key + (position + 1) * UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline uint64_t oar_random_key(uint64_t seed, uint64_t step, uint64_t stream)
{
    return oar_random_bits(oar_random_bits(oar_random_bits(0, seed), step), stream);
}

static inline float oar_random_number(uint64_t key, uint64_t position)
{
    return (float)(oar_random_bits(key, position) >> 40) / (float)(1 << 24);
}

/* ---- Moving data, of any type ---- */

/* reshape(x) and expand(x) have no attributes. */

/* transpose(x) */
typedef struct oar_transpose_attrs {
    int32_t order[OAR_MAX_RANK];
} oar_transpose_attrs;

/* slice(x) */
typedef struct oar_slice_attrs {
    int64_t starts[OAR_MAX_RANK];
    int64_t steps[OAR_MAX_RANK];
} oar_slice_attrs;

/* pad(x) */
typedef struct oar_pad_attrs {
    int32_t begins[OAR_MAX_RANK];
    double value;
} oar_pad_attrs;

/* gather(x, indices) */
typedef struct oar_gather_attrs {
    int32_t axis;
    int32_t forbids_negative; /* such an index is then out of range */
} oar_gather_attrs;

#define OAR_SCATTER_KINDS(X) X(REPLACE, replace) X(ADD, add) X(MUL, mul) X(MAX, max) X(MIN, min)

#define OAR_X(id, name) OAR_SCATTER_##id,
enum { OAR_SCATTER_KINDS(OAR_X) OAR_SCATTER_COUNT };
#undef OAR_X

/* scatter(x, indices, updates) */
typedef struct oar_scatter_attrs {
    int32_t kind;
    int32_t axis;
} oar_scatter_attrs;

/* ---- The graph ---- */

/* Entries that an op does not use, such as those past a tensor's rank, are zero. It has 128 bytes
 * in every version. */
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
    oar_axis_attrs softmax, cumsum, concat;
    oar_gather_attrs gather;
    oar_resize_attrs resize;
    oar_transpose_attrs transpose;
    oar_slice_attrs slice;
    oar_compare_attrs compare;
    oar_quantize_attrs quantize;
    oar_normalize_attrs normalize;
    oar_top_k_attrs top_k;
    oar_pad_attrs pad;
    oar_scatter_attrs scatter;
    oar_grid_sample_attrs grid_sample;
    oar_roi_align_attrs roi_align;
    oar_suppress_attrs suppress;
    oar_recurrent_attrs recurrent;
    oar_random_attrs random;
    oar_snap_attrs snap;
} oar_attrs;

typedef struct oar_node oar_node;

/* A tensor of the graph, assigned once. Values and nodes are known by their addresses, so a copy of
 * one is no use to the core. */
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

    /* The model has rounded these float32 numbers to 8 bits already, so integers lose nothing:
     * - with a `quantization`, that holds each of them exactly;
     * - without one, they are whole numbers, and span at most 255 together with 0;
     * - in a constant that is a product's weight, those of each output channel are such whole
     *   numbers times a step of the channel's own. */
    uint8_t is_quantized;
    oar_quantization quantization; /* from the model, or else from the plan that is followed */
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
