/* Paddle's ops that look along whole axes: reductions, softmax, running sums and ranking. */
#include "import/paddle/rules.h"

#include "graph/build.h"
#include "import/compose.h"
#include "import/gradients.h"
#include "import/picking.h"

#include <math.h>

/* ---- Reductions ---- */

static uint32_t reduced_axes(oar_lowering *op, int32_t rank)
{
    const oar_integer_list axes = oar__integer_list(op, "dim");

    if (oar__flag(op, "reduce_all", false) || axes.count == 0 || rank == 0)
        return (1U << rank) - 1;
    return oar__axis_set(op->graph, axes.items, axes.count, rank);
}

/* Newer versions add up small integers as int64, and say so only by the result's type. */
static oar_dtype sum_dtype(oar_lowering *op, const oar_value *x)
{
    const bool widens = (x->dtype == OAR_BOOL || x->dtype == OAR_INT32) &&
                        oar__declared_result(op->source).dtype == OAR_INT64;
    return oar__paddle_dtype_attribute(op, "out_dtype", widens ? OAR_INT64 : x->dtype);
}

static void lower_reduce(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const uint32_t axes = reduced_axes(op, x->shape.rank);

    if (op->variant == OAR_REDUCE_SUM)
        x = oar__cast(op->graph, x, sum_dtype(op, x));
    oar__paddle_out(op,
                    oar__reduce(op->graph, op->variant, x, axes, oar__flag(op, "keep_dim", false)));
}

/* "All" is a product of truth values, and "any" is their sum. */
static void lower_reduce_truth(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x =
        oar__cast(graph, oar__cast(graph, oar__operand(op, "X"), OAR_BOOL), OAR_INT32);

    x = oar__reduce(graph, op->variant, x, reduced_axes(op, x->shape.rank),
                    oar__flag(op, "keep_dim", false));
    oar__paddle_out(op, oar__cast(graph, x, OAR_BOOL));
}

static const oar_value *vector_norm(oar_graph *graph, const oar_value *x, double order,
                                    uint32_t axes, bool keep_axes)
{
    if (order == 0)
        return oar__reduce(graph, OAR_REDUCE_SUM,
                           oar__cast(graph, oar__cast(graph, x, OAR_BOOL), x->dtype), axes,
                           keep_axes);
    if (order != 2)
        x = oar__unary(graph, OAR_UNARY_ABS, x);
    if (isinf(order))
        return oar__reduce(graph, order > 0 ? OAR_REDUCE_MAX : OAR_REDUCE_MIN, x, axes, keep_axes);

    x = oar__reduce(graph, OAR_REDUCE_SUM, oar__power(graph, x, order), axes, keep_axes);
    return order == 2 ? oar__unary(graph, OAR_UNARY_SQRT, x) : oar__power(graph, x, 1 / order);
}

static void lower_p_norm(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const int32_t rank = x->shape.rank;
    const uint32_t axes = oar__flag(op, "asvector", false) || rank == 0
                              ? (1U << rank) - 1
                              : 1U << oar__axis(op->graph, oar__integer(op, "axis", -1), rank);

    oar__paddle_out(op, vector_norm(op->graph, x, oar__number(op, "porder", 2), axes,
                                    oar__flag(op, "keepdim", false)));
}

/* ---- Along one axis ---- */

static void lower_softmax(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    oar__paddle_out(op, oar__softmax(op->graph, x, oar__integer(op, "axis", -1)));
}

static void lower_log_softmax(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    oar__paddle_out(op, oar__log_softmax(op->graph, x, oar__integer(op, "axis", -1)));
}

/* An operand that has an axis to look along. */
typedef struct lines {
    const oar_value *x;
    int32_t axis;
    bool is_flat; /* x is all of the operand's elements, as one vector */
} lines;

static lines read_lines(oar_lowering *op, int64_t default_axis)
{
    const oar_value *x = oar__operand(op, "X");
    const int64_t axis = oar__integer(op, "axis", default_axis);

    if (x->shape.rank && !oar__flag(op, "flatten", false))
        return (lines){x, oar__axis(op->graph, axis, x->shape.rank), false};
    return (lines){oar__as_vector(op->graph, x), 0, true};
}

static void lower_cumsum(oar_lowering *op)
{
    const lines along = read_lines(op, -1);
    const bool is_exclusive = oar__flag(op, "exclusive", false);
    const oar_value *sums = oar__accumulate(op->graph, OAR_BINARY_ADD, along.x, along.axis,
                                            is_exclusive, oar__flag(op, "reverse", false));

    oar__paddle_out(
        op, oar__drop_axes(op->graph, sums, along.is_flat && !oar__flag(op, "flatten", false)));
}

