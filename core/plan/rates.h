/* Measuring a place's rates, with no model. */
#ifndef OAR_PLAN_RATES_H
#define OAR_PLAN_RATES_H

#include "plan/costs/prices.h"

/* Also keeps them in the device's table. */
oar_status oar__measure_rates(oar_costs *costs, const oar_listed_place *place, oar_rates *rates);

/* Measures those of the places that are not in the tables. */
oar_status oar__learn_rates(oar_costs *costs, const oar_places *places);

#endif
