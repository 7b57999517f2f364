#include "buffers/tiles.h"

#include "buffers/products.h"
#include "device/probe.h"
#include "recipe/estimates.h"

#define MAX_TILES 8
#define MAX_FINISHES 8 /* the quads of residual that a work item holds at once */
#define WARP_SIZE 32

/* A tile is worth timing if its estimate is within this of the best. */
#define WORTH_FACTOR 1.5
#define WORTH_MARGIN_US 8

/* One way of summing. Of some 25 shapes, its few came within 2% of the best on the layers of common
 * networks. Where x is not merely copied, they give a work item fewer rows of it. */
typedef struct engine {
    const char *name;
    int worker_size;
    tile_shape copying[MAX_TILES + 1], reading[MAX_TILES + 1];

    /* Cycles of a compute unit, fitted to an H200. First, for which it is busy: */
    double per_product, per_byte, per_tap, per_sum;
    /* and then, for which a work group waits: */
    double per_copy, per_read, per_group;
} engine;

static const engine plain_engine = {.name = "",
                                    .worker_size = 1,
                                    .copying = {{32, 32, 8, 4, 4, 2, 3},
                                                {64, 64, 8, 8, 8, 2, 3},
                                                {128, 32, 4, 8, 4, 1, 2},
                                                {128, 16, 4, 4, 4, 1, 2},
                                                {64, 32, 8, 8, 4, 2, 2},
                                                {16, 32, 32, 4, 4, 8, 2},
                                                {16, 16, 32, 4, 4, 16, 3}},
                                    .reading = {{64, 32, 4, 4, 4, 1, 2},
                                                {128, 64, 4, 8, 8, 1, 2},
                                                {64, 16, 4, 4, 2, 1, 2},
                                                {32, 32, 8, 4, 4, 4, 2},
                                                {16, 32, 16, 4, 4, 8, 2},
                                                {16, 16, 32, 4, 4, 32, 2}},
                                    .per_product = 0.0083,
                                    .per_byte = 0.023,
                                    .per_tap = 0.12,
                                    .per_sum = 0.11,
                                    .per_copy = 290,
                                    .per_read = 920,
                                    .per_group = 810};

static const engine tensor_engine = {.name = "mma_",
                                     .worker_size = WARP_SIZE,
                                     .copying = {{128, 64, 4, 64, 32, 1, 3},
                                                 {64, 128, 8, 32, 64, 1, 2},
                                                 {64, 64, 8, 32, 32, 1, 3},
                                                 {128, 32, 4, 32, 32, 1, 2},
                                                 {128, 16, 4, 32, 16, 1, 2},
                                                 {64, 32, 8, 32, 32, 2, 3},
                                                 {32, 32, 16, 32, 32, 4, 3},
                                                 {16, 16, 32, 16, 16, 8, 3}},
                                     .reading = {{64, 64, 4, 32, 32, 1, 2},
                                                 {128, 32, 4, 32, 32, 1, 2},
                                                 {64, 16, 4, 16, 16, 1, 2},
                                                 {32, 32, 8, 16, 16, 2, 2},
                                                 {16, 32, 16, 16, 16, 4, 2},
                                                 {16, 32, 32, 16, 32, 8, 2}},
                                     .per_product = 0.00095,
                                     .per_byte = 0.0085,
                                     .per_tap = 0.075,
                                     .per_sum = 0.072,
                                     .per_copy = 340,
                                     .per_read = 1860,
                                     .per_group = 1980};

typedef struct machine {
    const opencl_device *device;
    const engine *engine;
    int element_bytes;
    bool uses_ptx;
} machine;

static machine machine_for(const node_recipe *recipe)
{
    const bool uses_ptx = has_ptx(recipe->device);
    const bool has_halves = recipe->precision == OAR_FLOAT16;

    return (machine){recipe->device, uses_ptx && has_halves ? &tensor_engine : &plain_engine,
                     has_halves ? 2 : 4, uses_ptx};
}

/* ---- What a tile needs ---- */

static int item_count(const machine *m, const tile_shape *tile)
{
    return tile->rows / tile->share_rows * (tile->columns / tile->share_columns) * tile->splits *
           m->engine->worker_size;
}

