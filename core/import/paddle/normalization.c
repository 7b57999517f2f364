/* Paddle's normalization layers. */
#include "import/paddle/rules.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"
#include "import/gradients.h"
#include "import/normalizing.h"

/* ---- Batch norm ---- */

/* A layer without learned parameters has only its statistics. */
static const oar_value *read_parameter(oar_lowering *op, const char *slot, const oar_value *mean,
                                       double fallback)
{
    const oar_value *given = oar__optional_operand(op, slot);
    return given ? given : oar__filled(op->graph, mean->dtype, &mean->shape, fallback);
}

static bool uses_own_statistics(oar_lowering *op)
{
    return oar__paddle_is_training(op) && !oar__flag(op, "use_global_stats", false);
}

/* Paddle leaves a batch alone that has only one number for each channel. */
static bool is_too_small(oar_lowering *op, const oar_value *x, int32_t axis)
{
    return oar_shape_count(&x->shape) <= x->shape.dims[oar__axis(op->graph, axis, x->shape.rank)];
}

static void move_statistic(oar_lowering *op, const char *slot, const oar_value *moving,
                           const oar_value *of_batch)
{
    const double kept = oar__number(op, oar__either(op, "MomentumTensor", "momentum"), 0.9);
    oar__set_result(op, slot, 0, oar__weighted_sum(op->graph, moving, kept, of_batch, 1 - kept));
}

static const oar_value *normalize_batch(oar_lowering *op, const oar_value *x,
                                        const oar_batch_norm *norm)
{
    if (is_too_small(op, x, norm->channel_axis))
        return x;

    const oar_normalized_batch batch = oar__normalize_batch(op->graph, x, norm);
    move_statistic(op, "MeanOut", norm->mean, batch.mean);
    move_statistic(op, "VarianceOut", norm->variance, batch.variance);
    oar__set_result(op, "SavedMean", 0, batch.mean);
    oar__set_result(op, "SavedVariance", 0, batch.inverse_deviation);
    return batch.y;
}

static void lower_batch_norm(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X"), *mean = oar__operand(op, "Mean");
    const oar_batch_norm norm = {
        .scale = read_parameter(op, "Scale", mean, 1),
        .bias = read_parameter(op, "Bias", mean, 0),
        .mean = mean,
        .variance = oar__operand(op, "Variance"),
        .epsilon = oar__number(op, "epsilon", 1e-5),
        .channel_axis = oar__paddle_channel_axis(op, "data_layout"),
    };
    const bool can_train = op->program->trains && !oar__flag(op, "is_test", false);

    if (!can_train && !oar__flag(op, "use_global_stats", false))
        oar__require_off(op, "trainable_statistics"); /* asks for each batch's own statistics */
    oar__require_off(op, "fuse_with_relu");
    oar__pass_over(op, "MomentumTensor");
    oar__set_result(op, "Y", 0,
                    uses_own_statistics(op) ? normalize_batch(op, x, &norm)
                                            : oar__batch_norm(op->graph, x, &norm));
}

static oar_applied_norm read_applied_norm(oar_lowering *op, int32_t axis)
{
    oar_applied_norm norm = {.channel_axis = axis, .is_of_batch = uses_own_statistics(op)};

    if (norm.is_of_batch) {
        norm.mean = oar__operand(op, "SavedMean");
        norm.inverse_deviation = oar__operand(op, "SavedVariance");
    } else {
        const oar_value *variance = oar__operand(op, oar__either(op, "Variance", "VarianceOut"));

        norm.mean = oar__operand(op, oar__either(op, "Mean", "MeanOut"));
        norm.inverse_deviation =
            oar__inverse_deviation(op->graph, variance, oar__number(op, "epsilon", 1e-5));
    }
    norm.scale = read_parameter(op, "Scale", norm.mean, 1);
    return norm;
}

static void lower_batch_norm_gradient(oar_lowering *op)
{
    static const char *const forward_slots[] = {
        "Scale",       "Bias",      "Mean",          "Variance",     "MeanOut",
        "VarianceOut", "SavedMean", "SavedVariance", "ReserveSpace", NULL,
    };
    const oar_value *x = oar__operand(op, "X"), *g = oar__operand(op, "Y@GRAD");
    const int32_t axis =
        oar__axis(op->graph, oar__paddle_channel_axis(op, "data_layout"), x->shape.rank);
    const oar_value *zeros =
        oar__filled(op->graph, x->dtype, &(oar_shape){1, {x->shape.dims[axis]}}, 0);
    oar_norm_gradients gradients = {g, zeros, zeros};

    for (const char *const *slot = forward_slots; *slot; slot++)
        oar__pass_over(op, *slot);
    if (!uses_own_statistics(op) || !is_too_small(op, x, axis)) {
        const oar_applied_norm norm = read_applied_norm(op, axis);
        gradients = oar__batch_norm_gradients(op->graph, x, &norm, g);
    }
    oar__set_result(op, "X@GRAD", 0, gradients.x);
    oar__set_result(op, "Scale@GRAD", 0, gradients.scale);
    oar__set_result(op, "Bias@GRAD", 0, gradients.bias);
}

