/* The op set, and the graph as a plugin sees it.
 *
 * Every shape is concrete and has been checked against the op's rule, every axis is in range and
 * not negative, and no format's quirk is left. The comments here give each op's meaning on plain
 * row-major tensors; `?` marks an operand that may be NULL. A node whose outputs are all empty is
 * never offered, but an input may be empty. No shape depends on data: where a model's does, the
 * core runs the graph up to there, and plans the rest then.
 *
 * The graph is the core's, and read-only. Numbers and meanings here never change. A later minor
 * version may add ops, kinds and types at the ends of their lists, and members at the ends of
 * oar_value, oar_node and the attributes, where zero keeps the old meaning. The core gives a plugin
 * no node that needs a later version than the plugin's table states. It may still see one beside
 * its own, and must leave that out of its blocks. Take what you know by name, and decline the rest:
 * then a plugin stays right when it is built again with later headers. */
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

/* convert(x): x in another form, within one memory. The plugin answers with one candidate for
 * each form that it can make out of `from` in one step. The answer holds for every tensor of that
 * type and shape which has a quantization, or which has none. */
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
    X(CEIL, ceil)                                                                                  \
    X(ROUND, round) /* a half goes to the even neighbour */                                        \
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

/* binary(a, b): a, b and the result have one rank and one type. An operand repeats along each
 * axis where its size is 1. Integers wrap around, and a negative power of one rounds toward
 * zero. */
#define OAR_BINARY_KINDS(X)                                                                        \
    X(ADD, add)                                                                                    \
    X(SUB, sub)                                                                                    \
    X(MUL, mul)                                                                                    \
    X(DIV, div) /* integers round toward zero, and division by zero gives 0 */                     \
    X(MAX, max)                                                                                    \
    X(MIN, min)                                                                                    \
    X(POW, pow)                                                                                    \
    X(PRELU, prelu)         /* a < 0 ? a b : a */                                                  \
    X(MOD, mod)             /* has the sign of b; for integers, b = 0 gives 0 */                   \
    X(REMAINDER, remainder) /* has the sign of a, as with fmod and % */                            \
    X(AND, and)             /* these three are bitwise, on integers and bool */                    \
    X(OR, or)                                                                                      \
    X(XOR, xor)                                                                                    \
    X(SHIFT_LEFT, shift_left)   /* a count outside the type's width shifts every bit out */        \
    X(SHIFT_RIGHT, shift_right) /* the same; a sign is kept */

#define OAR_X(id, name) OAR_BINARY_##id,
enum { OAR_BINARY_KINDS(OAR_X) OAR_BINARY_COUNT };
#undef OAR_X

typedef struct oar_binary_attrs {
    int32_t kind;
} oar_binary_attrs;

/* cast(x): x as the output's type. Floats become integers toward zero, saturating, with 0 for
 * NaN; integers wrap; anything but zero is true. */

/* compare(a, b): a bool for each pair, broadcast as in binary. A NaN is unequal to everything.
 *
 * select(condition, a, b): a where the bool condition is true, else b. All three broadcast. */
#define OAR_COMPARE_KINDS(X)                                                                       \
    X(EQUAL, equal) X(NOT_EQUAL, not_equal) X(LESS, less) X(LESS_EQUAL, less_equal)

#define OAR_X(id, name) OAR_COMPARE_##id,
enum { OAR_COMPARE_KINDS(OAR_X) OAR_COMPARE_COUNT };
#undef OAR_X

typedef struct oar_compare_attrs {
    int32_t kind;
} oar_compare_attrs;

/* quantize(x, scale, zero_point): round(x / scale) + zero_point, kept from `least` to `most`. A
 * half goes to the even neighbour or, with `rounds_away`, away from zero. A NaN counts as 0.
 *
 * dequantize(x, scale, zero_point): (x - zero_point) * scale.
 *
 * The real numbers and the scale are float32; the others are int8, uint8 or int32, all of one
 * type. The scale and the zero point have one shape, of x's rank, that broadcasts to x's. */
typedef struct oar_quantize_attrs {
    int32_t least, most;
    int32_t rounds_away;
} oar_quantize_attrs;

/* snap(x): scale * round(x / step), with that integer kept from `least` to `most`; halves and NaN
 * go as in quantize. It stands for a quantize and the dequantize that reads it, so both x and the
 * result are float32, and the result `is_quantized`. */
typedef struct oar_snap_attrs {
    float step, scale;
    int32_t least, most; /* least <= 0 <= most, and they are at most 255 apart */
    int32_t rounds_away;
} oar_snap_attrs;

/* ---- Products ---- */

