/* Ops on [N, C, spatial...] tensors that several formats have. For use inside oar__build. */
#ifndef OAR_IMPORT_IMAGES_H
#define OAR_IMPORT_IMAGES_H

#include "graph/graph.h"

/* ---- Windows. One that slides along a line reaches the plugins as a row of a picture. ---- */

/* `op` is OAR_OP_CONV or OAR_OP_CONV_TRANSPOSE. */
const oar_value *oar__slide_filter(oar_graph *graph, oar_op op, const oar_value *x,
                                   const oar_value *weight, const oar_value *bias,
                                   const oar_window *window, int64_t groups);
const oar_value *oar__slide_pool(oar_graph *graph, const oar_value *x, const oar_pool_attrs *pool,
                                 const int64_t *sizes);

/* ---- Blocks of pixels ---- */

/* Which counts slower along the channels that hold blocks: the pixel's own channel, as in a pixel
 * shuffle, or its place in the block. */
enum { OAR_CHANNELS_FIRST, OAR_BLOCKS_FIRST };

/* [N, C * side * side, H, W] to [N, C, H * side, W * side], and back. */
const oar_value *oar__depth_to_space(oar_graph *graph, const oar_value *x, int64_t side,
                                     int32_t order);
const oar_value *oar__space_to_depth(oar_graph *graph, const oar_value *x, int64_t side,
                                     int32_t order);

/* ---- Resampling ---- */

/* Output position i is the sum over the taps t of weights[t * size + i] times the element at
 * positions[t * size + i]. One tap has no weight, and then the input may have any type. */
typedef struct oar_taps {
    int64_t count, size;
    int64_t *positions;
    double *weights;
} oar_taps;

/* Zeroed tables to fill in. Refuses at once if their use would pass the memory limit. */
oar_taps oar__new_taps(oar_graph *graph, int64_t count, int64_t size);
const oar_value *oar__resample(oar_graph *graph, const oar_value *x, int32_t axis,
                               const oar_taps *taps);

/* Keys' cubic kernel with the parameter `a`. */
double oar__cubic_weight(double distance, double a);

/* The grid for grid_sample that theta [N, axes, axes + 1] makes of an output with these sizes. */
const oar_value *oar__affine_grid(oar_graph *graph, const oar_value *theta, const int64_t *sizes,
                                  int32_t axes, bool aligns_corners);

#endif
