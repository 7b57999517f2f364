/* Turns a placement problem into a sum of small tables, for the solver.
 *
 * Each op is a variable over its roles in the candidates. Each tensor is a variable too, over the
 * sets of forms that its readers may want together: the producer pays for the set's tree, and a
 * reader nothing for a form in it. So a shared copy counts once, and no table has more than two
 * variables, however many readers there are. */
#include "plan/problem/problem.h"

#include "base/memory.h"
#include "base/status.h"
#include "plan/problem/roles.h"
#include "plan/problem/solver.h"
#include "plan/problem/trees.h"

#include <math.h>
#include <string.h>

#define MAX_TABLE ((size_t)1 << 18)
#define MAX_SETS 128 /* of one tensor */
#define MAX_FAVOURITES 16

/* Which forms of a tensor each role of an op reads. */
typedef struct reader {
    size_t op;
    oar_form_set *forms;
} reader;

typedef OAR_LIST(reader) reader_list;

typedef struct placer {
    const oar_problem *problem;
    oar_arena arena;
    oar_forest forest;
    oar_sum sum; /* its variables are the ops, and then the tensors */
    size_t *choice_counts;
    oar_role_list *roles;      /* by op */
    reader_list *readers;      /* by tensor */
    const oar_form_set **sets; /* by tensor, and its choice */
    bool is_exact;
} placer;

static const oar_problem_candidate *candidate_of(const placer *p, size_t op, size_t choice)
{
    return p->roles[op].items[choice]->candidate;
}

/* A zeroed table whose first variable counts fastest. One with no choice is left out of it, and
 * `second` may be OAR_NO_OP. */
static double *add_table(placer *p, size_t first, size_t second)
{
    const size_t columns = p->choice_counts[first];
    const size_t rows = second == OAR_NO_OP ? 1 : p->choice_counts[second];
    size_t *variables = OAR_NEW(&p->arena, size_t, 2), count = 0;
    double *costs = OAR_NEW(&p->arena, double, rows *columns);

    if (!variables || !costs)
        return NULL;
    if (columns > 1)
        variables[count++] = first;
    if (rows > 1)
        variables[count++] = second;
    return !count || OAR_APPEND(&p->arena, p->sum.factors, (oar_factor){variables, count, costs})
               ? costs
               : NULL;
}

/* ---- Ops ---- */

static bool leads_to(const oar_role *role, size_t op)
{
    return role->next && role->next->op == op;
}

/* Two ops that follow each other in some blocks take one of them together, or neither does. */
static oar_status add_link(placer *p, size_t first, size_t second)
{
    const oar_role_list *columns = &p->roles[first], *rows = &p->roles[second];
    double *cost = add_table(p, first, second);

    if (!cost)
        return OAR_NO_MEMORY;
    for (size_t row = 0; row < rows->count; row++) {
        for (size_t column = 0; column < columns->count; column++) {
            const oar_role *before = columns->items[column], *after = rows->items[row];
            const bool fits =
                leads_to(before, second) ? before->next == after : after->previous_op != first;

            *cost++ = fits ? 0 : INFINITY;
        }
    }
    return OAR_OK;
}

static oar_status add_op(placer *p, size_t op)
{
    const oar_role_list *roles = &p->roles[op];
    double *costs = add_table(p, op, OAR_NO_OP);

    if (!costs)
        return OAR_NO_MEMORY;
    for (size_t choice = 0; choice < roles->count; choice++) {
        const oar_role *role = roles->items[choice];
        size_t first = 0;

        if (role->previous_op == OAR_NO_OP)
            costs[choice] = role->candidate->cost_us;
        if (!role->next)
            continue;
        while (!leads_to(roles->items[first], role->next->op))
            first++;
        if (first == choice)
            OAR_TRY(add_link(p, op, role->next->op));
    }
    return OAR_OK;
}

/* ---- Tensors ---- */

