/* Making constants, and reading values that are known before a run. */
#ifndef OAR_GRAPH_CONSTANTS_H
#define OAR_GRAPH_CONSTANTS_H

#include "graph/graph.h"

/* A computed constant up to this size stays with the graph. */
#define OAR_SMALL_BYTES 1024

/* A constant of the model: `data` outlives the graph, and `id` is unique to it in that model. */
const oar_value *oar__weight(oar_graph *graph, const char *name, uint64_t id, oar_dtype dtype,
                             const oar_shape *shape, const void *data);

/* A constant with a copy of `data`. */
const oar_value *oar__literal(oar_graph *graph, oar_dtype dtype, const oar_shape *shape,
                              const void *data);

/* Constants of any type, from numbers that are converted as by the cast op. */
const oar_value *oar__from_numbers(oar_graph *graph, oar_dtype dtype, const oar_shape *shape,
                                   const double *numbers);
const oar_value *oar__from_integers(oar_graph *graph, oar_dtype dtype, const oar_shape *shape,
                                    const int64_t *integers);
const oar_value *oar__scalar(oar_graph *graph, oar_dtype dtype, double number);

static inline bool oar__is_known(const oar_value *value)
{
    return oar__value(value)->is_known;
}

/* The elements of a value that decides a shape or an attribute, converted as by the cast op.
 *
 * If it is an input, each new content costs a new plan. If it is computed from one, the stage ends
 * as well: the graph so far runs, and then the model's op is lowered again from its start. Of the
 * op's own nodes, those with an unread result are taken over, and the others run again if needed.
 */
const int64_t *oar__integers(oar_graph *graph, const oar_value *value);
const double *oar__numbers(oar_graph *graph, const oar_value *value);

/* Makes a known value a constant, so that its producer is no longer needed at run time. */
void oar__fold(const oar_value *value);

/* The rest may be called outside oar__build. */

/* The plain data of a known value, computed if need be. Valid until oar__drop_bulk. */
oar_status oar__compute(oar_graph *graph, const oar_value *value, const void **data);

/* Frees the large results of oar__compute. */
void oar__drop_bulk(oar_graph *graph);

#endif
