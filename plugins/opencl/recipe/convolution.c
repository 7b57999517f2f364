#include "recipe/convolution.h"

#include "recipe/recipe.h"

/* Solves output = input * stride + tap * dilation - pad for the input. */
static window_axis transposed(window_axis window)
{
    return (window_axis){.taps = window.taps,
                         .stride = 1,
                         .dilation = -window.dilation,
                         .pad = -window.pad,
                         .divisor = divider_for(window.stride)};
}

oar_status describe_convolution(const oar_node *node, convolution *described)
{
    const oar_conv_attrs *attrs = &node->attrs.conv;
    window_axis rows, columns;
    TRY(check_float(node->inputs[OAR_PRODUCT_X]));
    TRY(check_planar(node));
    TRY(describe_window(node, &attrs->window, AXIS_H, &rows));
    TRY(describe_window(node, &attrs->window, AXIS_W, &columns));

    filter_packing filter = {.groups = attrs->groups,
                             .taps = rows.taps * columns.taps,
                             .outputs = node->outputs[0]->shape.dims[1] / attrs->groups,
                             .inputs = node->inputs[OAR_PRODUCT_X]->shape.dims[1] / attrs->groups};
    if (node->op == OAR_OP_CONV) {
        filter.output_stride = filter.inputs * filter.taps;
        filter.input_stride = filter.taps;
        *described = (convolution){rows, columns, filter};
    } else {
        filter.output_stride = filter.taps;
        filter.input_stride = filter.outputs * filter.taps;
        *described = (convolution){transposed(rows), transposed(columns), filter};
    }
    return OAR_OK;
}

oar_status describe_matrices(const oar_node *matmul, convolution *described)
{
    const oar_shape *shape = &matmul->inputs[OAR_PRODUCT_WEIGHT]->shape;
    const bool is_transposed = matmul->attrs.matmul.transpose_b;
    const int outputs = shape->dims[shape->rank - (is_transposed ? 2 : 1)];
    const int inputs = shape->dims[shape->rank - (is_transposed ? 1 : 2)];

    *described = (convolution){point_window(),
                               point_window(),
                               {.groups = oar_shape_product(shape, 0, shape->rank - 2),
                                .taps = 1,
                                .outputs = outputs,
                                .inputs = inputs,
                                .output_stride = is_transposed ? inputs : 1,
                                .input_stride = is_transposed ? 1 : outputs}};
    return check_float(matmul->inputs[OAR_PRODUCT_X]);
}

bool is_depthwise(const convolution *conv)
{
    return conv->filter.groups > 1 && conv->filter.inputs == 1 && conv->filter.outputs == 1;
}

static bool is_point(const window_axis *window)
{
    return window->taps == 1 && window->dilation > 0 && !window->pad && !window->pad_end;
}

bool reads_points(const convolution *conv)
{
    return is_point(&conv->rows) && is_point(&conv->columns);
}

int usual_taps(const convolution *conv)
{
    const window_axis *down = &conv->rows, *across = &conv->columns;
    const bool is_usual = down->taps == across->taps && down->stride == across->stride &&
                          down->stride <= 2 && down->dilation == 1 && across->dilation == 1;

    return is_usual && (down->taps == 3 || down->taps == 5 || down->taps == 7) ? down->taps : 0;
}

bool is_pointwise(const oar_node *node, convolution *conv)
{
    return node->op == OAR_OP_CONV && node->attrs.conv.groups == 1 && check_kind(node) == OAR_OK &&
           node->inputs[OAR_PRODUCT_WEIGHT]->is_constant &&
           check_size(node->inputs[OAR_PRODUCT_WEIGHT]) == OAR_OK &&
           check_size(node->outputs[0]) == OAR_OK && describe_convolution(node, conv) == OAR_OK &&
           reads_points(conv) && conv->rows.stride == 1 && conv->columns.stride == 1;
}

const oar_node *next_in_line(const oar_node *node)
{
    const oar_value *result = node->outputs[0];
    const oar_node *next = is_private(result) ? result->readers[0] : NULL;

    return next && next->inputs[0] == result ? next : NULL;
}

oar_status find_separable(const oar_node *node, int channels, separable_pair *pair)
{
    const convolution *first = &pair->depthwise;

    TRY(describe_convolution(node, &pair->depthwise));
    pair->next = next_in_line(node);
    if (!is_depthwise(first) || !usual_taps(first) || usual_taps(first) > SEPARABLE_TAPS ||
        first->filter.groups % channels || node->inputs[OAR_PRODUCT_RESIDUAL] || !pair->next ||
        !is_pointwise(pair->next, &pair->pointwise))
        return DECLINE("no pointwise conv can take it in");
    return OAR_OK;
}
