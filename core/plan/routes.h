/* The conversions that one tensor takes through its chart. They live until the planning ends. */
#ifndef OAR_PLAN_ROUTES_H
#define OAR_PLAN_ROUTES_H

#include "plan/charts.h"

/* A form, and the step that reaches it. The hops from one source make a tree. */
typedef struct oar_hop {
    oar_full_form form;
    const struct oar_hop *previous; /* NULL at the source */
    oar_work work;
} oar_hop;

/* One of the forms in which a value is read. */
typedef struct oar_need {
    oar_full_form form;
    const oar_option *reader; /* the first that reads it so; NULL for the application */
    const oar_hop *hop;       /* the last on the way here; NULL if there is no way */
    struct oar_need *next;
} oar_need;

/* Gives each need of a list its hop, in the cheapest tree that serves them all. */
void oar__route_needs(oar_planner *planner, const oar_value *value, oar_full_form from,
                      oar_need *needs);

/* The last hop of the cheapest way, or NULL if there is none. */
const oar_hop *oar__route_between(oar_planner *planner, const oar_value *value, oar_full_form from,
                                  oar_full_form to);

/* Refuses if a search for the way between these forms has found none. */
const oar_hop *oar__require_route(oar_planner *planner, const oar_hop *hop, const oar_value *value,
                                  oar_full_form from, oar_full_form to);

/* Fills `block` with the value as it is after `hop`, given where it lies in the route's first form.
 */
oar_status oar__follow_route(oar_workshop *workshop, const oar_value *value, oar_buffer source,
                             const oar_hop *hop, void *block);

#endif
