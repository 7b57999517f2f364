/* Looking back from a node at the pieces that it is made of, and putting something in their place.
 */
#ifndef OAR_PASSES_PATTERNS_H
#define OAR_PASSES_PATTERNS_H

#include "graph/graph.h"

/* Builds what could stand for `node`'s result, or returns NULL and adds no node. */
typedef const oar_value *oar_rewrite_fn(oar_graph *graph, const oar_node *node);

/* Gives each node that is left to compute, from the first on, to the first rule that takes it. The
 * pieces that then have no reader leave the graph. */
void oar__rewrite(oar_graph *graph, oar_rewrite_fn *const *rules, size_t rule_count);

/* The producer of `value` if it is an `op`, and nothing else has a use for the value. */
const oar_node *oar__piece(const oar_value *value, oar_op op);

/* The same for a unary, binary or reduce op of one kind. */
const oar_node *oar__piece_of_kind(const oar_value *value, oar_op op, int32_t kind);

/* Whether `value` is a single float32 that is known and finite. */
bool oar__is_number(oar_graph *graph, const oar_value *value, double *number);

/* scale * x + shift */
typedef struct oar_line {
    const oar_value *x;
    double scale, shift;
} oar_line;

/* Whether `node` is a linear function, or adds, subtracts, multiplies or divides by a number. The
 * line's scale and shift are finite as floats. */
bool oar__is_line(oar_graph *graph, const oar_node *node, oar_line *line);

/* A larger shift stays where it is. It may take away a mean that dwarfs the spread, or be there to
 * round, as in (x + c) - c. The mean of a picture's bytes is smaller. */
#define OAR_MOST_MOVED_SHIFT 256

/* `value` as a line over what comes before the pieces that are lines, and have no larger shift. */
oar_line oar__trace_line(oar_graph *graph, const oar_value *value);

#endif
