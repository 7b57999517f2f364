#include "import/sequencing.h"

#include "base/memory.h"
#include "graph/constants.h"
#include "graph/shape_rules.h"
#include "import/compose.h"
#include "import/offsets.h"

#include <math.h>

static const oar_value *as_column(oar_graph *graph, const oar_value *vector)
{
    return oar__insert_axis(graph, vector, 1);
}

/* ---- Pooling ---- */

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

    if (rows && (type == OAR_POOLED_FIRST || type == OAR_POOLED_LAST)) {
        const oar_value *picks =
            type == OAR_POOLED_FIRST
                ? oar__sequence_starts(graph, offsets)
                : oar__affine(graph, oar__sequence_ends(graph, offsets), 1, -1);
        return oar__take(graph, x, oar__clip(graph, picks, 0, (double)rows - 1), 0);
    }

    const oar_value *combined =
        combine_rows(graph, type == OAR_POOLED_MAX ? OAR_SCATTER_MAX : OAR_SCATTER_ADD, x,
                     oar__row_owners(graph, offsets, rows), lengths->shape.dims[0]);
    if (type != OAR_POOLED_AVERAGE && type != OAR_POOLED_SQRT)
        return combined;

    const oar_value *divisors = oar__cast(graph, lengths, x->dtype);
    if (type == OAR_POOLED_SQRT)
        divisors = oar__unary(graph, OAR_UNARY_SQRT, divisors);
    return oar__binary(graph, OAR_BINARY_DIV, combined, divisors);
}

const oar_value *oar__pool_sequences(oar_graph *graph, int32_t type, const oar_value *x,
                                     const oar_value *offsets, double padding)
{
    const oar_value *lengths = as_column(graph, oar__sequence_lengths(graph, offsets));
    const oar_value *pooled = pool_rows(graph, type, x, offsets, lengths);
    const oar_value *is_empty =
        oar__compare(graph, OAR_COMPARE_EQUAL, lengths, oar__scalar(graph, OAR_INT64, 0));

    return oar__select(graph, is_empty, oar__scalar(graph, x->dtype, padding), pooled);
}

/* ---- Softmax ---- */

/* For each row, the sum or the largest of its whole sequence. */
static const oar_value *spread(oar_graph *graph, int32_t kind, const oar_value *x,
                               const oar_value *owners, int64_t count)
{
    return oar__take(graph, combine_rows(graph, kind, x, owners, count), owners, 0);
}

const oar_value *oar__sequence_softmax(oar_graph *graph, const oar_value *x,
                                       const oar_value *offsets)
{
    const int64_t rows = x->shape.dims[0], count = offsets->shape.dims[0] - 1;

    const oar_value *column = oar__as_matrix(graph, x, 1);
    oar__require_operand(graph, "input", column, x->dtype, (oar_shape){2, {rows, 1}});

    const oar_value *owners = oar__row_owners(graph, offsets, rows);
    const oar_value *largest = spread(graph, OAR_SCATTER_MAX, column, owners, count);
    const oar_value *powers =
        oar__unary(graph, OAR_UNARY_EXP, oar__binary(graph, OAR_BINARY_SUB, column, largest));
    const oar_value *totals = spread(graph, OAR_SCATTER_ADD, powers, owners, count);

    return oar__reshape(graph, oar__binary(graph, OAR_BINARY_DIV, powers, totals), &x->shape);
}

/* ---- Contexts ---- */

oar_context_window oar__context_window(int64_t start, int64_t length)
{
    return (oar_context_window){start, length, OAR_MAX(-start, 0), OAR_MAX(start + length - 1, 0)};
}

/* [rows, length]: the row of each tap, in the input with the padding joined to its end. */
static const oar_value *find_taps(oar_graph *graph, const oar_context_window *window,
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

/* If the padding is all zeros, one row stands for the others. */
const oar_value *oar__join_contexts(oar_graph *graph, const oar_context_window *window,
                                    const oar_value *x, const oar_value *offsets,
                                    const oar_value *padding)
{
    const int64_t width = x->shape.dims[1];

    oar__require_operand(graph, "padding", padding, x->dtype,
                         (oar_shape){2, {window->before + window->after, width}});
    if (!padding)
        padding = oar__filled(graph, x->dtype, &(oar_shape){2, {1, width}}, 0);

    const oar_value *taps = find_taps(graph, window, offsets, x->shape.dims[0]);
    const oar_value *table = oar__concat(graph, (const oar_value *[]){x, padding}, 2, 0);
    const oar_value *last = oar__scalar(graph, OAR_INT64, (double)table->shape.dims[0] - 1);
    const oar_value *contexts =
        oar__take(graph, table, oar__binary(graph, OAR_BINARY_MIN, taps, last), 0);

    return oar__as_matrix(graph, contexts, 1);
}
