/* ONNX's ops that look along whole axes: reductions, running totals and rankings. */
#include "import/onnx/rules.h"

#include "graph/build.h"
#include "import/compose.h"
#include "import/picking.h"

#include <float.h>

static uint32_t reduced_axes(oar_lowering *op, const oar_value *x)
{
    const oar_integer_list axes = oar__integer_list(op, "axes");

    if (!axes.count && !oar__flag(op, "noop_with_empty_axes", false))
        return (1U << x->shape.rank) - 1;
    return oar__axis_set(op->graph, axes.items, axes.count, x->shape.rank);
}

static const oar_value *reduce(oar_lowering *op, int32_t kind, const oar_value *x)
{
    return oar__reduce(op->graph, kind, x, reduced_axes(op, x), oar__flag(op, "keepdims", true));
}

/* Integers get their roots and logarithms by way of float64. */
static const oar_value *real_data(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "data");
    return oar__is_float(x->dtype) ? x : oar__cast(op->graph, x, OAR_FLOAT64);
}

static void set_real_result(oar_lowering *op, const oar_value *y)
{
    oar__onnx_out(op, oar__cast(op->graph, y, oar__operand(op, "data")->dtype));
}

static void lower_reduce(oar_lowering *op)
{
    oar__onnx_out(op, reduce(op, op->variant, oar__onnx_operand(op, "data")));
}

static void lower_l1(oar_lowering *op)
{
    const oar_value *sizes = oar__onnx_magnitude(op->graph, oar__onnx_operand(op, "data"));
    oar__onnx_out(op, reduce(op, OAR_REDUCE_SUM, sizes));
}

static void lower_sum_square(oar_lowering *op)
{
    const oar_value *squares = oar__power(op->graph, oar__onnx_operand(op, "data"), 2);
    oar__onnx_out(op, reduce(op, OAR_REDUCE_SUM, squares));
}

static void lower_l2(oar_lowering *op)
{
    const oar_value *sum = reduce(op, OAR_REDUCE_SUM, oar__power(op->graph, real_data(op), 2));
    set_real_result(op, oar__unary(op->graph, OAR_UNARY_SQRT, sum));
}

static void lower_log_sum(oar_lowering *op)
{
    const oar_value *sum = reduce(op, OAR_REDUCE_SUM, real_data(op));
    set_real_result(op, oar__unary(op->graph, OAR_UNARY_LOG, sum));
}

/* The largest element is taken out first, against overflow; an infinite one would leave a NaN. */
static void lower_log_sum_exp(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = real_data(op);
    const double finite = x->dtype == OAR_FLOAT32 ? FLT_MAX : DBL_MAX;
    const oar_value *largest = oar__reduce(graph, OAR_REDUCE_MAX, x, reduced_axes(op, x), true);
    const oar_value *shift = oar__clip(graph, largest, -finite, finite);
    const oar_value *powers =
        oar__unary(graph, OAR_UNARY_EXP, oar__binary(graph, OAR_BINARY_SUB, x, shift));
    const oar_value *rest = oar__unary(graph, OAR_UNARY_LOG, reduce(op, OAR_REDUCE_SUM, powers));

    set_real_result(
        op, oar__binary(graph, OAR_BINARY_ADD, rest, oar__reshape(graph, shift, &rest->shape)));
}

static void lower_accumulate(oar_lowering *op)
{
    const int64_t axis = oar__onnx_required_integer(op, "axis");

    oar__onnx_out(op, oar__accumulate(op->graph, op->variant, oar__onnx_operand(op, "x"), axis,
                                      oar__flag(op, "exclusive", false),
                                      oar__flag(op, "reverse", false)));
}

static void lower_arg_extreme(oar_lowering *op)
{
    const oar_value *x = oar__onnx_operand(op, "data");
    const int32_t axis = oar__axis(op->graph, oar__integer(op, "axis", 0), x->shape.rank);
    const oar_value *found = oar__arg_extreme(op->graph, x, axis, op->variant == OAR_REDUCE_MIN,
                                              oar__flag(op, "select_last_index", false));

    oar__onnx_out(
        op, oar__drop_axes(op->graph, found, oar__flag(op, "keepdims", true) ? 0 : 1U << axis));
}

/* Without `sorted`, any order is right. */
static void lower_top_k(oar_lowering *op)
{
    const int64_t k = oar__onnx_required_integer(op, "k");
    const oar_ranking best =
        oar__top_k(op->graph, oar__onnx_operand(op, "X"), oar__integer(op, "axis", -1), k,
                   !oar__flag(op, "largest", true));

    oar__onnx_result(op, 0, best.values);
    oar__onnx_result(op, 1, best.positions);
}

#define REDUCTION "data axes", "axes keepdims noop_with_empty_axes"

const oar_onnx_rule oar__onnx_reductions[] = {
    {{"ArgMax", lower_arg_extreme, OAR_REDUCE_MAX}, "data", "axis keepdims select_last_index"},
    {{"ArgMin", lower_arg_extreme, OAR_REDUCE_MIN}, "data", "axis keepdims select_last_index"},
    {{"CumProd", lower_accumulate, OAR_BINARY_MUL}, "x axis", "exclusive reverse"},
    {{"CumSum", lower_accumulate, OAR_BINARY_ADD}, "x axis", "exclusive reverse"},
    {{"ReduceL1", lower_l1, 0}, REDUCTION},
    {{"ReduceL2", lower_l2, 0}, REDUCTION},
    {{"ReduceLogSum", lower_log_sum, 0}, REDUCTION},
    {{"ReduceLogSumExp", lower_log_sum_exp, 0}, REDUCTION},
    {{"ReduceMax", lower_reduce, OAR_REDUCE_MAX}, REDUCTION},
    {{"ReduceMean", lower_reduce, OAR_REDUCE_MEAN}, REDUCTION},
    {{"ReduceMin", lower_reduce, OAR_REDUCE_MIN}, REDUCTION},
    {{"ReduceProd", lower_reduce, OAR_REDUCE_PRODUCT}, REDUCTION},
    {{"ReduceSum", lower_reduce, OAR_REDUCE_SUM}, REDUCTION},
    {{"ReduceSumSquare", lower_sum_square, 0}, REDUCTION},
    {{"TopK", lower_top_k, 0}, "X k", "axis k largest sorted"},
    {.rule = {0}},
};
