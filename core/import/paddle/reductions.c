/* Paddle's ops that look along whole axes: reductions and softmax. */
#include "import/paddle/rules.h"

#include "graph/build.h"
#include "import/compose.h"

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

const oar_rule oar__paddle_reductions[] = {
    {"log_softmax", lower_log_softmax, 0},
    {"mean", lower_reduce, OAR_REDUCE_MEAN},
    {"reduce_max", lower_reduce, OAR_REDUCE_MAX},
    {"reduce_mean", lower_reduce, OAR_REDUCE_MEAN},
    {"reduce_min", lower_reduce, OAR_REDUCE_MIN},
    {"reduce_prod", lower_reduce, OAR_REDUCE_PRODUCT},
    {"reduce_sum", lower_reduce, OAR_REDUCE_SUM},
    {"softmax", lower_softmax, 0},
    {0},
};
