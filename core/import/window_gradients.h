/* The gradients of convolution and pooling of x [N, C, spatial...]; see import/gradients.h. */
#ifndef OAR_IMPORT_WINDOW_GRADIENTS_H
#define OAR_IMPORT_WINDOW_GRADIENTS_H

#include "import/gradients.h"

/* Those of x and of the filter. */
oar_gradient_pair oar__conv_gradients(oar_graph *graph, const oar_value *x, const oar_value *filter,
                                      const oar_window *window, int64_t groups, const oar_value *g);

/* Of equal largest elements in a window, the first in row-major order takes the whole gradient. */
const oar_value *oar__pool_gradient(oar_graph *graph, const oar_value *x,
                                    const oar_pool_attrs *pool, const oar_value *g);

#endif
