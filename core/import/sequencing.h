/* Ops on a matrix whose rows `offsets` divides into sequences. For use inside oar__build. */
#ifndef OAR_IMPORT_SEQUENCING_H
#define OAR_IMPORT_SEQUENCING_H

#include "graph/graph.h"

/* OAR_POOLED_SQRT is the sum over the root of the length. */
enum {
    OAR_POOLED_AVERAGE,
    OAR_POOLED_SUM,
    OAR_POOLED_SQRT,
    OAR_POOLED_MAX,
    OAR_POOLED_FIRST,
    OAR_POOLED_LAST
};

/* One row for each sequence. That of an empty one is all `padding`. */
const oar_value *oar__pool_sequences(oar_graph *graph, int32_t type, const oar_value *x,
                                     const oar_value *offsets, double padding);

/* The softmax over each sequence of x, whose rows are one number each. */
const oar_value *oar__sequence_softmax(oar_graph *graph, const oar_value *x,
                                       const oar_value *offsets);

/* Row r reads the rows from r + start on. Those that lie outside its sequence come from `before`
 * and `after` rows of padding, which all sequences share. */
typedef struct oar_context_window {
    int64_t start, length, before, after;
} oar_context_window;

oar_context_window oar__context_window(int64_t start, int64_t length);

/* For each row, those of its window, joined end to end. A NULL `padding` is zeros. */
const oar_value *oar__join_contexts(oar_graph *graph, const oar_context_window *window,
                                    const oar_value *x, const oar_value *offsets,
                                    const oar_value *padding);

#endif
