#include "import/offsets.h"

#include "import/compose.h"

const oar_value *oar__sequence_starts(oar_graph *graph, const oar_value *offsets)
{
    return oar__narrow(graph, offsets, 0, 0, offsets->shape.dims[0] - 1);
}

const oar_value *oar__sequence_ends(oar_graph *graph, const oar_value *offsets)
{
    return oar__narrow(graph, offsets, 0, 1, offsets->shape.dims[0] - 1);
}

const oar_value *oar__sequence_lengths(oar_graph *graph, const oar_value *offsets)
{
    const oar_value *starts = oar__sequence_starts(graph, offsets);
    return oar__binary(graph, OAR_BINARY_SUB, oar__sequence_ends(graph, offsets), starts);
}

const oar_value *oar__offsets_from_lengths(oar_graph *graph, const oar_value *lengths)
{
    const oar_value *counts = oar__cast(graph, oar__as_vector(graph, lengths), OAR_INT64);

    return oar__pad(graph, oar__cumsum(graph, counts, 0), (int64_t[]){1}, (int64_t[]){0}, 0);
}

/* That is how many sequences have ended before the row. */
const oar_value *oar__row_owners(oar_graph *graph, const oar_value *offsets, int64_t rows)
{
    const oar_value *ends = oar__sequence_ends(graph, offsets);
    const oar_value *zeros = oar__filled(graph, OAR_INT64, &(oar_shape){1, {rows + 1}}, 0);
    const oar_value *ones = oar__filled(graph, OAR_INT64, &ends->shape, 1);
    const oar_value *endings = oar__scatter(graph, OAR_SCATTER_ADD, zeros, ends, ones, 0);

    return oar__narrow(graph, oar__cumsum(graph, endings, 0), 0, 0, rows);
}
