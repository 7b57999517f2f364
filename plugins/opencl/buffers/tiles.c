#include "buffers/tiles.h"

#include "buffers/probe.h"
#include "buffers/products.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_TILES 64
#define MAX_FINISHES 8 /* the quads of residual that a work item holds at once */
#define WARP_SIZE 32

/* Of some 25 shapes for each kind of sums, these few came within 2% of the best on the layers of
 * common networks. Where x is not merely copied, a work item has fewer of its rows to fetch. */
static const tile_shape plain_tiles[] = {{32, 32, 8, 4, 4, 2, 3},   {64, 64, 8, 8, 8, 2, 3},
                                         {128, 32, 4, 8, 4, 1, 2},  {128, 16, 4, 4, 4, 1, 2},
                                         {64, 32, 8, 8, 4, 2, 2},   {16, 32, 32, 4, 4, 8, 2},
                                         {16, 16, 32, 4, 4, 16, 3}, {0}};
static const tile_shape plain_tiles_for_reading[] = {{64, 32, 4, 4, 4, 1, 2},
                                                     {128, 64, 4, 8, 8, 1, 2},
                                                     {64, 16, 4, 4, 2, 1, 2},
                                                     {32, 32, 8, 4, 4, 4, 2},
                                                     {16, 32, 16, 4, 4, 8, 2},
                                                     {16, 16, 32, 4, 4, 32, 2},
                                                     {0}};
static const tile_shape tensor_tiles[] = {
    {128, 64, 4, 64, 32, 1, 3}, {64, 128, 8, 32, 64, 1, 2}, {64, 64, 8, 32, 32, 1, 3},
    {128, 32, 4, 32, 32, 1, 2}, {128, 16, 4, 32, 16, 1, 2}, {64, 32, 8, 32, 32, 2, 3},
    {32, 32, 16, 32, 32, 4, 3}, {16, 16, 32, 16, 16, 8, 3}, {0}};
static const tile_shape tensor_tiles_for_reading[] = {
    {64, 64, 4, 32, 32, 1, 2},   {128, 32, 4, 32, 32, 1, 2},
    {64, 16, 4, 16, 16, 1, 2},   {32, 32, 8, 16, 16, 2, 2},
    {16, 32, 16, 16, 16, 4, 2},  {16, 32, 32, 16, 32, 8, 2},
    {16, 16, 32, 16, 16, 16, 2}, {0}};

typedef struct machine {
    const opencl_device *device;
    int element_bytes;
    bool uses_ptx, uses_tensor_cores;
} machine;

static int item_count(const machine *m, const tile_shape *tile)
{
    return tile->rows / tile->share_rows * (tile->columns / tile->share_columns) * tile->splits *
           (m->uses_tensor_cores ? WARP_SIZE : 1);
}

static int stage_bytes(const tile_shape *tile)
{
    return (tile->rows + tile->columns) * tile->chunks * CHUNK_BYTES;
}

static int slab_bytes(const tile_shape *tile, int rows)
{
    return tile->splits * rows * (tile->columns + SLAB_PADDING) * (int)sizeof(float);
}

/* A slab takes the room of the stages, and is at least one square of the tensor cores high. */
static int slab_rows(const machine *m, const tile_shape *tile)
{
    int rows = smaller(tile->rows, MAX_FINISHES * 4 * item_count(m, tile) / tile->columns);

    while (rows > 16 && slab_bytes(tile, rows) > tile->stages * stage_bytes(tile))
        rows /= 2;
    return rows;
}

static int local_bytes(const machine *m, const tile_shape *tile)
{
    return larger(tile->stages * stage_bytes(tile), slab_bytes(tile, slab_rows(m, tile)));
}

static float estimate_us(const machine *m, const tile_shape *tile, const product_size *size)
{
    const double groups = (double)(size->count * divide_up(size->rows, tile->rows) *
                                   divide_up(size->columns, tile->columns));
    const int depth = tile->chunks * CHUNK_BYTES / m->element_bytes;
    const double steps = (double)divide_up(size->depth, depth);
    const double step =
        (double)tile->rows * tile->columns * depth / (m->uses_tensor_cores ? 1500 : 100) +
        stage_bytes(tile) / 40.0;
    return (float)(ceil(groups / (double)m->device->compute_units) *
                   (steps * step + tile->rows * tile->columns / 8.0 + 200) / 1700);
}

static int compare_costs(const void *left, const void *right)
{
    const float a = ((const tiling *)left)->cost_us, b = ((const tiling *)right)->cost_us;
    return (a > b) - (a < b);
}

static int rank_tilings(const machine *m, const product_size *size, tiling tilings[MAX_TILES])
{
    const bool copies = size->reader <= READS_WINDOWS;
    const tile_shape *tiles = m->uses_tensor_cores
                                  ? (copies ? tensor_tiles : tensor_tiles_for_reading)
                                  : (copies ? plain_tiles : plain_tiles_for_reading);
    int count = 0;

    /* On a CPU the shape matters little, and each takes seconds to compile. */
    for (; tiles->rows && !(m->device->is_cpu && count); tiles++) {
        tile_shape tile = *tiles;

        if (!m->uses_ptx) /* copies that wait for their data cannot be further ahead */
            tile.stages = 2;
        if (item_count(m, &tile) <= m->device->max_group_size &&
            local_bytes(m, &tile) <= m->device->max_local_bytes)
            tilings[count++] = (tiling){tile, item_count(m, &tile), estimate_us(m, &tile, size)};
    }
    qsort(tilings, count, sizeof *tilings, compare_costs);
    return count;
}

static void define_tile(node_recipe *recipe, const machine *m, const tile_shape *tile)
{
    define(recipe, "USES_PTX", m->uses_ptx);
    define(recipe, "ELEMENT_BYTES", m->element_bytes);
    define(recipe, "ROWS", tile->rows);
    define(recipe, "COLUMNS", tile->columns);
    define(recipe, "CHUNKS", tile->chunks);
    define(recipe, "SHARE_ROWS", tile->share_rows);
    define(recipe, "SHARE_COLUMNS", tile->share_columns);
    define(recipe, "SPLITS", tile->splits);
    define(recipe, "STAGES", tile->stages);
    define(recipe, "ITEMS", item_count(m, tile));
    define(recipe, "SLAB_ROWS", slab_rows(m, tile));
    define(recipe, "LOCAL_CHUNKS", local_bytes(m, tile) / CHUNK_BYTES);
}

oar_status choose_tiling(node_recipe *recipe, const char *kind, const product_size *size,
                         tiling *chosen)
{
    const bool uses_ptx = has_ptx(recipe->device);
    const machine m = {recipe->device, (int)oar_dtype_size(recipe->precision), uses_ptx,
                       uses_ptx && recipe->precision == OAR_FLOAT16};
    tiling tilings[MAX_TILES];

    recipe->variant_count = rank_tilings(&m, size, tilings);
    if (!recipe->variant_count)
        return DECLINE("no tile fits the device's %" PRId64 " bytes of local memory",
                       recipe->device->max_local_bytes);

    *chosen = tilings[recipe->variant];
    recipe->cost_us = chosen->cost_us;
    define_tile(recipe, &m, &chosen->tile);
    name_recipe(recipe, "%s_%s%dx%dx%d", kind, m.uses_tensor_cores ? "mma_" : "", chosen->tile.rows,
                chosen->tile.columns, chosen->tile.chunks * CHUNK_BYTES / m.element_bytes);
    return OAR_OK;
}
