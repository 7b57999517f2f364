/* One generator of random cases for each op; products.c and layers.c have some of them.
 *
 * Values stay where the op is well conditioned, and within the range of float16. */
#include "drawing.h"

#include "base/elements.h"
#include "base/memory.h"

#include <math.h>

/* ---- Element-wise ops ---- */

static void draw_unary(op_case *c)
{
    /* For the kinds that are not defined everywhere, or that grow too fast. */
    static const double domains[OAR_UNARY_COUNT][2] = {
        [OAR_UNARY_EXP] = {-7, 7},    [OAR_UNARY_SINH] = {-7, 7},
        [OAR_UNARY_COSH] = {-7, 7},   [OAR_UNARY_TAN] = {-1.5, 1.5},
        [OAR_UNARY_ASIN] = {-1, 1},   [OAR_UNARY_ACOS] = {-1, 1},
        [OAR_UNARY_ACOSH] = {1, 200}, [OAR_UNARY_ATANH] = {-0.99, 0.99},
    };

    c->attrs.unary = draw_function(c);

    const int32_t kind = c->attrs.unary.kind;
    const double reach = UNUSUAL(30) ? 200 : 7;
    if (domains[kind][1] != 0)
        add_operand(c, draw_shape(c, 0), domains[kind][0], domains[kind][1]);
    else
        add_operand(c, draw_shape(c, 0), needs_positive(kind) ? 0.05 : -reach, reach);
    if (UNUSUAL(10)) /* few plugins take it, but each must notice it */
        retype_operands(c, OAR_FLOAT64);
}

/* Itself, one number for each channel of each image, one for each channel, or just one. */
static oar_shape draw_usual_broadcast(op_case *c, oar_shape shape)
{
    const int64_t kept_axes = PICK(0xf, 0xf, 0x3, 0x2, 0x0);

    for (int32_t axis = 0; axis < shape.rank; axis++)
        if (!(kept_axes >> axis & 1))
            shape.dims[axis] = 1;
    return shape;
}

static void draw_binary(op_case *c)
{
    const oar_shape whole = draw_shape(c, 0);
    const oar_shape left = UNUSUAL(50) ? with_some_ones(c, whole, 50) : whole;
    const oar_shape right =
        c->is_ordinary ? draw_usual_broadcast(c, whole) : with_some_ones(c, whole, 40);

    if (UNUSUAL(12)) {
        const oar_dtype dtype = PICK(OAR_INT32, OAR_INT64);
        c->attrs.binary.kind = CHANCE(50) ? BETWEEN(OAR_BINARY_ADD, OAR_BINARY_MIN)
                                          : BETWEEN(OAR_BINARY_MOD, OAR_BINARY_SHIFT_RIGHT);
        add_of_type(c, dtype, left);
        add_typed(c, dtype, right, -9, 9);
        return;
    }

    const int32_t kind = c->is_ordinary ? PICK(OAR_BINARY_ADD, OAR_BINARY_MUL, OAR_BINARY_SUB)
                                        : BETWEEN(OAR_BINARY_ADD, OAR_BINARY_REMAINDER);
    const bool divides = kind == OAR_BINARY_DIV || kind >= OAR_BINARY_MOD;
    c->attrs.binary.kind = kind;
    add_operand(c, left, kind == OAR_BINARY_POW ? 0.25 : -2, 2);
    add_operand(c, right, divides ? 0.25 : -2, 2);

    if (CHANCE(35))
        c->operands[UNUSUAL(40) ? 0 : 1].source = FROM_CONSTANT;
    else if (!divides && UNUSUAL(10))
        c->operands[1].source = FROM_FIRST;
}

/* Whole numbers, so that many are equal. */
static void draw_compare(op_case *c)
{
    const oar_shape whole = draw_shape(c, 0);
    const oar_dtype dtype =
        UNUSUAL(30) ? PICK(OAR_INT8, OAR_INT32, OAR_INT64, OAR_FLOAT16, OAR_BFLOAT16) : OAR_FLOAT32;

    c->attrs.compare.kind = BETWEEN(0, OAR_COMPARE_COUNT - 1);
    add_typed(c, dtype, UNUSUAL(50) ? with_some_ones(c, whole, 50) : whole, -2, 2)->grain = 1;
    add_typed(c, dtype, draw_usual_broadcast(c, whole), -2, 2)->grain = 1;
}

static void draw_select(op_case *c)
{
    const oar_shape whole = draw_shape(c, 0);
    const oar_dtype dtype = draw_dtype(c, 30);

    for (int i = 0; i < 3; i++)
        add_of_type(c, i ? dtype : OAR_BOOL, UNUSUAL(60) ? with_some_ones(c, whole, 40) : whole);
}

