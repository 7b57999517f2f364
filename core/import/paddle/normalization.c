/* Paddle's normalization layers. */
#include "import/paddle/rules.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"
#include "import/normalizing.h"

/* A layer without learned parameters has only its statistics. */
static const oar_value *read_parameter(oar_lowering *op, const char *slot, double fallback)
{
    const oar_value *given = oar__optional_operand(op, slot), *mean = oar__operand(op, "Mean");
    return given ? given : oar__filled(op->graph, mean->dtype, &mean->shape, fallback);
}

static void lower_batch_norm(oar_lowering *op)
{
    const oar_batch_norm norm = {
        .scale = read_parameter(op, "Scale", 1),
        .bias = read_parameter(op, "Bias", 0),
        .mean = oar__operand(op, "Mean"),
        .variance = oar__operand(op, "Variance"),
        .epsilon = oar__number(op, "epsilon", 1e-5),
        .channel_axis = oar__paddle_channel_axis(op, "data_layout"),
    };

    if (!oar__flag(op, "use_global_stats", false))
        oar__require_off(op, "trainable_statistics"); /* asks for each batch's own statistics */
    oar__require_off(op, "fuse_with_relu");
    oar__pass_over(op, "MomentumTensor");
    oar__set_result(op, "Y", 0, oar__batch_norm(op->graph, oar__operand(op, "X"), &norm));
}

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
    {"group_norm", lower_group_norm, 0},
    {"instance_norm", lower_instance_norm, 0},
    {"layer_norm", lower_layer_norm, 0},
    {"lrn", lower_local_response_norm, 0},
    {"norm", lower_unit_length, 0},
    {"sync_batch_norm", lower_batch_norm, 0},
    {0},
};
