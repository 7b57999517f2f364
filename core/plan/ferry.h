/* Takes tensors between plain host memory and any other form, outside of any plan. */
#ifndef OAR_PLAN_FERRY_H
#define OAR_PLAN_FERRY_H

#include "plan/planner.h"

/* A planner with an empty plan, for its charts. It must not move. */
typedef struct oar_ferry {
    oar_plan_job job;
    oar_plan plan;
    oar_planner planner;
} oar_ferry;

/* Whoever uses or clears a ferry holds the lock of the job's store. */
void oar__ferry_start(oar_ferry *ferry, oar_plan_job job);
void oar__ferry_clear(oar_ferry *ferry);

/* Reads a copy, which lies at `from`, into `plain`. With no way, it fails with OAR_UNSUPPORTED. */
oar_status oar__bring_home(oar_ferry *ferry, const oar_copy *copy, oar_buffer from, void *plain);

/* Likewise takes `plain` to the copy's form, in memory of its own, and then `back`. `*way` names
 * the conversions, or is NULL if there are none. It lasts as long as the ferry. */
oar_status oar__round_trip(oar_ferry *ferry, const oar_copy *copy, const void *plain, void *back,
                           const char **way);

#endif