/* ---- The others ---- */

static void lower_affine_channel(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const int32_t axis = oar__paddle_channel_axis(op, "data_layout");
    const oar_value *x = oar__operand(op, "X");
    const oar_value *scale = oar__per_channel(graph, oar__operand(op, "Scale"), x, axis);
    const oar_value *bias = oar__per_channel(graph, oar__operand(op, "Bias"), x, axis);

    x = oar__binary(graph, OAR_BINARY_MUL, x, scale);
    oar__paddle_out(op, oar__binary(graph, OAR_BINARY_ADD, x, bias));
}

static oar_norm read_norm(oar_lowering *op)
{
    return (oar_norm){
        .scale = oar__optional_operand(op, "Scale"),
        .bias = oar__optional_operand(op, "Bias"),
        .attrs = {.epsilon = (float)oar__number(op, "epsilon", 1e-5), .is_centered = true},
    };
}

static void lower_layer_norm(oar_lowering *op)
{
    const oar_norm norm = read_norm(op);
    const int64_t axis = oar__integer(op, "begin_norm_axis", 1);
    const oar_value *x = oar__operand(op, "X");

    oar__set_result(op, "Y", 0,
                    oar__normalize(op->graph, x, axis, norm.scale, norm.bias, &norm.attrs));
}

static void lower_group_norm(oar_lowering *op)
{
    const oar_norm norm = read_norm(op);
    const int32_t axis = oar__paddle_channel_axis(op, "data_layout");
    const oar_value *x = oar__move_axis(op->graph, oar__operand(op, "X"), axis, 1);

    x = oar__group_norm(op->graph, x, oar__integer(op, "groups", 0), &norm);
    oar__set_result(op, "Y", 0, oar__move_axis(op->graph, x, 1, axis));
}

static void lower_instance_norm(oar_lowering *op)
{
    const oar_norm norm = read_norm(op);
    const oar_value *x = oar__operand(op, "X");
    const int64_t channels = x->shape.dims[oar__axis(op->graph, 1, x->shape.rank)];

    oar__set_result(op, "Y", 0, oar__group_norm(op->graph, x, channels, &norm));
}

static void lower_local_response_norm(oar_lowering *op)
{
    const int32_t size = (int32_t)oar__in_range(op, "n", oar__integer(op, "n", 5), 1, INT32_MAX);
    const double bias = oar__number(op, "k", 2), factor = oar__number(op, "alpha", 1e-4);
    const int32_t axis = oar__paddle_channel_axis(op, "data_format");
    const oar_value *x = oar__move_axis(op->graph, oar__operand(op, "X"), axis, 1);

    x = oar__local_response_norm(op->graph, x, size, bias, factor, oar__number(op, "beta", 0.75));
    oar__paddle_out(op, oar__move_axis(op->graph, x, 1, axis));
}

static void lower_unit_length(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X");
    const uint32_t axes = 1U << oar__axis(graph, oar__integer(op, "axis", 1), x->shape.rank);
    const oar_value *sum = oar__reduce(graph, OAR_REDUCE_SUM, oar__power(graph, x, 2), axes, true);

    sum = oar__affine(graph, sum, 1, oar__number(op, "epsilon", 1e-10));
    oar__paddle_out(op,
                    oar__binary(graph, OAR_BINARY_DIV, x, oar__unary(graph, OAR_UNARY_SQRT, sum)));
}

const oar_rule oar__paddle_normalization[] = {
    {"affine_channel", lower_affine_channel, 0},
    {"batch_norm", lower_batch_norm, 0},
    {"batch_norm_grad", lower_batch_norm_gradient, 0},
    {"group_norm", lower_group_norm, 0},
    {"instance_norm", lower_instance_norm, 0},
    {"layer_norm", lower_layer_norm, 0},
    {"lrn", lower_local_response_norm, 0},
    {"norm", lower_unit_length, 0},
    {"sync_batch_norm", lower_batch_norm, 0},
    {0},
};
