/* select, which copies elements of any type. */
#include "walk.h"

static void select_row(const void *context, const int64_t *offsets, const host_loop *row)
{
    const uint8_t *conditions = (const uint8_t *)host_input(context, 0).data + offsets[HOST_A];
    const host_tensor y = host_output(context, 0);
    const host_tensor sources[HOST_WALKERS] = {
        [HOST_B] = host_input(context, 1), [HOST_C] = host_input(context, 2)};

    for (int64_t i = 0; i < row->size; i++) {
        const int chosen = conditions[i * row->steps[HOST_A]] ? HOST_B : HOST_C;
        host_copy_element(&y, offsets[HOST_Y] + i, &sources[chosen],
                          offsets[chosen] + i * row->steps[chosen]);
    }
}

void host_select(const host_call *call)
{
    host_walk_rows(call, host_walk_broadcast(call), select_row, call);
}
