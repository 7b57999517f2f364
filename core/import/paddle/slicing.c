/* Paddle's ops that take tensors apart and join them. */
#include "import/paddle/rules.h"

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

static void lower_concat_gradient(oar_lowering *op)
{
    size_t count;
    const oar_value *const *parts = oar__operand_list(op, "X", &count);
    const oar_value *g = oar__paddle_gradient(op);
    const int32_t axis = oar__axis(op->graph, read_axis(op), g->shape.rank);
    int64_t start = 0;

    for (size_t i = 0; i < count; start += parts[i++]->shape.dims[axis])
        oar__set_result(op, "X@GRAD", i,
                        oar__narrow(op->graph, g, axis, start, parts[i]->shape.dims[axis]));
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
    const char *slot = oar__result_count(op, "Y") ? "Y" : "Out";
    const size_t count = oar__result_count(op, slot);

    oar__require_count(op, slot, count, (size_t)x->shape.dims[axis]);
    for (size_t i = 0; i < count; i++) {
        const oar_value *layer = oar__narrow(op->graph, x, axis, (int64_t)i, 1);
        oar__set_result(op, slot, i, oar__drop_axes(op->graph, layer, 1U << axis));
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

static const oar_value *roll_along(oar_graph *graph, const oar_value *x, int64_t axis,
                                   int64_t shift)
{
    const int64_t size = x->shape.dims[oar__axis(graph, axis, x->shape.rank)];
    const int64_t moved = size ? (shift % size + size) % size : 0;

    if (!moved)
        return x;

    const oar_value *head = oar__narrow(graph, x, axis, 0, size - moved);
    const oar_value *tail = oar__narrow(graph, x, axis, size - moved, moved);
    return oar__concat(graph, (const oar_value *[]){tail, head}, 2, axis);
}

/* With no axes, the elements roll as one row. */
static void lower_roll(oar_lowering *op)
{
    const char *source = oar__either(op, "ShiftsTensor", "shifts");
    const oar_integer_list shifts = oar__integer_list(op, source);
    const oar_integer_list axes = oar__integer_list(op, "axis");
    const oar_value *x = oar__operand(op, "X");
    const oar_value *y = axes.count ? x : oar__as_matrix(op->graph, x, 0);

    oar__require_count(op, source, shifts.count, axes.count ? axes.count : 1);
    for (size_t i = 0; i < shifts.count; i++)
        y = roll_along(op->graph, y, axes.count ? axes.items[i] : 1, shifts.items[i]);
    oar__paddle_out(op, oar__reshape(op->graph, y, &x->shape));
}

const oar_rule oar__paddle_slicing[] = {
    {"concat", lower_concat, 0},
    {"concat_grad", lower_concat_gradient, 0},
    {"flip", lower_flip, 0},
    {"roll", lower_roll, 0},
    {"split", lower_split, 0},
    {"stack", lower_stack, 0},
    {"unbind", lower_unstack, 0},
    {"unstack", lower_unstack, 0},
    {0},
};
