#include "passes/patterns.h"

#include "graph/constants.h"

#include <float.h>
#include <math.h>

/* No pattern is deeper, and so a long chain costs no more than its length. */
#define MOST_DEPTH 12

static bool is_unread(const oar_value *value)
{
    return value && value->producer && value->producer->output_count == 1 && !value->reader_count &&
           !value->is_output && !oar__node(value->producer)->is_removed;
}

static void remove_pieces(oar_graph *graph, const oar_node *node, int depth)
{
    for (uint32_t i = 0; depth && i < node->input_count; i++) {
        if (is_unread(node->inputs[i])) {
            oar__remove_node(graph, node->inputs[i]->producer);
            remove_pieces(graph, node->inputs[i]->producer, depth - 1);
        }
    }
}

void oar__rewrite(oar_graph *graph, oar_rewrite_fn *const *rules, size_t rule_count)
{
    OAR_EACH_NODE (node, graph) {
        const oar_value *result = NULL;

        if (oar__is_known(node->outputs[0]))
            continue;
        graph->before = oar__node(node);
        graph->source_name = node->name;
        for (size_t i = 0; i < rule_count && !result; i++)
            result = rules[i](graph, node);
        if (result) {
            oar__replace_node(graph, node, result->producer);
            remove_pieces(graph, node, MOST_DEPTH);
        }
    }
    graph->before = NULL;
}

const oar_node *oar__piece(const oar_value *value, oar_op op)
{
    const oar_node *producer = value->producer;

    return producer && producer->op == op && value->reader_count == 1 && !value->is_output &&
                   !oar__is_known(value)
               ? producer
               : NULL;
}

/* The attributes of each family start with the kind. */
const oar_node *oar__piece_of_kind(const oar_value *value, oar_op op, int32_t kind)
{
    const oar_node *piece = oar__piece(value, op);
    return piece && piece->attrs.unary.kind == kind ? piece : NULL;
}

bool oar__is_number(oar_graph *graph, const oar_value *value, double *number)
{
    if (!oar__is_known(value) || value->dtype != OAR_FLOAT32 || oar_shape_count(&value->shape) != 1)
        return false;
    *number = *oar__numbers(graph, value);
    return isfinite(*number);
}

static bool is_finite_line(const oar_line *line)
{
    return fabs(line->scale) <= FLT_MAX && fabs(line->shift) <= FLT_MAX;
}

static bool is_binary_line(oar_graph *graph, const oar_node *node, oar_line *line)
{
    const int32_t kind = node->attrs.binary.kind;
    double number;

    if (kind > OAR_BINARY_DIV)
        return false;

    const bool is_second = oar__is_number(graph, node->inputs[1], &number);
    if (!is_second && (kind == OAR_BINARY_DIV || !oar__is_number(graph, node->inputs[0], &number)))
        return false;

    *line = (oar_line){node->inputs[!is_second], 1, 0};
    if (kind == OAR_BINARY_MUL || kind == OAR_BINARY_DIV)
        line->scale = kind == OAR_BINARY_MUL ? number : 1 / number;
    else
        line->shift = kind == OAR_BINARY_SUB && is_second ? -number : number;
    if (kind == OAR_BINARY_SUB && !is_second)
        line->scale = -1;
    return true;
}

bool oar__is_line(oar_graph *graph, const oar_node *node, oar_line *line)
{
    if (node->op == OAR_OP_UNARY && node->attrs.unary.kind == OAR_UNARY_LINEAR)
        *line = (oar_line){node->inputs[0], node->attrs.unary.alpha, node->attrs.unary.beta};
    else if (node->op != OAR_OP_BINARY || !is_binary_line(graph, node, line))
        return false;
    return line->x->dtype == OAR_FLOAT32 && is_finite_line(line);
}

oar_line oar__trace_line(oar_graph *graph, const oar_value *value)
{
    oar_line whole = {value, 1, 0}, step;

    for (int depth = 0; depth < MOST_DEPTH / 3; depth++) {
        const oar_node *piece = whole.x->producer;

        if (!piece || !oar__piece(whole.x, piece->op) || !oar__is_line(graph, piece, &step) ||
            fabs(step.shift) > OAR_MOST_MOVED_SHIFT)
            break;
        step = (oar_line){step.x, whole.scale * step.scale, whole.scale * step.shift + whole.shift};
        if (!is_finite_line(&step))
            break;
        whole = step;
    }
    return whole;
}
