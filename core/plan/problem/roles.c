/* Blocks overlap: each stretch of a chain of ops may be one, in several forms. An op that chose
 * among all that cover it would have very many choices. But it only needs to know what is left to
 * do: which ops follow, and in which forms they read and write. */
#include "plan/problem/roles.h"

#include "base/map.h"
#include "base/status.h"

typedef struct caster {
    const oar_problem *problem;
    oar_arena *arena;
    oar_role_list *roles;
    const oar_problem_candidate **alone; /* by op, a candidate for it alone, if there is one */
    oar_map known;

    /* Of the candidate in hand: */
    size_t *readers;          /* by tensor, the op that an input goes with */
    oar_uses *reads, *writes; /* by op */
} caster;

/* A block's input goes with the first op that would read it alone. So blocks tie no ops together
 * that the graph does not, and the solver's tables stay as narrow as without them. */
static void find_readers(const caster *c, const oar_problem_candidate *candidate)
{
    for (size_t i = 0; i < candidate->input_count; i++)
        c->readers[candidate->inputs[i].tensor] = candidate->ops[0];
    for (size_t i = candidate->op_count; i-- > 0;) {
        const oar_problem_candidate *alone = c->alone[candidate->ops[i]];

        for (size_t j = 0; alone && j < alone->input_count; j++)
            c->readers[alone->inputs[j].tensor] = candidate->ops[i];
    }
}

static oar_status deal_operands(const caster *c, const oar_problem_candidate *candidate)
{
    find_readers(c, candidate);
    for (size_t i = 0; i < candidate->op_count; i++)
        c->reads[candidate->ops[i]].count = c->writes[candidate->ops[i]].count = 0;
    for (size_t i = 0; i < candidate->input_count; i++) {
        const oar_use use = candidate->inputs[i];
        if (!OAR_APPEND(c->arena, c->reads[c->readers[use.tensor]], use))
            return OAR_NO_MEMORY;
    }
    for (size_t i = 0; i < candidate->output_count; i++) {
        const size_t producer = c->problem->tensors[candidate->outputs[i].tensor].producer;
        if (producer != OAR_NO_OP &&
            !OAR_APPEND(c->arena, c->writes[producer], candidate->outputs[i]))
            return OAR_NO_MEMORY;
    }
    return OAR_OK;
}

static oar_key hash_uses(oar_key key, oar_uses uses)
{
    return uses.count ? oar__hash_more(key, uses.items, uses.count * sizeof *uses.items) : key;
}

static oar_key outline(const oar_role *role)
{
    const uint64_t ties[] = {role->op, role->previous_op, (uintptr_t)role->next, role->reads.count};

    return hash_uses(hash_uses(oar__hash(ties, sizeof ties), role->reads), role->writes);
}

/* Replaces the items by a copy. False if memory ran out. */
static bool keep_uses(oar_arena *arena, oar_uses *uses)
{
    uses->capacity = uses->count;
    uses->items = oar__arena_copy(arena, uses->items, uses->count * sizeof *uses->items);
    return uses->items != NULL;
}

/* The op's role that is like this one, which is added if it is new. NULL if memory ran out. */
static const oar_role *share_role(caster *c, oar_role role)
{
    const oar_key key = outline(&role);
    oar_role *kept = oar__map_find(&c->known, key);

    if (kept) {
        if (role.candidate->cost_us < kept->candidate->cost_us)
            kept->candidate = role.candidate;
        return kept;
    }
    role.choice = c->roles[role.op].count;
    if (!keep_uses(c->arena, &role.reads) || !keep_uses(c->arena, &role.writes))
        return NULL;
    kept = oar__arena_copy(c->arena, &role, sizeof role);
    return kept && OAR_APPEND(c->arena, c->roles[role.op], kept) &&
                   oar__map_put(c->arena, &c->known, key, kept)
               ? kept
               : NULL;
}

static oar_status add_roles(caster *c, const oar_problem_candidate *candidate)
{
    const oar_role *next = NULL;

    OAR_TRY(deal_operands(c, candidate));
    for (size_t i = candidate->op_count; i-- > 0;) {
        const size_t op = candidate->ops[i];

        next = share_role(c, (oar_role){.op = op,
                                        .previous_op = i ? candidate->ops[i - 1] : OAR_NO_OP,
                                        .next = next,
                                        .candidate = candidate,
                                        .reads = c->reads[op],
                                        .writes = c->writes[op]});
        if (!next)
            return OAR_NO_MEMORY;
    }
    return OAR_OK;
}

oar_status oar__list_roles(const oar_problem *problem, oar_arena *arena, oar_role_list *roles)
{
    caster c = {.problem = problem,
                .arena = arena,
                .roles = roles,
                .alone = OAR_NEW(arena, const oar_problem_candidate *, problem->op_count),
                .readers = OAR_NEW(arena, size_t, problem->tensor_count),
                .reads = OAR_NEW(arena, oar_uses, problem->op_count),
                .writes = OAR_NEW(arena, oar_uses, problem->op_count)};

    if (!c.alone || !c.readers || !c.reads || !c.writes)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < problem->candidate_count; i++)
        if (problem->candidates[i].op_count == 1)
            c.alone[problem->candidates[i].ops[0]] = &problem->candidates[i];
    for (size_t i = 0; i < problem->candidate_count; i++)
        OAR_TRY(add_roles(&c, &problem->candidates[i]));
    for (size_t op = 0; op < problem->op_count; op++)
        if (!roles[op].count)
            return oar__fail(OAR_UNSUPPORTED, "no candidate covers '%s'", problem->ops[op].id);
    return OAR_OK;
}
