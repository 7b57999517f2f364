/* ONNX's ops that pick or place elements by indices and masks. */
#include "import/onnx/rules.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"
#include "import/picking.h"

/* ---- Gathering ---- */

static void lower_gather(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "data"), *indices = oar__operand(op, "indices");
    oar__onnx_out(op, oar__take(op->graph, x, indices, oar__integer(op, "axis", 0)));
}

static void lower_gather_elements(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "data"), *indices = oar__operand(op, "indices");
    oar__onnx_out(op, oar__gather_elements(op->graph, x, indices, oar__integer(op, "axis", 0)));
}

static void lower_gather_nd(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "data"), *indices = oar__operand(op, "indices");
    oar__onnx_out(op, oar__gather_slices(op->graph, x, indices, oar__integer(op, "batch_dims", 0)));
}

/* A vector with one number for each position along `axis` of x, shaped to broadcast. */
static const oar_value *integers_along(oar_lowering *op, const char *name, const oar_value *x,
                                       int32_t axis)
{
    return oar__per_channel(op->graph, oar__cast(op->graph, oar__operand(op, name), OAR_INT64), x,
                            axis);
}

static void lower_reverse_sequence(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "input");
    const int32_t time = oar__axis(graph, oar__integer(op, "time_axis", 0), x->shape.rank);
    const int32_t batch = oar__axis(graph, oar__integer(op, "batch_axis", 1), x->shape.rank);
    const oar_value *lengths = integers_along(op, "sequence_lens", x, batch);
    const oar_value *steps = oar__positions_along(graph, &x->shape, time);
    const oar_value *is_inside = oar__compare(graph, OAR_COMPARE_LESS, steps, lengths);
    const oar_value *mirrored =
        oar__binary(graph, OAR_BINARY_SUB, lengths, oar__affine(graph, steps, 1, 1));

    oar__onnx_out(op, oar__gather(graph, x, oar__select(graph, is_inside, mirrored, steps), time));
}

/* ---- Scattering ---- */

enum { BY_ELEMENTS, BY_SLICES };

static void lower_scatter(oar_lowering *op)
{
    static const oar_choice reductions[] = {
        {"none", OAR_SCATTER_REPLACE}, {"add", OAR_SCATTER_ADD}, {"mul", OAR_SCATTER_MUL},
        {"max", OAR_SCATTER_MAX},      {"min", OAR_SCATTER_MIN}, {0},
    };
    const int32_t kind = oar__choose(op, "reduction", reductions);
    const oar_value *x = oar__onnx_operand(op, "data"), *indices = oar__operand(op, "indices");
    const oar_value *updates = oar__onnx_operand(op, "updates");

    if (op->variant == BY_SLICES)
        x = oar__scatter_slices(op->graph, kind, x, indices, updates);
    else
        x = oar__scatter_elements(op->graph, kind, x, indices, updates,
                                  oar__integer(op, "axis", 0));
    oar__onnx_out(op, x);
}

static void lower_tensor_scatter(oar_lowering *op)
{
    static const oar_choice modes[] = {{"linear", false}, {"circular", true}, {0}};
    oar_graph *graph = op->graph;
    const oar_value *cache = oar__operand(op, "past_cache");
    const oar_value *update = oar__raise_rank(graph, oar__operand(op, "update"), cache->shape.rank);
    const int32_t axis = oar__axis(graph, oar__integer(op, "axis", -2), cache->shape.rank);
    const oar_value *targets = oar__positions_along(graph, &update->shape, axis);

    if (oar__is_given(op, "write_indices"))
        targets = oar__binary(graph, OAR_BINARY_ADD, targets,
                              integers_along(op, "write_indices", cache, 0));
    if (oar__choose(op, "mode", modes))
        targets = oar__with_integer(graph, OAR_BINARY_MOD, targets, cache->shape.dims[axis]);
    oar__onnx_out(op, oar__scatter(graph, OAR_SCATTER_REPLACE, cache, targets, update, axis));
}

/* ---- Masks ---- */

/* From opset 11 on, a negative index counts from the end. */
static void lower_one_hot(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *depths = oar__reshape(graph, oar__operand(op, "depth"), &(oar_shape){0});
    const int64_t depth = oar__in_range(op, "depth", *oar__integers(graph, depths), 0, INT32_MAX);
    const oar_value *values = oar__reshape(graph, oar__operand(op, "values"), &(oar_shape){1, {2}});
    const oar_value *indices = oar__cast(graph, oar__operand(op, "indices"), OAR_INT64);

    if (oar__onnx_opset(op) >= 11) {
        const oar_value *is_negative =
            oar__compare(graph, OAR_COMPARE_LESS, indices, oar__scalar(graph, OAR_INT64, 0));
        indices =
            oar__select(graph, is_negative, oar__affine(graph, indices, 1, (double)depth), indices);
    }

    const oar_value *is_hot = oar__one_hot(graph, indices, depth, oar__integer(op, "axis", -1));
    const oar_value *off = oar__narrow(graph, values, 0, 0, 1);
    oar__onnx_exact_result(op, 0,
                           oar__select(graph, is_hot, oar__narrow(graph, values, 0, 1, 1), off));
}

static void lower_trilu(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "input"), *given = oar__optional_operand(op, "k");
    const oar_value *k =
        given ? oar__reshape(graph, given, &(oar_shape){0}) : oar__scalar(graph, OAR_INT64, 0);
    const oar_value *diagonals = oar__diagonal_numbers(graph, &x->shape);
    const oar_value *is_kept = oar__flag(op, "upper", true)
                                   ? oar__compare(graph, OAR_COMPARE_LESS_EQUAL, k, diagonals)
                                   : oar__compare(graph, OAR_COMPARE_LESS_EQUAL, diagonals, k);

    oar__onnx_out(op, oar__select(graph, is_kept, x, oar__scalar(graph, x->dtype, 0)));
}

static void lower_non_zero(oar_lowering *op)
{
    oar__onnx_out(op, oar__nonzero(op->graph, oar__operand(op, "X")));
}

static void lower_compress(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "input");
    const oar_value *kept = oar__true_positions(op->graph, oar__operand(op, "condition"));

    if (!oar__is_given(op, "axis"))
        x = oar__as_vector(op->graph, x);
    oar__onnx_out(op, oar__take(op->graph, x, kept, oar__integer(op, "axis", 0)));
}

const oar_onnx_rule oar__onnx_indexing[] = {
    {{"Compress", lower_compress, 0}, "input condition", "axis"},
    {{"Gather", lower_gather, 0}, "data indices", "axis"},
    {{"GatherElements", lower_gather_elements, 0}, "data indices", "axis"},
    {{"GatherND", lower_gather_nd, 0}, "data indices", "batch_dims"},
    {{"NonZero", lower_non_zero, 0}, "X", ""},
    {{"OneHot", lower_one_hot, 0}, "indices depth values", "axis"},
    {{"ReverseSequence", lower_reverse_sequence, 0}, "input sequence_lens", "batch_axis time_axis"},
    {{"Scatter", lower_scatter, BY_ELEMENTS}, "data indices updates", "axis"},
    {{"ScatterElements", lower_scatter, BY_ELEMENTS}, "data indices updates", "axis reduction"},
    {{"ScatterND", lower_scatter, BY_SLICES}, "data indices updates", "reduction"},
    {{"TensorScatter", lower_tensor_scatter, 0}, "past_cache update write_indices", "axis mode"},
    {{"Trilu", lower_trilu, 0}, "input k", "upper"},
    {.rule = {0}},
};
