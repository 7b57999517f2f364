/* Paddle's convolutions and pooling. A rule's variant is its number of spatial axes. */
#include "import/paddle/rules.h"

#include "base/shape.h"
#include "graph/build.h"
#include "import/compose.h"
#include "import/window_gradients.h"

#include <inttypes.h>

/* An op that slides a window over its input. */
typedef struct sliding {
    const oar_value *x;   /* with its channels at axis 1 */
    const int64_t *sizes; /* of x's spatial axes */
    int32_t channel_axis; /* in the file's layout */
    oar_window window;
} sliding;

static const oar_value *operand_of_full_rank(oar_lowering *op, const char *slot)
{
    return oar__paddle_operand_of_rank(op, slot, op->variant + 2);
}

static sliding start_sliding(oar_lowering *op, const char *slot)
{
    sliding slide = {.channel_axis = oar__paddle_channel_axis(op, "data_format")};

    slide.x = oar__move_axis(op->graph, operand_of_full_rank(op, slot), slide.channel_axis, 1);
    slide.sizes = slide.x->shape.dims + 2;
    return slide;
}

static const oar_value *in_file_layout(oar_lowering *op, const sliding *slide, const oar_value *y)
{
    return oar__move_axis(op->graph, y, 1, slide->channel_axis);
}

/* One pad for both ends of each axis, or a pair for each axis. */
static void read_explicit_pads(oar_lowering *op, oar_window *window)
{
    const size_t axes = (size_t)op->variant;
    const size_t per_axis = oar__integer_list(op, "paddings").count == 2 * axes ? 2 : 1;
    int32_t pads[2 * OAR_MAX_SPATIAL];

    oar__sizes(op, "paddings", per_axis * axes, 0, pads);
    for (size_t axis = 0; axis < axes; axis++) {
        window->pads_begin[axis] = pads[per_axis * axis];
        window->pads_end[axis] = pads[per_axis * axis + per_axis - 1];
    }
}

/* Fills in all of the window but its sizes. */
static void place_window(oar_lowering *op, sliding *slide)
{
    enum { EXPLICIT, SAME, VALID };
    static const oar_choice paddings[] = {
        {"EXPLICIT", EXPLICIT}, {"SAME", SAME}, {"VALID", VALID}, {0}};
    const int32_t padding = oar__choose(op, "padding_algorithm", paddings);

    oar__sizes(op, "strides", (size_t)op->variant, 1, slide->window.strides);
    oar__sizes(op, "dilations", (size_t)op->variant, 1, slide->window.dilations);
    if (padding == EXPLICIT)
        read_explicit_pads(op, &slide->window);
    for (int32_t axis = 0; padding == SAME && axis < op->variant; axis++) {
        slide->window.dilations[axis] = 1; /* Paddle's SAME drops the dilation */
        oar__pad_same(&slide->window, axis, slide->sizes[axis]);
    }
}

/* ---- Convolution ---- */

/* Paddle's own passes leave these in a program that they have rewritten. */
static void refuse_fused_steps(oar_lowering *op)
{
    static const char *const names[] = {
        "fuse_activation",          "fuse_brelu", "fuse_relu", "fuse_relu_before_depthwise_conv",
        "fuse_residual_connection", NULL,
    };

    for (const char *const *name = names; *name; name++)
        oar__require_off(op, *name);
}

static sliding start_convolution(oar_lowering *op, const oar_value *filter)
{
    sliding slide = start_sliding(op, "Input");

    refuse_fused_steps(op);
    for (int32_t axis = 0; axis < op->variant; axis++)
        slide.window.sizes[axis] = (int32_t)filter->shape.dims[2 + axis];
    place_window(op, &slide);
    return slide;
}

static int64_t group_count(oar_lowering *op)
{
    return oar__in_range(op, "groups", oar__integer(op, "groups", 1), 1, INT32_MAX);
}

static void lower_conv(oar_lowering *op)
{
    const oar_value *filter = operand_of_full_rank(op, "Filter");
    const sliding slide = start_convolution(op, filter);
    const oar_value *y =
        oar__conv(op->graph, slide.x, filter, NULL, &slide.window, group_count(op));

    oar__set_result(op, "Output", 0, in_file_layout(op, &slide, y));
}

static const oar_value *read_gradient(oar_lowering *op, const sliding *slide, const char *slot)
{
    return oar__move_axis(op->graph, operand_of_full_rank(op, slot), slide->channel_axis, 1);
}

static void lower_conv_gradient(oar_lowering *op)
{
    const oar_value *filter = operand_of_full_rank(op, "Filter");
    const sliding slide = start_convolution(op, filter);
    const oar_value *g = read_gradient(op, &slide, "Output@GRAD");
    const oar_gradient_pair gradients =
        oar__conv_gradients(op->graph, slide.x, filter, &slide.window, group_count(op), g);

    oar__pass_over(op, "Output");
    oar__set_result(op, "Input@GRAD", 0, in_file_layout(op, &slide, gradients.x));
    oar__set_result(op, "Filter@GRAD", 0, gradients.y);
}

/* A stride maps several sizes to one, and either attribute picks among them. */
static void extend_output(oar_lowering *op, sliding *slide)
{
    const bool has_size = oar__integer_list(op, "output_size").count > 0;
    const char *name = has_size ? "output_size" : "output_padding";
    oar_window *window = &slide->window;
    int32_t given[OAR_MAX_SPATIAL];

    oar__sizes(op, name, (size_t)op->variant, 0, given);
    for (int32_t axis = 0; axis < op->variant; axis++) {
        const int64_t natural = (slide->sizes[axis] - 1) * window->strides[axis] +
                                oar__window_span(window, axis) - oar__both_pads(window, axis);
        const int64_t least = has_size ? natural : 0;

        oar__in_range(op, name, given[axis], least, least + window->strides[axis] - 1);
        window->pads_end[axis] -= (int32_t)(given[axis] - least);
    }
}

