/* ONNX's pooling. */
#include "import/onnx/rules.h"

#include "base/memory.h"
#include "base/shape.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"
#include "import/images.h"
#include "import/onnx/layers.h"
#include "import/onnx/windows.h"

static oar_onnx_sliding read_pool_window(oar_lowering *op, const oar_value *x)
{
    oar_onnx_sliding slide = oar__onnx_read_steps(op, oar__onnx_spatial_axes(op, x));

    oar__onnx_required_sizes(op, "kernel_shape", slide.axes, slide.window.sizes);
    oar__onnx_pad_automatically(&slide, x->shape.dims + 2);
    oar__onnx_count_windows(op, &slide, x->shape.dims + 2);
    return slide;
}

static const oar_value *pool(oar_lowering *op, int32_t kind, const oar_value *x,
                             const oar_onnx_sliding *slide, bool count_padding)
{
    const oar_pool_attrs attrs = {kind, slide->window, count_padding, false};
    return oar__slide_pool(op->graph, x, &attrs, slide->counts);
}

const oar_value *oar__onnx_average_pool(oar_lowering *op, const oar_value *x)
{
    const oar_onnx_sliding slide = read_pool_window(op, x);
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
    oar_onnx_sliding slide = read_pool_window(op, x);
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

/* ---- Maxima and their positions ---- */

/* For each window, the position of its first maximum among all the elements of x. */
static const oar_value *find_maxima(oar_lowering *op, const oar_value *x,
                                    const oar_onnx_sliding *slide)
{
    oar_graph *graph = op->graph;
    const oar_value *planes = oar__as_matrix(graph, x, 2);
    const oar_value *taps =
        oar__take(graph, planes, oar__onnx_tap_positions(op, slide, x->shape.dims + 2, false), 1);
    const oar_value *best = oar__top_k(graph, taps, 2, 1, false).positions;

    const oar_value *positions = oar__onnx_tap_positions(op, slide, x->shape.dims + 2,
                                                         oar__flag(op, "storage_order", false));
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
    const oar_onnx_sliding slide = read_pool_window(op, x);
    const oar_value *y = pool(op, OAR_POOL_MAX, x, &slide, false);

    oar__onnx_out(op, y);
    if (oar__onnx_wants_result(op, 1))
        oar__onnx_result(op, 1, oar__reshape(op->graph, find_maxima(op, x, &slide), &y->shape));
}

/* Writers disagree on whether the indices count in 'output_shape' or in the shape that the window
 * implies. That matters unless the two are equal. */
static void lower_max_unpool(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__onnx_operand(op, "X"), *indices = oar__operand(op, "I");
    const oar_integer_list stated = oar__integer_list(op, "output_shape");
    oar_onnx_sliding slide = oar__onnx_read_steps(op, oar__onnx_spatial_axes(op, x));
    oar_shape shape = x->shape;

    oar__onnx_required_sizes(op, "kernel_shape", slide.axes, slide.window.sizes);
    for (int32_t axis = 0; axis < slide.axes; axis++)
        shape.dims[2 + axis] = (shape.dims[2 + axis] - 1) * slide.window.strides[axis] +
                               oar__window_span(&slide.window, axis) -
                               oar__both_pads(&slide.window, axis);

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

#define WINDOW OAR_ONNX_WINDOW_ATTRIBUTES

const oar_onnx_rule oar__onnx_pooling[] = {
    {{"AveragePool", lower_average_pool, 0}, "X", WINDOW " ceil_mode count_include_pad"},
    {{"GlobalAveragePool", lower_global_pool, OAR_POOL_AVERAGE}, "X", ""},
    {{"GlobalLpPool", lower_lp_pool, true}, "X", "p"},
    {{"GlobalMaxPool", lower_global_pool, OAR_POOL_MAX}, "X", ""},
    {{"LpPool", lower_lp_pool, false}, "X", WINDOW " ceil_mode p"},
    {{"MaxPool", lower_max_pool, 0}, "X", WINDOW " ceil_mode storage_order"},
    {{"MaxUnpool", lower_max_unpool, 0}, "X I output_shape", "kernel_shape pads strides"},
    {.rule = {0}},
};
