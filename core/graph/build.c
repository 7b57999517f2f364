#include "graph/build.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"

#include <inttypes.h>

/* The result of a node with one operand. */
static const oar_value *apply(oar_graph *graph, oar_op op, const void *attrs, const oar_value *x,
                              const oar_shape *shape)
{
    return oar__add_node(graph, op, attrs, &x, 1, OAR_NO_DTYPE, shape)->outputs[0];
}

int32_t oar__axis(oar_graph *graph, int64_t axis, int32_t rank)
{
    if (axis < -rank || axis >= rank)
        oar__refuse(graph, OAR_BAD_SHAPE, "a tensor of rank %d has no axis %" PRId64, rank, axis);
    return (int32_t)(axis < 0 ? axis + rank : axis);
}

static void require_rank(oar_graph *graph, size_t rank)
{
    if (rank > OAR_MAX_RANK)
        oar__refuse(graph, OAR_TOO_LARGE, "rank %zu is past the limit of %d", rank, OAR_MAX_RANK);
}

oar_shape oar__shape(oar_graph *graph, const int64_t *dims, size_t rank)
{
    oar_shape shape = {.rank = (int32_t)rank};

    require_rank(graph, rank);
    for (size_t axis = 0; axis < rank; axis++)
        shape.dims[axis] = dims[axis];
    return shape;
}

const oar_value *oar__align(oar_graph *graph, const oar_value *x, int32_t axis, int32_t rank)
{
    oar_shape shape = {.rank = rank};

    require_rank(graph, (size_t)rank);
    if (axis < 0 || axis > rank - x->shape.rank)
        oar__refuse(graph, OAR_BAD_SHAPE, "a tensor of shape %s does not fit rank %d from axis %d",
                    OAR_SHAPE_TEXT(&x->shape), rank, axis);
    for (int32_t i = 0; i < rank; i++)
        shape.dims[i] = i >= axis && i < axis + x->shape.rank ? x->shape.dims[i - axis] : 1;
    return oar__reshape(graph, x, &shape);
}

/* NumPy's rule: missing axes are added in front. */
static const oar_value *raise_rank(oar_graph *graph, const oar_value *x, int32_t rank)
{
    return oar__align(graph, x, rank - x->shape.rank, rank);
}

/* `x` without the axes in the mask, which have size 1. */
static const oar_value *drop_axes(oar_graph *graph, const oar_value *x, uint32_t axes)
{
    oar_shape shape = {0};

    for (int32_t axis = 0; axis < x->shape.rank; axis++)
        if (!(axes >> axis & 1))
            shape.dims[shape.rank++] = x->shape.dims[axis];
    return oar__reshape(graph, x, &shape);
}

/* ---- Products ---- */

static const oar_value *convolve(oar_graph *graph, oar_op op, const oar_value *x,
                                 const oar_value *weight, const oar_value *bias,
                                 const oar_window *window, int64_t groups)
{
    const oar_conv_attrs conv = {OAR_NO_EPILOGUE, *window, (int32_t)groups};
    const oar_value *inputs[] = {x, weight, bias, NULL};

    if (groups != conv.groups)
        oar__refuse(graph, OAR_BAD_MODEL, "there cannot be %" PRId64 " groups", groups);
    return oar__add_node(graph, op, &conv, inputs, 4, OAR_NO_DTYPE, NULL)->outputs[0];
}

const oar_value *oar__conv(oar_graph *graph, const oar_value *x, const oar_value *weight,
                           const oar_value *bias, const oar_window *window, int64_t groups)
{
    return convolve(graph, OAR_OP_CONV, x, weight, bias, window, groups);
}

const oar_value *oar__conv_transpose(oar_graph *graph, const oar_value *x, const oar_value *weight,
                                     const oar_value *bias, const oar_window *window,
                                     int64_t groups)
{
    return convolve(graph, OAR_OP_CONV_TRANSPOSE, x, weight, bias, window, groups);
}