static oar_status note_reads(placer *p, size_t op, size_t choice)
{
    const oar_role *role = p->roles[op].items[choice];

    for (size_t i = 0; i < role->reads.count; i++) {
        const oar_use use = role->reads.items[i];
        reader_list *readers = &p->readers[use.tensor];

        if (!readers->count || readers->items[readers->count - 1].op != op) {
            const reader added = {op, OAR_NEW(&p->arena, oar_form_set, p->choice_counts[op])};
            if (!added.forms || !OAR_APPEND(&p->arena, *readers, added))
                return OAR_NO_MEMORY;
        }
        readers->items[readers->count - 1].forms[choice] |= OAR_FORM_BIT(use.form);
    }
    return OAR_OK;
}

typedef struct set_list {
    oar_form_set items[MAX_SETS];
    size_t count;
} set_list;

/* In a full list, the last set grows to hold the new one. */
static void add_set(placer *p, set_list *sets, oar_form_set set)
{
    for (size_t i = 0; i < sets->count; i++)
        if (sets->items[i] == set)
            return;
    if (sets->count < MAX_SETS) {
        sets->items[sets->count++] = set;
    } else {
        sets->items[MAX_SETS - 1] |= set;
        p->is_exact = false;
    }
}

static set_list list_sets(placer *p, size_t tensor)
{
    set_list sets = {{oar__output_forms(&p->problem->tensors[tensor])}, 1};

    for (size_t r = 0; r < p->readers[tensor].count; r++) {
        const reader *next = &p->readers[tensor].items[r];
        const set_list before = sets;

        sets.count = 0;
        for (size_t i = 0; i < before.count; i++)
            for (size_t choice = 0; choice < p->choice_counts[next->op]; choice++)
                add_set(p, &sets, before.items[i] | next->forms[choice]);
    }
    return sets;
}

/* The forms in which a tensor may be made. */
typedef struct sources {
    size_t *forms; /* by its producer's choice; OAR_MAX_FORMS where a block keeps it to itself */
    size_t count;
    oar_form_set all;
} sources;

static size_t form_made(const oar_role *role, size_t tensor)
{
    for (size_t i = 0; i < role->writes.count; i++)
        if (role->writes.items[i].tensor == tensor)
            return role->writes.items[i].form;
    return OAR_MAX_FORMS;
}

static sources list_sources(placer *p, size_t tensor)
{
    const size_t producer = p->problem->tensors[tensor].producer;
    sources made = {.count = producer == OAR_NO_OP ? 1 : p->choice_counts[producer]};

    made.forms = OAR_NEW(&p->arena, size_t, made.count);
    for (size_t i = 0; made.forms && i < made.count; i++) {
        made.forms[i] = producer == OAR_NO_OP ? p->problem->tensors[tensor].input_form
                                              : form_made(p->roles[producer].items[i], tensor);
        if (made.forms[i] < OAR_MAX_FORMS)
            made.all |= OAR_FORM_BIT(made.forms[i]);
    }
    return made;
}

/* What it costs to have a tensor in these forms, by the form that it is made in. */
static oar_status supply(placer *p, size_t tensor, const sources *made, oar_form_set forms,
                         double costs[OAR_MAX_FORMS + 1])
{
    const oar_chart *chart = &p->problem->charts[p->problem->tensors[tensor].chart];

    costs[OAR_MAX_FORMS] = forms ? INFINITY : 0;
    for (size_t form = 0; form < chart->form_count; form++)
        if (made->all & OAR_FORM_BIT(form))
            OAR_TRY(oar__tree_cost(&p->forest, chart, form, forms, &costs[form]));
    return OAR_OK;
}

/* A reader that wants more than the set pays for its forms from the worst source. That is never the
 * cheaper way, but it leaves a way out after a guess. */
static oar_status add_reader(placer *p, size_t tensor, const sources *made, const reader *next,
                             const set_list *sets)
{
    double *cost = add_table(p, p->problem->op_count + tensor, next->op);
    double alone[OAR_MAX_FORMS + 1] = {0};

    if (!cost)
        return OAR_NO_MEMORY;
    for (size_t choice = 0; choice < p->choice_counts[next->op]; choice++) {
        double worst = 0;

        OAR_TRY(supply(p, tensor, made, next->forms[choice], alone));
        for (size_t source = 0; source < made->count; source++)
            worst = OAR_MAX(worst, alone[made->forms[source]]);
        for (size_t i = 0; i < sets->count; i++)
            *cost++ = next->forms[choice] & ~sets->items[i] ? worst : 0;
    }
    return OAR_OK;
}

