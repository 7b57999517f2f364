/* Pooling and reduction. */
#include "images/teams.cl"
#include "kernels/taps.cl"

KERNEL pool(INPUT x, OUTPUT result, pool_arguments op)
{
    local float4 parts[GROUP_SIZE];
    const work_team team = join_team(op.team_size);
    const int4 at = locate(op.size, team.task);
    const window_span rows = span_of(op.rows, op.adaptive, at.H, op.size.H, op.x_size.H);
    const window_span columns = span_of(op.columns, op.adaptive, at.W, op.size.W, op.x_size.W);
    const int taps = at.N < op.size.N ? rows.count * columns.count : 0;
    const int steps = share_of(team, taps);
    const int kind = op.is_average ? REDUCE_SUM : REDUCE_MAX;

    float4 pixel = neutral_value(kind);
#pragma unroll 4
    for (int step = 0; step < steps; step++) {
        const int tap = team.member + step * team.size;
        const int h = rows.first + tap / columns.count * rows.step;
        const int w = columns.first + tap % columns.count * columns.step;
        pixel = combine(kind, pixel, load(x, op.x_size, (int4)(at.N, at.C, h, w)));
    }
    pixel = combine_team(kind, pixel, team, parts);

    if (at.N < op.size.N && team.member == 0)
        store(result, op.size, at, finish_window(op, rows, columns, pixel));
}

KERNEL reduce(INPUT x, OUTPUT result, reduce_arguments op)
{
    local float4 parts[GROUP_SIZE];
    const work_team team = join_team(op.team_size);
    const int4 origin = locate(op.boxes, team.task);

    float4 pixel = reduce_box(x, op, origin, team, parts);
    if (op.kind == REDUCE_MEAN)
        pixel /= op.box.N * op.box.C * op.box.H * op.box.W;
    if (origin.N < op.boxes.N && team.member == 0)
        store(result, op.boxes, origin, pixel);
}
