/* softmax and normalize, along one axis. After the first pass, the terms come from the cache. */
#include "buffers/teams.cl"

INLINE float4 combine_axis(int kind, tensor x, run_walk terms, work_team team, local float4 *parts)
{
    terms.depth = 1;
    return combine_team(kind, combine_terms(kind, x, terms, team, team.member, team.size), team,
                        parts);
}

KERNEL softmax(BUFFER(x), BUFFER(result), task_layout layout)
{
    local float4 maxima[GROUP_SIZE], sums[GROUP_SIZE];
    const tensor x = TENSOR_OF(x, X_TYPE), result = TENSOR(result);
    const work_team team = join_team(layout, group_number());
    const int stride = layout.terms.strides[0];
    const float4 largest = combine_axis(REDUCE_MAX, x, layout.terms, team, maxima);

    float4 sum = 0;
    for (int i = team.member; i < team.terms; i += team.size)
        sum += exp(read_term(x, team.first + i * stride) - largest);
    const float4 factor = 1 / combine_team(REDUCE_SUM, sum, team, sums);

    for (int i = team.member; i < team.terms; i += team.size) {
        const int at = team.first + i * stride;
        write_term(result, at, exp(read_term(x, at) - largest) * factor);
    }
}

INLINE float4 read_for_term(tensor vector, work_team team, int term)
{
    return team.folds_lanes ? read_quad(vector, 4 * term) : (float4)read_number(vector, term);
}

KERNEL normalize_axis(BUFFER(x), BUFFER(scale), BUFFER(bias), BUFFER(result), norm_arguments op)
{
    local float4 sums[GROUP_SIZE], squares[GROUP_SIZE];
    const tensor x = TENSOR_OF(x, X_TYPE), result = TENSOR(result);
    const work_team team = join_team(op.layout, group_number());
    const int stride = op.layout.terms.strides[0];
    const float4 sum = combine_axis(REDUCE_SUM, x, op.layout.terms, team, sums);
    const float4 mean = op.is_centered ? sum / op.length : (float4)0;

    float4 spread = 0;
    for (int i = team.member; i < team.terms; i += team.size) {
        const float4 distance = read_term(x, team.first + i * stride) - mean;
        spread += distance * distance;
    }
    spread = combine_team(REDUCE_SUM, spread, team, squares);
    const float4 factor = rsqrt(spread / op.length + op.epsilon);

    for (int i = team.member; i < team.terms; i += team.size) {
        const int at = team.first + i * stride;
        float4 unit = (read_term(x, at) - mean) * factor;
        if (op.has_scale)
            unit *= read_for_term(TENSOR_OF(scale, TYPE_FLOAT32), team, i);
        if (op.has_bias)
            unit += read_for_term(TENSOR_OF(bias, TYPE_FLOAT32), team, i);
        write_term(result, at, unit);
    }
}
