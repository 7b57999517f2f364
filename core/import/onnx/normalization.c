/* ONNX's normalizations, the softmax family among them. */
#include "import/onnx/rules.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"
#include "import/normalizing.h"
#include "import/onnx/layers.h"
#include "import/picking.h"

static double read_epsilon(oar_lowering *op)
{
    return oar__number(op, "epsilon", 1e-5F);
}

/* Weights may have another floating-point type than the input. */
static const oar_value *operand_like(oar_lowering *op, const char *name, const oar_value *x)
{
    return oar__cast(op->graph, oar__operand(op, name), x->dtype);
}

/* ---- Batch normalization ---- */

static void update_running(oar_lowering *op, size_t position, const char *name,
                           const oar_value *current)
{
    oar_graph *graph = op->graph;
    const double momentum = oar__number(op, "momentum", 0.9F);
    const oar_value *old = operand_like(op, name, current);
    const oar_value *updated = oar__weighted_sum(
        graph, old, momentum, oar__reshape(graph, current, &old->shape), 1 - momentum);

    oar__onnx_exact_result(op, position, oar__cast(graph, updated, oar__operand(op, name)->dtype));
}

static void lower_batch_norm(oar_lowering *op)
{
    const oar_value *given = oar__onnx_operand(op, "X"), *x = given;
    oar_batch_norm norm = {.epsilon = read_epsilon(op), .channel_axis = 1};

    if (x->shape.rank == 1 || (x->shape.rank && !oar__flag(op, "spatial", true)))
        x = oar__as_matrix(op->graph, x, 1);
    norm.scale = operand_like(op, "scale", x);
    norm.bias = operand_like(op, "B", x);
    norm.mean = operand_like(op, "mean", x);
    norm.variance = operand_like(op, "var", x);

    if (oar__flag(op, "training_mode", false)) {
        const oar_moments moments = oar__moments(op->graph, x, oar__other_axes(op->graph, x, 1));
        norm.mean = moments.mean;
        norm.variance = moments.variance;
        update_running(op, 1, "mean", moments.mean);
        update_running(op, 2, "var", moments.variance);
    } else {
        for (size_t i = 1; i < oar__result_count(op, OAR_ONNX_RESULTS); i++)
            if (oar__onnx_wants_result(op, i))
                oar__refuse(op->graph, OAR_UNSUPPORTED,
                            "statistics as results are not supported without 'training_mode'");
    }
    oar__onnx_out(op, oar__reshape(op->graph, oar__batch_norm(op->graph, x, &norm), &given->shape));
}

/* ---- By a tensor's own statistics ---- */

static oar_norm read_norm(oar_lowering *op, const oar_value *x, bool is_centered)
{
    oar_norm norm = {.attrs = {(float)read_epsilon(op), is_centered}};

    norm.scale = operand_like(op, "scale", x);
    norm.bias = oar__is_given(op, "B") ? operand_like(op, "B", x) : NULL;
    return norm;
}

static void lower_instance_norm(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X");
    const oar_norm norm = read_norm(op, x, true);

    oar__onnx_out(op, oar__group_norm(op->graph, x, x->shape.dims[1], &norm));
}

static const oar_value *for_each_channel(oar_lowering *op, const oar_value *values,
                                         const oar_value *x, int64_t groups)
{
    const int64_t times = x->shape.dims[1] / groups;

    if (!values)
        return NULL;
    return oar__repeat(op->graph, oar__reshape_to(op->graph, values, (int64_t[]){groups, 1}, 2), 1,
                       (int32_t)times);
}

/* Before opset 21, the scale and the bias are for each group. */
static void lower_group_norm(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X");
    const int64_t groups =
        oar__in_range(op, "num_groups", oar__onnx_required_integer(op, "num_groups"), 1, INT32_MAX);
    oar_norm norm = read_norm(op, x, true);

    if (oar__onnx_opset(op) < 21) {
        norm.scale = for_each_channel(op, norm.scale, x, groups);
        norm.bias = for_each_channel(op, norm.bias, x, groups);
    }
    oar__onnx_out(op, oar__group_norm(op->graph, x, groups, &norm));
}

static void set_statistics(oar_lowering *op, const oar_value *x, int32_t axis)
{
    oar_graph *graph = op->graph;
    const oar_dtype dtype = oar__onnx_dtype_attribute(op, "stash_type", OAR_FLOAT32);
    const oar_moments moments = oar__moments(graph, x, (1U << x->shape.rank) - (1U << axis));
    const oar_value *inverse = oar__inverse_deviation(graph, moments.variance, read_epsilon(op));

    oar__onnx_exact_result(op, 1, oar__cast(graph, moments.mean, dtype));
    oar__onnx_exact_result(op, 2, oar__cast(graph, inverse, dtype));
}

/* The variant says whether it takes the mean off. The result has the scale's type. */
static void lower_layer_norm(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "X");
    const int32_t axis = oar__axis(op->graph, oar__integer(op, "axis", -1), x->shape.rank);
    const oar_norm norm = read_norm(op, x, op->variant);
    const oar_value *y = oar__layer_norm(op->graph, x, axis, &norm);

    oar__onnx_exact_result(op, 0, oar__cast(op->graph, y, oar__operand(op, "scale")->dtype));
    if (oar__onnx_wants_result(op, 1) || oar__onnx_wants_result(op, 2))
        set_statistics(op, x, axis);
}