static oar_status add_tensor(placer *p, size_t index)
{
    const size_t variable = p->problem->op_count + index;
    const set_list sets = list_sets(p, index);
    const sources made = list_sources(p, index);
    double by_source[OAR_MAX_FORMS + 1] = {0};

    p->choice_counts[variable] = sets.count;
    p->sets[index] = oar__arena_copy(&p->arena, sets.items, sets.count * sizeof *sets.items);

    double *cost = add_table(p, variable, p->problem->tensors[index].producer);
    if (!cost || !p->sets[index] || !made.forms)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < sets.count; i++) {
        OAR_TRY(supply(p, index, &made, sets.items[i], by_source));
        for (size_t source = 0; source < made.count; source++)
            cost[source * sets.count + i] = by_source[made.forms[source]];
    }
    for (size_t r = 0; sets.count > 1 && r < p->readers[index].count; r++)
        OAR_TRY(add_reader(p, index, &made, &p->readers[index].items[r], &sets));
    return OAR_OK;
}

/* ---- Problems that are too tangled to prove ---- */

/* The cheapest candidate for this op alone, at the favourite place if that has one. */
static size_t cheapest_alone(const placer *p, size_t op, const char *favourite)
{
    size_t best = 0;
    int best_rank = 0;

    for (size_t choice = 0; choice < p->choice_counts[op]; choice++) {
        const oar_problem_candidate *candidate = candidate_of(p, op, choice);
        const int rank = 1 + (favourite && candidate->place && isfinite(candidate->cost_us) &&
                              strcmp(candidate->place, favourite) == 0);

        if (candidate->op_count == 1 &&
            (rank > best_rank ||
             (rank == best_rank && candidate->cost_us < candidate_of(p, op, best)->cost_us))) {
            best = choice;
            best_rank = rank;
        }
    }
    return best;
}

/* Gives each tensor the smallest set that serves the ops' choices, and returns the whole sum. */
static double complete_choices(const placer *p, size_t *choices)
{
    for (size_t tensor = 0; tensor < p->problem->tensor_count; tensor++) {
        const size_t variable = p->problem->op_count + tensor;
        const reader_list *readers = &p->readers[tensor];
        oar_form_set wanted = 0;
        int fewest = OAR_MAX_FORMS + 1;

        for (size_t r = 0; r < readers->count; r++)
            wanted |= readers->items[r].forms[choices[readers->items[r].op]];
        for (size_t i = 0; i < p->choice_counts[variable]; i++) {
            const oar_form_set set = p->sets[tensor][i];
            if (!(wanted & ~set) && __builtin_popcountll(set) < fewest) {
                fewest = __builtin_popcountll(set);
                choices[variable] = i;
            }
        }
    }
    return oar__sum_at(&p->sum, choices);
}

/* None, and then the first places that occur. */
static size_t list_favourites(const oar_problem *problem, const char *names[MAX_FAVOURITES])
{
    size_t count = 1;

    names[0] = NULL;
    for (size_t i = 0; i < problem->candidate_count && count < MAX_FAVOURITES; i++) {
        const char *name = problem->candidates[i].place;
        size_t at = 1;

        while (name && at < count && strcmp(names[at], name) != 0)
            at++;
        if (name && at == count)
            names[count++] = name;
    }
    return count;
}

/* The best of the plain plans: each op's cheapest candidate, with each place first in turn. */
static void find_plain_plan(const placer *p, size_t *trial, size_t *best)
{
    const char *favourites[MAX_FAVOURITES];
    const size_t count = list_favourites(p->problem, favourites);
    double least = INFINITY;

    for (size_t i = 0; i < count; i++) {
        for (size_t op = 0; op < p->problem->op_count; op++)
            trial[op] = cheapest_alone(p, op, favourites[i]);

        const double sum = complete_choices(p, trial);
        if (i == 0 || sum < least) {
            least = sum;
            memcpy(best, trial, p->sum.variable_count * sizeof *best);
        }
    }
}

