/* The builders of the ops that compute. */
#include "graph/build.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"

#include <inttypes.h>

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
    a = oar__raise_rank(graph, a, rank);
    b = b_is_vector ? oar__align(graph, b, rank - 2, rank) : oar__raise_rank(graph, b, rank);

    const oar_value *inputs[] = {a, b, NULL, NULL};
    const oar_node *node = oar__add_node(graph, OAR_OP_MATMUL, &matmul, inputs, 4, 0, NULL);
    return oar__drop_axes(graph, node->outputs[0],
                          (uint32_t)a_is_vector << (rank - 2) | (uint32_t)b_is_vector
                                                                    << (rank - 1));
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

    return oar__apply(graph, OAR_OP_POOL, &attrs, x, &shape);
}

const oar_value *oar__resize(oar_graph *graph, const oar_value *x, const oar_resize_attrs *resize,
                             const int64_t *sizes)
{
    const oar_shape shape = with_sizes(x, sizes);
    return oar__apply(graph, OAR_OP_RESIZE, resize, x, &shape);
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
    return oar__apply(graph, OAR_OP_UNARY, &(oar_unary_attrs){kind, alpha, beta}, x, NULL);
}

/* The result of a node whose operands broadcast. */
static const oar_value *combine(oar_graph *graph, oar_op op, const void *attrs,
                                const oar_value **inputs, size_t count)
{
    int32_t rank = 0;

    for (size_t i = 0; i < count; i++)
        rank = OAR_MAX(rank, inputs[i]->shape.rank);
    for (size_t i = 0; i < count; i++)
        inputs[i] = oar__raise_rank(graph, inputs[i], rank);
    return oar__add_node(graph, op, attrs, inputs, count, OAR_NO_DTYPE, NULL)->outputs[0];
}

const oar_value *oar__binary(oar_graph *graph, int32_t kind, const oar_value *a, const oar_value *b)
{
    return combine(graph, OAR_OP_BINARY, &(oar_binary_attrs){kind}, (const oar_value *[]){a, b}, 2);
}

const oar_value *oar__compare(oar_graph *graph, int32_t kind, const oar_value *a,
                              const oar_value *b)
{
    return combine(graph, OAR_OP_COMPARE, &(oar_compare_attrs){kind}, (const oar_value *[]){a, b},
                   2);
}

const oar_value *oar__select(oar_graph *graph, const oar_value *condition, const oar_value *a,
                             const oar_value *b)
{
    return combine(graph, OAR_OP_SELECT, NULL, (const oar_value *[]){condition, a, b}, 3);
}

const oar_value *oar__quantize(oar_graph *graph, const oar_value *x, const oar_value *scale,
                               const oar_value *zero_point, const oar_quantize_attrs *quantize)
{
    return combine(graph, OAR_OP_QUANTIZE, quantize, (const oar_value *[]){x, scale, zero_point},
                   3);
}

const oar_value *oar__dequantize(oar_graph *graph, const oar_value *x, const oar_value *scale,
                                 const oar_value *zero_point)
{
    return combine(graph, OAR_OP_DEQUANTIZE, NULL, (const oar_value *[]){x, scale, zero_point}, 3);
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
    x = oar__apply(graph, OAR_OP_REDUCE, &(oar_reduce_attrs){kind, axes}, x, NULL);
    return keep_axes ? x : oar__drop_axes(graph, x, axes);
}

const oar_value *oar__softmax(oar_graph *graph, const oar_value *x, int64_t axis)
{
    const oar_value *row = oar__raise_rank(graph, x, OAR_MAX(x->shape.rank, 1));
    const oar_axis_attrs softmax = {oar__axis(graph, axis, row->shape.rank)};

    return oar__reshape(graph, oar__apply(graph, OAR_OP_SOFTMAX, &softmax, row, NULL), &x->shape);
}

const oar_value *oar__cumsum(oar_graph *graph, const oar_value *x, int64_t axis)
{
    const oar_axis_attrs cumsum = {oar__axis(graph, axis, x->shape.rank)};
    return oar__apply(graph, OAR_OP_CUMSUM, &cumsum, x, NULL);
}