static void lower_mean_variance_norm(oar_lowering *op)
{
    static const int64_t all_but_channels[] = {0, 2, 3};
    oar_graph *graph = op->graph;
    const oar_value *x = oar__onnx_operand(op, "X");
    const oar_integer_list axes = oar__is_given(op, "axes")
                                      ? oar__integer_list(op, "axes")
                                      : (oar_integer_list){all_but_channels, 3};
    const oar_moments moments =
        oar__moments(graph, x, oar__axis_set(graph, axes.items, axes.count, x->shape.rank));
    const oar_value *deviation = oar__unary(graph, OAR_UNARY_SQRT, moments.variance);

    oar__onnx_out(op, oar__binary(graph, OAR_BINARY_DIV, moments.centered,
                                  oar__affine(graph, deviation, 1, 1e-9)));
}

/* A vector of zeros stays one. */
static void lower_lp_norm(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__onnx_operand(op, "X");
    const int32_t axis = oar__axis(graph, oar__integer(op, "axis", -1), x->shape.rank);
    const bool is_euclidean = oar__in_range(op, "p", oar__integer(op, "p", 2), 1, 2) == 2;
    const oar_value *norm =
        is_euclidean ? oar__power(graph, x, 2) : oar__unary(graph, OAR_UNARY_ABS, x);

    norm = oar__reduce(graph, OAR_REDUCE_SUM, norm, 1U << axis, true);
    norm = oar__unary(graph, is_euclidean ? OAR_UNARY_SQRT : OAR_UNARY_IDENTITY, norm);

    const oar_value *is_zero =
        oar__compare(graph, OAR_COMPARE_EQUAL, norm, oar__scalar(graph, x->dtype, 0));
    norm = oar__select(graph, is_zero, oar__scalar(graph, x->dtype, 1), norm);
    oar__onnx_out(op, oar__binary(graph, OAR_BINARY_DIV, x, norm));
}

static void lower_lrn(oar_lowering *op)
{
    const int64_t size =
        oar__in_range(op, "size", oar__onnx_required_integer(op, "size"), 1, INT32_MAX);

    oar__onnx_out(op, oar__local_response_norm(op->graph, oar__onnx_operand(op, "X"), (int32_t)size,
                                               oar__number(op, "bias", 1),
                                               oar__number(op, "alpha", 1e-4F) / (double)size,
                                               oar__number(op, "beta", 0.75)));
}

/* ---- The softmax family ---- */

typedef const oar_value *along_axis_fn(oar_graph *graph, const oar_value *x, int64_t axis);

/* Before opset 13, the axis and all after it count as one. */
static const oar_value *along_axis(oar_lowering *op, along_axis_fn *function, const oar_value *x,
                                   int64_t opset, int64_t default_axis)
{
    const int32_t rank = x->shape.rank;
    const int32_t axis = oar__axis(op->graph, oar__integer(op, "axis", default_axis), rank);

    if (opset >= 13 || oar_shape_product(&x->shape, axis + 1, rank) == 1)
        return function(op->graph, x, axis);
    return oar__reshape(op->graph, function(op->graph, oar__as_matrix(op->graph, x, axis), 1),
                        &x->shape);
}

const oar_value *oar__onnx_softmax(oar_lowering *op, const oar_value *x, int64_t opset)
{
    return along_axis(op, oar__softmax, x, opset, -1);
}

static const oar_value *hardmax(oar_graph *graph, const oar_value *x, int64_t axis)
{
    if (!oar_shape_count(&x->shape))
        return x;

    const oar_value *best = oar__top_k(graph, x, axis, 1, false).positions;
    const oar_value *positions = oar__positions_along(graph, &x->shape, (int32_t)axis);
    return oar__cast(graph, oar__compare(graph, OAR_COMPARE_EQUAL, positions, best), x->dtype);
}

enum { SOFTMAX, LOG_SOFTMAX, HARDMAX };

static void lower_softmax(oar_lowering *op)
{
    static along_axis_fn *const functions[] = {
        [SOFTMAX] = oar__softmax, [LOG_SOFTMAX] = oar__log_softmax, [HARDMAX] = hardmax};
    const int32_t opset = oar__onnx_opset(op);

    oar__onnx_out(op, along_axis(op, functions[op->variant], oar__onnx_operand(op, "X"), opset,
                                 opset < 13 ? 1 : -1));
}

const oar_onnx_rule oar__onnx_normalization[] = {
    {{"BatchNormalization", lower_batch_norm, 0},
     "X scale B mean var",
     "epsilon momentum spatial training_mode"},
    {{"GroupNormalization", lower_group_norm, 0}, "X scale B", "epsilon num_groups stash_type"},
    {{"Hardmax", lower_softmax, HARDMAX}, "X", "axis"},
    {{"InstanceNormalization", lower_instance_norm, 0}, "X scale B", "epsilon"},
    {{"LRN", lower_lrn, 0}, "X", "alpha beta bias size"},
    {{"LayerNormalization", lower_layer_norm, true}, "X scale B", "axis epsilon stash_type"},
    {{"LogSoftmax", lower_softmax, LOG_SOFTMAX}, "X", "axis"},
    {{"LpNormalization", lower_lp_norm, 0}, "X", "axis p"},
    {{"MeanVarianceNormalization", lower_mean_variance_norm, 0}, "X", "axes"},
    {{"RMSNormalization", lower_layer_norm, false}, "X scale", "axis epsilon stash_type"},
    {{"Softmax", lower_softmax, SOFTMAX}, "X", "axis"},
    {.rule = {0}},
};
