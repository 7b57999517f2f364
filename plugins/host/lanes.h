/* Working along one axis, of a tensor seen as [outer, size, inner].
 *
 * A lane is the `size` elements that differ only along that axis. Neighbouring lanes go side by
 * side, as a bundle, so that memory is read in rows whichever the axis. */
#ifndef HOST_LANES_H
#define HOST_LANES_H

#include "host.h"

typedef struct host_lanes {
    int64_t outer, size, inner;
    int64_t width; /* the lanes of a full bundle */
} host_lanes;

typedef struct host_bundle {
    int64_t outer;
    host_range lanes;
    int64_t depth; /* so many positions along the axis are contiguous, and fit a chunk */
} host_bundle;

/* `most_width` is from 1 to HOST_CHUNK. */
static inline host_lanes host_lanes_along(const oar_shape *shape, int32_t axis, int64_t most_width)
{
    const int64_t inner = oar_shape_product(shape, axis + 1, shape->rank);
    return (host_lanes){oar_shape_product(shape, 0, axis), shape->dims[axis], inner,
                        smaller(inner, most_width)};
}

static inline int64_t host_bundle_count(const host_lanes *lanes)
{
    return lanes->outer * divide_up(lanes->inner, lanes->width);
}

static inline host_bundle host_bundle_at(const host_lanes *lanes, int64_t index)
{
    const int64_t across = divide_up(lanes->inner, lanes->width);
    return (host_bundle){index / across, host_piece(lanes->inner, lanes->width, index % across),
                         across == 1 ? HOST_CHUNK / lanes->inner : 1};
}

/* Where the bundle's first lane has its element number `position`. */
static inline int64_t host_bundle_offset(const host_lanes *lanes, const host_bundle *bundle,
                                         int64_t position)
{
    return (bundle->outer * lanes->size + position) * lanes->inner + bundle->lanes.first;
}

#endif
