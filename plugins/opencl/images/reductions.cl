/* Pooling, reduction, softmax and normalize: a team combines many pixels into one. */
#include "images/image.cl"
#include "kernels/functions.cl"
#include "kernels/taps.cl"

/* Gives each member the combination of its team's parts. The whole work group must call it. */
static float4 combine_team(int kind, float4 part, work_team team, local float4 *parts)
{
    parts[get_local_id(0)] = part;
    barrier(CLK_LOCAL_MEM_FENCE);

    float4 whole = parts[team.leader];
    for (int id = team.leader + team.spacing; id < GROUP_SIZE; id += team.spacing)
        whole = combine(kind, whole, parts[id]);
    return whole;
}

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

static float4 reduce_box(INPUT x, reduce_arguments op, int4 origin, work_team team,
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

/* The kind is REDUCE_MAX. */
KERNEL softmax(INPUT x, OUTPUT result, reduce_arguments op)
{
    local float4 maxima[GROUP_SIZE], sums[GROUP_SIZE];
    const work_team team = join_team(op.team_size);
    const int4 origin = locate(op.boxes, team.task);
    const float4 largest = reduce_box(x, op, origin, team, maxima);

    float4 sum = 0;
    for (int i = team.member; i < box_pixels(op, origin); i += team.size) {
        const int4 at = origin + locate(op.box, i);
        sum += pad_lanes(exp(load(x, op.x_size, at) - largest), op.x_size, at, 0);
    }
    sum = fold_channels(REDUCE_SUM, combine_team(REDUCE_SUM, sum, team, sums), op.box);

    for (int i = team.member; i < box_pixels(op, origin); i += team.size) {
        const int4 at = origin + locate(op.box, i);
        store(result, op.x_size, at, exp(load(x, op.x_size, at) - largest) / sum);
    }
}

/* The numbers of a scale or a bias for the pixel `at`. A row lies along the channels, or along W.
 */
static float4 load_for_row(INPUT vector, normalize_arguments op, int4 at)
{
    if (op.rows.box.C > 1)
        return load(vector, op.vector_size, (int4)(0, at.C, 0, 0));
    return load_element(vector, op.vector_size, (int4)(0, at.W, 0, 0));
}

/* The kind is REDUCE_SUM. */
KERNEL normalize_rows(INPUT x, INPUT scale, INPUT bias, OUTPUT result, normalize_arguments op)
{
    local float4 sums[GROUP_SIZE], squares[GROUP_SIZE];
    const reduce_arguments rows = op.rows;
    const work_team team = join_team(rows.team_size);
    const int4 origin = locate(rows.boxes, team.task);
    const float length = op.vector_size.C;
    const float4 sum = reduce_box(x, rows, origin, team, sums);
    const float4 mean = op.is_centered ? sum / length : (float4)0;

    float4 spread = 0;
    for (int i = team.member; i < box_pixels(rows, origin); i += team.size) {
        const int4 at = origin + locate(rows.box, i);
        const float4 distance = pad_lanes(load(x, rows.x_size, at) - mean, rows.x_size, at, 0);
        spread += distance * distance;
    }
    spread = fold_channels(REDUCE_SUM, combine_team(REDUCE_SUM, spread, team, squares), rows.box);
    spread = sqrt(spread / length + op.epsilon);

    for (int i = team.member; i < box_pixels(rows, origin); i += team.size) {
        const int4 at = origin + locate(rows.box, i);
        float4 pixel = (load(x, rows.x_size, at) - mean) / spread;
        if (op.has_scale)
            pixel *= load_for_row(scale, op, at);
        if (op.has_bias)
            pixel += load_for_row(bias, op, at);
        store(result, rows.x_size, at, pixel);
    }
}
