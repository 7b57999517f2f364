/* ONNX's convolutions. */
#include "import/onnx/rules.h"

#include "base/shape.h"
#include "graph/build.h"
#include "import/compose.h"
#include "import/images.h"
#include "import/onnx/layers.h"
#include "import/onnx/windows.h"

static oar_onnx_sliding read_filter_window(oar_lowering *op, const oar_value *x,
                                           const oar_value *weight)
{
    oar_onnx_sliding slide = oar__onnx_read_steps(op, oar__onnx_spatial_axes(op, x));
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
    oar_onnx_sliding slide = read_filter_window(op, x, weight);

    oar__onnx_pad_automatically(&slide, x->shape.dims + 2);
    return oar__slide_filter(op->graph, OAR_OP_CONV, x, weight, bias, &slide.window,
                             oar__integer(op, "group", 1));
}

static void lower_conv(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X"), *weight = oar__onnx_operand(op, "W");
    oar__onnx_out(op, oar__onnx_convolve(op, x, weight, oar__onnx_optional(op, "B")));
}

/* Some files put the batch and the channels in front of 'output_shape'. */
static int64_t wanted_size(oar_lowering *op, const oar_onnx_sliding *slide, int32_t axis,
                           int64_t input_size)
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
    oar_onnx_sliding slide = read_filter_window(op, x, weight);
    oar_window *window = &slide.window;
    int32_t added[OAR_MAX_SPATIAL];

    oar__sizes(op, "output_padding", (size_t)slide.axes, 0, added);
    for (int32_t axis = 0; axis < slide.axes; axis++) {
        const int64_t size = x->shape.dims[2 + axis];
        if (oar__onnx_pads_same(&slide) || oar__is_given(op, "output_shape")) {
            const int64_t total = (size - 1) * window->strides[axis] +
                                  oar__window_span(window, axis) + added[axis] -
                                  wanted_size(op, &slide, axis, size);
            oar__onnx_split_padding(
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

#define WINDOW OAR_ONNX_WINDOW_ATTRIBUTES

const oar_onnx_rule oar__onnx_convolution[] = {
    {{"CausalConvWithState", lower_causal_conv, 0}, "X W B past_state", "activation"},
    {{"Conv", lower_conv, 0}, "X W B", WINDOW " group"},
    {{"ConvTranspose", lower_conv_transpose, 0},
     "X W B",
     WINDOW " group output_padding output_shape"},
    {.rule = {0}},
};
