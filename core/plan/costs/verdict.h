/* The outcome of timing whole plans against each other, which the cost tables keep too. */
#ifndef OAR_PLAN_COSTS_VERDICT_H
#define OAR_PLAN_COSTS_VERDICT_H

#include "backend/places.h"
#include "plan/costs/table.h"

/* Besides the rank of the places that a plan by priority puts first: */
enum { OAR_BY_VERDICT = -2, OAR_NO_FAVOURITE = -1 };

typedef struct oar_verdict {
    oar_key topic;                      /* the graph, the places and the pins */
    float times_us[1 + OAR_MAX_PLACES]; /* by 1 + the favourite; 0 for a plan that did not run */
} oar_verdict;

static inline bool oar__has_raced(const oar_verdict *verdict)
{
    return verdict->times_us[0] > 0;
}

/* The favourite of the fastest plan. */
int32_t oar__winner(const oar_verdict *verdict);

oar_status oar__record_verdict(oar_costs *costs, const oar_places *places,
                               const oar_verdict *verdict);

/* Fills in the times that have been recorded under the verdict's topic. */
oar_status oar__recall_verdict(oar_costs *costs, const oar_places *places, oar_verdict *verdict);

#endif
