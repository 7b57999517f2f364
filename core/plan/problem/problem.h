/* The placement problem of oarlock/placement.h: checking it, and solving it. No device is needed.
 */
#ifndef OAR_PLAN_PROBLEM_PROBLEM_H
#define OAR_PLAN_PROBLEM_PROBLEM_H

#include <oarlock/placement.h>

#include <stdbool.h>

/* A problem, and a candidate for each of its ops. */
typedef struct oar_placement {
    const oar_problem *problem;
    size_t *choices;
    bool is_optimal;
} oar_placement;

/* The forms in which the application reads a tensor: a bit for each. */
static inline uint64_t oar__output_forms(const oar_problem_tensor *tensor)
{
    return (UINT64_C(1) << tensor->output_form & ~UINT64_C(1)) | (tensor->is_output != 0);
}

/* Orders two of type size_t, for qsort. */
int oar__compare_positions(const void *left, const void *right);

/* For a problem from outside. The other functions rely on it. */
oar_status oar__check_problem(const oar_problem *problem);

/* Fills in the choices, as if each conversion cost `penalty_us` more. They cover each op once, but
 * may need a conversion that does not exist. */
oar_status oar__place(oar_placement *placement, double penalty_us);

/* Fails unless the choices cover each op once. */
oar_status oar__check_choices(const oar_problem *problem, const size_t *choices);

/* For choices that have been checked. */
oar_status oar__placement_cost(const oar_problem *problem, const size_t *choices, double *cost_us);

#endif
