/* Merges the ops that only move data: with each other, and into the products that read them. */
#include "base/memory.h"
#include "graph/build.h"
#include "graph/window.h"
#include "passes/passes.h"
#include "passes/patterns.h"
#include "passes/product.h"

static const oar_value *merge_reshapes(oar_graph *graph, const oar_node *node)
{
    const oar_node *first =
        node->op == OAR_OP_RESHAPE ? oar__piece(node->inputs[0], OAR_OP_RESHAPE) : NULL;

    return first
               ? oar__apply(graph, OAR_OP_RESHAPE, NULL, first->inputs[0], &node->outputs[0]->shape)
               : NULL;
}

/* Two that undo each other leave a reshape, which costs nothing. */
static const oar_value *merge_transposes(oar_graph *graph, const oar_node *node)
{
    const oar_node *first =
        node->op == OAR_OP_TRANSPOSE ? oar__piece(node->inputs[0], OAR_OP_TRANSPOSE) : NULL;
    int64_t order[OAR_MAX_RANK];

    if (!first)
        return NULL;

    const oar_value *x = first->inputs[0];
    for (int32_t axis = 0; axis < x->shape.rank; axis++)
        order[axis] = first->attrs.transpose.order[node->attrs.transpose.order[axis]];

    const oar_value *result = oar__transpose(graph, x, order, (size_t)x->shape.rank);
    return result == x ? oar__apply(graph, OAR_OP_RESHAPE, NULL, x, &x->shape) : result;
}

static bool swaps_last_axes(const oar_node *transpose)
{
    const int32_t rank = transpose->inputs[0]->shape.rank,
                  *order = transpose->attrs.transpose.order;

    for (int32_t axis = 0; axis < rank - 2; axis++)
        if (order[axis] != axis)
            return false;
    return order[rank - 1] == rank - 2;
}

static const oar_value *transpose_in_matmul(oar_graph *graph, const oar_node *node)
{
    if (node->op != OAR_OP_MATMUL || node->outputs[0]->dtype != OAR_FLOAT32)
        return NULL;

    oar_product product = oar__edit_product(node);
    int32_t *const flags[] = {&product.attrs.matmul.transpose_a, &product.attrs.matmul.transpose_b};
    bool has_changed = false;

    for (uint32_t i = 0; i < OAR_LENGTH(flags); i++) {
        const oar_node *transpose = oar__piece(node->inputs[i], OAR_OP_TRANSPOSE);
        if (transpose && swaps_last_axes(transpose)) {
            product.inputs[i] = transpose->inputs[0];
            *flags[i] = !*flags[i];
            has_changed = true;
        }
    }
    return has_changed ? oar__add_product(graph, &product)->outputs[0] : NULL;
}

/* Only while the padding stays narrower than the window, as kernels expect of a common model. */
static const oar_value *pad_in_conv(oar_graph *graph, const oar_node *node)
{
    const oar_node *pad = node->op == OAR_OP_CONV ? oar__piece(node->inputs[0], OAR_OP_PAD) : NULL;

    if (!pad || pad->attrs.pad.value != 0 || !oar_shape_count(&pad->inputs[0]->shape))
        return NULL;

    const oar_shape *from = &pad->inputs[0]->shape, *to = &pad->outputs[0]->shape;
    oar_product product = oar__edit_product(node);
    oar_window *window = &product.attrs.conv.window;
    if (from->dims[0] != to->dims[0] || from->dims[1] != to->dims[1])
        return NULL;

    for (int32_t i = 0; i < from->rank - 2; i++) {
        const int64_t before = pad->attrs.pad.begins[2 + i];
        const int64_t begin = window->pads_begin[i] + before;
        const int64_t end = window->pads_end[i] + to->dims[2 + i] - from->dims[2 + i] - before;

        if (OAR_MAX(begin, end) >= oar__window_span(window, i))
            return NULL;
        window->pads_begin[i] = (int32_t)begin;
        window->pads_end[i] = (int32_t)end;
    }
    product.inputs[OAR_PRODUCT_X] = pad->inputs[0];
    return oar__add_product(graph, &product)->outputs[0];
}

void oar__merge_moves(oar_graph *graph)
{
    static oar_rewrite_fn *const rules[] = {merge_reshapes, merge_transposes, transpose_in_matmul,
                                            pad_in_conv};
    oar__rewrite(graph, rules, OAR_LENGTH(rules));
}
