/* Putting a node into words. */
#ifndef CONFORM_WORDING_H
#define CONFORM_WORDING_H

#include <oarlock/ops.h>

#include <stdio.h>

/* One line, with its operands and attributes. */
void print_node(FILE *stream, const oar_node *node);

#endif
