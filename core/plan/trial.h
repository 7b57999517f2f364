/* Timing one kernel or transfer on its device, with made-up data. */
#ifndef OAR_PLAN_TRIAL_H
#define OAR_PLAN_TRIAL_H

#include "plan/planner.h"

/* 0 if it cannot be timed: it refuses the data, or another run has the team. */
double oar__time_work(oar_planner *planner, const oar_work *work);

#endif
