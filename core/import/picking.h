/* Ops that pick elements by position, which several formats have. For use inside oar__build. */
#ifndef OAR_IMPORT_PICKING_H
#define OAR_IMPORT_PICKING_H

#include "graph/graph.h"

/* ---- Along one axis ---- */

/* 0, 1, ... of int64 along `axis` of `shape`, with size 1 on its other axes. */
const oar_value *oar__positions_along(oar_graph *graph, const oar_shape *shape, int32_t axis);

const oar_value *oar__flip(oar_graph *graph, const oar_value *x, int64_t axis);

/* The int64 position of the largest or smallest element: the first, or the last, of equal ones. The
 * axis stays, with size 1. */
const oar_value *oar__arg_extreme(oar_graph *graph, const oar_value *x, int64_t axis,
                                  bool takes_smallest, bool takes_last);

/* The running sum or product; `kind` is OAR_BINARY_ADD or OAR_BINARY_MUL. */
const oar_value *oar__accumulate(oar_graph *graph, int32_t kind, const oar_value *x, int64_t axis,
                                 bool is_exclusive, bool is_reversed);

enum { OAR_BORDER_EDGE, OAR_BORDER_REFLECT, OAR_BORDER_WRAP };

/* As oar__pad, but with copies of x's own elements. Reflection does not repeat the edge. */
const oar_value *oar__pad_with_copies(oar_graph *graph, int32_t border, const oar_value *x,
                                      const int64_t *begins, const int64_t *ends);

/* ---- By tensors of indices ---- */

/* One index for each element. On the other axes the indices may cover only the start of x. */
const oar_value *oar__gather_elements(oar_graph *graph, const oar_value *x,
                                      const oar_value *indices, int64_t axis);
const oar_value *oar__scatter_elements(oar_graph *graph, int32_t kind, const oar_value *x,
                                       const oar_value *indices, const oar_value *updates,
                                       int64_t axis);

/* The last axis of the indices holds coordinates along the first axes of x, after those of the
 * batch, which both share. */
const oar_value *oar__gather_slices(oar_graph *graph, const oar_value *x, const oar_value *indices,
                                    int64_t batch_axes);
const oar_value *oar__scatter_slices(oar_graph *graph, int32_t kind, const oar_value *x,
                                     const oar_value *indices, const oar_value *updates);

/* The ids as int64. One outside [0, count) fails the run. */
const oar_value *oar__checked_ids(oar_graph *graph, const oar_value *ids, int64_t count);

/* ---- Masks ---- */

/* A bool for each index and each of `depth` classes, which lie along a new axis. */
const oar_value *oar__one_hot(oar_graph *graph, const oar_value *indices, int64_t depth,
                              int64_t axis);

/* Each element's column less its row, in the last two axes of `shape`. */
const oar_value *oar__diagonal_numbers(oar_graph *graph, const oar_shape *shape);

/* The coordinates [rank, count] of the elements that are not zero. This ends a stage. */
const oar_value *oar__nonzero(oar_graph *graph, const oar_value *x);

#endif