/* The variant says whether it looks for the smallest. */
static void lower_arg_extreme(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const lines along = read_lines(op, 0);
    const oar_value *found = oar__arg_extreme(graph, along.x, along.axis, op->variant, false);

    if (along.is_flat || !oar__flag(op, "keepdims", false))
        found = oar__drop_axes(graph, found, 1U << along.axis);
    if (oar__flag(op, "keepdims", false))
        found = oar__raise_rank(graph, found, oar__operand(op, "X")->shape.rank);
    oar__paddle_out(op,
                    oar__cast(graph, found, oar__paddle_dtype_attribute(op, "dtype", OAR_INT64)));
}

static void set_ranking(oar_lowering *op, const lines *along, int64_t count, bool takes_smallest)
{
    const oar_ranking best = oar__top_k(op->graph, along->x, along->axis, count, takes_smallest);

    oar__set_result(op, "Out", 0, oar__drop_axes(op->graph, best.values, along->is_flat));
    oar__set_result(op, "Indices", 0, oar__drop_axes(op->graph, best.positions, along->is_flat));
}

/* The results are sorted even where `sorted` leaves their order open. */
static void lower_top_k(oar_lowering *op)
{
    const char *source = oar__either(op, "K", "k");
    const int64_t count = oar__integer(op, source, 1);
    const lines along = read_lines(op, -1);

    oar__in_range(op, source, count, 0, along.x->shape.dims[along.axis]);
    set_ranking(op, &along, count, !oar__flag(op, "largest", true));
}

static void lower_argsort(oar_lowering *op)
{
    const lines along = read_lines(op, -1);
    set_ranking(op, &along, along.x->shape.dims[along.axis], !oar__flag(op, "descending", false));
}

/* ---- Gradients ---- */

static void lower_reduce_gradient(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const oar_value *g = oar__cast(op->graph, oar__paddle_gradient(op), x->dtype);
    const uint32_t axes = reduced_axes(op, x->shape.rank);

    oar__set_result(op, "X@GRAD", 0,
                    oar__reduce_gradient(op->graph, op->variant, &x->shape, axes, g));
}

/* The variant is set for the logarithm of a softmax. */
static void lower_softmax_gradient(oar_lowering *op)
{
    const oar_value *y = oar__operand(op, "Out"), *g = oar__paddle_gradient(op);
    const int64_t axis = oar__integer(op, "axis", -1);

    oar__set_result(op, "X@GRAD", 0,
                    op->variant ? oar__log_softmax_gradient(op->graph, y, axis, g)
                                : oar__softmax_gradient(op->graph, y, axis, g));
}

const oar_rule oar__paddle_reductions[] = {
    {"arg_max", lower_arg_extreme, false},
    {"arg_min", lower_arg_extreme, true},
    {"argsort", lower_argsort, 0},
    {"cumsum", lower_cumsum, 0},
    {"log_softmax", lower_log_softmax, 0},
    {"log_softmax_grad", lower_softmax_gradient, true},
    {"mean", lower_reduce, OAR_REDUCE_MEAN},
    {"mean_grad", lower_reduce_gradient, OAR_REDUCE_MEAN},
    {"p_norm", lower_p_norm, 0},
    {"reduce_all", lower_reduce_truth, OAR_REDUCE_PRODUCT},
    {"reduce_amax", lower_reduce, OAR_REDUCE_MAX},
    {"reduce_amin", lower_reduce, OAR_REDUCE_MIN},
    {"reduce_any", lower_reduce_truth, OAR_REDUCE_SUM},
    {"reduce_max", lower_reduce, OAR_REDUCE_MAX},
    {"reduce_mean", lower_reduce, OAR_REDUCE_MEAN},
    {"reduce_mean_grad", lower_reduce_gradient, OAR_REDUCE_MEAN},
    {"reduce_min", lower_reduce, OAR_REDUCE_MIN},
    {"reduce_prod", lower_reduce, OAR_REDUCE_PRODUCT},
    {"reduce_sum", lower_reduce, OAR_REDUCE_SUM},
    {"reduce_sum_grad", lower_reduce_gradient, OAR_REDUCE_SUM},
    {"softmax", lower_softmax, 0},
    {"softmax_grad", lower_softmax_gradient, false},
    {"top_k", lower_top_k, 0},
    {"top_k_v2", lower_top_k, 0},
    {0},
};
