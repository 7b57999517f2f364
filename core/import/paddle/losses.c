/* Paddle's losses with their gradients, and its accuracy. */
#include "import/paddle/rules.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/paddle/formulas.h"
#include "import/picking.h"

/* Paddle takes this for the logarithm of 0. */
#define LEAST_LOGARITHM (-1e20)

static const oar_value *negated(oar_lowering *op, const oar_value *x)
{
    return oar__affine(op->graph, x, -1, 0);
}

/* The operand "Label", with a number for each element of x. */
static const oar_value *labels_like(oar_lowering *op, const oar_value *x)
{
    const oar_value *labels = oar__operand(op, "Label");

    oar__require_operand(op->graph, "labels", labels, x->dtype, x->shape);
    return labels;
}

static const oar_value *is_counted(oar_lowering *op, const oar_value *labels)
{
    const double ignored = oar__number(op, "ignore_index", -100);
    return oar__compare(op->graph, OAR_COMPARE_NOT_EQUAL, labels,
                        oar__scalar(op->graph, labels->dtype, ignored));
}

static const oar_value *only_where(oar_lowering *op, const oar_value *mask, const oar_value *x)
{
    return oar__select(op->graph, mask, x, oar__scalar(op->graph, x->dtype, 0));
}

/* ---- The classes that samples should have ---- */

/* Either a share for each class, or one class for each sample. */
typedef struct targets {
    oar_shape shape; /* of the scores */
    int32_t axis;    /* of the classes */
    const oar_value *shares;
    const oar_value *classes, *is_counted; /* with size 1 on the axis; an ignored class is 0 */
} targets;

static targets read_classes(oar_lowering *op, const oar_shape *shape, int64_t axis)
{
    targets wanted = {.shape = *shape, .axis = oar__axis(op->graph, axis, shape->rank)};
    oar_shape samples = *shape;

    samples.dims[wanted.axis] = 1;
    const oar_value *labels = oar__reshape(op->graph, oar__operand(op, "Label"), &samples);

    wanted.is_counted = is_counted(op, labels);
    wanted.classes = oar__checked_ids(op->graph, only_where(op, wanted.is_counted, labels),
                                      shape->dims[wanted.axis]);
    return wanted;
}

static targets read_targets(oar_lowering *op, const oar_value *scores)
{
    const int64_t axis = oar__integer(op, "axis", -1);

    if (!oar__flag(op, "soft_label", false))
        return read_classes(op, &scores->shape, axis);
    return (targets){.shape = scores->shape,
                     .axis = oar__axis(op->graph, axis, scores->shape.rank),
                     .shares = labels_like(op, scores)};
}

static const oar_value *pick(oar_lowering *op, const targets *wanted, const oar_value *scores)
{
    return oar__gather(op->graph, scores, wanted->classes, wanted->axis);
}

/* Each sample's one number at its class, and zeros at the others. */
static const oar_value *place(oar_lowering *op, const targets *wanted, const oar_value *numbers)
{
    const oar_value *zeros = oar__filled(op->graph, numbers->dtype, &wanted->shape, 0);
    return oar__scatter(op->graph, OAR_SCATTER_REPLACE, zeros, wanted->classes,
                        only_where(op, wanted->is_counted, numbers), wanted->axis);
}

/* ---- Cross-entropy ---- */

static const oar_value *logarithm(oar_lowering *op, const oar_value *x)
{
    return oar__clip(op->graph, oar__unary(op->graph, OAR_UNARY_LOG, x), LEAST_LOGARITHM,
                     -LEAST_LOGARITHM);
}

static const oar_value *cross_entropy(oar_lowering *op, const targets *wanted,
                                      const oar_value *logarithms)
{
    if (wanted->classes)
        return only_where(op, wanted->is_counted, negated(op, pick(op, wanted, logarithms)));
    return negated(op, oar__reduce(op->graph, OAR_REDUCE_SUM,
                                   multiply(op->graph, wanted->shares, logarithms),
                                   1U << wanted->axis, true));
}

static const oar_value *probabilities_gradient(oar_lowering *op, const oar_value *probabilities,
                                               const oar_value *g)
{
    const targets wanted = read_targets(op, probabilities);

    g = negated(op, g);
    if (wanted.shares)
        return divide(op->graph, multiply(op->graph, g, wanted.shares), probabilities);
    return place(op, &wanted, divide(op->graph, g, pick(op, &wanted, probabilities)));
}

