/* How a team combines the terms of a tensor of X_TYPE, in units of WIDTH. A unit of one element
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
