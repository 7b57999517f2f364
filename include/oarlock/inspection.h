/* Oarlock's interface for looking into a run: how long each step takes, and how right it is.
 *
 * The rules of oarlock.h hold here too. These calls run the very plan that oar_predictor_run would,
 * on the current inputs, but change no input, output or variable: a model that trains takes no
 * step. What they return is valid until the predictor's next run or report. */
#ifndef OARLOCK_INSPECTION_H
#define OARLOCK_INSPECTION_H

#include <oarlock/oarlock.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Time ---- */

typedef struct oar_step_time {
    double median_us, least_us; /* 0 for a view, which does no work */
    int is_device_time; /* by the device's timer; else by the host's, with launch and wait */
} oar_step_time;

typedef struct oar_profile {
    const oar_plan_report *plan;
    const oar_step_time *const *times; /* one for each of the plan's steps */
    double total_us;                   /* the sum of the medians */
} oar_profile;

/* Times each step in `runs` runs, after one that warms up. Each step ends before the next starts,
 * so the total leaves out what a run gains by overlap, and what it loses between kernels. */
OAR_API oar_status oar_predictor_profile(oar_predictor *predictor, int32_t runs,
                                         const oar_profile **profile);

#ifdef __cplusplus
}
#endif

#endif
