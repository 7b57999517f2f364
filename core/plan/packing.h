/* Fits things with lifetimes into little memory. It knows nothing of graphs. */
#ifndef OAR_PLAN_PACKING_H
#define OAR_PLAN_PACKING_H

#include "base/arena.h"

#include <oarlock/plugin.h>

/* Something that needs storage from its first step to its last. */
typedef struct oar_tenant {
    oar_storage storage;
    size_t first, last;
    bool is_fixed;     /* its position is given */
    uint64_t position; /* the result: an offset, or the number of a block */
} oar_tenant;

/* The most bytes that are alive during one step, leaving out fixed tenants. */
oar_status oar__largest_live_set(oar_arena *arena, const oar_tenant *tenants, size_t count,
                                 uint64_t *bytes);

/* Gives linear tenants offsets in one range, whose size is `end`. Offsets are sums of widths. */
oar_status oar__pack_linear(oar_arena *arena, oar_tenant *tenants, size_t count, uint64_t *end);

/* Gives tenants of one two-dimensional kind blocks. `blocks` has room for one each. */
oar_status oar__pack_blocks(oar_arena *arena, oar_tenant *tenants, size_t count,
                            oar_storage *blocks, size_t *block_count);

#endif
