/* ONNX's losses, of scores [N, classes, ...] against labels [N, ...]. */
#include "import/onnx/rules.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"

enum { EACH, SUM, MEAN };

static const oar_value *total(oar_graph *graph, const oar_value *x)
{
    return oar__reduce(graph, OAR_REDUCE_SUM, x, (1U << x->shape.rank) - 1, false);
}

/* [N, 1, ...] of int64. */
static const oar_value *read_labels(oar_lowering *op, const oar_value *scores)
{
    const oar_value *labels = oar__cast(op->graph, oar__operand(op, "labels"), OAR_INT64);
    oar_shape expected = scores->shape;

    expected.dims[oar__axis(op->graph, 1, expected.rank)] = 1;
    labels = oar__insert_axis(op->graph, labels, 1);
    oar__require_operand(op->graph, "labels", labels, OAR_INT64, expected);
    return labels;
}

/* `x`, with zeros where the label is the one to ignore. */
static const oar_value *unless_ignored(oar_lowering *op, const oar_value *labels,
                                       const oar_value *x)
{
    if (!oar__is_given(op, "ignore_index"))
        return x;

    oar_graph *graph = op->graph;
    const int64_t index = oar__integer(op, "ignore_index", 0);
    const oar_value *is_ignored =
        oar__compare(graph, OAR_COMPARE_EQUAL, labels,
                     oar__from_integers(graph, OAR_INT64, &(oar_shape){0}, &index));
    return oar__select(graph, is_ignored, oar__scalar(graph, x->dtype, 0), x);
}

static const oar_value *likelihood_loss(oar_lowering *op, const oar_value *logarithms)
{
    static const oar_choice reductions[] = {{"mean", MEAN}, {"sum", SUM}, {"none", EACH}, {0}};
    oar_graph *graph = op->graph;
    const int32_t reduction = oar__choose(op, "reduction", reductions);
    const oar_value *labels = read_labels(op, logarithms);
    const oar_value *classes = unless_ignored(op, labels, labels);
    const oar_value *weights = oar__onnx_optional(op, "weights");

    oar__require_operand(graph, "weights", weights, logarithms->dtype,
                         (oar_shape){1, {logarithms->shape.dims[1]}});
    weights = weights ? oar__take(graph, weights, classes, 0)
                      : oar__filled(graph, logarithms->dtype, &labels->shape, 1);

    const oar_value *losses = oar__affine(graph, oar__gather(graph, logarithms, classes, 1), -1, 0);
    losses = unless_ignored(op, labels, oar__binary(graph, OAR_BINARY_MUL, losses, weights));
    if (reduction == EACH)
        return oar__drop_axes(graph, losses, 1U << 1);
    losses = total(graph, losses);
    if (reduction == SUM)
        return losses;
    return oar__binary(graph, OAR_BINARY_DIV, losses,
                       total(graph, unless_ignored(op, labels, weights)));
}

static void lower_likelihood_loss(oar_lowering *op)
{
    oar__onnx_out(op, likelihood_loss(op, oar__onnx_operand(op, "scores")));
}

static void lower_cross_entropy(oar_lowering *op)
{
    const oar_value *logarithms = oar__log_softmax(op->graph, oar__onnx_operand(op, "scores"), 1);

    oar__onnx_out(op, likelihood_loss(op, logarithms));
    oar__onnx_result(op, 1, logarithms);
}

const oar_onnx_rule oar__onnx_losses[] = {
    {{"NegativeLogLikelihoodLoss", lower_likelihood_loss, 0},
     "scores labels weights",
     "ignore_index reduction"},
    {{"SoftmaxCrossEntropyLoss", lower_cross_entropy, 0},
     "scores labels weights",
     "ignore_index reduction"},
    {.rule = {0}},
};
