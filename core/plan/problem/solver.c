/* Variable elimination. The factors of one variable are replaced by a table of their least sum
 * over its choices; when none is left, the choices are read off in reverse. That is exact in any
 * order. Taking the smallest table first keeps them tiny on networks, which are nearly chains. */
#include "plan/problem/solver.h"

#include "base/cancel.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/status.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* After so many steps, about a tenth of a second, only small tables are made. */
#define MOST_STEPS 50000000
#define HURRIED_TABLE 64

typedef struct live_factor {
    oar_factor table;
    bool is_used_up;
} live_factor;

typedef struct variable {
    OAR_LIST(live_factor *) factors; /* once it is eliminated, those that decide its choice */
    size_t table_size;               /* that eliminating it would make; past the cap, cap + 1 */
    size_t mark;
    size_t level; /* in the elimination that is going on */
    bool is_gone;
} variable;

typedef struct candidate {
    size_t table_size, variable;
} candidate;

typedef struct solver {
    const oar_sum *problem;
    oar_arena *arena;
    variable *variables;
    const size_t *hints;
    size_t *choices;
    size_t mark;
    size_t max_table, steps;
    OAR_LIST(candidate) heap; /* stale entries are passed over */
    OAR_LIST(size_t) eliminated;
    oar_map tables; /* the costs of those that eliminations have made, by their variables */
    size_t *neighbours, neighbour_count;
} solver;

/* Steps `choices` to the next combination of `variables`. After the last it returns false, with
 * those choices back at 0. */
static bool next_combination(const oar_sum *problem, const size_t *variables, size_t count,
                             size_t *choices)
{
    for (size_t i = 0; i < count; i++) {
        if (++choices[variables[i]] < problem->choice_counts[variables[i]])
            return true;
        choices[variables[i]] = 0;
    }
    return false;
}

static double cost_of(const solver *s, const oar_factor *factor)
{
    size_t at = 0;

    for (size_t i = factor->variable_count; i-- > 0;)
        at =
            at * s->problem->choice_counts[factor->variables[i]] + s->choices[factor->variables[i]];
    return factor->costs[at];
}

double oar__sum_at(const oar_sum *problem, const size_t *choices)
{
    const solver s = {.problem = problem, .choices = (size_t *)choices};
    double sum = 0;

    for (size_t i = 0; i < problem->factors.count; i++)
        sum += cost_of(&s, &problem->factors.items[i]);
    return sum;
}

/* Gives a variable the choice that makes its factors cheapest. */
static void choose_best(const solver *s, size_t index)
{
    const variable *v = &s->variables[index];
    double least = INFINITY;
    size_t best = 0;

    for (size_t choice = 0; choice < s->problem->choice_counts[index]; choice++) {
        double sum = 0;
        s->choices[index] = choice;
        for (size_t i = 0; i < v->factors.count; i++)
            sum += cost_of(s, &v->factors.items[i]->table);
        if (sum < least) {
            least = sum;
            best = choice;
        }
    }
    s->choices[index] = best;
}

/* ---- The order ---- */

static bool precedes(candidate a, candidate b)
{
    return a.table_size != b.table_size ? a.table_size < b.table_size : a.variable < b.variable;
}