/* The operands of conv, conv_transpose and matmul. All four entries exist. */
enum { OAR_PRODUCT_X, OAR_PRODUCT_WEIGHT, OAR_PRODUCT_BIAS, OAR_PRODUCT_RESIDUAL };

/* What follows a product: activation(scale * product + bias + residual).
 * The bias has rank 1, with one number per output channel (for matmul, per column). The residual
 * has the output's shape. Sums are kept in at least 32 bits. On int32, conv and matmul wrap around,
 * and have neither a scale nor an activation. */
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
 * window with no tap in x gives -FLT_MAX, cast to its type, or an average of 0. Global pooling is a
 * window of x's size. With `adaptive` the window is unused, and position i of `out` covers
 * floor(i * in / out) up to, but without, ceil((i + 1) * in / out). */
typedef struct oar_pool_attrs {
    int32_t kind;
    oar_window window;
    int32_t count_padding;
    int32_t adaptive;
} oar_pool_attrs;

/* reduce(x): the reduced axes stay, with size 1. No elements give the kind's neutral value (for
 * max and min, an infinity or the integer type's bound), and a mean of NaN, or 0 for integers,
 * whose mean rounds toward zero. */
#define OAR_REDUCE_KINDS(X) X(SUM, sum) X(MEAN, mean) X(MAX, max) X(MIN, min) X(PRODUCT, product)

#define OAR_X(id, name) OAR_REDUCE_##id,
enum { OAR_REDUCE_KINDS(OAR_X) OAR_REDUCE_COUNT };
#undef OAR_X

typedef struct oar_reduce_attrs {
    int32_t kind;
    uint32_t axes; /* bit i is set where axis i is reduced */
} oar_reduce_attrs;

/* softmax(x): exp(x) over its sum along the axis.
 * cumsum(x): the sum along the axis, up to and with each element.
 * concat(x...): the operands joined along the axis. */
typedef struct oar_axis_attrs {
    int32_t axis;
} oar_axis_attrs;

/* normalize(x, scale?, bias?): along the last axis, d / sqrt(mean(d^2) + epsilon) * scale + bias,
 * where d is x - mean(x) if `is_centered`, else x. The scale and the bias have rank 1. */
typedef struct oar_normalize_attrs {
    float epsilon;
    int32_t is_centered;
} oar_normalize_attrs;

/* top_k(x) gives values, and their int64 positions: along the axis, as many as the outputs hold,
 * from the largest down or the smallest up. Equal values keep their order; a NaN is the largest. */
typedef struct oar_top_k_attrs {
    int32_t axis;
    int32_t takes_smallest;
} oar_top_k_attrs;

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

#define OAR_SAMPLE_KINDS(X) X(NEAREST, nearest) X(LINEAR, linear) X(CUBIC, cubic)

#define OAR_X(id, name) OAR_SAMPLE_##id,
enum { OAR_SAMPLE_KINDS(OAR_X) OAR_SAMPLE_COUNT };
#undef OAR_X

enum { OAR_OUTSIDE_ZEROS, OAR_OUTSIDE_BORDER, OAR_OUTSIDE_REFLECTION };

/* grid_sample(x [N, C, spatial...], grid [N, output's spatial..., axes]): x at the grid's points,
 * whose coordinates start with that of the *last* axis. -1 and 1 are the centres of the first and
 * last elements with `aligns_corners`, and else their outer edges, which reflection mirrors at.
 * Nearest rounds the point, a half to the even neighbour, before `outside` applies. With
 * `rounds_away` it rounds afterwards, a half away from zero. Cubic is Keys' kernel with a = -0.75,
 * and `outside` applies to each of its taps. A point that is not finite gives 0. */
typedef struct oar_grid_sample_attrs {
    int32_t kind;
    int32_t outside;
    int32_t aligns_corners;
    int32_t rounds_away;
} oar_grid_sample_attrs;

/* ---- Detection ---- */

/* roi_align(x [N, C, H, W], boxes [R, 4], images [R] of int64) gives [R, C, rows, columns].
 *
 * A box is x1, y1, x2, y2 in the image that `images` names. Each coordinate is multiplied by
 * `scale` and, if `is_aligned`, lowered by 0.5; if not, a side is at least 1. The box is cut into
 * the output's bins, and each bin into `samples` parts a side (0: its size, rounded up). The
 * parts' centres are read bilinearly, as 0 if they are before -1 or past the size, and else moved
 * inside. A bin is their average or, for OAR_POOL_MAX, the largest weighted corner of any. It is 0
 * if it has no parts, or if the box is not finite. An image that does not exist fails the run with
 * OAR_BAD_ARGUMENT. */
