/* reduce, softmax and normalize, of tensors of X_TYPE in units of WIDTH. A unit of one element
 * fills all four lanes. */
#include "buffers/reductions.h"
#include "buffers/runs.cl"
#include "kernels/functions.cl"
#include "kernels/tensor.cl"

/* The loads that an item starts before it waits for the first. */
#define BATCH 4

/* The members of a team that combine the parts of the others. */
#define COLLECTORS 8

typedef struct work_team {
    int task, member, size;
    int spacing;      /* of its members in the work group */
    int first, terms; /* of the task; a team that has none has no terms */
    bool folds_lanes;
} work_team;

INLINE work_team join_team(task_layout layout, int group)
{
    int slow = get_local_id(0);
    const int fast = take_digit(&slow, layout.neighbours);
    const int teams = GROUP_SIZE >> (31 - clz(layout.team_size));
    work_team team;

    team.task = group * teams + (layout.is_along ? slow : fast);
    team.member = layout.is_along ? fast : slow;
    team.size = layout.team_size;
    team.spacing = layout.is_along ? 1 : teams;
    team.first = offset_of(layout.tasks, min(team.task, layout.tasks.count - 1));
    team.terms = team.task < layout.tasks.count ? layout.terms.count : 0;
    team.folds_lanes = WIDTH == 4 && layout.is_along;
    return team;
}

INLINE float4 read_term(tensor x, int index)
{
    return WIDTH == 4 ? read_quad(x, index) : (float4)read_number(x, index);
}

INLINE void write_term(tensor x, int index, float4 unit)
{
    if (WIDTH == 4)
        write_quad(x, index, unit);
    else
        write_number(x, index, unit.s0);
}

/* Gives each member the combination of its team's parts. The whole work group must call it. */
INLINE float4 combine_team(int kind, float4 part, work_team team, local float4 *parts)
{
    local float4 *own = parts + get_local_id(0) - team.member * team.spacing;

    own[team.member * team.spacing] = part;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (team.member < COLLECTORS) {
        for (int i = team.member + COLLECTORS; i < team.size; i += COLLECTORS)
            part = combine(kind, part, own[i * team.spacing]);
        own[team.member * team.spacing] = part;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float4 whole = own[0];
    for (int i = 1; i < min(team.size, COLLECTORS); i++)
        whole = combine(kind, whole, own[i * team.spacing]);
    return team.folds_lanes ? combine_lanes(kind, whole) : whole;
}

/* Combines every `step`th term, from `start` on. */
INLINE float4 combine_terms(int kind, tensor x, run_walk terms, work_team team, int start, int step)
{
    const float4 neutral = neutral_value(kind);
    float4 part = neutral;

    for (; start < team.terms; start += BATCH * step) {
        float4 units[BATCH];
        UNROLLED
        for (int i = 0; i < BATCH; i++) {
            const int term = min(start + i * step, team.terms - 1);
            units[i] = read_term(x, team.first + offset_of(terms, term));
        }
        UNROLLED
        for (int i = 0; i < BATCH; i++)
            part = combine(kind, part, start + i * step < team.terms ? units[i] : neutral);
    }
    return part;
}

/* ---- reduce ---- */

/* Writes the result or, if there are several parts, a float32 copy of it for each in `partial`. */
KERNEL reduce(BUFFER(x), BUFFER(partial), BUFFER(result), reduction_arguments op)
{
    local float4 parts[GROUP_SIZE];
    int part = group_number();
    const work_team team = join_team(op.layout, take_digit(&part, op.part_groups));
    const float4 own = combine_terms(op.kind, TENSOR_OF(x, X_TYPE), op.layout.terms, team,
                                     part * team.size + team.member, op.parts * team.size);
    const float4 whole = combine_team(op.kind, own, team, parts) / op.divisor;
    const tensor target = op.parts > 1 ? TENSOR(partial) : TENSOR(result);
    const int index = part * op.layout.tasks.count + team.task;

    if (team.member > 0 || team.terms == 0 || part >= op.parts)
        return;
    if (op.layout.is_along)
        write_number(target, index, whole.s0);
    else
        write_term(target, index * WIDTH, whole);
}

/* A task is one element of the result, and its terms are the parts. */
KERNEL join_parts(BUFFER(partial), BUFFER(result), reduction_arguments op)
{
    local float4 parts[GROUP_SIZE];
    const work_team team = join_team(op.layout, group_number());
    const tensor partial = TENSOR_OF(partial, TYPE_FLOAT32);

    float4 own = neutral_value(op.kind);
    for (int i = team.member; i < team.terms; i += team.size)
        own = combine(op.kind, own, read_number(partial, i * op.layout.tasks.count + team.task));
    own = combine_team(op.kind, own, team, parts) / op.divisor;
    if (team.member == 0 && team.terms > 0)
        write_number(TENSOR(result), team.task, own.s0);
}

/* ---- Along one axis. After the first pass, the terms come from the cache. ---- */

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
