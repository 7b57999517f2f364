/* Paddle's ops that give a tensor another shape. */
#include "import/paddle/rules.h"

#include "base/memory.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"

/* "XShape" tells a gradient op the operand's shape. It is an empty tensor: [0, that shape...]. */
static void set_reshaped(oar_lowering *op, const oar_value *y)
{
    const oar_value *x = oar__operand(op, "X");
    oar_shape shape = {.rank = x->shape.rank + 1};

    oar__paddle_out(op, y);
    if (!op->is_training || shape.rank > OAR_MAX_RANK)
        return;
    for (int32_t axis = 1; axis < shape.rank; axis++)
        shape.dims[axis] = x->shape.dims[axis - 1];
    oar__set_result(op, "XShape", 0, oar__literal(op->graph, x->dtype, &shape, NULL));
}

static void lower_reshape(oar_lowering *op)
{
    const oar_integer_list dims =
        oar__integer_list(op, oar__either(op, "ShapeTensor", oar__either(op, "Shape", "shape")));
    set_reshaped(op,
                 oar__reshape_inferred(op->graph, oar__operand(op, "X"), dims.items, dims.count));
}

static void lower_flatten_to_matrix(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const int64_t axis = oar__in_range(op, "axis", oar__integer(op, "axis", 1), 0, x->shape.rank);

    set_reshaped(op, oar__as_matrix(op->graph, x, (int32_t)axis));
}

static void lower_flatten_range(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const oar_shape from = x->shape.rank ? x->shape : (oar_shape){1, {1}};
    const int32_t first = oar__axis(op->graph, oar__integer(op, "start_axis", 1), from.rank);
    const int32_t last = oar__axis(op->graph, oar__integer(op, "stop_axis", 1), from.rank);
    oar_shape shape = {0};

    oar__in_range(op, "stop_axis", last, first, from.rank - 1);
    for (int32_t axis = 0; axis < from.rank; axis++) {
        if (axis > first && axis <= last)
            shape.dims[first] *= from.dims[axis];
        else
            shape.dims[shape.rank++] = from.dims[axis];
    }
    set_reshaped(op, oar__reshape(op->graph, x, &shape));
}

/* A listed axis whose size is not 1 stays. */
static void lower_squeeze(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const oar_integer_list axes = oar__integer_list(op, "axes");
    uint32_t dropped = 0;

    for (int32_t axis = 0; axis < x->shape.rank; axis++)
        dropped |= (uint32_t)(x->shape.dims[axis] == 1) << axis;
    if (axes.count)
        dropped &= oar__axis_set(op->graph, axes.items, axes.count, OAR_MAX(x->shape.rank, 1));
    set_reshaped(op, oar__drop_axes(op->graph, x, dropped));
}

/* Each axis counts in the shape that the ones before it have made. */
static void lower_unsqueeze(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const oar_integer_list axes = oar__integer_list(
        op, oar__either(op, "AxesTensorList", oar__either(op, "AxesTensor", "axes")));

    for (size_t i = 0; i < axes.count; i++)
        x = oar__insert_axis(op->graph, x, axes.items[i]);
    set_reshaped(op, x);
}

static void lower_transpose(oar_lowering *op)
{
    const oar_integer_list order = oar__integer_list(op, "axis");
    oar__paddle_out(op, oar__transpose(op->graph, oar__operand(op, "X"), order.items, order.count));
}

/* A -1 keeps x's dimension, counting from the end. */
static void lower_expand(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const char *source = oar__either(op, "Shape", oar__either(op, "expand_shapes_tensor", "shape"));
    const oar_integer_list given = oar__integer_list(op, source);
    int64_t *dims = OAR_ARRAY(op->graph, int64_t, given.count);

    for (size_t i = 0; i < given.count; i++) {
        const int64_t axis = x->shape.rank - (int64_t)(given.count - i);
        dims[i] = given.items[i] == -1 && axis >= 0 ? x->shape.dims[axis] : given.items[i];
    }
    const oar_shape shape = oar__shape(op->graph, dims, given.count);
    oar__paddle_out(op, oar__expand(op->graph, x, &shape));
}

static void lower_expand_as(oar_lowering *op)
{
    const oar_value *like = oar__optional_operand(op, "Y");
    const oar_integer_list dims = oar__integer_list(op, "target_shape");
    const oar_shape shape = like ? like->shape : oar__shape(op->graph, dims.items, dims.count);

    oar__paddle_out(op, oar__expand(op->graph, oar__operand(op, "X"), &shape));
}