typedef struct oar_roi_align_attrs {
    int32_t kind; /* of pooling */
    int32_t samples;
    int32_t is_aligned;
    float scale;
} oar_roi_align_attrs;

/* With o a box's overlap with a better one, and m the most that the better one has with any before
 * it, a matrix kind multiplies the box's score by the least of 1 and these: */
#define OAR_SUPPRESS_KINDS(X)                                                                      \
    X(GREEDY, greedy)                                                                              \
    X(MATRIX_LINEAR, matrix_linear)     /* (1 - o) / (1 - m) */                                    \
    X(MATRIX_GAUSSIAN, matrix_gaussian) /* exp((m^2 - o^2) sigma) */

#define OAR_X(id, name) OAR_SUPPRESS_##id,
enum { OAR_SUPPRESS_KINDS(OAR_X) OAR_SUPPRESS_COUNT };
#undef OAR_X

/* suppress(boxes [N, M, 4], scores [N, C, M]) gives scores, and int64 positions among the M, both
 * [N, C, K]: the first K boxes that survive, and after them -infinity and -1.
 *
 * For each image and class, the candidates are the best `candidate_limit` boxes that score above
 * `score_threshold`, best first and equals in order. Overlap is intersection over union, of boxes
 * x1, y1, x2, y2 whose sides are lengthened by `side_offset`; it is 0 for boxes that are apart,
 * inside out or without area. Greedy keeps a box unless its overlap with a kept one is above
 * `threshold`, which an `eta` below 1 multiplies for each kept box while it is above 0.5. A matrix
 * kind keeps a box, in the candidates' order, if its new score is above `threshold`. */
typedef struct oar_suppress_attrs {
    int32_t kind;
    int32_t candidate_limit;
    float score_threshold, threshold;
    float side_offset, eta, sigma;
} oar_suppress_attrs;

/* ---- Recurrence ---- */

/* With p a step's row of x, and q = weight h + bias, both cut into gates in the order of the
 * letters, and F, G and S the gate, candidate and state functions:
 *
 *   plain      h = G(p + q)
 *   gru   rzn  r = F(p + q), z = F(p + q), h = (1 - z) n + z h. With `resets_product`,
 *              n = G(p + r q); without, n = G(p + weight (r h) + bias)
 *   lstm  ifgo c = F(f) c + F(i) G(g), h = F(o) S(c), each gate being p + q. The peepholes, for
 *              i, f and o, add their product with c: the old c for i and f, the new one for o */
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

/* recurrent(...) gives h for each row [rows, H] and the last h of each sequence [N, H]; an LSTM
 * then gives the same two for c. Step t of sequence n is row starts[n] + t * row_step, so both
 * packed sequences and a time-major batch fit. Rows of no sequence give zeros, and an empty
 * sequence keeps its first state. A negative length, or a row that does not exist or is used twice,
 * fails the run with OAR_BAD_ARGUMENT. */
typedef struct oar_recurrent_attrs {
    int32_t kind;
    int32_t row_step;
    int32_t is_reversed; /* each sequence runs from its last step to its first */
    int32_t resets_product;
    float clip; /* if above 0, the arguments of F and G are kept from -clip to clip */
    oar_unary_attrs gate, candidate, state;
} oar_recurrent_attrs;

/* ---- Chance ---- */

/* random(state [2] of int64): float32 numbers from 0 up to, but without, 1. Element i is
 * oar_random_number(oar_random_key(state[0], state[1], stream), i), on every place. */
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

/* pad(x): x, starting at `begins` in an output that is otherwise `value`, cast to its type. */
typedef struct oar_pad_attrs {
    int32_t begins[OAR_MAX_RANK];
    double value;
} oar_pad_attrs;

/* gather(x, indices): out[..., i, ...] = x[..., indices[..., i, ...], ...] along the axis.
 *
 * scatter(x, indices, updates): x, with out[..., indices[..., i, ...], ...] combined with
 * updates[..., i, ...] for each i in turn.
 *
 * All have one rank, and on the other axes the size of x, except that the indices repeat where
 * their size is 1. They are int32 or int64, and negative ones count from the end. One that is out
 * of range fails the run with OAR_BAD_ARGUMENT. */
typedef struct oar_gather_attrs {
    int32_t axis;
    int32_t forbids_negative; /* such an index is then out of range */
} oar_gather_attrs;

#define OAR_SCATTER_KINDS(X) X(REPLACE, replace) X(ADD, add) X(MUL, mul) X(MAX, max) X(MIN, min)

#define OAR_X(id, name) OAR_SCATTER_##id,
enum { OAR_SCATTER_KINDS(OAR_X) OAR_SCATTER_COUNT };
#undef OAR_X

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
