/* The cheapest trees of conversions that take a tensor from one form to several. */
#ifndef OAR_PLAN_PROBLEM_TREES_H
#define OAR_PLAN_PROBLEM_TREES_H

#include "base/map.h"

#include <oarlock/placement.h>

typedef uint64_t oar_form_set; /* a bit for each form of a chart */

#define OAR_FORM_BIT(form) ((oar_form_set)1 << (form))
#define OAR_NO_CONVERSION SIZE_MAX

/* Remembers the trees that it has worked out, so a chart's costs must not change under it. */
typedef struct oar_forest {
    oar_arena *arena;
    double penalty_us; /* added to each conversion */
    oar_map groves;
    bool has_guessed; /* some tree had too many targets to be sure of */
} oar_forest;

/* INFINITY if a target cannot be reached. */
oar_status oar__tree_cost(oar_forest *forest, const oar_chart *chart, size_t source,
                          oar_form_set targets, double *cost_us);

/* For each form of the chart, the conversion by which the tree reaches it, if it does. */
oar_status oar__find_tree(oar_forest *forest, const oar_chart *chart, size_t source,
                          oar_form_set targets, size_t *conversions);

#endif