const oar_value *oar__matmul(oar_graph *graph, const oar_value *a, const oar_value *b,
                             bool transpose_a, bool transpose_b)
{
    const bool a_is_vector = a->shape.rank == 1, b_is_vector = b->shape.rank == 1;
    const int32_t rank = OAR_MAX(2, OAR_MAX(a->shape.rank, b->shape.rank));
    const oar_matmul_attrs matmul = {OAR_NO_EPILOGUE, transpose_a && !a_is_vector,
                                     transpose_b && !b_is_vector};

    if (!a->shape.rank || !b->shape.rank)
        oar__refuse(graph, OAR_BAD_SHAPE, "a scalar is not a matrix");
    a = raise_rank(graph, a, rank);
    b = b_is_vector ? oar__align(graph, b, rank - 2, rank) : raise_rank(graph, b, rank);

    const oar_value *inputs[] = {a, b, NULL, NULL};
    const oar_node *node = oar__add_node(graph, OAR_OP_MATMUL, &matmul, inputs, 4, 0, NULL);
    return drop_axes(graph, node->outputs[0],
                     (uint32_t)a_is_vector << (rank - 2) | (uint32_t)b_is_vector << (rank - 1));
}

/* ---- Pooling and resizing ---- */

static oar_shape with_sizes(const oar_value *x, const int64_t *sizes)
{
    oar_shape shape = x->shape;

    for (int32_t axis = 2; axis < shape.rank && axis < 2 + OAR_MAX_SPATIAL; axis++)
        shape.dims[axis] = sizes[axis - 2];
    return shape;
}

/* Adaptive pooling as plain pooling, if every output size divides its input size. */
static oar_pool_attrs without_adapting(const oar_pool_attrs *pool, const oar_shape *in,
                                       const oar_shape *out)
{
    oar_pool_attrs plain = {.kind = pool->kind};

    for (int32_t axis = 0; axis < in->rank - 2 && axis < OAR_MAX_SPATIAL; axis++) {
        const int64_t from = in->dims[2 + axis], to = out->dims[2 + axis];
        if (to < 1 || from < to || from % to)
            return *pool;
        plain.window.sizes[axis] = plain.window.strides[axis] = (int32_t)(from / to);
        plain.window.dilations[axis] = 1;
    }
    return plain;
}

const oar_value *oar__pool(oar_graph *graph, const oar_value *x, const oar_pool_attrs *pool,
                           const int64_t *sizes)
{
    const oar_shape shape = with_sizes(x, sizes);
    const oar_pool_attrs attrs = pool->adaptive ? without_adapting(pool, &x->shape, &shape) : *pool;

    return apply(graph, OAR_OP_POOL, &attrs, x, &shape);
}

const oar_value *oar__resize(oar_graph *graph, const oar_value *x, const oar_resize_attrs *resize,
                             const int64_t *sizes)
{
    const oar_shape shape = with_sizes(x, sizes);
    return apply(graph, OAR_OP_RESIZE, resize, x, &shape);
}

/* ---- Element-wise ops and reductions ---- */

const oar_value *oar__unary(oar_graph *graph, int32_t kind, const oar_value *x)
{
    return oar__unary_with(graph, kind, x, 0, 0);
}

const oar_value *oar__unary_with(oar_graph *graph, int32_t kind, const oar_value *x, float alpha,
                                 float beta)
{
    if (kind == OAR_UNARY_IDENTITY || (kind == OAR_UNARY_LINEAR && alpha == 1 && beta == 0))
        return x;
    return apply(graph, OAR_OP_UNARY, &(oar_unary_attrs){kind, alpha, beta}, x, NULL);
}

const oar_value *oar__binary(oar_graph *graph, int32_t kind, const oar_value *a, const oar_value *b)
{
    const int32_t rank = OAR_MAX(a->shape.rank, b->shape.rank);
    const oar_binary_attrs binary = {kind};
    const oar_value *inputs[2];

    inputs[0] = raise_rank(graph, a, rank);
    inputs[1] = raise_rank(graph, b, rank);
    return oar__add_node(graph, OAR_OP_BINARY, &binary, inputs, 2, OAR_NO_DTYPE, NULL)->outputs[0];
}