static int stage_depth(const machine *m, const tile_shape *tile)
{
    return tile->chunks * CHUNK_BYTES / m->element_bytes;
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

/* ---- Ranking ---- */

static float estimate_tile(const machine *m, const tile_shape *tile, const product_size *size)
{
    const engine *cycles = m->engine;
    const int depth = stage_depth(m, tile), taps = size->depthwise_taps * size->depthwise_taps;
    const double steps = (double)divide_up(size->depth, depth);
    const double reads = size->reader == READS_ELEMENTS ? 1 : taps / 9.0;
    const double busy_step =
        (cycles->per_product * tile->columns + cycles->per_tap * taps) * tile->rows * depth +
        cycles->per_byte * stage_bytes(tile);
    const double idle_step = cycles->per_copy / (tile->stages - 1) + cycles->per_read * reads;

    return estimate_us(
        m->device, OAR_LAYOUT_NHWC,
        size->count * divide_up(size->rows, tile->rows) * divide_up(size->columns, tile->columns),
        steps * busy_step + cycles->per_sum * tile->rows * tile->columns * (tile->splits + 1),
        steps * idle_step + cycles->per_group);
}

static void insert_by_cost(tiling *tilings, int count, tiling added)
{
    for (; count > 0 && tilings[count - 1].cost_us > added.cost_us; count--)
        tilings[count] = tilings[count - 1];
    tilings[count] = added;
}

/* Best first. A CPU gets one tile, since the shape matters little there and each takes seconds to
 * compile. */
static int rank_tilings(const machine *m, const product_size *size, tiling tilings[MAX_TILES])
{
    const tile_shape *tiles =
        size->reader <= READS_WINDOWS ? m->engine->copying : m->engine->reading;
    /* On a phone, the largest work group shrinks as a kernel takes more registers. */
    const int64_t most_items = m->device->is_phone ? USUAL_GROUP_SIZE : m->device->max_group_size;
    int count = 0;

    for (; tiles->rows && !(m->device->is_cpu && count); tiles++) {
        tile_shape tile = *tiles;

        /* Copies that wait for their data cannot be further ahead. */
        if (!m->uses_ptx || local_bytes(m, &tile) > m->device->max_local_bytes)
            tile.stages = 2;
        if (item_count(m, &tile) <= most_items &&
            local_bytes(m, &tile) <= m->device->max_local_bytes)
            insert_by_cost(tilings, count++,
                           (tiling){tile, item_count(m, &tile), estimate_tile(m, &tile, size)});
    }
    while (count &&
           tilings[count - 1].cost_us > WORTH_FACTOR * tilings[0].cost_us + WORTH_MARGIN_US)
        count--;
    return count;
}

float least_cost_us(const node_recipe *recipe, const product_size *size)
{
    const machine m = machine_for(recipe);
    tiling tilings[MAX_TILES];

    return rank_tilings(&m, size, tilings) ? tilings[0].cost_us : 0;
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

/* Stands in for a tile whose work group the driver does not allow. Its shares are small, and its
 * stages take 12 KB at most. */
static tiling fallback_tiling(int items)
{
    return (tiling){.tile = {items / 2, 32, 4, 4, 4, 1, 2}, .items = items};
}

oar_status choose_tiling(node_recipe *recipe, const char *kind, const product_size *size,
                         tiling *chosen)
{
    const machine m = machine_for(recipe);
    tiling tilings[MAX_TILES];

    recipe->variant_count = rank_tilings(&m, size, tilings);
    if (recipe->variant >= recipe->variant_count)
        return DECLINE("no tile fits the device's %" PRId64 " bytes of local memory",
                       recipe->device->max_local_bytes);

    *chosen = tilings[recipe->variant];
    if (chosen->items > recipe->group_limit)
        *chosen = fallback_tiling(recipe->group_size);
    recipe->cost_us = chosen->cost_us;
    define_tile(recipe, &m, &chosen->tile);
    name_recipe(recipe, "%s_%s%dx%dx%d", kind, m.engine->name, chosen->tile.rows,
                chosen->tile.columns, stage_depth(&m, &chosen->tile));
    return OAR_OK;
}
