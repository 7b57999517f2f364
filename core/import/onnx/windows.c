#include "import/onnx/windows.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"
#include "import/images.h"

#include <inttypes.h>

int32_t oar__onnx_spatial_axes(oar_lowering *op, const oar_value *x)
{
    if (x->shape.rank < 3 || x->shape.rank > 2 + OAR_MAX_SPATIAL)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "the input is %s, but must have rank 3, 4 or 5",
                    OAR_SHAPE_TEXT(&x->shape));
    return x->shape.rank - 2;
}

void oar__onnx_required_sizes(oar_lowering *op, const char *name, int32_t axes, int32_t *sizes)
{
    oar__require_count(op, name, oar__integer_list(op, name).count, (size_t)axes);
    oar__sizes(op, name, (size_t)axes, 1, sizes);
}

oar_onnx_sliding oar__onnx_read_steps(oar_lowering *op, int32_t axes)
{
    static const oar_choice paddings[] = {
        {"NOTSET", OAR_PADS_GIVEN},
        {"", OAR_PADS_GIVEN},
        {"VALID", OAR_PADS_NONE},
        {"SAME_UPPER", OAR_PADS_SAME_UPPER},
        {"SAME_LOWER", OAR_PADS_SAME_LOWER},
        {0},
    };
    oar_onnx_sliding slide = {.axes = axes, .padding = oar__choose(op, "auto_pad", paddings)};
    int32_t pads[2 * OAR_MAX_SPATIAL];

    oar__sizes(op, "strides", (size_t)axes, 1, slide.window.strides);
    oar__sizes(op, "dilations", (size_t)axes, 1, slide.window.dilations);
    oar__sizes(op, "pads", 2 * (size_t)axes, 0, pads);
    for (int32_t axis = 0; slide.padding == OAR_PADS_GIVEN && axis < axes; axis++) {
        slide.window.pads_begin[axis] = pads[axis];
        slide.window.pads_end[axis] = pads[axes + axis];
    }
    return slide;
}

void oar__onnx_split_padding(oar_onnx_sliding *slide, int32_t axis, int32_t total)
{
    const int32_t begin = slide->padding == OAR_PADS_SAME_UPPER ? total / 2 : total - total / 2;

    slide->window.pads_begin[axis] = OAR_MAX(begin, 0);
    slide->window.pads_end[axis] = total - OAR_MAX(begin, 0);
}

void oar__onnx_pad_automatically(oar_onnx_sliding *slide, const int64_t *sizes)
{
    for (int32_t axis = 0; oar__onnx_pads_same(slide) && axis < slide->axes; axis++) {
        oar__pad_same(&slide->window, axis, sizes[axis]);
        oar__onnx_split_padding(slide, axis, (int32_t)oar__both_pads(&slide->window, axis));
    }
}

void oar__onnx_count_windows(oar_lowering *op, oar_onnx_sliding *slide, const int64_t *sizes)
{
    const oar_window *window = &slide->window;
    const bool rounds_up = oar__flag(op, "ceil_mode", false);

    for (int32_t axis = 0; axis < slide->axes; axis++) {
        const int64_t stride = window->strides[axis];
        const int64_t slack = sizes[axis] + oar__both_pads(window, axis) -
                              oar__window_span(window, axis) + (rounds_up ? stride - 1 : 0);
        const int64_t last = slack / stride;

        if (slack < 0)
            oar__refuse(op->graph, OAR_BAD_SHAPE,
                        "an axis of size %" PRId64 " is too small for a window of %" PRId64,
                        sizes[axis], oar__window_span(window, axis));
        slide->counts[axis] =
            last + !(rounds_up && last * stride >= sizes[axis] + window->pads_begin[axis]);
    }
}

/* ---- The positions of taps ---- */

/* A window may be far longer than its axis, but no more of its taps than these can be real. */
static int64_t most_real_taps(const oar_window *window, int32_t axis, int64_t size)
{
    return OAR_MIN(window->sizes[axis], (size - 1) / window->dilations[axis] + 1);
}

/* [windows, taps] along one axis: the real taps of each window, the last as often as it takes. */
static const int64_t *taps_along(oar_lowering *op, const oar_onnx_sliding *slide, int32_t axis,
                                 int64_t size)
{
    const oar_window *window = &slide->window;
    const int64_t taps = most_real_taps(window, axis, size), dilation = window->dilations[axis];
    int64_t *positions = oar__new_taps(op->graph, slide->counts[axis], taps).positions;

    for (int64_t i = 0; i < slide->counts[axis]; i++) {
        const int64_t start = i * window->strides[axis] - window->pads_begin[axis];
        const int64_t first = (OAR_MAX(-start, 0) + dilation - 1) / dilation;
        const int64_t end = OAR_MIN((size - start + dilation - 1) / dilation, window->sizes[axis]);

        if (first >= end)
            oar__refuse(op->graph, OAR_BAD_MODEL, "'pads' leaves a window with no element");
        for (int64_t tap = 0; tap < taps; tap++)
            positions[i * taps + tap] = start + OAR_MIN(first + tap, end - 1) * dilation;
    }
    return positions;
}

const oar_value *oar__onnx_tap_positions(oar_lowering *op, const oar_onnx_sliding *slide,
                                         const int64_t *sizes, bool is_column_major)
{
    oar_graph *graph = op->graph;
    const oar_shape picture = oar__shape(graph, sizes, (size_t)slide->axes);
    const oar_value *sum = oar__scalar(graph, OAR_INT64, 0);

    for (int32_t axis = 0; axis < slide->axes; axis++) {
        const int64_t pitch = is_column_major ? oar_shape_product(&picture, 0, axis)
                                              : oar_shape_product(&picture, axis + 1, picture.rank);
        oar_shape table = {2 * slide->axes, {1, 1, 1, 1, 1, 1}};

        table.dims[axis] = slide->counts[axis];
        table.dims[slide->axes + axis] = most_real_taps(&slide->window, axis, sizes[axis]);

        const oar_value *along =
            oar__from_integers(graph, OAR_INT64, &table, taps_along(op, slide, axis, sizes[axis]));
        sum = oar__binary(graph, OAR_BINARY_ADD, sum, oar__affine(graph, along, (double)pitch, 0));
    }
    return oar__as_matrix(graph, sum, slide->axes);
}
