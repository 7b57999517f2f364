/* ONNX's convolutions and pooling. */
#include "import/onnx/rules.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/images.h"
#include "import/onnx/layers.h"

#include <inttypes.h>

/* ---- Windows ---- */

enum { PADS_GIVEN, PADS_NONE, PADS_SAME_UPPER, PADS_SAME_LOWER };

typedef struct sliding {
    int32_t axes;
    int32_t padding;
    oar_window window;
    int64_t counts[OAR_MAX_SPATIAL]; /* of windows, once they are counted */
} sliding;

static int64_t span(const oar_window *window, int32_t axis)
{
    return (int64_t)(window->sizes[axis] - 1) * window->dilations[axis] + 1;
}

static int64_t both_pads(const oar_window *window, int32_t axis)
{
    return (int64_t)window->pads_begin[axis] + window->pads_end[axis];
}

static bool is_same(const sliding *slide)
{
    return slide->padding == PADS_SAME_UPPER || slide->padding == PADS_SAME_LOWER;
}

static int32_t spatial_axes(oar_lowering *op, const oar_value *x)
{
    if (x->shape.rank < 3 || x->shape.rank > 2 + OAR_MAX_SPATIAL)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "the input is %s, but must have rank 3, 4 or 5",
                    OAR_SHAPE_TEXT(&x->shape));
    return x->shape.rank - 2;
}

/* For a list that has no default. */
static void read_required_sizes(oar_lowering *op, const char *name, int32_t axes, int32_t *sizes)
{
    oar__require_count(op, name, oar__integer_list(op, name).count, (size_t)axes);
    oar__sizes(op, name, (size_t)axes, 1, sizes);
}

/* All but the window's sizes. */
static sliding read_steps(oar_lowering *op, int32_t axes)
{
    static const oar_choice paddings[] = {
        {"NOTSET", PADS_GIVEN},
        {"", PADS_GIVEN},
        {"VALID", PADS_NONE},
        {"SAME_UPPER", PADS_SAME_UPPER},
        {"SAME_LOWER", PADS_SAME_LOWER},
        {0},
    };
    sliding slide = {.axes = axes, .padding = oar__choose(op, "auto_pad", paddings)};
    int32_t pads[2 * OAR_MAX_SPATIAL];

    oar__sizes(op, "strides", (size_t)axes, 1, slide.window.strides);
    oar__sizes(op, "dilations", (size_t)axes, 1, slide.window.dilations);
    oar__sizes(op, "pads", 2 * (size_t)axes, 0, pads);
    for (int32_t axis = 0; slide.padding == PADS_GIVEN && axis < axes; axis++) {
        slide.window.pads_begin[axis] = pads[axis];
        slide.window.pads_end[axis] = pads[axes + axis];
    }
    return slide;
}

static void split_padding(sliding *slide, int32_t axis, int32_t total)
{
    const int32_t begin = slide->padding == PADS_SAME_UPPER ? total / 2 : total - total / 2;

    slide->window.pads_begin[axis] = OAR_MAX(begin, 0);
    slide->window.pads_end[axis] = total - OAR_MAX(begin, 0);
}

static void pad_automatically(sliding *slide, const int64_t *sizes)
{
    for (int32_t axis = 0; is_same(slide) && axis < slide->axes; axis++) {
        oar__pad_same(&slide->window, axis, sizes[axis]);
        split_padding(slide, axis, (int32_t)both_pads(&slide->window, axis));
    }
}

/* Rounding up adds no window that would start in the padding at the end. */
static void count_windows(oar_lowering *op, sliding *slide, const int64_t *sizes)
{
    const oar_window *window = &slide->window;
    const bool rounds_up = oar__flag(op, "ceil_mode", false);

    for (int32_t axis = 0; axis < slide->axes; axis++) {
        const int64_t stride = window->strides[axis];
        const int64_t slack = sizes[axis] + both_pads(window, axis) - span(window, axis) +
                              (rounds_up ? stride - 1 : 0);
        const int64_t last = slack / stride;

        if (slack < 0)
            oar__refuse(op->graph, OAR_BAD_SHAPE,
                        "an axis of size %" PRId64 " is too small for a window of %" PRId64,
                        sizes[axis], span(window, axis));
        slide->counts[axis] =
            last + !(rounds_up && last * stride >= sizes[axis] + window->pads_begin[axis]);
    }
}

