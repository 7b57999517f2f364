/* Finds the choices that make a sum of small cost tables least. It knows nothing of graphs. */
#ifndef OAR_PLAN_PROBLEM_SOLVER_H
#define OAR_PLAN_PROBLEM_SOLVER_H

#include "base/arena.h"

/* A cost for each combination of some variables' choices. The first variable counts fastest. */
typedef struct oar_factor {
    const size_t *variables;
    size_t variable_count;
    const double *costs; /* INFINITY forbids a combination */
} oar_factor;

typedef struct oar_sum {
    const size_t *choice_counts; /* of each variable; at least 1 */
    size_t variable_count;
    OAR_LIST(oar_factor) factors;
    size_t max_table; /* the solver makes no table with more entries */
} oar_sum;

double oar__sum_at(const oar_sum *problem, const size_t *choices);

/* Fills `choices`. `is_optimal` is false if `max_table`, or the time, forced a guess. Guesses
 * follow `hints` unless that is NULL, and the sum is then no greater than at the hints. */
oar_status oar__solve(const oar_sum *problem, const size_t *hints, oar_arena *arena,
                      size_t *choices, bool *is_optimal);

#endif
