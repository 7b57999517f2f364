/* A recurrent layer on a batch of padded sequences. For use inside oar__build. */
#ifndef OAR_IMPORT_RECURRENCE_H
#define OAR_IMPORT_RECURRENCE_H

#include "graph/build.h"

/* One direction, with its gates in the op set's order. All but the weights may be NULL. */
typedef struct oar_recurrent_layer {
    oar_recurrent_attrs attrs;                  /* but for `row_step` */
    const oar_value *input_weight, *input_bias; /* [gates * H, inputs] and [gates * H] */
    const oar_value *weight, *bias;             /* [gates * H, H] and [gates * H] */
    const oar_value *first_h, *first_c, *peepholes;
    const oar_value *lengths; /* [N] of integers */
} oar_recurrent_layer;

/* x is [steps, N, inputs]. Then h and c are [steps, N, H], with zeros past a sequence's end. */
oar_states oar__run_layer(oar_graph *graph, const oar_value *x, const oar_recurrent_layer *layer);

/* `values`, whose `axis` holds one part for each letter of `from`, with those in the order `to`.
 * NULL stays NULL. */
const oar_value *oar__reorder_gates(oar_graph *graph, const oar_value *values, int64_t axis,
                                    const char *from, const char *to);

#endif
