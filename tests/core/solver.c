#include "plan/problem/solver.h"
#include "support/tensors.h"
#include "support/test.h"

#include <math.h>

#define MAX_VARIABLES 8

static void add_random_factor(test_random *random, oar_arena *arena, oar_sum *problem)
{
    size_t *variables = OAR_NEW(arena, size_t, MAX_VARIABLES), count = 0, size = 1;

    for (size_t i = 0; i < problem->variable_count; i++) {
        if (test_chance(random, 30)) {
            variables[count++] = i;
            size *= problem->choice_counts[i];
        }
    }

    double *costs = OAR_NEW(arena, double, size);
    for (size_t i = 0; i < size; i++)
        costs[i] = test_chance(random, 3) ? INFINITY : (double)test_between(random, 0, 20);
    if (!OAR_APPEND(arena, problem->factors, (oar_factor){variables, count, costs}))
        ck_abort();
}

static oar_sum random_problem(uint64_t seed, oar_arena *arena, size_t max_table)
{
    test_random random = {seed};
    size_t *choice_counts = OAR_NEW(arena, size_t, MAX_VARIABLES);
    oar_sum problem = {.choice_counts = choice_counts, .max_table = max_table};

    problem.variable_count = (size_t)test_between(&random, 1, MAX_VARIABLES);
    for (size_t i = 0; i < problem.variable_count; i++)
        choice_counts[i] = (size_t)test_between(&random, 1, 3);
    for (int64_t left = test_between(&random, 0, 10); left > 0; left--)
        add_random_factor(&random, arena, &problem);
    return problem;
}

static double total_cost(const oar_sum *problem, const size_t *choices)
{
    double total = 0;

    for (size_t f = 0; f < problem->factors.count; f++) {
        const oar_factor *factor = &problem->factors.items[f];
        size_t at = 0, stride = 1;
        for (size_t i = 0; i < factor->variable_count; i++) {
            at += stride * choices[factor->variables[i]];
            stride *= problem->choice_counts[factor->variables[i]];
        }
        total += factor->costs[at];
    }
    return total;
}

/* The least cost over all choices of the variables from `next` on. */
static double brute_force(const oar_sum *problem, size_t *choices, size_t next)
{
    double least = INFINITY;

    if (next == problem->variable_count)
        return total_cost(problem, choices);
    for (choices[next] = 0; choices[next] < problem->choice_counts[next]; choices[next]++)
        least = fmin(least, brute_force(problem, choices, next + 1));
    return least;
}

/* Solves 500 problems, checks each that is said to be optimal, and returns how many are. */
static int count_optimal(size_t max_table)
{
    int optimal = 0;

    for (uint64_t seed = 0; seed < 500; seed++) {
        oar_arena arena = {0};
        const oar_sum problem = random_problem(seed, &arena, max_table);
        size_t choices[MAX_VARIABLES] = {0}, trial[MAX_VARIABLES] = {0};
        bool is_optimal;

        ASSERT_OK(oar__solve(&problem, NULL, &arena, choices, &is_optimal));
        for (size_t i = 0; i < problem.variable_count; i++)
            ck_assert_uint_lt(choices[i], problem.choice_counts[i]);
        if (is_optimal)
            ck_assert_msg(total_cost(&problem, choices) == brute_force(&problem, trial, 0),
                          "seed %d", (int)seed);
        optimal += is_optimal;
        oar__arena_clear(&arena);
    }
    return optimal;
}

TEST(the_solver_equals_brute_force)
{
    ck_assert_int_eq(count_optimal(4096), 500);
}

TEST(past_its_cap_the_solver_guesses_and_says_so)
{
    const int optimal = count_optimal(3);
    ck_assert(optimal > 0 && optimal < 500);
}
