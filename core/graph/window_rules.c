/* The rules of the ops on [N, C, spatial...] tensors. */
#include "graph/shape_rules.h"

#include "base/shape.h"
#include "graph/window.h"

#include <inttypes.h>
#include <math.h>

/* No window reaches further, so that positions fit 32 bits. */
#define MAX_REACH (1 << 28)

static int32_t spatial_rank(oar_graph *graph, const oar_value *x)
{
    if (x->shape.rank < 3 || x->shape.rank > 2 + OAR_MAX_SPATIAL)
        oar__refuse(graph, OAR_BAD_SHAPE,
                    "the input has shape %s, but needs a batch, channels and 1 to %d more axes",
                    OAR_SHAPE_TEXT(&x->shape), OAR_MAX_SPATIAL);
    return x->shape.rank - 2;
}

static void require_between(oar_graph *graph, const char *what, int64_t given, int64_t least)
{
    if (given < least || given > MAX_REACH)
        oar__refuse(graph, OAR_BAD_MODEL, "the %s is %" PRId64 ", outside %" PRId64 " to %d", what,
                    given, least, MAX_REACH);
}

/* Checks the entries that are used, and zeroes the others. */
static void check_window(oar_graph *graph, oar_window *window, int32_t rank, int64_t least_pad)
{
    for (int32_t axis = 0; axis < rank; axis++) {
        require_between(graph, "window size", window->sizes[axis], 1);
        require_between(graph, "stride", window->strides[axis], 1);
        require_between(graph, "dilation", window->dilations[axis], 1);
        require_between(graph, "dilated window size", oar__window_span(window, axis), 1);
        require_between(graph, "padding", window->pads_begin[axis], least_pad);
        require_between(graph, "padding", window->pads_end[axis], least_pad);
    }
    for (int32_t axis = rank; axis < OAR_MAX_SPATIAL; axis++)
        window->sizes[axis] = window->strides[axis] = window->dilations[axis] =
            window->pads_begin[axis] = window->pads_end[axis] = 0;
}

/* What both convolutions share. It fills in the window's sizes. */
static int32_t check_filter(oar_graph *graph, oar_node *node, int64_t expected_channels,
                            int64_t least_pad)
{
    const oar_value *x = node->inputs[OAR_PRODUCT_X];
    const oar_shape *filter = &node->inputs[OAR_PRODUCT_WEIGHT]->shape;
    oar_conv_attrs *conv = &node->attrs.conv;
    const int32_t rank = spatial_rank(graph, x);

    if (filter->rank != x->shape.rank)
        oar__refuse(graph, OAR_BAD_SHAPE, "the input has shape %s, but the filter expects rank %d",
                    OAR_SHAPE_TEXT(&x->shape), filter->rank);
    if (conv->groups < 1 || filter->dims[0] % conv->groups)
        oar__refuse(graph, OAR_BAD_MODEL, "a filter of shape %s cannot make %d groups",
                    OAR_SHAPE_TEXT(filter), conv->groups);
    if (x->shape.dims[1] != expected_channels)
        oar__refuse(graph, OAR_BAD_SHAPE,
                    "the input has %" PRId64 " channels, but the filter expects %" PRId64,
                    x->shape.dims[1], expected_channels);

    for (int32_t axis = 0; axis < rank; axis++)
        conv->window.sizes[axis] = (int32_t)filter->dims[2 + axis];
    check_window(graph, &conv->window, rank, least_pad);
    return rank;
}

