/* Paddle's ops that read or write at positions which a tensor gives. */
#include "import/paddle/rules.h"

#include "graph/build.h"
#include "graph/constants.h"
#include "import/compose.h"
#include "import/gradients.h"
#include "import/picking.h"

/* A list of positions may come as a column. */
static const oar_value *read_positions(oar_lowering *op, const char *slot)
{
    const oar_value *positions = oar__operand(op, slot);
    const bool is_column = positions->shape.rank == 2 && positions->shape.dims[1] == 1;

    return is_column ? oar__as_vector(op->graph, positions) : positions;
}

/* ---- Reading ---- */

static void lower_gather(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X"), *positions = read_positions(op, "Index");
    const int64_t axis = oar__integer(op, oar__either(op, "Axis", "axis"), 0);

    oar__paddle_out(op, oar__take(op->graph, x, positions, axis));
}

static void lower_index_select(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const oar_value *positions = oar__as_vector(op->graph, oar__operand(op, "Index"));

    oar__paddle_out(op, oar__take(op->graph, x, positions, oar__integer(op, "dim", 0)));
}

static void lower_gather_nd(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    oar__paddle_out(op, oar__gather_slices(op->graph, x, oar__operand(op, "Index"), 0));
}

static void lower_index_sample(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    oar__paddle_out(op, oar__gather_elements(op->graph, x, oar__operand(op, "Index"), 1));
}

static void lower_take_along_axis(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "Input"), *positions = oar__operand(op, "Index");

    oar__set_result(op, "Result", 0,
                    oar__gather_elements(op->graph, x, positions, oar__integer(op, "Axis", 0)));
}

/* The variant is set for the first version, whose ids end in an axis of size 1. */
static const oar_value *read_ids(oar_lowering *op)
{
    const oar_value *ids = oar__operand(op, "Ids");

    if (op->variant)
        ids = oar__drop_axes(op->graph, ids, 1U << oar__axis(op->graph, -1, ids->shape.rank));
    return ids;
}

/* `rows` has one for each id. */
static const oar_value *clear_padding(oar_lowering *op, const oar_value *ids, const oar_value *rows)
{
    oar_graph *graph = op->graph;
    const int64_t padding = oar__integer(op, "padding_idx", -1);

    if (padding == -1)
        return rows;

    const oar_value *is_padding =
        oar__compare(graph, OAR_COMPARE_EQUAL, oar__insert_axis(graph, ids, -1),
                     oar__scalar(graph, ids->dtype, (double)padding));
    return oar__select(graph, is_padding, oar__scalar(graph, rows->dtype, 0), rows);
}

static void lower_embedding(oar_lowering *op)
{
    const oar_value *ids = read_ids(op), *table = oar__operand(op, "W");

    oar__paddle_out(op, clear_padding(op, ids, oar__look_up(op->graph, table, ids)));
}

/* A sparse gradient is held as a dense one. */
static void lower_embedding_gradient(oar_lowering *op)
{
    const oar_value *ids = read_ids(op), *table = oar__paddle_operand_of_rank(op, "W", 2);
    const oar_shape rows = {2, {oar_shape_count(&ids->shape), table->shape.dims[1]}};
    const oar_value *g = clear_padding(op, ids, oar__paddle_gradient(op));

    g = oar__reshape(op->graph, g, &rows);
    oar__set_result(op, "W@GRAD", 0, oar__take_gradient(op->graph, table->shape.dims[0], ids, g));
}

static void lower_one_hot(oar_lowering *op)
{
    const char *source = oar__either(op, "depth_tensor", "depth");
    const int64_t depth = oar__in_range(op, source, oar__integer(op, source, 0), 1, INT32_MAX);
    const oar_value *ids = oar__operand(op, "X");

    if (!oar__flag(op, "allow_out_of_range", false))
        ids = oar__checked_ids(op->graph, ids, depth);

    const oar_value *is_hot = oar__one_hot(op->graph, ids, depth, -1);
    oar__paddle_out(
        op, oar__cast(op->graph, is_hot, oar__paddle_dtype_attribute(op, "dtype", OAR_FLOAT32)));
}

/* ---- Reading by a mask ---- */

static void lower_where_index(oar_lowering *op)
{
    const oar_value *coordinates = oar__nonzero(op->graph, oar__operand(op, "Condition"));
    oar__paddle_out(op, oar__move_axis(op->graph, coordinates, 0, 1));
}

static void lower_masked_select(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X"), *mask = oar__operand(op, "Mask");

    if (!oar_shape_equal(&x->shape, &mask->shape)) {
        x = oar__select(graph, mask, x, x); /* broadcasts it */
        mask = oar__expand(graph, mask, &x->shape);
    }
    x = oar__as_vector(graph, x);
    oar__set_result(
        op, "Y", 0,
        oar__take(graph, x, oar__true_positions(graph, oar__as_vector(graph, mask)), 0));
}

/* ---- Writing ---- */

/* Without `overwrite`, the updates of a row add up, and its old value is still lost. */
static void lower_scatter(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X"), *updates = oar__operand(op, "Updates");
    const oar_value *rows = oar__insert_axis(graph, read_positions(op, "Ids"), -1);
    const bool overwrites = oar__flag(op, "overwrite", true);
    const oar_value *first =
        overwrites ? updates : oar__filled(graph, x->dtype, &updates->shape, 0);

    x = oar__scatter_slices(graph, OAR_SCATTER_REPLACE, x, rows, first);
    oar__paddle_out(op,
                    overwrites ? x : oar__scatter_slices(graph, OAR_SCATTER_ADD, x, rows, updates));
}

static void lower_scatter_nd_add(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X"), *updates = oar__operand(op, "Updates");

    oar__paddle_out(
        op, oar__scatter_slices(op->graph, OAR_SCATTER_ADD, x, oar__operand(op, "Index"), updates));
}

const oar_rule oar__paddle_indexing[] = {
    {"gather", lower_gather, 0},
    {"gather_nd", lower_gather_nd, 0},
    {"index_sample", lower_index_sample, 0},
    {"index_select", lower_index_select, 0},
    {"lookup_table", lower_embedding, true},
    {"lookup_table_grad", lower_embedding_gradient, true},
    {"lookup_table_v2", lower_embedding, false},
    {"lookup_table_v2_grad", lower_embedding_gradient, false},
    {"masked_select", lower_masked_select, 0},
    {"one_hot_v2", lower_one_hot, 0},
    {"scatter", lower_scatter, 0},
    {"scatter_nd_add", lower_scatter_nd_add, 0},
    {"take_along_axis", lower_take_along_axis, 0},
    {"where_index", lower_where_index, 0},
    {0},
};