const oar_value *oar__cast(oar_graph *graph, const oar_value *x, oar_dtype dtype)
{
    if (x->dtype == dtype)
        return x;
    return oar__add_node(graph, OAR_OP_CAST, NULL, &x, 1, dtype, NULL)->outputs[0];
}

const oar_value *oar__reduce(oar_graph *graph, int32_t kind, const oar_value *x, uint32_t axes,
                             bool keep_axes)
{
    if (!axes)
        return x;
    x = apply(graph, OAR_OP_REDUCE, &(oar_reduce_attrs){kind, axes}, x, NULL);
    return keep_axes ? x : drop_axes(graph, x, axes);
}

const oar_value *oar__softmax(oar_graph *graph, const oar_value *x, int64_t axis)
{
    const oar_value *row = raise_rank(graph, x, OAR_MAX(x->shape.rank, 1));
    const oar_axis_attrs softmax = {oar__axis(graph, axis, row->shape.rank)};

    return oar__reshape(graph, apply(graph, OAR_OP_SOFTMAX, &softmax, row, NULL), &x->shape);
}

/* ---- Moving data ---- */

const oar_value *oar__concat(oar_graph *graph, const oar_value *const *parts, size_t count,
                             int64_t axis)
{
    if (!count)
        oar__refuse(graph, OAR_BAD_MODEL, "there is nothing to join");

    const oar_axis_attrs concat = {oar__axis(graph, axis, parts[0]->shape.rank)};
    if (count == 1)
        return parts[0];
    return oar__add_node(graph, OAR_OP_CONCAT, &concat, parts, count, 0, NULL)->outputs[0];
}

const oar_value *oar__reshape(oar_graph *graph, const oar_value *x, const oar_shape *shape)
{
    if (oar_shape_equal(&x->shape, shape))
        return x;

    const oar_value *result = apply(graph, OAR_OP_RESHAPE, NULL, x, shape);
    if (x->is_constant)
        oar__fold(result);
    return result;
}

const oar_value *oar__transpose(oar_graph *graph, const oar_value *x, const int64_t *order,
                                size_t count)
{
    oar_transpose_attrs transpose = {0};
    bool moves = false;

    if (count != (size_t)x->shape.rank)
        oar__refuse(graph, OAR_BAD_SHAPE, "the permutation has %zu axes, but the input is %s",
                    count, OAR_SHAPE_TEXT(&x->shape));
    for (int32_t axis = 0; axis < x->shape.rank; axis++) {
        transpose.order[axis] = oar__axis(graph, order[axis], x->shape.rank);
        moves |= transpose.order[axis] != axis;
    }
    return moves ? apply(graph, OAR_OP_TRANSPOSE, &transpose, x, NULL) : x;
}

const oar_value *oar__slice(oar_graph *graph, const oar_value *x, const oar_slice_attrs *slice,
                            const oar_shape *shape)
{
    oar_slice_attrs used = {0};
    bool is_whole = oar_shape_equal(&x->shape, shape);

    for (int32_t axis = 0; axis < x->shape.rank; axis++) {
        used.starts[axis] = slice->starts[axis];
        used.steps[axis] = slice->steps[axis];
        is_whole &= used.starts[axis] == 0 && used.steps[axis] == 1;
    }
    return is_whole ? x : apply(graph, OAR_OP_SLICE, &used, x, shape);
}

const oar_value *oar__narrow(oar_graph *graph, const oar_value *x, int64_t axis, int64_t start,
                             int64_t count)
{
    const int32_t along = oar__axis(graph, axis, x->shape.rank);
    oar_slice_attrs slice = {0};
    oar_shape shape = x->shape;

    for (int32_t i = 0; i < shape.rank; i++)
        slice.steps[i] = 1;
    slice.starts[along] = start;
    shape.dims[along] = count;
    return oar__slice(graph, x, &slice, &shape);
}

const oar_value *oar__expand(oar_graph *graph, const oar_value *x, const oar_shape *shape)
{
    x = raise_rank(graph, x, shape->rank);
    return oar_shape_equal(&x->shape, shape) ? x : apply(graph, OAR_OP_EXPAND, NULL, x, shape);
}
