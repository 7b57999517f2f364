/* Greedy packing: tenants are placed one by one, each among those that are alive with it.
 * That takes quadratic time if thousands are alive at once, so crowds are swept instead. */
#include "plan/packing.h"

#include "backend/storage.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/status.h"

#include <stdlib.h>

/* Placed tenants are filed under each period of this many steps that they live in, so that finding
 * one's neighbours does not take longer as the graph grows. */
#define PERIOD 32

/* Tenants are a crowd if each would be compared with more than so many others. */
#define MOST_COMPARISONS 1024

typedef OAR_LIST(oar_tenant *) tenant_list;

typedef struct timeline {
    oar_arena *arena;
    tenant_list *periods;
    oar_tenant **order; /* all tenants, in the order of placing */
    oar_tenant **neighbours;
} timeline;

typedef int compare_fn(const void *left, const void *right);

static size_t step_count(const oar_tenant *tenants, size_t count)
{
    size_t steps = 0;
    for (size_t i = 0; i < count; i++)
        steps = OAR_MAX(steps, tenants[i].last + 1);
    return steps;
}

oar_status oar__largest_live_set(oar_arena *arena, const oar_tenant *tenants, size_t count,
                                 uint64_t *bytes)
{
    const size_t steps = step_count(tenants, count);
    uint64_t *changes = OAR_NEW(arena, uint64_t, steps + 1), alive = 0;

    if (!changes)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const uint64_t size = tenants[i].is_fixed ? 0 : oar__storage_bytes(&tenants[i].storage);
        changes[tenants[i].first] += size;
        changes[tenants[i].last + 1] -= size;
    }
    *bytes = 0;
    for (size_t step = 0; step < steps; step++) {
        alive += changes[step];
        *bytes = OAR_MAX(*bytes, alive);
    }
    return OAR_OK;
}

/* ---- Orders ---- */

static int by_key(const oar_tenant *a, const oar_tenant *b, double key_a, double key_b)
{
    if (a->is_fixed != b->is_fixed)
        return a->is_fixed ? -1 : 1;
    if (key_a != key_b)
        return key_a > key_b ? -1 : 1;
    return a < b ? -1 : 1;
}

static double bytes_of(const oar_tenant *tenant)
{
    return (double)oar__storage_bytes(&tenant->storage);
}

static int largest_first(const void *left, const void *right)
{
    const oar_tenant *a = *(oar_tenant *const *)left, *b = *(oar_tenant *const *)right;
    return by_key(a, b, bytes_of(a), bytes_of(b));
}

static int most_byte_steps_first(const void *left, const void *right)
{
    const oar_tenant *a = *(oar_tenant *const *)left, *b = *(oar_tenant *const *)right;
    return by_key(a, b, bytes_of(a) * (double)(a->last - a->first + 1),
                  bytes_of(b) * (double)(b->last - b->first + 1));
}

static int last_to_die_first(const void *left, const void *right)
{
    const oar_tenant *a = *(oar_tenant *const *)left, *b = *(oar_tenant *const *)right;
    return by_key(a, b, (double)a->last, (double)b->last);
}

static int first_to_arrive_first(const void *left, const void *right)
{
    const oar_tenant *a = *(oar_tenant *const *)left, *b = *(oar_tenant *const *)right;
    return by_key(a, b, -(double)a->first, -(double)b->first);
}

static int lowest_first(const void *left, const void *right)
{
    const oar_tenant *a = *(oar_tenant *const *)left, *b = *(oar_tenant *const *)right;
    return (a->position > b->position) - (a->position < b->position);
}

/* ---- Neighbours ---- */

static oar_status start_timeline(oar_arena *arena, oar_tenant *tenants, size_t count,
                                 compare_fn *order, timeline *line)
{
    *line = (timeline){
        .arena = arena,
        .periods = OAR_NEW(arena, tenant_list, step_count(tenants, count) / PERIOD + 1),
        .order = OAR_NEW(arena, oar_tenant *, count),
        .neighbours = OAR_NEW(arena, oar_tenant *, count),
    };
    if (!line->periods || !line->order || !line->neighbours)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        line->order[i] = &tenants[i];
    qsort(line->order, count, sizeof *line->order, order);
    return OAR_OK;
}

static oar_status file_tenant(timeline *line, oar_tenant *tenant)
{
    for (size_t period = tenant->first / PERIOD; period <= tenant->last / PERIOD; period++)
        if (!OAR_APPEND(line->arena, line->periods[period], tenant))
            return OAR_NO_MEMORY;
    return OAR_OK;
}

