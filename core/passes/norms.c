/* Recognises layer norm and RMS norm along the last axis, as exporters write them in pieces. */
#include "base/memory.h"
#include "graph/build.h"
#include "graph/constants.h"
#include "passes/passes.h"
#include "passes/patterns.h"

static bool is_binary(const oar_node *node, int32_t kind)
{
    return node && node->op == OAR_OP_BINARY && node->attrs.binary.kind == kind;
}

/* What `value` is a `power` of, if a piece raises it; else NULL. */
static const oar_value *base_of(oar_graph *graph, const oar_value *value, double power)
{
    const oar_node *piece = oar__piece(value, OAR_OP_BINARY);
    double number;

    if (is_binary(piece, OAR_BINARY_POW))
        return oar__is_number(graph, piece->inputs[1], &number) && number == power
                   ? piece->inputs[0]
                   : NULL;
    if (is_binary(piece, OAR_BINARY_MUL) && power == 2 && piece->inputs[0] == piece->inputs[1])
        return piece->inputs[0];
    if (is_binary(piece, OAR_BINARY_DIV) && power == -0.5 &&
        oar__is_number(graph, piece->inputs[0], &number) && number == 1)
        return base_of(graph, piece->inputs[1], 0.5);

    piece = oar__piece(value, OAR_OP_UNARY);
    if (piece && piece->attrs.unary.kind == OAR_UNARY_RECIPROCAL && power == -0.5)
        return base_of(graph, piece->inputs[0], 0.5);
    return piece && piece->attrs.unary.kind == OAR_UNARY_SQRT && power == 0.5 ? piece->inputs[0]
                                                                              : NULL;
}

/* What `value` is the mean of along the last axis, if a piece takes it; else NULL. */
static const oar_value *averaged(const oar_value *value)
{
    const oar_node *mean = oar__piece_of_kind(value, OAR_OP_REDUCE, OAR_REDUCE_MEAN);
    return mean && mean->attrs.reduce.axes == 1u << (value->shape.rank - 1) ? mean->inputs[0]
                                                                            : NULL;
}

static const oar_value *add_norm(oar_graph *graph, const oar_normalize_attrs *attrs,
                                 const oar_value *const inputs[3])
{
    return oar__add_node(graph, OAR_OP_NORMALIZE, attrs, inputs, 3, OAR_NO_DTYPE, NULL)->outputs[0];
}

/* For d with a `factor` that is this power of mean(d^2) + epsilon. */
static const oar_value *normalize_by(oar_graph *graph, const oar_value *d, const oar_value *factor,
                                     double power)
{
    const oar_value *sum = d->dtype == OAR_FLOAT32 ? base_of(graph, factor, power) : NULL;
    if (!sum)
        return NULL;

    const oar_line line = oar__trace_line(graph, sum);
    const oar_value *squares = averaged(line.x);
    if (line.scale != 1 || line.shift < 0 || !squares || base_of(graph, squares, 2) != d)
        return NULL;

    /* d is read once for the result, and once or twice for its square. */
    const uint32_t reads = 2 + is_binary(squares->producer, OAR_BINARY_MUL);
    const oar_node *sub = d->producer;
    const bool is_centered = is_binary(sub, OAR_BINARY_SUB) && d->reader_count == reads &&
                             !d->is_output && averaged(sub->inputs[1]) == sub->inputs[0];

    return add_norm(graph, &(oar_normalize_attrs){(float)line.shift, is_centered},
                    (const oar_value *[]){is_centered ? sub->inputs[0] : d, NULL, NULL});
}

static const oar_value *find_norm(oar_graph *graph, const oar_node *node)
{
    if (is_binary(node, OAR_BINARY_DIV))
        return normalize_by(graph, node->inputs[0], node->inputs[1], 0.5);
    if (!is_binary(node, OAR_BINARY_MUL))
        return NULL;

    const oar_value *norm = normalize_by(graph, node->inputs[0], node->inputs[1], -0.5);
    return norm ? norm : normalize_by(graph, node->inputs[1], node->inputs[0], -0.5);
}

static bool is_known_row(const oar_value *value, const oar_shape *of)
{
    const int64_t width = of->dims[of->rank - 1];

    return oar__is_known(value) && value->shape.dims[of->rank - 1] == width &&
           oar_shape_count(&value->shape) == width;
}

/* A norm takes in a scale, and then a bias. */
static const oar_value *extend_norm(oar_graph *graph, const oar_node *node)
{
    const bool adds = is_binary(node, OAR_BINARY_ADD);

    for (uint32_t i = 0; i < 2 && (adds || is_binary(node, OAR_BINARY_MUL)); i++) {
        const oar_node *norm = oar__piece(node->inputs[i], OAR_OP_NORMALIZE);
        const oar_value *row = node->inputs[!i];
        if (!norm || norm->inputs[2] || (!adds && norm->inputs[1]) ||
            !is_known_row(row, &norm->outputs[0]->shape))
            continue;

        const oar_value *inputs[] = {norm->inputs[0], norm->inputs[1], NULL};
        oar__fold(row);
        inputs[adds ? 2 : 1] = oar__as_vector(graph, row);
        return add_norm(graph, &norm->attrs.normalize, inputs);
    }
    return NULL;
}

void oar__recognise_norms(oar_graph *graph)
{
    static oar_rewrite_fn *const rules[] = {find_norm, extend_norm};
    oar__rewrite(graph, rules, OAR_LENGTH(rules));
}