/* ---- Convolutions ---- */

static sliding read_filter_window(oar_lowering *op, const oar_value *x, const oar_value *weight)
{
    sliding slide = read_steps(op, spatial_axes(op, x));
    const bool is_stated = oar__is_given(op, "kernel_shape");

    oar__sizes(op, "kernel_shape", (size_t)slide.axes, 1, slide.window.sizes);
    for (int32_t axis = 0; axis < slide.axes; axis++) {
        const int64_t size = weight->shape.dims[2 + axis];
        if (weight->shape.rank != x->shape.rank || (is_stated && slide.window.sizes[axis] != size))
            oar__refuse(op->graph, OAR_BAD_SHAPE,
                        "a filter of shape %s does not fit the input, %s, or 'kernel_shape'",
                        OAR_SHAPE_TEXT(&weight->shape), OAR_SHAPE_TEXT(&x->shape));
        slide.window.sizes[axis] = (int32_t)size;
    }
    return slide;
}

const oar_value *oar__onnx_convolve(oar_lowering *op, const oar_value *x, const oar_value *weight,
                                    const oar_value *bias)
{
    sliding slide = read_filter_window(op, x, weight);

    pad_automatically(&slide, x->shape.dims + 2);
    return oar__slide_filter(op->graph, OAR_OP_CONV, x, weight, bias, &slide.window,
                             oar__integer(op, "group", 1));
}

static void lower_conv(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X"), *weight = oar__onnx_operand(op, "W");
    oar__onnx_out(op, oar__onnx_convolve(op, x, weight, oar__onnx_optional(op, "B")));
}

/* Some files put the batch and the channels in front of 'output_shape'. */
static int64_t wanted_size(oar_lowering *op, const sliding *slide, int32_t axis, int64_t input_size)
{
    const oar_integer_list sizes = oar__integer_list(op, "output_shape");
    const size_t skipped = sizes.count == (size_t)slide->axes + 2 ? 2 : 0;

    if (!sizes.count)
        return input_size * slide->window.strides[axis];
    oar__require_count(op, "output_shape", sizes.count - skipped, (size_t)slide->axes);
    return oar__in_range(op, "output_shape", sizes.items[skipped + (size_t)axis], 1, INT32_MAX);
}

static void lower_conv_transpose(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X"), *weight = oar__onnx_operand(op, "W");
    sliding slide = read_filter_window(op, x, weight);
    oar_window *window = &slide.window;
    int32_t added[OAR_MAX_SPATIAL];

    oar__sizes(op, "output_padding", (size_t)slide.axes, 0, added);
    for (int32_t axis = 0; axis < slide.axes; axis++) {
        const int64_t size = x->shape.dims[2 + axis];
        if (is_same(&slide) || oar__is_given(op, "output_shape")) {
            const int64_t total = (size - 1) * window->strides[axis] + span(window, axis) +
                                  added[axis] - wanted_size(op, &slide, axis, size);
            split_padding(
                &slide, axis,
                (int32_t)oar__in_range(op, "pads", total, added[axis] - INT32_MAX, INT32_MAX));
        }
        window->pads_end[axis] -= added[axis];
    }
    oar__onnx_out(op, oar__slide_filter(op->graph, OAR_OP_CONV_TRANSPOSE, x, weight,
                                        oar__onnx_optional(op, "B"), window,
                                        oar__integer(op, "group", 1)));
}

