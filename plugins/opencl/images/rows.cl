/* Softmax and normalize. */
#include "images/teams.cl"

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
