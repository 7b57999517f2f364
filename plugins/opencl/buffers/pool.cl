/* Pooling. A task is a quad of channels in one window. Where there are too few to fill the device,
 * a team of work items shares each. Neighbouring items are the same member of neighbouring teams,
 * so that they read neighbouring quads. */
#include "buffers/pictures.cl"
#include "kernels/functions.cl"

#define TAPS_IN_FLIGHT 4

/* Takes in `count` taps of a row, `step` elements apart. */
INLINE float4 combine_row(float4 part, int kind, tensor x, int lanes, int first, int step,
                          int count)
{
    ROLLED
    for (int tap = 0; tap < count; tap += TAPS_IN_FLIGHT) {
        uint4 taps[TAPS_IN_FLIGHT] = {0};
        UNROLLED
        for (int i = 0; i < TAPS_IN_FLIGHT; i++)
            if (tap + i < count)
                taps[i] = read_unit(x, first + (tap + i) * step, lanes);
        UNROLLED
        for (int i = 0; i < TAPS_IN_FLIGHT; i++)
            if (tap + i < count)
                part = combine(kind, part, to_floats(taps[i], x.type));
    }
    return part;
}

/* The first member of each team gets the whole. The order is fixed, and so are the bits. */
INLINE float4 combine_team(float4 part, int kind, int teams, local float4 *parts)
{
    const int id = get_local_id(0);

    ROLLED
    for (int others = GROUP_SIZE / 2; others >= teams; others /= 2) {
        if (id >= others && id < 2 * others)
            parts[id] = part;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < others)
            part = combine(kind, part, parts[id + others]);
    }
    return part;
}

KERNEL pool(BUFFER(x), BUFFER(result), pool_launch op)
{
    local float4 parts[GROUP_SIZE];
    const pool_arguments pool = op.pool;
    const int teams = GROUP_SIZE >> (op.down + op.across);
    const int task = group_number() * teams + (get_local_id(0) & (teams - 1));
    const int member = (get_local_id(0) << (op.down + op.across)) / GROUP_SIZE;
    const int first_row = member >> op.across, first_column = member - (first_row << op.across);

    const int4 at = locate(op.tasks, min(task, op.tasks.count - 1));
    const window_span rows = span_of(pool.rows, pool.adaptive, at.H, pool.size.H, pool.x_size.H);
    const window_span columns =
        span_of(pool.columns, pool.adaptive, at.W, pool.size.W, pool.x_size.W);
    const int taps = (columns.count - first_column + (1 << op.across) - 1) >> op.across;

    const int kind = pool.is_average ? REDUCE_SUM : REDUCE_MAX;
    float4 part = neutral_value(kind);
    ROLLED
    for (int row = first_row; row < rows.count; row += 1 << op.down) {
        const int4 tap = (int4)(at.N, at.C, rows.first + row * rows.step,
                                columns.first + first_column * columns.step);
        part = combine_row(part, kind, TENSOR(x), op.tasks.lanes, index_of(pool.x_size, tap),
                           columns.step * pool.x_size.C << op.across, taps);
    }
    part = combine_team(part, kind, teams, parts);
    if (task < op.tasks.count && member == 0)
        write_floats(TENSOR(result), task * op.tasks.lanes, op.tasks.lanes,
                     finish_window(pool, rows, columns, part));
}