static oar_status push(solver *s, candidate added)
{
    if (!OAR_APPEND(s->arena, s->heap, added))
        return OAR_NO_MEMORY;

    size_t at = s->heap.count - 1;
    for (; at && precedes(added, s->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
        s->heap.items[at] = s->heap.items[(at - 1) / 2];
    s->heap.items[at] = added;
    return OAR_OK;
}

static candidate pop(solver *s)
{
    candidate *heap = s->heap.items;
    const candidate first = heap[0], moved = heap[--s->heap.count];
    size_t at = 0;

    for (size_t child = 1; child < s->heap.count; at = child, child = 2 * at + 1) {
        child += child + 1 < s->heap.count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return first;
}

/* Lists the variables that share a factor with this one, and returns the size of a table over
 * them. It stops early once that is past the cap. */
static size_t find_neighbours(solver *s, size_t index)
{
    variable *v = &s->variables[index];
    size_t size = 1;

    v->mark = ++s->mark;
    s->neighbour_count = 0;
    for (size_t i = v->factors.count; i-- > 0;) {
        const live_factor *factor = v->factors.items[i];
        if (factor->is_used_up) {
            v->factors.items[i] = v->factors.items[--v->factors.count];
            continue;
        }
        for (size_t j = 0; j < factor->table.variable_count; j++) {
            const size_t other = factor->table.variables[j];
            if (s->variables[other].mark == s->mark || s->variables[other].is_gone)
                continue;
            s->variables[other].mark = s->mark;
            s->neighbours[s->neighbour_count++] = other;
            if ((size *= s->problem->choice_counts[other]) > s->max_table)
                return s->max_table + 1;
        }
    }
    return size;
}

static oar_status rank_again(solver *s, const size_t *variables, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        variable *v = &s->variables[variables[i]];
        if (v->is_gone)
            continue;
        v->table_size = find_neighbours(s, variables[i]);
        OAR_TRY(push(s, (candidate){v->table_size, variables[i]}));
    }
    return OAR_OK;
}

/* ---- Taking variables out ---- */

static oar_status add_factor(solver *s, oar_factor table)
{
    live_factor *factor = OAR_NEW(s->arena, live_factor, 1);
    if (!factor)
        return OAR_NO_MEMORY;

    factor->table = table;
    for (size_t i = 0; i < table.variable_count; i++)
        if (!OAR_APPEND(s->arena, s->variables[table.variables[i]].factors, factor))
            return OAR_NO_MEMORY;
    return OAR_OK;
}

/* One of the nested loops that fill a table. The outermost is over the variable that goes. */
typedef struct loop {
    size_t variable;
    size_t stride;                        /* in the table */
    OAR_LIST(const oar_factor *) factors; /* that no loop further in bears on */
    double *sums;                         /* by choice */
} loop;

/* Adds what a factor costs at each choice of the loop's variable. */
static void add_costs(solver *s, const loop *l, const oar_factor *factor)
{
    const size_t *counts = s->problem->choice_counts, count = counts[l->variable];
    const double *costs = factor->costs;
    size_t stride = 0;

    for (size_t i = 0, size = 1; i < factor->variable_count; i++) {
        if (factor->variables[i] == l->variable)
            stride = size;
        else
            costs += size * s->choices[factor->variables[i]];
        size *= counts[factor->variables[i]];
    }
    for (size_t choice = 0; choice < count; choice++)
        l->sums[choice] += costs[choice * stride];
    s->steps += count + 2 * factor->variable_count;
}

/* Lowers the table's entries to the sums that can be reached. Where blocks overlap, nearly all
 * combinations are forbidden, so each is dropped in the first loop that shows it. */
static void run_loops(solver *s, const loop *l, size_t inner_count, double sum, double *table)
{
    const size_t count = s->problem->choice_counts[l->variable];

    for (size_t choice = 0; choice < count; choice++)
        l->sums[choice] = sum;
    for (size_t i = 0; i < l->factors.count; i++)
        add_costs(s, l, l->factors.items[i]);
    s->steps += count;

    if (!inner_count) {
        for (size_t choice = 0; choice < count; choice++, table += l->stride)
            *table = l->sums[choice] < *table ? l->sums[choice] : *table;
        return;
    }
    for (size_t choice = 0; choice < count; choice++) {
        s->choices[l->variable] = choice;
        if (l->sums[choice] < INFINITY)
            run_loops(s, l + 1, inner_count - 1, l->sums[choice], table + choice * l->stride);
    }
    s->choices[l->variable] = 0;
}

/* For a variable and its neighbours, which have just been found. NULL if memory ran out. */
static const loop *nest_loops(solver *s, size_t index)
{
    const variable *v = &s->variables[index];
    const size_t count = s->neighbour_count;
    loop *loops = OAR_NEW(s->arena, loop, count + 1);

    for (size_t i = 0, stride = 1; loops && i <= count; i++) {
        const size_t next = i < count ? s->neighbours[i] : index;
        const size_t choice_count = s->problem->choice_counts[next];
        double *sums = OAR_NEW(s->arena, double, choice_count);

        if (!sums)
            return NULL;
        s->variables[next].level = count - i;
        loops[count - i] = (loop){.variable = next, .stride = i < count ? stride : 0, .sums = sums};
        stride *= choice_count;
    }
    for (size_t i = 0; loops && i < v->factors.count; i++) {
        const oar_factor *factor = &v->factors.items[i]->table;
        size_t level = 0;

        for (size_t j = 0; j < factor->variable_count; j++)
            if (!s->variables[factor->variables[j]].is_gone)
                level = OAR_MAX(level, s->variables[factor->variables[j]].level);
        if (!OAR_APPEND(s->arena, loops[level].factors, factor))
            return NULL;
    }
    return loops;
}

static int last_first(const void *left, const void *right)
{
    const size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a < b) - (a > b);
}

/* Tables over the same variables become one. Else a tensor that thousands of ops read would gather
 * one from each, and be slower to rank each time. */
static oar_status add_table(solver *s, const size_t *scope, size_t count, double *costs,
                            size_t size)
{
    const oar_key key = oar__hash(scope, count * sizeof *scope);
    double *earlier = oar__map_find(&s->tables, key);

    if (!earlier)
        return oar__map_put(s->arena, &s->tables, key, costs)
                   ? add_factor(s, (oar_factor){scope, count, costs})
                   : OAR_NO_MEMORY;
    for (size_t i = 0; i < size; i++)
        earlier[i] += costs[i];
    return OAR_OK;
}

static oar_status eliminate(solver *s, size_t index)
{
    variable *v = &s->variables[index];
    const size_t size = find_neighbours(s, index), count = s->neighbour_count;

    qsort(s->neighbours, count, sizeof *s->neighbours, last_first);

    double *costs = OAR_NEW(s->arena, double, size);
    const size_t *scope = oar__arena_copy(s->arena, s->neighbours, count * sizeof *scope);
    const loop *loops = nest_loops(s, index);
    bool is_possible = false;

    if (!costs || !scope || !loops || !OAR_APPEND(s->arena, s->eliminated, index))
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < size; i++)
        costs[i] = INFINITY;
    run_loops(s, loops, count, 0, costs);
    for (size_t i = 0; i < size && !is_possible; i++)
        is_possible = costs[i] < INFINITY;
    if (!is_possible) /* a guess has gone wrong, which must not blind the choices elsewhere */
        memset(costs, 0, size * sizeof *costs);

    s->steps += size;
    if (s->steps > MOST_STEPS && s->max_table > HURRIED_TABLE)
        s->max_table = HURRIED_TABLE;

    for (size_t i = 0; i < v->factors.count; i++)
        v->factors.items[i]->is_used_up = true;
    v->is_gone = true;
    OAR_TRY(add_table(s, scope, count, costs, size));
    return rank_again(s, scope, count);
}

