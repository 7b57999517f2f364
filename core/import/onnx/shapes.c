/* ONNX's ops that read a shape, or give the same elements another. */
#include "import/onnx/rules.h"

#include "base/memory.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"

static void lower_identity(oar_lowering *op)
{
    oar__onnx_out(op, oar__operand(op, "input"));
}

static int64_t shape_bound(oar_lowering *op, const char *name, int64_t fallback, int64_t rank)
{
    const int64_t bound = oar__integer(op, name, fallback);
    return bound < 0 ? OAR_MAX(bound + rank, 0) : OAR_MIN(bound, rank);
}

static void lower_shape(oar_lowering *op)
{
    const oar_shape *shape = &oar__operand(op, "data")->shape;
    const int64_t start = shape_bound(op, "start", 0, shape->rank);
    const int64_t end = shape_bound(op, "end", shape->rank, shape->rank);

    oar__onnx_out(op, oar__from_integers(op->graph, OAR_INT64,
                                         &(oar_shape){1, {OAR_MAX(end - start, 0)}},
                                         shape->dims + start));
}

static void lower_size(oar_lowering *op)
{
    const int64_t count = oar_shape_count(&oar__operand(op, "data")->shape);
    oar__onnx_out(op, oar__scalar(op->graph, OAR_INT64, (double)count));
}

static void lower_reshape(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "data");
    const oar_integer_list dims = oar__onnx_required_list(op, "shape");
    bool has_zero = false;

    for (size_t i = 0; i < dims.count; i++)
        has_zero |= dims.items[i] == 0;
    if (has_zero && oar__flag(op, "allowzero", false))
        oar__onnx_out(op, oar__reshape_to(op->graph, x, dims.items, dims.count));
    else
        oar__onnx_out(op, oar__reshape_inferred(op->graph, x, dims.items, dims.count));
}

static void lower_flatten(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "input");
    const int32_t rank = x->shape.rank;
    const int32_t axis =
        (int32_t)oar__in_range(op, "axis", oar__integer(op, "axis", 1), -rank, rank);

    oar__onnx_out(op, oar__as_matrix(op->graph, x, axis < 0 ? axis + rank : axis));
}

static void lower_squeeze(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "data");
    const oar_integer_list listed = oar__integer_list(op, "axes");
    uint32_t axes = oar__axis_set(op->graph, listed.items, listed.count, x->shape.rank);

    for (int32_t axis = 0; !listed.count && axis < x->shape.rank; axis++)
        axes |= (uint32_t)(x->shape.dims[axis] == 1) << axis;
    oar__onnx_out(op, oar__drop_axes(op->graph, x, axes));
}

static void lower_unsqueeze(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "data");
    const size_t added = oar__onnx_required_list(op, "axes").count;
    oar_shape shape =
        oar__shape(op->graph, (int64_t[OAR_MAX_RANK]){0}, (size_t)x->shape.rank + added);
    const uint32_t axes = oar__onnx_axes(op, added, shape.rank, (int32_t[OAR_MAX_RANK]){0});

    for (int32_t axis = 0, kept = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axes >> axis & 1 ? 1 : x->shape.dims[kept++];
    oar__onnx_out(op, oar__reshape(op->graph, x, &shape));
}

static void lower_transpose(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "data");
    oar_integer_list order = oar__integer_list(op, "perm");
    int64_t reversed[OAR_MAX_RANK];

    for (int32_t axis = 0; axis < x->shape.rank; axis++)
        reversed[axis] = x->shape.rank - 1 - axis;
    if (!order.count)
        order = (oar_integer_list){reversed, (size_t)x->shape.rank};
    oar__onnx_out(op, oar__transpose(op->graph, x, order.items, order.count));
}

/* The shape broadcasts too: where it has a 1, or no axis, the input keeps its size. */
static void lower_expand(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "input");
    const oar_integer_list listed = oar__onnx_required_list(op, "shape");
    const oar_shape asked = oar__shape(op->graph, listed.items, listed.count);

    x = oar__raise_rank(op->graph, x, OAR_MAX(x->shape.rank, asked.rank));

    oar_shape shape = x->shape;
    for (int32_t axis = 0; axis < asked.rank; axis++)
        if (asked.dims[axis] != 1)
            shape.dims[shape.rank - asked.rank + axis] = asked.dims[axis];
    oar__onnx_out(op, oar__expand(op->graph, x, &shape));
}

static void lower_tile(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "input");
    const oar_integer_list repeats = oar__integer_list(op, "repeats");

    oar__require_count(op, "repeats", repeats.count, (size_t)x->shape.rank);
    for (int32_t axis = x->shape.rank - 1; axis >= 0; axis--)
        x = oar__repeat(op->graph, x, axis,
                        (int32_t)oar__in_range(op, "repeats", repeats.items[axis], 0, INT32_MAX));
    oar__onnx_out(op, x);
}

const oar_onnx_rule oar__onnx_shapes[] = {
    {{"Expand", lower_expand, 0}, "input shape", ""},
    {{"Flatten", lower_flatten, 0}, "input", "axis"},
    {{"Identity", lower_identity, 0}, "input", ""},
    {{"Reshape", lower_reshape, 0}, "data shape", "allowzero"},
    {{"Shape", lower_shape, 0}, "data", "start end"},
    {{"Size", lower_size, 0}, "data", ""},
    {{"Squeeze", lower_squeeze, 0}, "data axes", "axes"},
    {{"Tile", lower_tile, 0}, "input repeats", ""},
    {{"Transpose", lower_transpose, 0}, "data", "perm"},
    {{"Unsqueeze", lower_unsqueeze, 0}, "data axes", "axes"},
    {.rule = {0}},
};
