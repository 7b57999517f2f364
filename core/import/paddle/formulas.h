/* Short names for arithmetic, so that a rule reads as its formula. */
#ifndef OAR_IMPORT_PADDLE_FORMULAS_H
#define OAR_IMPORT_PADDLE_FORMULAS_H

#include "graph/build.h"

static inline const oar_value *add(oar_graph *graph, const oar_value *a, const oar_value *b)
{
    return oar__binary(graph, OAR_BINARY_ADD, a, b);
}

static inline const oar_value *subtract(oar_graph *graph, const oar_value *a, const oar_value *b)
{
    return oar__binary(graph, OAR_BINARY_SUB, a, b);
}

static inline const oar_value *multiply(oar_graph *graph, const oar_value *a, const oar_value *b)
{
    return oar__binary(graph, OAR_BINARY_MUL, a, b);
}

static inline const oar_value *divide(oar_graph *graph, const oar_value *a, const oar_value *b)
{
    return oar__binary(graph, OAR_BINARY_DIV, a, b);
}

#endif
