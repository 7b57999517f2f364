/* Paddle's ops that take tensors apart and join them. */
#include "import/paddle/rules.h"

#include "base/memory.h"
#include "graph/build.h"
#include "import/compose.h"

#include <inttypes.h>

static int64_t read_axis(oar_lowering *op)
{
    return oar__integer(op, oar__either(op, "AxisTensor", "axis"), 0);
}

static void lower_concat(oar_lowering *op)
{
    size_t count;
    const oar_value *const *parts = oar__operand_list(op, "X", &count);

    oar__paddle_out(op, oar__concat(op->graph, parts, count, read_axis(op)));
}

static void lower_stack(oar_lowering *op)
{
    size_t count;
    const oar_value *const *parts = oar__operand_list(op, "X", &count);
    const oar_value **layers = OAR_ARRAY(op->graph, const oar_value *, count);
    const int64_t axis = read_axis(op);

    for (size_t i = 0; i < count; i++)
        layers[i] = oar__insert_axis(op->graph, parts[i], axis);
    oar__set_result(op, "Y", 0, oar__concat(op->graph, layers, count, axis));
}

static void lower_unstack(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const int32_t axis = oar__axis(op->graph, read_axis(op), x->shape.rank);
    const size_t count = oar__result_count(op, "Y");

    oar__require_count(op, "Y", count, (size_t)x->shape.dims[axis]);
    for (size_t i = 0; i < count; i++) {
        const oar_value *layer = oar__narrow(op->graph, x, axis, (int64_t)i, 1);
        oar__set_result(op, "Y", i, oar__drop_axes(op->graph, layer, 1U << axis));
    }
}

/* The listed lengths, of which one may be -1 for the rest; or equal ones, if none are listed. */
static const int64_t *section_lengths(oar_lowering *op, size_t count, int64_t total)
{
    const char *source = oar__either(op, "SectionsTensorList", "sections");
    const oar_integer_list given = oar__integer_list(op, source);
    int64_t *lengths = OAR_ARRAY(op->graph, int64_t, count), *rest = NULL;
    int64_t left = total;

    if (given.count)
        oar__require_count(op, source, given.count, count);
    for (size_t i = 0; i < count; i++) {
        const int64_t length = given.count ? given.items[i] : total / (int64_t)count;
        if (length == -1 && !rest)
            rest = &lengths[i];
        else
            lengths[i] = oar__in_range(op, source, length, 0, left);
        left -= lengths[i];
    }
    if (rest)
        *rest = left;
    else if (left)
        oar__refuse(op->graph, OAR_BAD_SHAPE,
                    "%zu sections leave %" PRId64 " of an axis of %" PRId64 " over", count, left,
                    total);
    return lengths;
}

static void lower_split(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const int32_t axis = oar__axis(op->graph, read_axis(op), x->shape.rank);
    const size_t count = oar__result_count(op, "Out");
    const int64_t *lengths = section_lengths(op, count, x->shape.dims[axis]);
    int64_t start = 0;

    for (size_t i = 0; i < count; start += lengths[i++])
        oar__set_result(op, "Out", i, oar__narrow(op->graph, x, axis, start, lengths[i]));
}

static const int64_t *read_bounds(oar_lowering *op, const char *tensor, const char *tensor_list,
                                  const char *attribute, size_t count)
{
    const char *source = oar__either(op, tensor, oar__either(op, tensor_list, attribute));
    const oar_integer_list bounds = oar__integer_list(op, source);

    oar__require_count(op, source, bounds.count, count);
    return bounds.items;
}

/* As in Python: negative from the end, and never outside. */
static int64_t resolve_bound(int64_t bound, int64_t size)
{
    return bound < 0 ? OAR_MAX(bound + size, 0) : OAR_MIN(bound, size);
}

static void lower_slice(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "Input");
    const oar_integer_list axes = oar__integer_list(op, "axes");
    const oar_integer_list dropped = oar__integer_list(op, "decrease_axis");
    const int64_t *starts =
        read_bounds(op, "StartsTensor", "StartsTensorList", "starts", axes.count);
    const int64_t *ends = read_bounds(op, "EndsTensor", "EndsTensorList", "ends", axes.count);
    oar_slice_attrs slice = {0};
    oar_shape shape = x->shape;

    for (int32_t axis = 0; axis < shape.rank; axis++)
        slice.steps[axis] = 1;
    for (size_t i = 0; i < axes.count; i++) {
        const int32_t axis = oar__axis(op->graph, axes.items[i], shape.rank);
        const int64_t size = x->shape.dims[axis];

        slice.starts[axis] = resolve_bound(starts[i], size);
        shape.dims[axis] = OAR_MAX(resolve_bound(ends[i], size) - slice.starts[axis], 0);
    }

    const uint32_t dropped_axes =
        oar__axis_set(op->graph, dropped.items, dropped.count, shape.rank);
    oar__paddle_out(
        op, oar__drop_axes(op->graph, oar__slice(op->graph, x, &slice, &shape), dropped_axes));
}

static void lower_flip(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const oar_integer_list axes = oar__integer_list(op, "axis");
    const uint32_t flipped = oar__axis_set(op->graph, axes.items, axes.count, x->shape.rank);
    oar_slice_attrs slice = {0};

    for (int32_t axis = 0; axis < x->shape.rank; axis++) {
        const bool backward = flipped >> axis & 1 && x->shape.dims[axis] > 1;
        slice.starts[axis] = backward ? x->shape.dims[axis] - 1 : 0;
        slice.steps[axis] = backward ? -1 : 1;
    }
    oar__paddle_out(op, oar__slice(op->graph, x, &slice, &x->shape));
}

const oar_rule oar__paddle_slicing[] = {
    {"concat", lower_concat, 0},
    {"flip", lower_flip, 0},
    {"slice", lower_slice, 0},
    {"split", lower_split, 0},
    {"stack", lower_stack, 0},
    {"unstack", lower_unstack, 0},
    {0},
};
