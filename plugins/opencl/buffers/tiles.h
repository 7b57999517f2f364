/* The tile shapes of products.cl, and which of them suit a product. */
#ifndef OPENCL_BUFFERS_TILES_H
#define OPENCL_BUFFERS_TILES_H

#include "recipe/recipe.h"

/* All are powers of two but the stages. */
typedef struct tile_shape {
    int rows, columns;
    int chunks;                    /* of each row, in one stage */
    int share_rows, share_columns; /* what one worker sums: a work item, or a warp */
    int splits;                    /* the workers that sum one share */
    int stages;
} tile_shape;

typedef struct product_size {
    int64_t count, rows, columns, depth;
    int reader;
    int depthwise_taps; /* a side */
} product_size;

typedef struct tiling {
    tile_shape tile;
    int items; /* of a work group */
    float cost_us;
} tiling;

/* The estimate for the best tile, or 0 if none fits. */
float least_cost_us(const node_recipe *recipe, const product_size *size);

/* The tiles that fit the device and are worth timing are the recipe's variants, best first. This
 * gives the recipe's own, and its macros. `kind` starts the recipe's name. */
oar_status choose_tiling(node_recipe *recipe, const char *kind, const product_size *size,
                         tiling *chosen);

#endif
