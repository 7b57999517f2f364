/* A plan's totals, and the JSON form of its report. */
#ifndef OARLOCK_TOOLS_PLAN_JSON_H
#define OARLOCK_TOOLS_PLAN_JSON_H

#include "json.h"

/* The compute steps of one place. */
typedef struct place_share {
    const char *place;
    size_t step_count;
    uint64_t multiply_adds;
    double cost_us;
} place_share;

typedef struct plan_totals {
    place_share *places; /* in the order of their first steps */
    size_t place_count, conversion_count;
    uint64_t multiply_adds;
    double conversions_us, estimated_us;
} plan_totals;

/* The caller frees `places`. */
bool add_up(const oar_plan_report *plan, plan_totals *totals);

static inline double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static inline bool is_conversion(const oar_step_report *step)
{
    return step->node_count == 0;
}

json_t *plan_json(const oar_plan_report *plan, const plan_totals *totals);

#endif
