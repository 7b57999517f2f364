#include "buffers/runs.h"
#include "kernels/launch.cl"

INLINE int offset_of(run_walk walk, int index)
{
    int offset = 0, stride = walk.strides[0];

    UNROLLED
    for (int run = 1; run < MAX_RUNS; run++) {
        if (run < walk.depth) {
            offset += take_digit(&index, walk.sizes[run - 1]) * stride;
            stride = walk.strides[run];
        }
    }
    return offset + index * stride;
}