/* Guesses that see only their neighbours may pull different ways. So the solver goes again, with
 * guesses that all follow one plain plan, and the better answer stays. */
static oar_status guess_again(placer *p, size_t *choices)
{
    size_t *plain = OAR_NEW(&p->arena, size_t, p->sum.variable_count);
    size_t *second = OAR_NEW(&p->arena, size_t, p->sum.variable_count);
    bool is_optimal;

    if (!plain || !second)
        return OAR_NO_MEMORY;
    find_plain_plan(p, second, plain);
    OAR_TRY(oar__solve(&p->sum, plain, &p->arena, second, &is_optimal));
    if (complete_choices(p, second) < complete_choices(p, choices))
        memcpy(choices, second, p->sum.variable_count * sizeof *choices);
    return OAR_OK;
}

/* ---- The whole ---- */

static bool is_taken_whole(const oar_role *role, const size_t *choices)
{
    if (role->previous_op != OAR_NO_OP)
        return false;
    while (role && choices[role->op] == role->choice)
        role = role->next;
    return !role;
}

/* A guess may leave a block with only some of its ops. Those take a candidate of their own. */
static oar_status name_candidates(const placer *p, const size_t *choices, size_t *chosen)
{
    const oar_problem *problem = p->problem;

    for (size_t op = 0; op < problem->op_count; op++)
        chosen[op] = SIZE_MAX;
    for (size_t op = 0; op < problem->op_count; op++) {
        const oar_role *role = p->roles[op].items[choices[op]];

        if (chosen[op] != SIZE_MAX)
            continue;
        if (!is_taken_whole(role, choices)) {
            role = p->roles[op].items[cheapest_alone(p, op, NULL)];
            if (role->candidate->op_count > 1)
                return oar__fail(OAR_UNSUPPORTED,
                                 "no block that covers '%s' fits with its neighbours",
                                 problem->ops[op].id);
        }
        for (size_t i = 0; i < role->candidate->op_count; i++)
            chosen[role->candidate->ops[i]] = (size_t)(role->candidate - problem->candidates);
    }
    return OAR_OK;
}

static oar_status place(placer *p, oar_placement *placement)
{
    const oar_problem *problem = p->problem;
    const size_t count = problem->op_count + problem->tensor_count;
    size_t *choices = OAR_NEW(&p->arena, size_t, count);

    p->choice_counts = OAR_NEW(&p->arena, size_t, count);
    p->roles = OAR_NEW(&p->arena, oar_role_list, problem->op_count);
    p->readers = OAR_NEW(&p->arena, reader_list, problem->tensor_count);
    p->sets = OAR_NEW(&p->arena, const oar_form_set *, problem->tensor_count);
    if (!choices || !p->choice_counts || !p->roles || !p->readers || !p->sets)
        return OAR_NO_MEMORY;
    p->sum = (oar_sum){
        .choice_counts = p->choice_counts, .variable_count = count, .max_table = MAX_TABLE};

    OAR_TRY(oar__list_roles(problem, &p->arena, p->roles));
    for (size_t op = 0; op < problem->op_count; op++)
        p->choice_counts[op] = p->roles[op].count;
    for (size_t op = 0; op < problem->op_count; op++) {
        OAR_TRY(add_op(p, op));
        for (size_t choice = 0; choice < p->choice_counts[op]; choice++)
            OAR_TRY(note_reads(p, op, choice));
    }
    for (size_t tensor = 0; tensor < problem->tensor_count; tensor++)
        OAR_TRY(add_tensor(p, tensor));

    OAR_TRY(oar__solve(&p->sum, NULL, &p->arena, choices, &placement->is_optimal));
    if (!placement->is_optimal)
        OAR_TRY(guess_again(p, choices));
    placement->is_optimal &= p->is_exact && !p->forest.has_guessed;
    return name_candidates(p, choices, placement->choices);
}

oar_status oar__place(oar_placement *placement, double penalty_us)
{
    placer p = {.problem = placement->problem,
                .forest = {.arena = &p.arena, .penalty_us = penalty_us},
                .is_exact = true};
    const oar_status status = place(&p, placement);

    oar__arena_clear(&p.arena);
    return status;
}