/* Like Paddle, this takes each sample's shares to add up to 1. */
static const oar_value *logits_gradient(oar_lowering *op, const oar_value *probabilities,
                                        const oar_value *g)
{
    const targets wanted = read_targets(op, probabilities);

    if (wanted.shares)
        return multiply(op->graph, subtract(op->graph, probabilities, wanted.shares), g);

    const oar_value *spread =
        multiply(op->graph, probabilities, only_where(op, wanted.is_counted, g));
    return subtract(op->graph, spread, place(op, &wanted, g));
}

static void lower_softmax_cross_entropy(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "Logits");
    const targets wanted = read_targets(op, x);
    const bool has_logits = oar__flag(op, "use_softmax", true);
    const oar_value *logarithms =
        has_logits ? oar__log_softmax(op->graph, x, wanted.axis) : logarithm(op, x);

    oar__set_result(op, "Loss", 0, cross_entropy(op, &wanted, logarithms));
    oar__set_result(op, "Softmax", 0, has_logits ? oar__softmax(op->graph, x, wanted.axis) : x);
}

static void lower_softmax_cross_entropy_gradient(oar_lowering *op)
{
    const oar_value *probabilities = oar__operand(op, "Softmax");
    const oar_value *g = oar__operand(op, "Loss@GRAD");

    oar__pass_over(op, "Loss");
    oar__pass_over(op, "Softmax@GRAD"); /* old files name it, and Paddle never reads it */
    oar__set_result(op, "Logits@GRAD", 0,
                    oar__flag(op, "use_softmax", true)
                        ? logits_gradient(op, probabilities, g)
                        : probabilities_gradient(op, probabilities, g));
}

/* The second version hands its gradient no "X", so "XShape" is given all of it. */
static void lower_cross_entropy(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const targets wanted = read_targets(op, x);

    oar__set_result(op, "Y", 0, cross_entropy(op, &wanted, logarithm(op, x)));
    if (wanted.classes)
        oar__set_result(op, "MatchX", 0, pick(op, &wanted, x));
    oar__set_result(op, "XShape", 0, x);
}

static void lower_cross_entropy_gradient(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, oar__either(op, "X", "XShape"));

    oar__pass_over(op, "Y");
    oar__pass_over(op, "MatchX");
    oar__set_result(op, "X@GRAD", 0, probabilities_gradient(op, x, oar__operand(op, "Y@GRAD")));
}

static void lower_label_smooth(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const double epsilon = oar__number(op, "epsilon", 0);
    const int64_t classes = x->shape.dims[oar__axis(op->graph, -1, x->shape.rank)];

    oar__paddle_out(op, oar__affine(op->graph, x, 1 - epsilon, epsilon / (double)classes));
}

/* ---- Negative log-likelihood ---- */

enum { REDUCED_TO_MEAN, REDUCED_TO_SUM, NOT_REDUCED };

static int32_t read_reduction(oar_lowering *op)
{
    static const oar_choice reductions[] = {
        {"mean", REDUCED_TO_MEAN}, {"sum", REDUCED_TO_SUM}, {"none", NOT_REDUCED}, {0}};
    return oar__choose(op, "reduction", reductions);
}

static const oar_value *total(oar_lowering *op, const oar_value *x)
{
    return oar__reduce(op->graph, OAR_REDUCE_SUM, x, (1U << x->shape.rank) - 1, false);
}

/* What the loss multiplies each sample's score by. */
static const oar_value *sample_factors(oar_lowering *op, const targets *wanted, oar_dtype dtype)
{
    oar_graph *graph = op->graph;
    const oar_value *given = oar__optional_operand(op, "Weight");
    const oar_value *one = oar__scalar(graph, dtype, 1);
    const oar_value *weights = only_where(
        op, wanted->is_counted, given ? oar__take(graph, given, wanted->classes, 0) : one);
    const oar_value *sum = total(op, weights);

    oar__set_result(op, "Total_weight", 0, sum);
    if (read_reduction(op) == REDUCED_TO_MEAN) {
        const oar_value *divisor = oar__select(graph, oar__cast(graph, sum, OAR_BOOL), sum, one);
        weights = divide(graph, weights, divisor);
    }
    return negated(op, weights);
}

static void lower_likelihood(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const targets wanted = read_classes(op, &x->shape, 1);
    const oar_value *scores = only_where(op, wanted.is_counted, pick(op, &wanted, x));
    const oar_value *losses = multiply(op->graph, scores, sample_factors(op, &wanted, x->dtype));

    oar__paddle_out(op, read_reduction(op) == NOT_REDUCED
                            ? oar__drop_axes(op->graph, losses, 1U << 1)
                            : total(op, losses));
}