/* Lists the placed tenants that are alive with this one, by position, and returns their number. */
static size_t find_neighbours(timeline *line, const oar_tenant *tenant)
{
    size_t count = 0;

    for (size_t period = tenant->first / PERIOD; period <= tenant->last / PERIOD; period++) {
        for (size_t i = 0; i < line->periods[period].count; i++) {
            oar_tenant *other = line->periods[period].items[i];
            const size_t meeting = OAR_MAX(other->first, tenant->first);
            if (meeting / PERIOD == period && meeting <= OAR_MIN(other->last, tenant->last))
                line->neighbours[count++] = other;
        }
    }
    qsort(line->neighbours, count, sizeof *line->neighbours, lowest_first);
    return count;
}

/* ---- Crowds ---- */

static oar_storage enclosing(const oar_storage *a, const oar_storage *b)
{
    return (oar_storage){a->kind, a->cell_bytes, OAR_MAX(a->width, b->width),
                         OAR_MAX(a->height, b->height)};
}

static oar_status is_crowd(oar_arena *arena, const oar_tenant *tenants, size_t count, bool *answer)
{
    const size_t periods = step_count(tenants, count) / PERIOD + 1;
    double *changes = OAR_NEW(arena, double, periods + 1), filed = 0, comparisons = 0;

    if (!changes)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        changes[tenants[i].first / PERIOD]++;
        changes[tenants[i].last / PERIOD + 1]--;
    }
    for (size_t period = 0; period < periods; period++) {
        filed += changes[period];
        comparisons += filed * filed / 2;
    }
    /* A small graph is quick either way, and so gets the tighter packing. */
    *answer = comparisons > MOST_COMPARISONS * (double)OAR_MAX(count, MOST_COMPARISONS * 4);
    return OAR_OK;
}

/* Sizes that agree in their first four bits, and so within an eighth. */
static uint64_t size_class(uint64_t size)
{
    const int dropped = OAR_MAX(60 - __builtin_clzll(size | 1), 0);
    return size >> dropped << dropped;
}

/* The tenants of one class of sizes that have left their blocks free. NULL if memory ran out. */
static tenant_list *vacancies_for(oar_arena *arena, oar_map *classes, const oar_tenant *tenant)
{
    const uint64_t sides[] = {size_class(tenant->storage.width),
                              size_class(tenant->storage.height)};
    const oar_key key = oar__hash(sides, sizeof sides);
    tenant_list *list = oar__map_find(classes, key);

    if (list)
        return list;
    list = OAR_NEW(arena, tenant_list, 1);
    return list && oar__map_put(arena, classes, key, list) ? list : NULL;
}

/* In the order of time, each tenant that is not fixed takes a free block of its class, or a new
 * one. Fixed tenants come first in both orders. */
static oar_status sweep(oar_arena *arena, oar_tenant *tenants, size_t count, oar_storage *blocks,
                        size_t *block_count)
{
    timeline arriving, leaving;
    oar_map classes = {0};

    OAR_TRY(start_timeline(arena, tenants, count, first_to_arrive_first, &arriving));
    OAR_TRY(start_timeline(arena, tenants, count, last_to_die_first, &leaving));
    *block_count = 0;
    for (size_t i = 0, staying = count; i < count; i++) {
        oar_tenant *tenant = arriving.order[i];
        if (tenant->is_fixed)
            continue;
        while (leaving.order[staying - 1]->last < tenant->first) {
            oar_tenant *gone = leaving.order[--staying];
            tenant_list *freed = vacancies_for(arena, &classes, gone);
            if (!freed || !OAR_APPEND(arena, *freed, gone))
                return OAR_NO_MEMORY;
        }

        tenant_list *vacant = vacancies_for(arena, &classes, tenant);
        if (!vacant)
            return OAR_NO_MEMORY;
        if (!vacant->count)
            blocks[*block_count] = tenant->storage;
        tenant->position =
            vacant->count ? vacant->items[--vacant->count]->position : (*block_count)++;
        blocks[tenant->position] = enclosing(&blocks[tenant->position], &tenant->storage);
    }
    return OAR_OK;
}

/* The blocks lie end to end, above the fixed tenants. */
static oar_status sweep_linear(oar_arena *arena, oar_tenant *tenants, size_t count, uint64_t *end)
{
    oar_storage *blocks = OAR_NEW(arena, oar_storage, count);
    uint64_t *offsets = OAR_NEW(arena, uint64_t, count);
    size_t block_count;

    if (!blocks || !offsets)
        return OAR_NO_MEMORY;
    OAR_TRY(sweep(arena, tenants, count, blocks, &block_count));

    *end = 0;
    for (size_t i = 0; i < count; i++)
        if (tenants[i].is_fixed)
            *end = OAR_MAX(*end, tenants[i].position + tenants[i].storage.width);
    for (size_t block = 0; block < block_count; block++) {
        offsets[block] = *end;
        *end += blocks[block].width;
    }
    for (size_t i = 0; i < count; i++)
        if (!tenants[i].is_fixed)
            tenants[i].position = offsets[tenants[i].position];
    return OAR_OK;
}

