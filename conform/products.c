/* The generators of conv, conv_transpose and matmul. */
#include "drawing.h"

#include "base/memory.h"

#include <math.h>

/* The kinds with a jump or a pole, or a domain that a sum may leave. The last bit of a sum may
 * differ between places, and these would magnify it. */
static bool is_touchy(int32_t kind)
{
    static const bool kinds[OAR_UNARY_COUNT] = {
        [OAR_UNARY_FLOOR] = true, [OAR_UNARY_CEIL] = true,  [OAR_UNARY_ROUND] = true,
        [OAR_UNARY_SIGN] = true,  [OAR_UNARY_TAN] = true,   [OAR_UNARY_ASIN] = true,
        [OAR_UNARY_ACOS] = true,  [OAR_UNARY_ACOSH] = true, [OAR_UNARY_ATANH] = true,
    };
    return kinds[kind];
}

/* Adds all four operands. Each sum has `terms` terms, and the weights keep it near 1. */
static void add_product_operands(op_case *c, oar_shape x, oar_shape weight, oar_shape result,
                                 int64_t channels, int64_t terms)
{
    oar_epilogue *epilogue = &c->attrs.epilogue;

    epilogue->scale = UNUSUAL(40) ? 0.625f : 1;
    if (CHANCE(70))
        epilogue->activation = draw_function(c);

    const int32_t kind = epilogue->activation.kind;
    if (is_touchy(kind))
        epilogue->activation.kind = OAR_UNARY_ABS;

    const bool positive = needs_positive(kind);
    const double bound = 1.5 / sqrt(fmax(1, (double)terms));
    add_operand(c, x, positive ? 0 : -1, 1);
    add_operand(c, weight, positive ? 0 : -bound, bound);
    add_operand(c, TEST_SHAPE(channels), positive ? 1.5 : -1, positive ? 2 : 1);
    add_operand(c, result, positive ? 0 : -1, 1);

    /* In a model that trains, neither is a constant. */
    const bool trains = CHANCE(40);
    if (!trains && !UNUSUAL(15))
        c->operands[OAR_PRODUCT_WEIGHT].source = FROM_CONSTANT;
    if (trains ? UNUSUAL(15) : !UNUSUAL(15))
        c->operands[OAR_PRODUCT_BIAS].source = FROM_CONSTANT;
    if (UNUSUAL(15))
        c->operands[OAR_PRODUCT_RESIDUAL].source = FROM_CONSTANT;
    else if (oar_shape_equal(&x, &result) && CHANCE(50))
        c->operands[OAR_PRODUCT_RESIDUAL].source = FROM_FIRST;

    if (!positive && CHANCE(30))
        c->operands[OAR_PRODUCT_BIAS].dtype = OAR_NO_DTYPE;
    if (CHANCE(60))
        c->operands[OAR_PRODUCT_RESIDUAL].dtype = OAR_NO_DTYPE;
}

/* Few plugins take these types, but each must notice them. The sums of integers are too large for
 * a float to hold. */
static void use_another_type(op_case *c, oar_dtype dtype)
{
    retype_operands(c, dtype);
    if (dtype == OAR_FLOAT64)
        return;

    c->attrs.epilogue = (oar_epilogue){.scale = 1};
    for (size_t i = 0; i < c->operand_count; i++) {
        c->operands[i].high = i == OAR_PRODUCT_WEIGHT ? 500 : 50000;
        c->operands[i].low = -c->operands[i].high;
        if (dtype == OAR_INT64 && i > OAR_PRODUCT_WEIGHT)
            c->operands[i].dtype = OAR_NO_DTYPE;
    }
}

/* Sets the channels of x and of the result: dense, depthwise, with a multiplier, or in groups. */
static int32_t draw_groups(op_case *c, oar_shape *x, oar_shape *result, int depthwise_percent)
{
    if (CHANCE(depthwise_percent)) {
        result->dims[1] = x->dims[1] * (UNUSUAL(40) ? BETWEEN(2, 3) : 1);
        return x->dims[1];
    }
    if (CHANCE(c->is_ordinary ? 10 : 30)) {
        const int32_t groups = BETWEEN(2, 4);
        x->dims[1] = groups * (c->is_ordinary ? PICK(4, 8, 16) : BETWEEN(1, 9));
        result->dims[1] = groups * (c->is_ordinary ? PICK(4, 8, 16) : BETWEEN(1, 9));
        return groups;
    }
    result->dims[1] = CHANCE(25) ? x->dims[1] : draw_channels(c);
    return 1;
}

static oar_shape filter_shape(const oar_window *window, int32_t rank, int64_t outer, int64_t inner)
{
    oar_shape shape = {rank, {outer, inner}};

    for (int32_t axis = 2; axis < rank; axis++)
        shape.dims[axis] = window->sizes[axis - 2];
    return shape;
}

