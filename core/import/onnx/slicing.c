/* ONNX's ops that take tensors apart, join them and pad them. */
#include "import/onnx/rules.h"

#include "base/memory.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "import/picking.h"

#include <inttypes.h>

static void lower_concat(oar_lowering *op)
{
    size_t count;
    const oar_value *const *parts = oar__operand_list(op, "inputs", &count);

    oar__onnx_out(op, oar__concat(op->graph, parts, count, oar__onnx_required_integer(op, "axis")));
}

/* With no listed lengths the parts are equal, but with `num_outputs` the last may be shorter. */
static void lower_split(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "input");
    const int32_t axis = oar__axis(op->graph, oar__integer(op, "axis", 0), x->shape.rank);
    const oar_integer_list listed = oar__integer_list(op, "split");
    const int64_t size = x->shape.dims[axis];
    const int64_t count = (int64_t)oar__result_count(op, OAR_ONNX_RESULTS);
    const bool may_be_uneven = oar__is_given(op, "num_outputs");
    int64_t start = 0;

    oar__in_range(op, "num_outputs", oar__integer(op, "num_outputs", count), count, count);
    if (listed.count)
        oar__require_count(op, "split", listed.count, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        const int64_t length = listed.count
                                   ? oar__in_range(op, "split", listed.items[i], 0, size - start)
                               : may_be_uneven ? OAR_MIN((size + count - 1) / count, size - start)
                                               : size / count;
        oar__onnx_result(op, (size_t)i, oar__narrow(op->graph, x, axis, start, length));
        start += length;
    }
    if (start != size)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "the parts cover %" PRId64 " of an axis of %" PRId64,
                    start, size);
}

static int64_t slice_bound(int64_t bound, int64_t size, int64_t least, int64_t most)
{
    return OAR_MIN(OAR_MAX(bound < 0 ? bound + size : bound, least), most);
}

/* Gives the number of positions, and moves `*start` into the axis. */
static int64_t slice_length(int64_t size, int64_t *start, int64_t end, int64_t step)
{
    const int64_t last = step > 0 ? size : size - 1;

    *start = slice_bound(*start, size, 0, last);
    end = slice_bound(end, size, step > 0 ? 0 : -1, last);
    if (step > 0)
        return end > *start ? (end - *start - 1) / step + 1 : 0;
    return end < *start ? (end - *start + 1) / step + 1 : 0;
}

static void lower_slice(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "data");
    const oar_integer_list starts = oar__onnx_required_list(op, "starts");
    const oar_integer_list ends = oar__integer_list(op, "ends");
    const oar_integer_list steps = oar__integer_list(op, "steps");
    oar_slice_attrs slice = {0};
    oar_shape shape = x->shape;
    int32_t axes[OAR_MAX_RANK];

    oar__onnx_axes(op, starts.count, shape.rank, axes);
    oar__require_count(op, "ends", ends.count, starts.count);
    if (steps.count)
        oar__require_count(op, "steps", steps.count, starts.count);

    for (int32_t axis = 0; axis < shape.rank; axis++)
        slice.steps[axis] = 1;
    for (size_t i = 0; i < starts.count; i++) {
        const int32_t axis = axes[i];
        slice.starts[axis] = starts.items[i];
        slice.steps[axis] = steps.count ? steps.items[i] : 1;
        if (!slice.steps[axis])
            oar__refuse(op->graph, OAR_BAD_MODEL, "'steps' holds 0");
        shape.dims[axis] =
            slice_length(shape.dims[axis], &slice.starts[axis], ends.items[i], slice.steps[axis]);
    }
    oar__onnx_out(op, oar__slice(op->graph, x, &slice, &shape));
}

/* The pad op holds its value as a double, so a late or a 64-bit one is selected in instead. */
static const oar_value *pad_with_value(oar_lowering *op, const oar_value *x, const int64_t *begins,
                                       const int64_t *ends)
{
    oar_graph *graph = op->graph;
    const oar_value *value = oar__optional_operand(op, "value");

    if (!value ||
        (oar__is_known(value) && (value->dtype != OAR_INT64 || !oar_shape_count(&value->shape))))
        return oar__pad(graph, x, begins, ends, oar__number(op, "value", 0));

    const oar_value *is_inside =
        oar__pad(graph, oar__filled(graph, OAR_BOOL, &x->shape, 1), begins, ends, 0);
    const oar_value *padded = oar__pad(graph, x, begins, ends, 0);
    return oar__select(graph, is_inside, padded, oar__reshape(graph, value, &(oar_shape){0}));
}

static void lower_pad(oar_lowering *op)
{
    enum { CONSTANT = -1 };
    static const oar_choice modes[] = {
        {"constant", CONSTANT},
        {"edge", OAR_BORDER_EDGE},
        {"reflect", OAR_BORDER_REFLECT},
        {"wrap", OAR_BORDER_WRAP},
        {0},
    };
    const oar_value *x = oar__operand(op, "data");
    const oar_integer_list pads = oar__integer_list(op, "pads");
    const size_t listed = oar__integer_list(op, "axes").count;
    const size_t count = listed ? listed : (size_t)x->shape.rank;
    const int32_t mode = oar__choose(op, "mode", modes);
    int64_t begins[OAR_MAX_RANK] = {0}, ends[OAR_MAX_RANK] = {0};
    int32_t axes[OAR_MAX_RANK];

    oar__require_count(op, "pads", pads.count, 2 * count);
    oar__onnx_axes(op, count, x->shape.rank, axes);
    for (size_t i = 0; i < count; i++) {
        begins[axes[i]] = pads.items[i];
        ends[axes[i]] = pads.items[count + i];
    }
    oar__pass_over(op, "value");
    oar__onnx_out(op, mode == CONSTANT ? pad_with_value(op, x, begins, ends)
                                       : oar__pad_with_copies(op->graph, mode, x, begins, ends));
}

static void lower_center_crop_pad(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "data");
    const oar_integer_list sizes = oar__onnx_required_list(op, "shape");
    int64_t begins[OAR_MAX_RANK] = {0}, ends[OAR_MAX_RANK] = {0};
    int32_t axes[OAR_MAX_RANK];

    oar__onnx_axes(op, sizes.count, x->shape.rank, axes);
    for (size_t i = 0; i < sizes.count; i++) {
        const int64_t growth =
            oar__in_range(op, "shape", sizes.items[i], 0, INT32_MAX) - x->shape.dims[axes[i]];
        begins[axes[i]] = growth / 2;
        ends[axes[i]] = growth - growth / 2;
    }
    oar__onnx_out(op, oar__pad(op->graph, x, begins, ends, 0));
}

const oar_onnx_rule oar__onnx_slicing[] = {
    {{"CenterCropPad", lower_center_crop_pad, 0}, "data shape", "axes"},
    {{"Concat", lower_concat, 0}, "inputs*", "axis"},
    {{"Pad", lower_pad, 0}, "data pads value axes", "mode pads value"},
    {{"Slice", lower_slice, 0}, "data starts ends axes steps", "starts ends axes"},
    {{"Split", lower_split, 0}, "input split", "axis split num_outputs"},
    {.rule = {0}},
};