/* ---- Linear memory ---- */

/* The narrowest gap between the neighbours that fits, or else the room above them. */
static uint64_t best_gap(timeline *line, const oar_tenant *tenant)
{
    const size_t count = find_neighbours(line, tenant);
    uint64_t top = 0, best = 0, best_width = UINT64_MAX;

    for (size_t i = 0; i < count; i++) {
        const oar_tenant *other = line->neighbours[i];
        if (other->position >= top + tenant->storage.width && other->position - top < best_width) {
            best = top;
            best_width = other->position - top;
        }
        top = OAR_MAX(top, other->position + other->storage.width);
    }
    return best_width == UINT64_MAX ? top : best;
}

static oar_status pack_linear_by(oar_arena *arena, oar_tenant *tenants, size_t count,
                                 compare_fn *order, uint64_t *end)
{
    timeline line;

    OAR_TRY(start_timeline(arena, tenants, count, order, &line));
    *end = 0;
    for (size_t i = 0; i < count; i++) {
        oar_tenant *tenant = line.order[i];
        if (!tenant->is_fixed)
            tenant->position = best_gap(&line, tenant);
        *end = OAR_MAX(*end, tenant->position + tenant->storage.width);
        OAR_TRY(file_tenant(&line, tenant));
    }
    return OAR_OK;
}

/* No one order is best on every network, so each is tried until one meets the lower bound. */
oar_status oar__pack_linear(oar_arena *arena, oar_tenant *tenants, size_t count, uint64_t *end)
{
    static compare_fn *const orders[] = {largest_first, most_byte_steps_first, last_to_die_first};
    uint64_t bound, least = UINT64_MAX;
    size_t best = 0;
    bool is_crowded;

    OAR_TRY(is_crowd(arena, tenants, count, &is_crowded));
    if (is_crowded)
        return sweep_linear(arena, tenants, count, end);

    OAR_TRY(oar__largest_live_set(arena, tenants, count, &bound));
    for (size_t i = 0; i < OAR_LENGTH(orders); i++) {
        OAR_TRY(pack_linear_by(arena, tenants, count, orders[i], end));
        if (*end <= bound)
            return OAR_OK;
        if (*end < least) {
            least = *end;
            best = i;
        }
    }
    return pack_linear_by(arena, tenants, count, orders[best], end);
}

/* ---- Blocks ---- */

/* The free block that grows least, and of those the smallest. A new one is `block_count`. */
static size_t best_block(timeline *line, const oar_tenant *tenant, const oar_storage *blocks,
                         size_t block_count)
{
    const size_t neighbour_count = find_neighbours(line, tenant);
    uint64_t least_growth = oar__storage_bytes(&tenant->storage), least_size = 0;
    size_t best = block_count, next = 0;

    for (size_t block = 0; block < block_count; block++) {
        while (next < neighbour_count && line->neighbours[next]->position < block)
            next++;
        if (next < neighbour_count && line->neighbours[next]->position == block)
            continue;

        const oar_storage grown = enclosing(&blocks[block], &tenant->storage);
        const uint64_t size = oar__storage_bytes(&grown);
        const uint64_t growth = size - oar__storage_bytes(&blocks[block]);
        if (growth < least_growth || (growth == least_growth && size < least_size)) {
            least_growth = growth;
            least_size = size;
            best = block;
        }
    }
    return best;
}

oar_status oar__pack_blocks(oar_arena *arena, oar_tenant *tenants, size_t count,
                            oar_storage *blocks, size_t *block_count)
{
    timeline line;
    bool is_crowded;

    OAR_TRY(is_crowd(arena, tenants, count, &is_crowded));
    if (is_crowded)
        return sweep(arena, tenants, count, blocks, block_count);

    OAR_TRY(start_timeline(arena, tenants, count, largest_first, &line));
    *block_count = 0;
    for (size_t i = 0; i < count; i++) {
        oar_tenant *tenant = line.order[i];
        const size_t block = best_block(&line, tenant, blocks, *block_count);

        if (block == *block_count)
            blocks[(*block_count)++] = tenant->storage;
        blocks[block] = enclosing(&blocks[block], &tenant->storage);
        tenant->position = block;
        OAR_TRY(file_tenant(&line, tenant));
    }
    return OAR_OK;
}