/* A depthwise convolution along a line that continues the past one, or zeros. */
static void lower_causal_conv(oar_lowering *op)
{
    static const oar_choice activations[] = {
        {"none", OAR_UNARY_IDENTITY}, {"silu", OAR_UNARY_SWISH}, {"swish", OAR_UNARY_SWISH}, {0}};
    static const oar_window window = {.strides = {1}, .dilations = {1}};
    oar_graph *graph = op->graph;
    const oar_value *x = oar__onnx_operand(op, "X"), *weight = oar__onnx_operand(op, "W");
    const oar_value *past = oar__onnx_optional(op, "past_state");
    const int64_t channels = x->shape.dims[1];
    const oar_shape state = {3, {x->shape.dims[0], channels, weight->shape.dims[2] - 1}};

    oar__require_operand(graph, "filter", weight, x->dtype, (oar_shape){3, {channels, 1, -1}});
    oar__require_operand(graph, "past state", past, x->dtype, state);
    if (!past)
        past = oar__filled(graph, x->dtype, &state, 0);

    const oar_value *line = oar__concat(graph, (const oar_value *[]){past, x}, 2, 2);
    const oar_value *y = oar__slide_filter(graph, OAR_OP_CONV, line, weight,
                                           oar__onnx_optional(op, "B"), &window, channels);
    oar__onnx_out(op, oar__unary_with(graph, oar__choose(op, "activation", activations), y, 1, 0));
    oar__onnx_result(op, 1, oar__narrow(graph, line, 2, x->shape.dims[2], state.dims[2]));
}

/* ---- Pooling ---- */

static sliding read_pool_window(oar_lowering *op, const oar_value *x)
{
    sliding slide = read_steps(op, spatial_axes(op, x));

    read_required_sizes(op, "kernel_shape", slide.axes, slide.window.sizes);
    pad_automatically(&slide, x->shape.dims + 2);
    count_windows(op, &slide, x->shape.dims + 2);
    return slide;
}

static const oar_value *pool(oar_lowering *op, int32_t kind, const oar_value *x,
                             const sliding *slide, bool count_padding)
{
    const oar_pool_attrs attrs = {kind, slide->window, count_padding, false};
    return oar__slide_pool(op->graph, x, &attrs, slide->counts);
}

const oar_value *oar__onnx_average_pool(oar_lowering *op, const oar_value *x)
{
    const sliding slide = read_pool_window(op, x);
    return pool(op, OAR_POOL_AVERAGE, x, &slide, oar__flag(op, "count_include_pad", false));
}

static void lower_average_pool(oar_lowering *op)
{
    oar__onnx_out(op, oar__onnx_average_pool(op, oar__onnx_operand(op, "X")));
}

static uint32_t all_spatial_axes(oar_lowering *op, const oar_value *x)
{
    oar__axis(op->graph, 2, x->shape.rank);
    return (1U << x->shape.rank) - (1U << 2);
}

const oar_value *oar__onnx_global_pool(oar_lowering *op, int32_t kind, const oar_value *x)
{
    if (x->shape.rank != 3 && x->shape.rank != 4)
        return oar__reduce(op->graph, kind == OAR_POOL_MAX ? OAR_REDUCE_MAX : OAR_REDUCE_MEAN, x,
                           all_spatial_axes(op, x), true);
    return oar__slide_pool(op->graph, x, &(oar_pool_attrs){.kind = kind, .adaptive = true},
                           (int64_t[]){1, 1});
}

static void lower_global_pool(oar_lowering *op)
{
    oar__onnx_out(op, oar__onnx_global_pool(op, op->variant, oar__onnx_operand(op, "X")));
}

/* An average, with padding enough that every window divides by all of its taps. */
static const oar_value *sum_windows(oar_lowering *op, const oar_value *x)
{
    sliding slide = read_pool_window(op, x);
    double taps = 1;

    for (int32_t axis = 0; axis < slide.axes; axis++) {
        const int64_t padding = (int64_t)slide.window.pads_end[axis] + slide.window.strides[axis];
        slide.window.pads_end[axis] = (int32_t)OAR_MIN(padding - 1, INT32_MAX);
        taps *= slide.window.sizes[axis];
    }
    return oar__affine(op->graph, pool(op, OAR_POOL_AVERAGE, x, &slide, true), taps, 0);
}

