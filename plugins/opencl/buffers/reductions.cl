/* The op reduce. */
#include "buffers/teams.cl"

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
