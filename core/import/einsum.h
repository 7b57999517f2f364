/* Sums of products in Einstein's notation. For use inside oar__build. */
#ifndef OAR_IMPORT_EINSUM_H
#define OAR_IMPORT_EINSUM_H

#include "graph/graph.h"

/* NumPy's einsum, as matrix products from left to right. */
const oar_value *oar__einsum(oar_graph *graph, const char *equation,
                             const oar_value *const *operands, size_t count);

#endif