/* The variant says whether it is global. */
static void lower_lp_pool(oar_lowering *op)
{
    const double p = (double)oar__in_range(op, "p", oar__integer(op, "p", 2), 1, INT32_MAX);
    const oar_value *x = oar__unary(op->graph, OAR_UNARY_ABS, oar__onnx_operand(op, "X"));

    x = oar__power(op->graph, x, p);
    x = op->variant ? oar__reduce(op->graph, OAR_REDUCE_SUM, x, all_spatial_axes(op, x), true)
                    : sum_windows(op, x);
    oar__onnx_out(op, oar__power(op->graph, x, 1 / p));
}

/* ---- The positions of taps ---- */

/* A window may be far longer than its axis, but no more of its taps than these can be real. */
static int64_t most_real_taps(const oar_window *window, int32_t axis, int64_t size)
{
    return OAR_MIN(window->sizes[axis], (size - 1) / window->dilations[axis] + 1);
}

/* [windows, taps] along one axis: the real taps of each window, the last as often as it takes. */
static const int64_t *taps_along(oar_lowering *op, const sliding *slide, int32_t axis, int64_t size)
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

/* [windows, taps]: where each tap lies among the elements of a picture with these sizes. */
static const oar_value *tap_positions(oar_lowering *op, const sliding *slide, const int64_t *sizes,
                                      bool is_column_major)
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

/* For each window, the position of its first maximum among all the elements of x. */
static const oar_value *find_maxima(oar_lowering *op, const oar_value *x, const sliding *slide)
{
    oar_graph *graph = op->graph;
    const oar_value *planes = oar__as_matrix(graph, x, 2);
    const oar_value *taps =
        oar__take(graph, planes, tap_positions(op, slide, x->shape.dims + 2, false), 1);
    const oar_value *best = oar__top_k(graph, taps, 2, 1, false).positions;

    const oar_value *positions =
        tap_positions(op, slide, x->shape.dims + 2, oar__flag(op, "storage_order", false));
    const oar_value *plane_starts = oar__affine(graph, oar__iota(graph, planes->shape.dims[0]),
                                                (double)planes->shape.dims[1], 0);

    /* Among the taps of all windows, those of one window follow each other. */
    const oar_value *window_starts = oar__affine(graph, oar__iota(graph, positions->shape.dims[0]),
                                                 (double)positions->shape.dims[1], 0);
    best = oar__binary(graph, OAR_BINARY_ADD, oar__drop_axes(graph, best, 1U << 2), window_starts);
    best = oar__take(graph, oar__as_matrix(graph, positions, 2), best, 0);
    return oar__binary(graph, OAR_BINARY_ADD, best, oar__align(graph, plane_starts, 0, 3));
}

static void lower_max_pool(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X");
    const sliding slide = read_pool_window(op, x);
    const oar_value *y = pool(op, OAR_POOL_MAX, x, &slide, false);

    oar__onnx_out(op, y);
    if (oar__onnx_wants_result(op, 1))
        oar__onnx_result(op, 1, oar__reshape(op->graph, find_maxima(op, x, &slide), &y->shape));
}

/* ---- From windows back to pictures ---- */

/* Writers disagree on whether the indices count in 'output_shape' or in the shape that the window
 * implies. That matters unless the two are equal. */
static void lower_max_unpool(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__onnx_operand(op, "X"), *indices = oar__operand(op, "I");
    const oar_integer_list stated = oar__integer_list(op, "output_shape");
    sliding slide = read_steps(op, spatial_axes(op, x));
    oar_shape shape = x->shape;

    read_required_sizes(op, "kernel_shape", slide.axes, slide.window.sizes);
    for (int32_t axis = 0; axis < slide.axes; axis++)
        shape.dims[2 + axis] = (shape.dims[2 + axis] - 1) * slide.window.strides[axis] +
                               span(&slide.window, axis) - both_pads(&slide.window, axis);

    const oar_shape wanted = stated.count ? oar__shape(graph, stated.items, stated.count) : shape;
    if (!oar_shape_equal(&wanted, &shape))
        oar__refuse(graph, OAR_UNSUPPORTED, "an 'output_shape' other than %s is not supported",
                    OAR_SHAPE_TEXT(&shape));
    oar__require_operand(graph, "indices", indices, OAR_INT64, x->shape);

    const oar_value *zeros = oar__as_vector(graph, oar__filled(graph, x->dtype, &shape, 0));
    const oar_value *line = oar__as_vector(graph, x);
    line = oar__scatter(graph, OAR_SCATTER_REPLACE, zeros, oar__as_vector(graph, indices), line, 0);
    oar__onnx_out(op, oar__reshape(graph, line, &shape));
}

