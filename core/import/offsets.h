/* Arithmetic on the offsets of sequences: int64 vectors that start at 0 and never fall. It is made
 * of ops, so one plan serves every division of the same rows. For use inside oar__build. */
#ifndef OAR_IMPORT_OFFSETS_H
#define OAR_IMPORT_OFFSETS_H

#include "graph/build.h"

/* Each has one number for each sequence. An end is one past the last row. */
const oar_value *oar__sequence_starts(oar_graph *graph, const oar_value *offsets);
const oar_value *oar__sequence_ends(oar_graph *graph, const oar_value *offsets);
const oar_value *oar__sequence_lengths(oar_graph *graph, const oar_value *offsets);

/* `lengths` holds integers of any type, in any shape. */
const oar_value *oar__offsets_from_lengths(oar_graph *graph, const oar_value *lengths);

/* For each of `rows` rows, the number of its sequence. An offset past them fails the run. */
const oar_value *oar__row_owners(oar_graph *graph, const oar_value *offsets, int64_t rows);

#endif