static void lower_conv_transpose(oar_lowering *op)
{
    const oar_value *filter = operand_of_full_rank(op, "Filter");
    sliding slide = start_convolution(op, filter);

    extend_output(op, &slide);
    const oar_value *y =
        oar__conv_transpose(op->graph, slide.x, filter, NULL, &slide.window, group_count(op));
    oar__set_result(op, "Output", 0, in_file_layout(op, &slide, y));
}

/* ---- Pooling ---- */

/* Paddle divides toward zero, so a window a little larger than the input still counts. And with
 * ceil_mode it keeps a last window that starts outside the input. */
static int64_t window_count(oar_lowering *op, const sliding *slide, int32_t axis)
{
    const oar_window *window = &slide->window;
    const int64_t stride = window->strides[axis];
    const int64_t slack = slide->sizes[axis] + window->pads_begin[axis] + window->pads_end[axis] -
                          window->sizes[axis];
    const int64_t count =
        (slack + (oar__flag(op, "ceil_mode", false) ? stride - 1 : 0)) / stride + 1;

    if (count < 1)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "a window of %d does not fit in the input, %s",
                    window->sizes[axis], OAR_SHAPE_TEXT(&slide->x->shape));
    return count;
}

static void read_kernel_sizes(oar_lowering *op, int32_t *sizes)
{
    oar__require_count(op, "ksize", oar__integer_list(op, "ksize").count, (size_t)op->variant);
    oar__sizes(op, "ksize", (size_t)op->variant, 1, sizes);
}

static void shape_sliding_pool(oar_lowering *op, sliding *slide, oar_pool_attrs *pool,
                               int64_t *counts)
{
    read_kernel_sizes(op, slide->window.sizes);
    place_window(op, slide);
    pool->window = slide->window;
    pool->count_padding = pool->kind == OAR_POOL_AVERAGE && !oar__flag(op, "exclusive", true);

    for (int32_t axis = 0; axis < op->variant; axis++) {
        counts[axis] = window_count(op, slide, axis);
        if (pool->count_padding) /* Paddle's divisor takes the first pad for both ends */
            pool->window.pads_end[axis] = pool->window.pads_begin[axis];
    }
}

/* Global pooling is adaptive pooling to size 1; with both flags, Paddle keeps the input's size. */
static void shape_adaptive_pool(oar_lowering *op, const sliding *slide, oar_pool_attrs *pool,
                                int64_t *counts)
{
    const bool is_global = oar__flag(op, "global_pooling", false);
    const bool keeps_size = is_global && oar__flag(op, "adaptive", false);
    int32_t sizes[OAR_MAX_SPATIAL] = {1, 1, 1};

    if (is_global)
        oar__pass_over(op, "ksize");
    else
        read_kernel_sizes(op, sizes);

    pool->adaptive = true;
    for (int32_t axis = 0; axis < OAR_MAX_SPATIAL; axis++)
        counts[axis] = keeps_size ? slide->sizes[axis] : sizes[axis];
}

static oar_pool_attrs read_pool(oar_lowering *op, sliding *slide, int64_t *counts)
{
    static const oar_choice kinds[] = {{"max", OAR_POOL_MAX}, {"avg", OAR_POOL_AVERAGE}, {0}};
    oar_pool_attrs pool = {.kind = oar__choose(op, "pooling_type", kinds)};

    if (oar__flag(op, "adaptive", false) || oar__flag(op, "global_pooling", false))
        shape_adaptive_pool(op, slide, &pool, counts);
    else
        shape_sliding_pool(op, slide, &pool, counts);
    return pool;
}

static void lower_pool(oar_lowering *op)
{
    sliding slide = start_sliding(op, "X");
    int64_t counts[OAR_MAX_SPATIAL] = {0};
    const oar_pool_attrs pool = read_pool(op, &slide, counts);

    oar__paddle_out(op, in_file_layout(op, &slide, oar__pool(op->graph, slide.x, &pool, counts)));
}

static void lower_pool_gradient(oar_lowering *op)
{
    sliding slide = start_sliding(op, "X");
    int64_t counts[OAR_MAX_SPATIAL] = {0};
    const oar_pool_attrs pool = read_pool(op, &slide, counts);
    const oar_value *g = read_gradient(op, &slide, "Out@GRAD");

    oar__pass_over(op, "Out");
    oar__pass_over(op, "Mask");
    oar__set_result(op, "X@GRAD", 0,
                    in_file_layout(op, &slide, oar__pool_gradient(op->graph, slide.x, &pool, g)));
}

const oar_rule oar__paddle_windows[] = {
    {"conv2d", lower_conv, 2},
    {"conv2d_grad", lower_conv_gradient, 2},
    {"conv2d_transpose", lower_conv_transpose, 2},
    {"conv3d", lower_conv, 3},
    {"conv3d_grad", lower_conv_gradient, 3},
    {"conv3d_transpose", lower_conv_transpose, 3},
    {"depthwise_conv2d", lower_conv, 2},
    {"depthwise_conv2d_grad", lower_conv_gradient, 2},
    {"depthwise_conv2d_transpose", lower_conv_transpose, 2},
    {"max_pool2d_with_index", lower_pool, 2},
    {"max_pool2d_with_index_grad", lower_pool_gradient, 2},
    {"pool2d", lower_pool, 2},
    {"pool2d_grad", lower_pool_gradient, 2},
    {"pool3d", lower_pool, 3},
    {"pool3d_grad", lower_pool_gradient, 3},
    {0},
};
