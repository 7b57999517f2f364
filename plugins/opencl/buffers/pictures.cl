/* Pictures whose channels come last. */
#include "buffers/sampling.h"
#include "buffers/units.cl"
#include "kernels/taps.cl"

/* The position of a task's first lane. */
INLINE int4 locate(picture_tasks tasks, int task)
{
    int rest = task * tasks.lanes;
    const int channel = take_digit(&rest, tasks.channels);
    const int column = take_digit(&rest, tasks.columns);
    const int row = take_digit(&rest, tasks.rows);
    return (int4)(rest, channel, row, column);
}

INLINE int index_of(int4 size, int4 at)
{
    return ((at.N * size.H + at.H) * size.W + at.W) * size.C + at.C;
}
