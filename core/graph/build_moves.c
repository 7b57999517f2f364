/* The builders of the ops that only move data. */
#include "graph/build.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/constants.h"

#include <inttypes.h>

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
    oar__require(graph, oar__check_shape(&shape));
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

const oar_value *oar__raise_rank(oar_graph *graph, const oar_value *x, int32_t rank)
{
    return oar__align(graph, x, rank - x->shape.rank, rank);
}

const oar_value *oar__apply(oar_graph *graph, oar_op op, const void *attrs, const oar_value *x,
                            const oar_shape *shape)
{
    return oar__add_node(graph, op, attrs, &x, 1, OAR_NO_DTYPE, shape)->outputs[0];
}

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

    const oar_value *result = oar__apply(graph, OAR_OP_RESHAPE, NULL, x, shape);
    if (x->is_constant)
        oar__fold(result);
    return result;
}

const oar_value *oar__drop_axes(oar_graph *graph, const oar_value *x, uint32_t axes)
{
    oar_shape shape = {0};

    for (int32_t axis = 0; axis < x->shape.rank; axis++) {
        if (!(axes >> axis & 1))
            shape.dims[shape.rank++] = x->shape.dims[axis];
        else if (x->shape.dims[axis] != 1)
            oar__refuse(graph, OAR_BAD_SHAPE, "axis %d of %s cannot be dropped: its size is not 1",
                        axis, OAR_SHAPE_TEXT(&x->shape));
    }
    return oar__reshape(graph, x, &shape);
}

const oar_value *oar__as_vector(oar_graph *graph, const oar_value *x)
{
    return x ? oar__reshape(graph, x, &(oar_shape){1, {oar_shape_count(&x->shape)}}) : NULL;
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
    return moves ? oar__apply(graph, OAR_OP_TRANSPOSE, &transpose, x, NULL) : x;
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
    return is_whole ? x : oar__apply(graph, OAR_OP_SLICE, &used, x, shape);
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
    x = oar__raise_rank(graph, x, shape->rank);
    return oar_shape_equal(&x->shape, shape) ? x : oar__apply(graph, OAR_OP_EXPAND, NULL, x, shape);
}

const oar_value *oar__pad(oar_graph *graph, const oar_value *x, const int64_t *begins,
                          const int64_t *ends, double value)
{
    oar_pad_attrs pad = {.value = value};
    oar_shape shape = x->shape;

    for (int32_t axis = 0; axis < shape.rank; axis++) {
        const int64_t size = shape.dims[axis], begin = begins[axis], end = ends[axis];
        if (OAR_MIN(begin, end) < -size || OAR_MAX(begin, end) > OAR_MAX_ELEMENTS ||
            OAR_MIN(begin, 0) + OAR_MIN(end, 0) < -size)
            oar__refuse(graph, OAR_BAD_SHAPE,
                        "axis %d of %s cannot be padded by %" PRId64 " and %" PRId64, axis,
                        OAR_SHAPE_TEXT(&x->shape), begin, end);
        x = oar__narrow(graph, x, axis, -OAR_MIN(begin, 0),
                        size + OAR_MIN(begin, 0) + OAR_MIN(end, 0));
        pad.begins[axis] = (int32_t)OAR_MAX(begin, 0);
        shape.dims[axis] += begin + end;
    }
    return oar_shape_equal(&x->shape, &shape) ? x : oar__apply(graph, OAR_OP_PAD, &pad, x, &shape);
}

static const oar_value *gather(oar_graph *graph, const oar_value *x, const oar_value *indices,
                               oar_gather_attrs attrs)
{
    const oar_value *inputs[] = {x, indices};
    return oar__add_node(graph, OAR_OP_GATHER, &attrs, inputs, 2, 0, NULL)->outputs[0];
}

const oar_value *oar__gather(oar_graph *graph, const oar_value *x, const oar_value *indices,
                             int64_t axis)
{
    return gather(graph, x, indices,
                  (oar_gather_attrs){oar__axis(graph, axis, x->shape.rank), false});
}

const oar_value *oar__scatter(oar_graph *graph, int32_t kind, const oar_value *x,
                              const oar_value *indices, const oar_value *updates, int64_t axis)
{
    const oar_scatter_attrs scatter = {kind, oar__axis(graph, axis, x->shape.rank)};
    const oar_value *inputs[] = {x, indices, updates};

    return oar__add_node(graph, OAR_OP_SCATTER, &scatter, inputs, 3, 0, NULL)->outputs[0];
}

static const oar_value *take(oar_graph *graph, const oar_value *x, const oar_value *indices,
                             int64_t axis, bool forbids_negative)
{
    const int32_t along = oar__axis(graph, axis, x->shape.rank);
    const oar_shape *picks = &indices->shape;
    oar_shape line = {.rank = x->shape.rank}, shape = {0};

    require_rank(graph, (size_t)x->shape.rank - 1 + (size_t)picks->rank);
    for (int32_t i = 0; i < x->shape.rank; i++) {
        line.dims[i] = i == along ? oar_shape_count(picks) : 1;
        if (i != along)
            shape.dims[shape.rank++] = x->shape.dims[i];
        for (int32_t j = 0; i == along && j < picks->rank; j++)
            shape.dims[shape.rank++] = picks->dims[j];
    }
    indices = oar__reshape(graph, indices, &line);
    return oar__reshape(
        graph, gather(graph, x, indices, (oar_gather_attrs){along, forbids_negative}), &shape);
}

const oar_value *oar__take(oar_graph *graph, const oar_value *x, const oar_value *indices,
                           int64_t axis)
{
    return take(graph, x, indices, axis, false);
}

const oar_value *oar__look_up(oar_graph *graph, const oar_value *table, const oar_value *ids)
{
    return take(graph, table, ids, 0, true);
}

const oar_value *oar__filled(oar_graph *graph, oar_dtype dtype, const oar_shape *shape,
                             double number)
{
    return oar__expand(graph, oar__scalar(graph, dtype, number), shape);
}

const oar_value *oar__iota(oar_graph *graph, int64_t count)
{
    const oar_value *one = oar__scalar(graph, OAR_INT64, 1);
    const oar_value *ones = oar__expand(graph, one, &(oar_shape){1, {count}});

    return oar__binary(graph, OAR_BINARY_SUB, oar__cumsum(graph, ones, 0), one);
}

/* Each true position goes to the slot of its rank, counted from 1, and the others to slot 0. */
const oar_value *oar__true_positions(oar_graph *graph, const oar_value *mask)
{
    const int64_t size = oar_shape_count(&mask->shape);
    const oar_value *ones = oar__cast(graph, mask, OAR_INT64);
    const oar_value *slots = oar__binary(graph, OAR_BINARY_MUL, oar__cumsum(graph, ones, 0), ones);
    const oar_value *table = oar__filled(graph, OAR_INT64, &(oar_shape){1, {size + 1}}, 0);

    table = oar__scatter(graph, OAR_SCATTER_REPLACE, table, slots, oar__iota(graph, size), 0);

    const int64_t count = *oar__integers(graph, oar__reduce(graph, OAR_REDUCE_SUM, ones, 1, true));
    return oar__narrow(graph, table, 0, 1, count);
}