/* The columns are added up in the padded picture, which is then cropped. */
static void lower_col2im(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *columns = oar__onnx_operand(op, "input");
    const int64_t axes = (int64_t)oar__integer_list(op, "image_shape").count;

    if (axes < 1 || axes > OAR_MAX_SPATIAL)
        oar__refuse(graph, OAR_UNSUPPORTED, "an image of %" PRId64 " axes is not supported", axes);

    sliding slide = read_steps(op, (int32_t)axes);
    oar_shape padded = {2 + slide.axes, {columns->shape.dims[0], 1}};
    int64_t begins[OAR_MAX_RANK] = {0}, ends[OAR_MAX_RANK] = {0};
    int32_t sizes[OAR_MAX_SPATIAL];

    read_required_sizes(op, "image_shape", slide.axes, sizes);
    read_required_sizes(op, "block_shape", slide.axes, slide.window.sizes);
    for (int32_t axis = 0; axis < slide.axes; axis++) {
        padded.dims[2 + axis] = sizes[axis] + both_pads(&slide.window, axis);
        begins[2 + axis] = -slide.window.pads_begin[axis];
        ends[2 + axis] = -slide.window.pads_end[axis];
        slide.window.pads_begin[axis] = slide.window.pads_end[axis] = 0;
    }
    oar__require(graph, oar__check_shape(&padded));
    count_windows(op, &slide, padded.dims + 2);

    int64_t windows = 1, taps = 1;
    for (int32_t axis = 0; axis < slide.axes; axis++) {
        windows *= slide.counts[axis];
        taps *= slide.window.sizes[axis];
    }
    padded.dims[1] = columns->shape.dims[1] / taps;
    oar__require_operand(graph, "input", columns, columns->dtype,
                         (oar_shape){3, {-1, padded.dims[1] * taps, windows}});

    const oar_value *positions = tap_positions(op, &slide, padded.dims + 2, false);
    positions = oar__as_matrix(graph, oar__move_axis(graph, positions, 1, 0), 0);
    columns = oar__reshape_to(graph, columns,
                              (int64_t[]){padded.dims[0] * padded.dims[1], taps * windows}, 2);

    const oar_value *y = oar__as_matrix(graph, oar__filled(graph, columns->dtype, &padded, 0), 2);
    y = oar__reshape(graph, oar__scatter(graph, OAR_SCATTER_ADD, y, positions, columns, 1),
                     &padded);
    oar__onnx_out(op, oar__pad(graph, y, begins, ends, 0));
}

#define WINDOW OAR_ONNX_WINDOW_ATTRIBUTES

const oar_onnx_rule oar__onnx_windows[] = {
    {{"AveragePool", lower_average_pool, 0}, "X", WINDOW " ceil_mode count_include_pad"},
    {{"CausalConvWithState", lower_causal_conv, 0}, "X W B past_state", "activation"},
    {{"Col2Im", lower_col2im, 0}, "input image_shape block_shape", "dilations pads strides"},
    {{"Conv", lower_conv, 0}, "X W B", WINDOW " group"},
    {{"ConvTranspose", lower_conv_transpose, 0},
     "X W B",
     WINDOW " group output_padding output_shape"},
    {{"GlobalAveragePool", lower_global_pool, OAR_POOL_AVERAGE}, "X", ""},
    {{"GlobalLpPool", lower_lp_pool, true}, "X", "p"},
    {{"GlobalMaxPool", lower_global_pool, OAR_POOL_MAX}, "X", ""},
    {{"LpPool", lower_lp_pool, false}, "X", WINDOW " ceil_mode p"},
    {{"MaxPool", lower_max_pool, 0}, "X", WINDOW " ceil_mode storage_order"},
    {{"MaxUnpool", lower_max_unpool, 0}, "X I output_shape", "kernel_shape pads strides"},
    {.rule = {0}},
};