static void lower_meshgrid(oar_lowering *op)
{
    size_t count;
    const oar_value *const *lines = oar__operand_list(op, "X", &count);
    int64_t *dims = OAR_ARRAY(op->graph, int64_t, count);

    for (size_t i = 0; i < count; i++)
        dims[i] = oar_shape_count(&lines[i]->shape);

    const oar_shape shape = oar__shape(op->graph, dims, count);
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        const oar_value *line = oar__align(op->graph, lines[axis], axis, shape.rank);
        oar__set_result(op, "Out", (size_t)axis, oar__expand(op->graph, line, &shape));
    }
}

/* The shorter of the shape and the list is lined up at the end of the other. */
static void lower_tile(oar_lowering *op)
{
    const char *source =
        oar__either(op, "RepeatTimes", oar__either(op, "repeat_times_tensor", "repeat_times"));
    const oar_integer_list times = oar__integer_list(op, source);
    const oar_value *x = oar__operand(op, "X");

    while ((size_t)x->shape.rank < times.count)
        x = oar__insert_axis(op->graph, x, 0);
    for (size_t i = 0; i < times.count; i++)
        x = oar__repeat(op->graph, x, x->shape.rank - (int32_t)(times.count - i),
                        (int32_t)oar__in_range(op, source, times.items[i], 1, INT32_MAX));
    oar__paddle_out(op, x);
}

/* ---- Gradients ---- */

static void lower_reshape_gradient(oar_lowering *op)
{
    const char *source = oar__either(op, "X", "XShape");
    const oar_shape *like = &oar__operand(op, source)->shape;
    const bool has_extra_axis = !oar__is_given(op, "X") && like->rank;

    oar__pass_over(op, "Shape");
    oar__pass_over(op, "ShapeTensor");
    oar__pass_over(op, "axes");
    oar__set_result(op, "X@GRAD", 0,
                    oar__reshape_to(op->graph, oar__paddle_gradient(op),
                                    like->dims + has_extra_axis,
                                    (size_t)(like->rank - has_extra_axis)));
}

static void lower_transpose_gradient(oar_lowering *op)
{
    const oar_value *g = oar__paddle_gradient(op);
    const oar_integer_list order = oar__integer_list(op, "axis");
    int64_t inverse[OAR_MAX_RANK] = {0};

    oar__pass_over(op, "XShape");
    oar__require_count(op, "axis", order.count, (size_t)g->shape.rank);
    for (int32_t axis = 0; axis < g->shape.rank; axis++)
        inverse[oar__axis(op->graph, order.items[axis], g->shape.rank)] = axis;
    oar__set_result(op, "X@GRAD", 0, oar__transpose(op->graph, g, inverse, order.count));
}

const oar_rule oar__paddle_shapes[] = {
    {"expand_as_v2", lower_expand_as, 0},
    {"expand_v2", lower_expand, 0},
    {"flatten", lower_flatten_to_matrix, 0},
    {"flatten2", lower_flatten_to_matrix, 0},
    {"flatten2_grad", lower_reshape_gradient, 0},
    {"flatten_contiguous_range", lower_flatten_range, 0},
    {"flatten_contiguous_range_grad", lower_reshape_gradient, 0},
    {"meshgrid", lower_meshgrid, 0},
    {"reshape", lower_reshape, 0},
    {"reshape2", lower_reshape, 0},
    {"reshape2_grad", lower_reshape_gradient, 0},
    {"reshape_grad", lower_reshape_gradient, 0},
    {"squeeze", lower_squeeze, 0},
    {"squeeze2", lower_squeeze, 0},
    {"squeeze2_grad", lower_reshape_gradient, 0},
    {"tile", lower_tile, 0},
    {"transpose", lower_transpose, 0},
    {"transpose2", lower_transpose, 0},
    {"transpose2_grad", lower_transpose_gradient, 0},
    {"transpose_grad", lower_transpose_gradient, 0},
    {"unsqueeze", lower_unsqueeze, 0},
    {"unsqueeze2", lower_unsqueeze, 0},
    {"unsqueeze2_grad", lower_reshape_gradient, 0},
    {0},
};