static void draw_cast(op_case *c)
{
    const oar_dtype from = draw_dtype(c, 80);
    case_operand *x = add_of_type(c, from, draw_shape(c, 0));

    x->low = fmax(x->low * 200, from == OAR_INT8 ? x->low : -400);
    x->high = fmin(oar__is_float(from) ? 400 : x->high, 400);
    do
        c->dtype = PICK(OAR_FLOAT32, OAR_FLOAT64, OAR_UINT8, OAR_INT32, OAR_INT64, OAR_BOOL,
                        OAR_FLOAT16, OAR_BFLOAT16);
    while (c->dtype == from);
    c->shape = x->shape;
}

/* ---- Pooling, reduction and resizing ---- */

static bool every_window_has_a_tap(const oar_window *window, int32_t axis, int64_t in, int64_t out)
{
    for (int64_t i = 0; i < out; i++) {
        int64_t tap = i * window->strides[axis] - window->pads_begin[axis];
        const int64_t end = OAR_MIN(in, tap + span_of(window, axis));

        while (tap < 0)
            tap += window->dilations[axis];
        if (tap >= end)
            return false;
    }
    return true;
}

/* The maximum of no taps is -FLT_MAX, which would hide every other error, so only averages get
 * such windows. */
static bool try_sliding_pool(op_case *c, oar_shape *x)
{
    oar_pool_attrs *pool = &c->attrs.pool;
    const int32_t size = BETWEEN(2, 3);
    const bool rounds_up = CHANCE(c->is_ordinary ? 15 : 40);
    bool is_good = true;

    pool->window = draw_window(c, x->rank - 2, size, PICK(1, 2, 2));
    for (int32_t axis = 0; axis < x->rank - 2; axis++) {
        const int32_t stride = pool->window.strides[axis];
        const int64_t room = fit_window(&pool->window, axis, x) + (rounds_up ? stride - 1 : 0);

        c->shape.dims[2 + axis] = room / stride + 1;
        is_good &=
            every_window_has_a_tap(&pool->window, axis, x->dims[2 + axis], room / stride + 1);
    }
    return is_good || (pool->kind == OAR_POOL_AVERAGE && UNUSUAL(50));
}

static void draw_pool(op_case *c)
{
    oar_pool_attrs *pool = &c->attrs.pool;
    oar_shape x = draw_image_shape(c);

    c->dtype = OAR_FLOAT32;
    c->shape = x;
    pool->kind = BETWEEN(0, OAR_POOL_COUNT - 1);
    if (UNUSUAL(20)) {
        pool->adaptive = 1;
        for (int32_t axis = 2; axis < x.rank; axis++)
            c->shape.dims[axis] = BETWEEN(1, x.dims[axis] + 2);
    } else if (CHANCE(20)) {
        for (int32_t axis = 0; axis < x.rank - 2; axis++) {
            pool->window.sizes[axis] = x.dims[2 + axis];
            pool->window.strides[axis] = pool->window.dilations[axis] = 1;
            c->shape.dims[2 + axis] = 1;
        }
    } else {
        pool->count_padding = pool->kind == OAR_POOL_AVERAGE && CHANCE(50);
        while (!try_sliding_pool(c, &x))
            continue;
    }

    if (pool->kind == OAR_POOL_MAX && UNUSUAL(20)) {
        c->dtype = PICK(OAR_INT8, OAR_UINT8);
        add_of_type(c, c->dtype, x);
    } else { /* mostly below zero, where a padding of zeros would win a maximum */
        add_operand(c, x, -3, 1);
    }
}

static void draw_reduce(op_case *c)
{
    oar_reduce_attrs *reduce = &c->attrs.reduce;
    oar_shape x = draw_shape(c, 1);

    reduce->kind = BETWEEN(0, OAR_REDUCE_COUNT - 1);
    reduce->axes = c->is_ordinary ? PICK(0x2, 0x8, 0xc) : BETWEEN(1, (1 << x.rank) - 1);
    if (reduce->kind != OAR_REDUCE_MEAN && UNUSUAL(8))
        x.dims[__builtin_ctz(reduce->axes)] = 0;

    if (reduce->kind == OAR_REDUCE_PRODUCT)
        add_operand(c, x, 0.995, 1.005);
    else if (UNUSUAL(15))
        add_of_type(c, PICK(OAR_INT32, OAR_INT64), x);
    else if (reduce->kind == OAR_REDUCE_MAX)
        add_operand(c, x, -1, -0.1);
    else
        add_operand(c, x, 0.05, 0.5);
    if (c->operands[0].dtype == OAR_FLOAT32 && reduce->kind != OAR_REDUCE_PRODUCT && UNUSUAL(10))
        retype_operands(c, PICK(OAR_FLOAT16, OAR_BFLOAT16));
}