/* The least that a factor can cost, over the choices that are still open. */
static double best_case(solver *s, const oar_factor *factor)
{
    double least = INFINITY;
    size_t count = 0;

    for (size_t i = 0; i < factor->variable_count; i++)
        if (!s->variables[factor->variables[i]].is_gone)
            s->neighbours[count++] = factor->variables[i];
    do
        least = fmin(least, cost_of(s, factor));
    while (next_combination(s->problem, s->neighbours, count, s->choices));
    return least;
}

static size_t best_outlook(solver *s, size_t index)
{
    const variable *v = &s->variables[index];
    double least = INFINITY;
    size_t best = 0;

    for (size_t choice = 0; choice < s->problem->choice_counts[index]; choice++) {
        double sum = 0;
        s->choices[index] = choice;
        for (size_t i = 0; i < v->factors.count; i++)
            sum += v->factors.items[i]->is_used_up ? 0 : best_case(s, &v->factors.items[i]->table);
        if (sum < least) {
            least = sum;
            best = choice;
        }
    }
    return best;
}

/* Fixes a variable for good. Its factors stay, and are read at that choice from now on. */
static oar_status guess(solver *s, size_t index)
{
    variable *v = &s->variables[index];

    v->is_gone = true;
    s->choices[index] = s->hints ? s->hints[index] : best_outlook(s, index);
    for (size_t i = 0; i < v->factors.count; i++) {
        const oar_factor *factor = &v->factors.items[i]->table;
        OAR_TRY(rank_again(s, factor->variables, factor->variable_count));
    }
    return OAR_OK;
}

oar_status oar__solve(const oar_sum *problem, const size_t *hints, oar_arena *arena,
                      size_t *choices, bool *is_optimal)
{
    solver s = {
        .problem = problem,
        .arena = arena,
        .max_table = problem->max_table,
        .variables = OAR_NEW(arena, variable, problem->variable_count),
        .hints = hints,
        .choices = choices,
        .neighbours = OAR_NEW(arena, size_t, problem->variable_count),
    };

    if (!s.variables || !s.neighbours)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < problem->factors.count; i++)
        OAR_TRY(add_factor(&s, problem->factors.items[i]));
    for (size_t i = 0; i < problem->variable_count; i++) {
        choices[i] = 0;
        OAR_TRY(rank_again(&s, &i, 1));
    }

    *is_optimal = true;
    while (s.heap.count) {
        const candidate next = pop(&s);
        const variable *v = &s.variables[next.variable];
        if (v->is_gone || v->table_size != next.table_size)
            continue;

        OAR_TRY(oar__check_cancel());

        const bool fits = next.table_size <= s.max_table;
        *is_optimal &= fits;
        OAR_TRY(fits ? eliminate(&s, next.variable) : guess(&s, next.variable));
    }
    while (s.eliminated.count)
        choose_best(&s, s.eliminated.items[--s.eliminated.count]);
    return OAR_OK;
}