const oar_value *oar__normalize(oar_graph *graph, const oar_value *x, int64_t axis,
                                const oar_value *scale, const oar_value *bias,
                                const oar_normalize_attrs *normalize)
{
    const int32_t first = oar__axis(graph, axis, x->shape.rank);
    oar_shape rows = x->shape;
    const oar_value *inputs[3];

    rows.rank = first + 1;
    rows.dims[first] = oar_shape_product(&x->shape, first, x->shape.rank);
    inputs[0] = oar__reshape(graph, x, &rows);
    inputs[1] = oar__as_vector(graph, scale);
    inputs[2] = oar__as_vector(graph, bias);

    const oar_node *node = oar__add_node(graph, OAR_OP_NORMALIZE, normalize, inputs, 3, 0, NULL);
    return oar__reshape(graph, node->outputs[0], &x->shape);
}

oar_ranking oar__top_k(oar_graph *graph, const oar_value *x, int64_t axis, int64_t k,
                       bool takes_smallest)
{
    const oar_top_k_attrs top_k = {oar__axis(graph, axis, x->shape.rank), takes_smallest};
    oar_shape shape = x->shape;

    shape.dims[top_k.axis] = k;

    const oar_node *node = oar__add_node(graph, OAR_OP_TOP_K, &top_k, &x, 1, 0, &shape);
    return (oar_ranking){node->outputs[0], node->outputs[1]};
}

/* ---- Whole layers ---- */

const oar_value *oar__grid_sample(oar_graph *graph, const oar_value *x, const oar_value *grid,
                                  const oar_grid_sample_attrs *sample)
{
    const oar_value *inputs[] = {x, grid};
    return oar__add_node(graph, OAR_OP_GRID_SAMPLE, sample, inputs, 2, 0, NULL)->outputs[0];
}

const oar_value *oar__roi_align(oar_graph *graph, const oar_value *x, const oar_value *boxes,
                                const oar_value *images, const oar_roi_align_attrs *align,
                                int64_t rows, int64_t columns)
{
    const oar_value *inputs[] = {x, boxes, images};
    const oar_shape bins = {4, {0, 0, rows, columns}};

    return oar__add_node(graph, OAR_OP_ROI_ALIGN, align, inputs, 3, 0, &bins)->outputs[0];
}

oar_ranking oar__suppress(oar_graph *graph, const oar_value *boxes, const oar_value *scores,
                          const oar_suppress_attrs *suppress, int64_t most_kept)
{
    const oar_value *inputs[] = {boxes, scores};
    const oar_shape most = {3, {0, 0, most_kept}};
    const oar_node *node = oar__add_node(graph, OAR_OP_SUPPRESS, suppress, inputs, 2, 0, &most);

    return (oar_ranking){node->outputs[0], node->outputs[1]};
}

static const oar_value *or_zeros(oar_graph *graph, const oar_value *given, const oar_value *like)
{
    return given ? given : oar__filled(graph, like->dtype, &like->shape, 0);
}

oar_states oar__recurrent(oar_graph *graph, const oar_value *const operands[OAR_RECURRENT_OPERANDS],
                          const oar_recurrent_attrs *recurrent)
{
    const oar_node *node = oar__add_node(graph, OAR_OP_RECURRENT, recurrent, operands,
                                         OAR_RECURRENT_OPERANDS, 0, NULL);
    const oar_value *results[4] = {0};

    /* With no rows or no sequences there is no step, and no kernel may have an empty result. */
    for (uint32_t i = 0; i < node->output_count; i++) {
        const oar_value *first = i % 2 ? operands[OAR_RECURRENT_FIRST_H + i / 2] : NULL;
        results[i] = oar__node(node)->is_removed ? or_zeros(graph, first, node->outputs[i])
                                                 : node->outputs[i];
    }
    return (oar_states){results[0], results[1], results[2], results[3]};
}
