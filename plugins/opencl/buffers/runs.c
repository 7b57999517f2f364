#include "buffers/runs.h"

#include "arithmetic.h"

bool add_outer_axis(run_walk *walk, int64_t size, int64_t stride)
{
    const int last = walk->depth - 1;

    if (size == 1)
        return true;
    if (last >= 0 && (int64_t)walk->sizes[last].number * walk->strides[last] == stride) {
        walk->sizes[last] = divider_for(walk->sizes[last].number * size);
    } else if (walk->depth < MAX_RUNS) {
        walk->sizes[walk->depth] = divider_for(size);
        walk->strides[walk->depth++] = stride;
    } else {
        return false;
    }
    walk->count *= size;
    return true;
}
