/* The shortest chains of conversions from one form of a value to the others. */
#ifndef OAR_PLAN_ROUTES_H
#define OAR_PLAN_ROUTES_H

#include "plan/planner.h"

/* A form, and the step that reaches it. The hops from one source make a tree. */
typedef struct oar_hop {
    oar_full_form form;
    const struct oar_hop *previous; /* NULL at the source */
    const oar_option *option;       /* NULL for a transfer */
    const oar_listed_place *place;
    uint64_t path; /* one bit for each hop from the source to here */
} oar_hop;

/* The last hop of the chain, or NULL if there is none. It lives until the planning ends. */
const oar_hop *oar__route(oar_planner *planner, const oar_value *value, oar_full_form from,
                          oar_full_form to);

/* Such as "device fp16 image". */
const char *oar__form_text(oar_planner *planner, oar_full_form form);

#endif
