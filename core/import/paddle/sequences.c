/* Paddle's ops on sequences that lie one after the other in the rows of a tensor. */
#include "import/paddle/rules.h"

#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/gradients.h"
#include "import/offsets.h"
#include "import/paddle/lod.h"
#include "import/sequencing.h"

#include <inttypes.h>

static int64_t count_sequences(const oar_value *offsets)
{
    return offsets->shape.dims[0] - 1;
}

/* ---- Pooling ---- */

static int32_t read_pool_type(oar_lowering *op)
{
    static const oar_choice types[] = {
        {"AVERAGE", OAR_POOLED_AVERAGE},
        {"SUM", OAR_POOLED_SUM},
        {"SQRT", OAR_POOLED_SQRT},
        {"MAX", OAR_POOLED_MAX},
        {"FIRST", OAR_POOLED_FIRST},
        {"LAST", OAR_POOLED_LAST},
        {0},
    };
    return oar__choose(op, "pooltype", types);
}

/* Pooling uses up the last level, and the others then divide the result's rows. */
static void lower_pool(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X");
    oar_sequences sequences = oar__paddle_sequences(op, "X");
    const oar_value *offsets = sequences.levels[--sequences.level_count];

    const oar_value *pooled =
        oar__pool_sequences(graph, read_pool_type(op), oar__as_matrix(graph, x, 1), offsets,
                            oar__number(op, "pad_value", 0));

    oar_shape shape = x->shape;
    shape.dims[0] = count_sequences(offsets);
    oar__set_sequence_result(op, "Out", oar__reshape(graph, pooled, &shape), sequences);
}

static void lower_pool_gradient(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X"), *offsets = oar__paddle_row_offsets(op, "X");
    const oar_value *matrix = oar__as_matrix(graph, x, 1);
    const oar_shape pooled = {2, {count_sequences(offsets), matrix->shape.dims[1]}};
    const oar_value *g = oar__reshape(graph, oar__paddle_gradient(op), &pooled);

    oar__pass_over(op, "MaxIndex");
    g = oar__sequence_pool_gradient(graph, read_pool_type(op), matrix, offsets, g);
    oar__set_result(op, "X@GRAD", 0, oar__reshape(graph, g, &x->shape));
}

/* ---- Softmax ---- */

static void lower_softmax(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X"), *offsets = oar__paddle_row_offsets(op, "X");

    oar__paddle_out(op, oar__sequence_softmax(graph, x, offsets));
}

/* ---- Convolution ---- */

static oar_context_window read_context(oar_lowering *op)
{
    const int64_t start = oar__in_range(op, "contextStart", oar__integer(op, "contextStart", 0),
                                        INT32_MIN, INT32_MAX);
    const int64_t length =
        oar__in_range(op, "contextLength", oar__integer(op, "contextLength", 0), 1, INT32_MAX);

    oar__in_range(op, "contextStride", oar__integer(op, "contextStride", 1), 1, 1);
    return oar__context_window(start, length);
}

static void lower_conv(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X"), *filter = oar__operand(op, "Filter");
    const oar_value *offsets = oar__paddle_row_offsets(op, "X");
    const oar_context_window window = read_context(op);

    oar__require_operand(graph, "input", x, x->dtype, (oar_shape){2, {-1, -1}});
    oar__require_operand(graph, "filter", filter, x->dtype,
                         (oar_shape){2, {window.length * x->shape.dims[1], -1}});

    oar__pass_over(op, "PaddingData");
    const oar_value *padding =
        oar__flag(op, "paddingTrainable", false) ? oar__operand(op, "PaddingData") : NULL;
    const oar_value *contexts = oar__join_contexts(graph, &window, x, offsets, padding);

    oar__paddle_out(op, oar__matmul(graph, contexts, filter, false, false));
}

/* ---- Expansion ---- */

/* For each item that a level of Y counts, the number of its sequence. X must have `count`. */
static const oar_value *read_copies(oar_lowering *op, int64_t count)
{
    const oar_sequences y = oar__paddle_sequences(op, "Y");
    const int64_t last = (int64_t)y.level_count - 1;
    const int64_t asked = oar__integer(op, "ref_level", -1);
    const int64_t level = asked == -1 ? last : asked;

    if (level < 0 || level > last)
        oar__refuse(op->graph, OAR_BAD_SHAPE,
                    "'ref_level' is %" PRId64 ", but the last level of 'Y' is %" PRId64, asked,
                    last);
    if (count_sequences(y.levels[level]) != count)
        oar__refuse(op->graph, OAR_BAD_SHAPE,
                    "'X' has %" PRId64 " sequences, but level %" PRId64 " of 'Y' has %" PRId64,
                    count, level, count_sequences(y.levels[level]));
    return oar__row_owners(op->graph, y.levels[level],
                           level == last ? oar__operand(op, "Y")->shape.dims[0]
                                         : count_sequences(y.levels[level + 1]));
}

/* How many rows the copies have depends on the offsets, so this ends a stage. */
static void copy_sequences(oar_lowering *op, const oar_value *x, const oar_value *offsets)
{
    oar_graph *graph = op->graph;
    const oar_value *copies = read_copies(op, count_sequences(offsets));
    const oar_value *lengths = oar__take(graph, oar__sequence_lengths(graph, offsets), copies, 0);
    const int64_t rows =
        *oar__integers(graph, oar__reduce(graph, OAR_REDUCE_SUM, lengths, 1, true));

    const oar_value *new_offsets = oar__offsets_from_lengths(graph, lengths);
    const oar_value *old_starts = oar__take(graph, offsets, copies, 0);
    const oar_value *shifts =
        oar__binary(graph, OAR_BINARY_SUB, old_starts, oar__sequence_starts(graph, new_offsets));
    const oar_value *row_shifts =
        oar__take(graph, shifts, oar__row_owners(graph, new_offsets, rows), 0);
    const oar_value *sources =
        oar__binary(graph, OAR_BINARY_ADD, oar__iota(graph, rows), row_shifts);

    oar__set_sequence_result(op, "Out", oar__take(graph, x, sources, 0),
                             (oar_sequences){1, {new_offsets}});
}

/* Sequence i of X, or row i if it has none, is repeated for each item in sequence i of Y. */
static void lower_expand(oar_lowering *op)
{
    const oar_value *x = oar__operand(op, "X");
    const oar_sequences sequences = oar__operand_sequences(op, "X");

    oar__require_axis(op->graph, 0, &x->shape);
    if (sequences.level_count > 1)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "'X' has %zu levels of sequences, but may have one",
                    sequences.level_count);
    if (sequences.level_count)
        copy_sequences(op, x, sequences.levels[0]);
    else
        oar__set_sequence_result(
            op, "Out", oar__take(op->graph, x, read_copies(op, x->shape.dims[0]), 0), sequences);
}

const oar_rule oar__paddle_sequence_ops[] = {
    {"sequence_conv", lower_conv, 0},       {"sequence_expand", lower_expand, 0},
    {"sequence_pool", lower_pool, 0},       {"sequence_pool_grad", lower_pool_gradient, 0},
    {"sequence_softmax", lower_softmax, 0}, {0},
};