static void lower_likelihood_gradient(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X"), *g = oar__paddle_gradient(op);
    const targets wanted = read_classes(op, &x->shape, 1);

    oar__pass_over(op, "Total_weight");
    if (read_reduction(op) == NOT_REDUCED)
        g = oar__reshape(op->graph, g, &wanted.classes->shape);
    oar__set_result(
        op, "X@GRAD", 0,
        place(op, &wanted, multiply(op->graph, g, sample_factors(op, &wanted, x->dtype))));
}

/* ---- Losses of each element ---- */

static const oar_value *unless_ignored(oar_lowering *op, const oar_value *labels,
                                       const oar_value *x)
{
    oar__require_off(op, "normalize");
    return only_where(op, is_counted(op, labels), x);
}

static void lower_sigmoid_cross_entropy(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X"), *labels = labels_like(op, x);
    const oar_value *softplus = oar__unary(op->graph, OAR_UNARY_SOFTPLUS, x);

    oar__paddle_out(
        op,
        unless_ignored(op, labels, subtract(op->graph, softplus, multiply(op->graph, x, labels))));
}

static void lower_sigmoid_cross_entropy_gradient(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X"), *labels = labels_like(op, x);
    const oar_value *slopes =
        subtract(op->graph, oar__unary(op->graph, OAR_UNARY_SIGMOID, x), labels);

    oar__set_result(
        op, "X@GRAD", 0,
        unless_ignored(op, labels, multiply(op->graph, slopes, oar__paddle_gradient(op))));
}

/* The slope of the Huber loss at each residual. */
static const oar_value *huber_slopes(oar_lowering *op, const oar_value *residuals)
{
    const double delta = oar__number(op, "delta", 1);
    return oar__clip(op->graph, residuals, -delta, delta);
}

static void lower_huber(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X"),
                    *residuals = subtract(op->graph, oar__operand(op, "Y"), x);
    const oar_value *slopes = huber_slopes(op, residuals);

    oar__set_result(op, "Residual", 0, residuals);
    oar__paddle_out(
        op, multiply(op->graph, slopes, oar__weighted_sum(op->graph, residuals, 1, slopes, -0.5)));
}

static void lower_huber_gradient(oar_lowering *op)
{
    const oar_value *slopes = huber_slopes(op, oar__operand(op, "Residual"));
    const oar_value *of_y = multiply(op->graph, oar__paddle_gradient(op), slopes);

    oar__set_result(op, "X@GRAD", 0, negated(op, of_y));
    oar__set_result(op, "Y@GRAD", 0, of_y);
}

/* ---- Accuracy ---- */

/* "Indices" holds each sample's best classes. */
static void lower_accuracy(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *best = oar__paddle_operand_of_rank(op, "Indices", 2);
    const int64_t samples = best->shape.dims[0];
    const oar_value *labels =
        oar__reshape(graph, oar__operand(op, "Label"), &(oar_shape){2, {samples, 1}});
    const oar_value *hits = oar__compare(graph, OAR_COMPARE_EQUAL, best, labels);
    const oar_value *correct = total(op, oar__cast(graph, hits, OAR_INT32));

    oar__pass_over(op, "Out");
    oar__set_result(op, "Correct", 0, correct);
    oar__set_result(op, "Total", 0, oar__scalar(graph, OAR_INT32, (double)samples));
    oar__set_result(op, "Accuracy", 0,
                    oar__affine(graph, oar__cast(graph, correct, OAR_FLOAT32),
                                samples ? 1 / (double)samples : 0, 0));
}

const oar_rule oar__paddle_losses[] = {
    {"accuracy", lower_accuracy, 0},
    {"cross_entropy", lower_cross_entropy, 0},
    {"cross_entropy2", lower_cross_entropy, 0},
    {"cross_entropy_grad", lower_cross_entropy_gradient, 0},
    {"cross_entropy_grad2", lower_cross_entropy_gradient, 0},
    {"huber_loss", lower_huber, 0},
    {"huber_loss_grad", lower_huber_gradient, 0},
    {"label_smooth", lower_label_smooth, 0},
    {"nll_loss", lower_likelihood, 0},
    {"nll_loss_grad", lower_likelihood_gradient, 0},
    {"sigmoid_cross_entropy_with_logits", lower_sigmoid_cross_entropy, 0},
    {"sigmoid_cross_entropy_with_logits_grad", lower_sigmoid_cross_entropy_gradient, 0},
    {"softmax_with_cross_entropy", lower_softmax_cross_entropy, 0},
    {"softmax_with_cross_entropy_grad", lower_softmax_cross_entropy_gradient, 0},
    {0},
};
