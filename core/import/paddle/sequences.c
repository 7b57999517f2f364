/* Paddle's ops on sequences that lie one after the other in the rows of a tensor. */
#include "import/paddle/rules.h"

#include "base/memory.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/offsets.h"
#include "import/paddle/lod.h"

#include <inttypes.h>
#include <math.h>

static int64_t count_sequences(const oar_value *offsets)
{
    return offsets->shape.dims[0] - 1;
}

static const oar_value *as_column(oar_graph *graph, const oar_value *vector)
{
    return oar__insert_axis(graph, vector, 1);
}

/* ---- Pooling ---- */

enum { POOL_AVERAGE, POOL_SUM, POOL_SQRT, POOL_MAX, POOL_FIRST, POOL_LAST };

/* A row for each sequence: the sum or the largest of its rows of the matrix x. */
static const oar_value *combine_rows(oar_graph *graph, int32_t kind, const oar_value *x,
                                     const oar_value *owners, int64_t count)
{
    const oar_value *neutral =
        oar__filled(graph, x->dtype, &(oar_shape){2, {count, x->shape.dims[1]}},
                    kind == OAR_SCATTER_MAX ? -INFINITY : 0);
    return oar__scatter(graph, kind, neutral, as_column(graph, owners), x, 0);
}

/* The row of an empty sequence is arbitrary. */
static const oar_value *pool_rows(oar_graph *graph, int32_t type, const oar_value *x,
                                  const oar_value *offsets, const oar_value *lengths)
{
    const int64_t rows = x->shape.dims[0];

    if (rows && (type == POOL_FIRST || type == POOL_LAST)) {
        const oar_value *picks =
            type == POOL_FIRST ? oar__sequence_starts(graph, offsets)
                               : oar__affine(graph, oar__sequence_ends(graph, offsets), 1, -1);
        return oar__take(graph, x, oar__clip(graph, picks, 0, (double)rows - 1), 0);
    }

    const oar_value *combined =
        combine_rows(graph, type == POOL_MAX ? OAR_SCATTER_MAX : OAR_SCATTER_ADD, x,
                     oar__row_owners(graph, offsets, rows), count_sequences(offsets));
    if (type != POOL_AVERAGE && type != POOL_SQRT)
        return combined;

    const oar_value *divisors = oar__cast(graph, lengths, x->dtype);
    if (type == POOL_SQRT)
        divisors = oar__unary(graph, OAR_UNARY_SQRT, divisors);
    return oar__binary(graph, OAR_BINARY_DIV, combined, divisors);
}

/* Pooling uses up the last level, and the others then divide the result's rows. */
static void lower_pool(oar_lowering *op)
{
    static const oar_choice types[] = {
        {"AVERAGE", POOL_AVERAGE},
        {"SUM", POOL_SUM},
        {"SQRT", POOL_SQRT},
        {"MAX", POOL_MAX},
        {"FIRST", POOL_FIRST},
        {"LAST", POOL_LAST},
        {0},
    };
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X");
    oar_sequences sequences = oar__paddle_sequences(op, "X");
    const oar_value *offsets = sequences.levels[--sequences.level_count];

    const oar_value *lengths = as_column(graph, oar__sequence_lengths(graph, offsets));
    const oar_value *pooled = pool_rows(graph, oar__choose(op, "pooltype", types),
                                        oar__as_matrix(graph, x, 1), offsets, lengths);
    const oar_value *is_empty =
        oar__compare(graph, OAR_COMPARE_EQUAL, lengths, oar__scalar(graph, OAR_INT64, 0));
    const oar_value *padding = oar__scalar(graph, x->dtype, oar__number(op, "pad_value", 0));

    oar_shape shape = x->shape;
    shape.dims[0] = count_sequences(offsets);
    pooled = oar__reshape(graph, oar__select(graph, is_empty, padding, pooled), &shape);
    oar__set_sequence_result(op, "Out", pooled, sequences);
}

/* ---- Softmax ---- */

/* For each row, the sum or the largest of its whole sequence. */
static const oar_value *spread(oar_graph *graph, int32_t kind, const oar_value *x,
                               const oar_value *owners, int64_t count)
{
    return oar__take(graph, combine_rows(graph, kind, x, owners, count), owners, 0);
}

