/* How a team combines many pixels into one. */
#include "images/image.cl"
#include "kernels/functions.cl"

/* Gives each member the combination of its team's parts. The whole work group must call it. */
INLINE float4 combine_team(int kind, float4 part, work_team team, local float4 *parts)
{
    parts[get_local_id(0)] = part;
    barrier(CLK_LOCAL_MEM_FENCE);

    float4 whole = parts[team.leader];
    for (int id = team.leader + team.spacing; id < GROUP_SIZE; id += team.spacing)
        whole = combine(kind, whole, parts[id]);
    return whole;
}

/* Where a box holds several channels, the lanes of its pixels belong together too. */
static float4 fold_channels(int kind, float4 pixel, int4 box)
{
    return box.C == 1 ? pixel : combine_lanes(kind, pixel);
}

/* The pixels in the box at `origin`; none for a team that has no task. */
static int box_pixels(reduce_arguments op, int4 origin)
{
    return origin.N < op.boxes.N ? pixel_count(op.box) : 0;
}

INLINE float4 reduce_box(INPUT x, reduce_arguments op, int4 origin, work_team team,
                         local float4 *parts)
{
    const float neutral = neutral_value(op.kind);
    float4 part = neutral;

    for (int i = team.member; i < box_pixels(op, origin); i += team.size) {
        const int4 at = origin + locate(op.box, i);
        part = combine(op.kind, part, pad_lanes(load(x, op.x_size, at), op.x_size, at, neutral));
    }
    return fold_channels(op.kind, combine_team(op.kind, part, team, parts), op.box);
}
