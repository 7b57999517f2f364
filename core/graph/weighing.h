/* A few bytes of a file can ask for a constant that takes hours or terabytes to compute. So its
 * recipes are weighed before the first of them is followed. */
#ifndef OAR_GRAPH_WEIGHING_H
#define OAR_GRAPH_WEIGHING_H

#include "graph/graph.h"

/* Fails if the graph cannot afford to compute this known value too. */
oar_status oar__weigh(oar_graph *graph, const oar_value *value);

/* Refuses a linked graph unless it can afford all the constants that it reads. */
void oar__weigh_constants(oar_graph *graph);

#endif