static void lower_softmax(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X"), *offsets = oar__paddle_row_offsets(op, "X");
    const int64_t rows = x->shape.dims[0], count = count_sequences(offsets);

    const oar_value *column = oar__as_matrix(graph, x, 1);
    oar__require_operand(graph, "input", column, x->dtype, (oar_shape){2, {rows, 1}});

    const oar_value *owners = oar__row_owners(graph, offsets, rows);
    const oar_value *largest = spread(graph, OAR_SCATTER_MAX, column, owners, count);
    const oar_value *powers =
        oar__unary(graph, OAR_UNARY_EXP, oar__binary(graph, OAR_BINARY_SUB, column, largest));
    const oar_value *totals = spread(graph, OAR_SCATTER_ADD, powers, owners, count);

    oar__paddle_out(
        op, oar__reshape(graph, oar__binary(graph, OAR_BINARY_DIV, powers, totals), &x->shape));
}

/* ---- Convolution ---- */

/* Row r reads the rows from r + start on. Those that lie outside its sequence come from `before`
 * and `after` rows of padding, which all sequences share. */
typedef struct context_window {
    int64_t start, length, before, after;
} context_window;

static context_window read_context(oar_lowering *op)
{
    const int64_t start = oar__in_range(op, "contextStart", oar__integer(op, "contextStart", 0),
                                        INT32_MIN, INT32_MAX);
    const int64_t length =
        oar__in_range(op, "contextLength", oar__integer(op, "contextLength", 0), 1, INT32_MAX);

    oar__in_range(op, "contextStride", oar__integer(op, "contextStride", 1), 1, 1);
    return (context_window){start, length, OAR_MAX(-start, 0), OAR_MAX(start + length - 1, 0)};
}

/* If it is all zeros, one row stands for the others. */
static const oar_value *read_padding(oar_lowering *op, const context_window *window,
                                     const oar_value *x)
{
    const oar_shape shape = {2, {window->before + window->after, x->shape.dims[1]}};

    oar__pass_over(op, "PaddingData");
    if (!oar__flag(op, "paddingTrainable", false))
        return oar__filled(op->graph, x->dtype, &(oar_shape){2, {1, shape.dims[1]}}, 0);

    const oar_value *padding = oar__operand(op, "PaddingData");
    oar__require_operand(op->graph, "padding", padding, x->dtype, shape);
    return padding;
}

/* [rows, length]: the row of each tap, in the input with the padding joined to its end. */
static const oar_value *find_taps(oar_graph *graph, const context_window *window,
                                  const oar_value *offsets, int64_t rows)
{
    const oar_value *owners = as_column(graph, oar__row_owners(graph, offsets, rows));
    const oar_value *starts = oar__take(graph, offsets, owners, 0);
    const oar_value *ends = oar__take(graph, oar__sequence_ends(graph, offsets), owners, 0);
    const oar_value *steps =
        oar__affine(graph, oar__iota(graph, window->length), 1, (double)window->start);
    const oar_value *taps =
        oar__binary(graph, OAR_BINARY_ADD, as_column(graph, oar__iota(graph, rows)), steps);

    const oar_value *is_before = oar__compare(graph, OAR_COMPARE_LESS, taps, starts);
    const oar_value *is_after = oar__compare(graph, OAR_COMPARE_LESS_EQUAL, ends, taps);
    const oar_value *edges = oar__select(graph, is_before, starts, ends);
    const oar_value *in_padding = oar__affine(
        graph, oar__binary(graph, OAR_BINARY_SUB, taps, edges), 1, (double)(rows + window->before));

    return oar__select(graph, oar__binary(graph, OAR_BINARY_OR, is_before, is_after), in_padding,
                       taps);
}

static void lower_conv(oar_lowering *op)
{
    oar_graph *graph = op->graph;
    const oar_value *x = oar__operand(op, "X"), *filter = oar__operand(op, "Filter");
    const oar_value *offsets = oar__paddle_row_offsets(op, "X");
    const context_window window = read_context(op);

    oar__require_operand(graph, "input", x, x->dtype, (oar_shape){2, {-1, -1}});
    oar__require_operand(graph, "filter", filter, x->dtype,
                         (oar_shape){2, {window.length * x->shape.dims[1], -1}});

    const oar_value *parts[] = {x, read_padding(op, &window, x)};
    const oar_value *taps = find_taps(graph, &window, offsets, x->shape.dims[0]);
    const oar_value *table = oar__concat(graph, parts, 2, 0);
    const oar_value *last = oar__scalar(graph, OAR_INT64, (double)table->shape.dims[0] - 1);
    const oar_value *contexts =
        oar__take(graph, table, oar__binary(graph, OAR_BINARY_MIN, taps, last), 0);

    oar__paddle_out(op,
                    oar__matmul(graph, oar__as_matrix(graph, contexts, 1), filter, false, false));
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
    {"sequence_conv", lower_conv, 0},
    {"sequence_expand", lower_expand, 0},
    {"sequence_pool", lower_pool, 0},
    {"sequence_softmax", lower_softmax, 0},
    {0},
};