/* As in the gradient of a filter, a window that covers nearly all of x. */
static void widen_window(op_case *c, oar_window *window, const oar_shape *x)
{
    for (int32_t axis = 0; axis < x->rank - 2; axis++) {
        const int64_t fitting = (x->dims[2 + axis] - 1) / window->dilations[axis] + 1;
        const int64_t spare = BETWEEN(0, 4);

        window->sizes[axis] = OAR_MAX(1, fitting - spare);
    }
}

void draw_conv(op_case *c)
{
    oar_conv_attrs *conv = &c->attrs.conv;
    oar_shape x = draw_image_shape(c), result = x;
    const int32_t size = c->is_large ? PICK(1, 3) : PICK(1, 1, 3, 3, 3, 5, 7);

    conv->groups = draw_groups(c, &x, &result, 30);
    conv->window = draw_window(c, x.rank - 2, size, PICK(1, 1, 2));
    if (UNUSUAL(25))
        widen_window(c, &conv->window, &x);
    for (int32_t axis = 0; axis < x.rank - 2; axis++)
        result.dims[2 + axis] =
            fit_window(&conv->window, axis, &x) / conv->window.strides[axis] + 1;

    const oar_shape weight =
        filter_shape(&conv->window, x.rank, result.dims[1], x.dims[1] / conv->groups);
    add_product_operands(c, x, weight, result, result.dims[1],
                         oar_shape_product(&weight, 1, weight.rank));
    if (UNUSUAL(14))
        use_another_type(c, PICK(OAR_FLOAT64, OAR_INT32));
}

void draw_conv_transpose(op_case *c)
{
    oar_conv_attrs *conv = &c->attrs.conv;
    oar_window *window = &conv->window;
    oar_shape x = draw_image_shape(c), result = x;
    const int32_t size = PICK(2, 2, 3, 4);

    conv->groups = draw_groups(c, &x, &result, c->is_ordinary ? 5 : 25);
    *window = draw_window(c, x.rank - 2, size, PICK(2, 2, 1));
    for (int32_t axis = 0; axis < x.rank - 2; axis++) {
        if (c->is_large)
            x.dims[2 + axis] = (x.dims[2 + axis] + 1) / 2;
        if (UNUSUAL(20))
            (CHANCE(75) ? window->pads_end : window->pads_begin)[axis] = -BETWEEN(1, 2);

        const int64_t reached =
            (x.dims[2 + axis] - 1) * window->strides[axis] + span_of(window, axis);
        if (reached <= window->pads_begin[axis] + window->pads_end[axis])
            window->pads_begin[axis] = window->pads_end[axis] = 0;
        result.dims[2 + axis] = reached - window->pads_begin[axis] - window->pads_end[axis];
    }

    const oar_shape weight = filter_shape(window, x.rank, x.dims[1], result.dims[1] / conv->groups);
    add_product_operands(c, x, weight, result, result.dims[1],
                         x.dims[1] / conv->groups * oar_shape_product(&weight, 2, weight.rank));
}

static oar_shape with_matrix(oar_shape batch, int64_t rows, int64_t columns, bool is_transposed)
{
    batch.dims[batch.rank++] = is_transposed ? columns : rows;
    batch.dims[batch.rank++] = is_transposed ? rows : columns;
    return batch;
}

void draw_matmul(op_case *c)
{
    oar_matmul_attrs *matmul = &c->attrs.matmul;
    const bool is_wide = c->is_large && CHANCE(50), is_deep = c->is_large && !is_wide;
    const int64_t rows = is_wide ? BETWEEN(257, 300) : CHANCE(40) ? 1 : draw_channels(c);
    const int64_t columns =
        is_wide || (rows == 1 && CHANCE(30)) ? BETWEEN(257, 300) : draw_channels(c);
    const int64_t terms = UNUSUAL(4) ? 0 : is_deep ? BETWEEN(200, 700) : BETWEEN(1, 70);
    oar_shape batch = {.rank = UNUSUAL(65) ? draw_rank(c, 3) - 2 : 0};

    for (int32_t axis = 0; axis < batch.rank; axis++)
        batch.dims[axis] = BETWEEN(1, c->is_large || batch.rank > 3 ? 2 : 3);
    while (c->is_large && oar_shape_count(&batch) > 8)
        batch.rank--;

    const oar_shape left = with_some_ones(c, batch, 20), right = with_some_ones(c, batch, 50);
    for (int32_t axis = 0; axis < batch.rank; axis++)
        batch.dims[axis] = OAR_MAX(left.dims[axis], right.dims[axis]);

    matmul->transpose_a = UNUSUAL(30);
    matmul->transpose_b = CHANCE(30);
    add_product_operands(c, with_matrix(left, rows, terms, matmul->transpose_a),
                         with_matrix(right, terms, columns, matmul->transpose_b),
                         with_matrix(batch, rows, columns, false), columns, terms);
    if (UNUSUAL(14))
        use_another_type(c, PICK(OAR_FLOAT64, OAR_INT32, OAR_INT64));
}
