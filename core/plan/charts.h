/* The forms that tensors of one type and shape can take, and the routes between them. */
#ifndef OAR_PLAN_CHARTS_H
#define OAR_PLAN_CHARTS_H

#include "plan/planner.h"

/* A chart of the problem, with the planner's meaning of each form and conversion. */
typedef struct oar_charted {
    oar_chart chart; /* in the plan's arena; it lacks the forms added since oar__complete_chart */
    const oar_value *sample; /* stands for all such tensors */
    OAR_LIST(oar_full_form) forms;
    OAR_LIST(oar_work) conversions;
    size_t index;       /* among the planner's charts */
    bool is_in_problem; /* else only constants have it */
} oar_charted;

oar_charted *oar__chart_of(oar_planner *planner, const oar_value *value);

/* The position of a form, which is added if it is new. */
size_t oar__chart_form(oar_planner *planner, oar_charted *charted, oar_full_form form);

/* Where a value starts if it is an input, and ends if it is an output, as a problem states that. */
oar_problem_tensor oar__chart_ports(oar_planner *planner, oar_charted *charted,
                                    const oar_value *value);

/* Asks the places for the conversions of new forms. */
void oar__complete_chart(oar_planner *planner, oar_charted *charted);

/* Looks up the conversions' costs anew, for each chart. */
void oar__price_charts(oar_planner *planner);

/* A form, and the step that reaches it. The hops from one source make a tree. */
typedef struct oar_hop {
    oar_full_form form;
    const struct oar_hop *previous; /* NULL at the source */
    oar_work work;
} oar_hop;

/* The last hop of a value's way to a form, or NULL if there is none. It lives until the planning
 * ends. The first is within the cheapest tree that serves all the options chosen. */
const oar_hop *oar__route(oar_planner *planner, const oar_value *value, oar_full_form to);
const oar_hop *oar__route_from_plain(oar_planner *planner, const oar_value *value,
                                     oar_full_form to);
const oar_hop *oar__route_between(oar_planner *planner, const oar_value *value, oar_full_form from,
                                  oar_full_form to);

/* Fills `block` with the value as it is after `hop`, given where it lies in the route's first form.
 */
oar_status oar__follow_route(oar_workshop *workshop, const oar_value *value, oar_buffer source,
                             const oar_hop *hop, void *block);

/* Such as "opencl fp16 image". */
const char *oar__form_text(oar_planner *planner, const oar_value *value, oar_full_form form);

#endif