void oar__conv_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_shape *x = &node->inputs[OAR_PRODUCT_X]->shape;
    const oar_shape *filter = &node->inputs[OAR_PRODUCT_WEIGHT]->shape;
    const oar_window *window = &node->attrs.conv.window;
    const int32_t rank = check_filter(graph, node, filter->dims[1] * node->attrs.conv.groups, 0);

    results->shape = *x;
    results->shape.dims[1] = filter->dims[0];
    for (int32_t axis = 0; axis < rank; axis++) {
        const int64_t slack =
            x->dims[2 + axis] + oar__both_pads(window, axis) - oar__window_span(window, axis);
        if (slack < 0)
            oar__refuse(graph, OAR_BAD_SHAPE, "the input, %s, is too small for the filter, %s",
                        OAR_SHAPE_TEXT(x), OAR_SHAPE_TEXT(filter));
        results->shape.dims[2 + axis] = slack / window->strides[axis] + 1;
    }
    oar__check_epilogue(graph, node, &results->shape);
}

void oar__conv_transpose_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_shape *x = &node->inputs[OAR_PRODUCT_X]->shape;
    const oar_shape *filter = &node->inputs[OAR_PRODUCT_WEIGHT]->shape;
    const oar_window *window = &node->attrs.conv.window;
    const int32_t rank = check_filter(graph, node, filter->dims[0], -MAX_REACH);

    results->shape = *x;
    results->shape.dims[1] = filter->dims[1] * node->attrs.conv.groups;
    for (int32_t axis = 0; axis < rank; axis++) {
        const int64_t size = (x->dims[2 + axis] - 1) * window->strides[axis] +
                             oar__window_span(window, axis) - oar__both_pads(window, axis);
        if (size < 1)
            oar__refuse(graph, OAR_BAD_SHAPE, "the padding leaves no output for an input of %s",
                        OAR_SHAPE_TEXT(x));
        results->shape.dims[2 + axis] = size;
    }
    oar__check_epilogue(graph, node, &results->shape);
}

/* For the ops whose output size is given: only the spatial axes change, and none is made up. */
static int32_t check_given_size(oar_graph *graph, const oar_value *x, const oar_shape *output)
{
    const int32_t rank = spatial_rank(graph, x);
    bool fits = output->rank == x->shape.rank && output->dims[0] == x->shape.dims[0] &&
                output->dims[1] == x->shape.dims[1];

    for (int32_t axis = 2; fits && axis < 2 + rank; axis++)
        fits = output->dims[axis] == 0 || (output->dims[axis] > 0 && x->shape.dims[axis] > 0);
    if (!fits)
        oar__refuse(graph, OAR_BAD_SHAPE, "an input of shape %s cannot give an output of %s",
                    OAR_SHAPE_TEXT(&x->shape), OAR_SHAPE_TEXT(output));
    return rank;
}

void oar__pool_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    oar_pool_attrs *pool = &node->attrs.pool;
    const int32_t rank = check_given_size(graph, node->inputs[0], &results->shape);

    check_window(graph, &pool->window, pool->adaptive ? 0 : rank, 0);
}

void oar__resize_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    oar_resize_attrs *resize = &node->attrs.resize;
    const int32_t rank = check_given_size(graph, node->inputs[0], &results->shape);

    for (int32_t axis = 0; axis < OAR_MAX_SPATIAL; axis++) {
        if (axis >= rank || !oar_shape_count(&results->shape))
            resize->steps[axis] = 0;
        if (!isfinite(resize->steps[axis]) || resize->steps[axis] < 0)
            oar__refuse(graph, OAR_BAD_MODEL, "the scale is not a positive number");
    }
}

void oar__grid_sample_rule(oar_graph *graph, oar_node *node, oar_result *results)
{
    const oar_value *x = node->inputs[0], *grid = node->inputs[1];
    const int32_t rank = spatial_rank(graph, x);
    oar_shape expected = {2 + rank, {x->shape.dims[0], -1, -1, -1}};

    expected.dims[1 + rank] = rank;
    oar__require_float(graph, x);
    oar__require_operand(graph, "grid", grid, x->dtype, expected);
    results->shape = x->shape;
    for (int32_t axis = 0; axis < rank; axis++)
        results->shape.dims[2 + axis] = grid->shape.dims[1 + axis];
    check_given_size(graph, x, &results->shape);
}
