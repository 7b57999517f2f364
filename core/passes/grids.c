#include "passes/grids.h"

#include "base/memory.h"
#include "graph/constants.h"
#include "graph/window.h"
#include "passes/patterns.h"

#include <float.h>

static bool is_ordinary(double scale)
{
    return scale >= FLT_MIN && scale <= FLT_MAX / 256;
}

bool oar__read_mapping(oar_graph *graph, const oar_node *node, float *scale, int32_t *zero_point)
{
    double number;

    if (!oar__is_known(node->inputs[2]) || !oar__is_number(graph, node->inputs[1], &number) ||
        !is_ordinary(number))
        return false;
    *scale = (float)number;
    *zero_point = (int32_t)*oar__integers(graph, node->inputs[2]);
    return true;
}

bool oar__is_centering(oar_graph *graph, const oar_node *node)
{
    if (!node || node->op != OAR_OP_DEQUANTIZE || node->inputs[0]->dtype == OAR_INT32 ||
        !oar__is_known(node->inputs[1]))
        return false;

    const double *scales = oar__numbers(graph, node->inputs[1]);
    for (int64_t i = 0; i < oar_shape_count(&node->inputs[1]->shape); i++)
        if (scales[i] != 1)
            return false;
    return true;
}

/* Taps that are no further apart than the input is long cannot step over it. */
static bool has_no_empty_window(const oar_node *pool)
{
    const oar_shape *in = &pool->inputs[0]->shape, *out = &pool->outputs[0]->shape;
    const oar_window *window = &pool->attrs.pool.window;

    for (int32_t i = 0; !pool->attrs.pool.adaptive && i < in->rank - 2; i++) {
        const int64_t size = in->dims[2 + i], before = window->pads_begin[i];

        if (window->dilations[i] > size || oar__window_span(window, i) <= before ||
            (out->dims[2 + i] - 1) * window->strides[i] - before >= size)
            return false;
    }
    return oar_shape_count(in) > 0;
}

uint32_t oar__picked_operands(const oar_node *node, int32_t zero)
{
    switch (node->op) {
    case OAR_OP_RESHAPE:
    case OAR_OP_TRANSPOSE:
    case OAR_OP_SLICE:
    case OAR_OP_EXPAND:
    case OAR_OP_GATHER:
        return 1;
    case OAR_OP_CONCAT:
        return node->input_count;
    case OAR_OP_PAD:
        return node->attrs.pad.value == zero;
    case OAR_OP_RESIZE:
        return node->attrs.resize.kind == OAR_RESIZE_NEAREST;
    case OAR_OP_POOL:
        return node->attrs.pool.kind == OAR_POOL_MAX && has_no_empty_window(node);
    default:
        return 0;
    }
}

static oar_grid dequantized_grid(oar_graph *graph, const oar_node *node)
{
    const oar_dtype dtype = node->inputs[0]->dtype;
    const int32_t least = dtype == OAR_INT8 ? INT8_MIN : 0;
    float scale;
    int32_t zero_point;

    if (dtype == OAR_INT32 || oar_shape_count(&node->inputs[1]->shape) != 1)
        return (oar_grid){0};
    if (oar__read_mapping(graph, node, &scale, &zero_point))
        return (oar_grid){true, scale, least - zero_point, least + UINT8_MAX - zero_point};
    return (oar_grid){.exists = oar__is_centering(graph, node)};
}

static oar_grid join(oar_grid a, oar_grid b)
{
    const oar_grid both = {true, a.scale, OAR_MIN(a.least, b.least), OAR_MAX(a.most, b.most)};

    return a.scale > 0 && a.scale == b.scale && both.most - both.least <= UINT8_MAX ? both
                                                                                    : (oar_grid){0};
}

oar_grid oar__find_grid(oar_graph *graph, const oar_node *node, const oar_grid *grids)
{
    const oar_snap_attrs *snap = &node->attrs.snap;
    oar_grid grid = grids[oar__value(node->inputs[0])->index];

    if (node->op == OAR_OP_SNAP)
        return is_ordinary(snap->scale) ? (oar_grid){true, snap->scale, snap->least, snap->most}
                                        : (oar_grid){0};
    if (node->op == OAR_OP_DEQUANTIZE)
        return dequantized_grid(graph, node);
    if (node->op == OAR_OP_UNARY && node->attrs.unary.kind == OAR_UNARY_RELU)
        return grid;

    const uint32_t count = grid.exists ? oar__picked_operands(node, 0) : 0;
    for (uint32_t i = 1; i < count; i++)
        grid = join(grid, grids[oar__value(node->inputs[i])->index]);
    return count ? grid : (oar_grid){0};
}
