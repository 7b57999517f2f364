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

/* Asks the places for the conversions of new forms. */
void oar__complete_chart(oar_planner *planner, oar_charted *charted);

/* Looks up the conversions' costs anew, for each chart. */
void oar__price_charts(oar_planner *planner);

/* Such as "opencl fp16 image". */
const char *oar__form_text(oar_planner *planner, const oar_value *value, oar_full_form form);

#endif