static void draw_softmax(op_case *c)
{
    const oar_shape x = c->is_ordinary ? draw_shape_of_rank(c, BETWEEN(2, 4)) : draw_shape(c, 1);

    /* Far from zero, exp overflows or vanishes unless the largest element is taken off first. */
    const double middle = UNUSUAL(40) ? PICK(-150, 150) : 0;

    c->attrs.softmax.axis = c->is_ordinary ? PICK(1, x.rank - 1) : BETWEEN(0, x.rank - 1);
    add_operand(c, x, middle - 4, middle + 4);
}

static void draw_resize(op_case *c)
{
    static const struct {
        int32_t kind;
        float center, offset;
        bool aligns_corners;
    } rules[] = {
        {OAR_RESIZE_NEAREST, 0, 0, false},    {OAR_RESIZE_LINEAR, 0.5f, -0.5f, false},
        {OAR_RESIZE_NEAREST, 0.5f, 0, false}, {OAR_RESIZE_NEAREST, 0, 0.5f, true},
        {OAR_RESIZE_LINEAR, 0, 0, false},     {OAR_RESIZE_LINEAR, 0, 0, true},
    };
    const int64_t rule = BETWEEN(0, c->is_ordinary ? 1 : OAR_LENGTH(rules) - 1);
    const int64_t factor = c->is_large ? 2 : PICK(2, 2, 4, 8);
    const oar_shape x = draw_image_shape(c);
    oar_resize_attrs *resize = &c->attrs.resize;

    *resize = (oar_resize_attrs){rules[rule].kind, {0}, rules[rule].center, rules[rule].offset};
    c->dtype = OAR_FLOAT32;
    c->shape = x;
    for (int32_t axis = 2; axis < x.rank; axis++) {
        const int64_t in = x.dims[axis], out = c->is_ordinary ? in * factor : BETWEEN(1, 3 * in);
        float *step = &resize->steps[axis - 2];

        c->shape.dims[axis] = out;
        if (rules[rule].aligns_corners)
            *step = out > 1 ? (float)(in - 1) / (float)(out - 1) : 0;
        else /* a scale in the file need not give a whole size */
            *step = (float)in / ((float)out + (UNUSUAL(20) ? 0.5f : 0));
    }
    if (resize->kind == OAR_RESIZE_NEAREST)
        add_data(c, x);
    else
        add_operand(c, x, -1, 3);
}

/* ---- Moving data ---- */

static void draw_concat(op_case *c)
{
    oar_shape part = draw_shape(c, 1);
    const oar_dtype dtype = draw_dtype(c, 20);
    const int32_t axis = c->is_ordinary ? 1 : BETWEEN(0, part.rank - 1);
    const size_t count = BETWEEN(2, 5);

    c->attrs.concat.axis = axis;
    add_of_type(c, dtype, part);
    while (c->operand_count < count) {
        part.dims[axis] = UNUSUAL(10) ? 0 : axis == 1 ? draw_channels(c) : BETWEEN(1, 6);

        case_operand *operand = add_of_type(c, dtype, part);
        if (UNUSUAL(25))
            operand->source = PICK(FROM_CONSTANT, FROM_FIRST);
    }
}

/* Deals the prime factors of x's dimensions out to new axes, often keeping the leading ones. */
static void draw_reshape(op_case *c)
{
    const oar_shape *x = add_data(c, draw_shape(c, 0));
    const int32_t kept = BETWEEN(0, OAR_MIN(x->rank, 2));
    int64_t rest = oar_shape_product(x, kept, x->rank);

    c->shape.rank = BETWEEN(kept + (rest > 1), OAR_MAX(x->rank, USUAL_RANKS));
    for (int32_t axis = 0; axis < c->shape.rank; axis++)
        c->shape.dims[axis] = axis < kept ? x->dims[axis] : 1;
    for (int64_t factor = 2; rest > 1; factor++)
        for (; rest % factor == 0; rest /= factor)
            c->shape.dims[BETWEEN(kept, c->shape.rank - 1)] *= factor;
}

static void draw_transpose(op_case *c)
{
    const oar_shape *x = add_data(c, draw_shape(c, 2));
    int32_t *order = c->attrs.transpose.order;

    for (int32_t axis = 0; axis < x->rank; axis++) {
        const int32_t other = BETWEEN(0, axis);
        order[axis] = order[other];
        order[other] = axis;
    }
}

static void draw_slice(op_case *c)
{
    const oar_shape *x = add_data(c, draw_shape(c, 1));
    oar_slice_attrs *slice = &c->attrs.slice;

    c->shape = *x;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        slice->steps[axis] = 1;
        if (CHANCE(50))
            continue;

        const int64_t step = UNUSUAL(60) ? PICK(-2, -1, 2, 3) : 1;
        const int64_t start = BETWEEN(0, x->dims[axis] - 1);
        const int64_t further = step > 0 ? (x->dims[axis] - 1 - start) / step : start / -step;
        slice->starts[axis] = start;
        slice->steps[axis] = step;
        c->shape.dims[axis] = BETWEEN(1, 1 + further);
    }
}

static void draw_expand(op_case *c)
{
    c->shape = draw_shape(c, 1);
    add_data(c, with_some_ones(c, c->shape, 50));
}

static void draw_pad(op_case *c)
{
    c->shape = *add_data(c, draw_shape(c, 1));
    c->attrs.pad.value = CHANCE(50);
    if (UNUSUAL(8)) {
        c->operands[0].shape.dims[c->shape.rank - 1] = 0;
        c->operands[0].source = FROM_INPUT;
    }
    for (int32_t axis = c->is_ordinary ? 2 : 0; axis < c->shape.rank; axis++) {
        if (c->shape.rank > USUAL_RANKS && CHANCE(60))
            continue;
        c->attrs.pad.begins[axis] = PICK(0, 0, 1, 3);
        c->shape.dims[axis] += c->attrs.pad.begins[axis] + PICK(0, 0, 1, 2);
    }
}

static void draw_random(op_case *c)
{
    c->attrs.random.stream = BETWEEN(0, 1000);
    c->shape = draw_shape(c, 0);
    add_of_type(c, OAR_INT64, TEST_SHAPE(2));
}

/* Numbers that every form holds exactly, bytes too. */
static void draw_convert(op_case *c)
{
    const oar_dtype dtype = draw_dtype(c, 20);
    case_operand *x = add_of_type(c, dtype, draw_shape(c, 0));

    if (dtype == OAR_FLOAT32)
        *x = (case_operand){dtype, x->shape, -1.9, 1.9, .grain = 1.0 / 64};
}

static generator_fn *const generators[OAR_OP_COUNT] = {
    [OAR_OP_CONVERT] = draw_convert,
    [OAR_OP_CONV] = draw_conv,
    [OAR_OP_CONV_TRANSPOSE] = draw_conv_transpose,
    [OAR_OP_MATMUL] = draw_matmul,
    [OAR_OP_POOL] = draw_pool,
    [OAR_OP_UNARY] = draw_unary,
    [OAR_OP_BINARY] = draw_binary,
    [OAR_OP_REDUCE] = draw_reduce,
    [OAR_OP_SOFTMAX] = draw_softmax,
    [OAR_OP_RESIZE] = draw_resize,
    [OAR_OP_CONCAT] = draw_concat,
    [OAR_OP_RESHAPE] = draw_reshape,
    [OAR_OP_TRANSPOSE] = draw_transpose,
    [OAR_OP_SLICE] = draw_slice,
    [OAR_OP_EXPAND] = draw_expand,
    [OAR_OP_CAST] = draw_cast,
    [OAR_OP_COMPARE] = draw_compare,
    [OAR_OP_SELECT] = draw_select,
    [OAR_OP_QUANTIZE] = draw_quantize,
    [OAR_OP_DEQUANTIZE] = draw_dequantize,
    [OAR_OP_NORMALIZE] = draw_normalize,
    [OAR_OP_CUMSUM] = draw_cumsum,
    [OAR_OP_TOP_K] = draw_top_k,
    [OAR_OP_PAD] = draw_pad,
    [OAR_OP_GATHER] = draw_gather,
    [OAR_OP_SCATTER] = draw_scatter,
    [OAR_OP_GRID_SAMPLE] = draw_grid_sample,
    [OAR_OP_ROI_ALIGN] = draw_roi_align,
    [OAR_OP_SUPPRESS] = draw_suppress,
    [OAR_OP_RECURRENT] = draw_recurrent,
    [OAR_OP_RANDOM] = draw_random,
    [OAR_OP_SNAP] = draw_snap,
};

void draw_op(op_case *c, oar_op op)
{
    c->op = op;
    generators[op](c);
    draw_oddities(c);
}
