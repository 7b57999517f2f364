/* Timing whole plans against each other, each as it runs again and again. */
#ifndef OAR_PLAN_COSTS_TURNS_H
#define OAR_PLAN_COSTS_TURNS_H

#include <oarlock/types.h>

#define OAR_MAX_ROUNDS 31

typedef struct oar_contest {
    size_t count; /* of the runners; at least 1 */
    oar_status (*run_lap)(void *context, size_t runner, double *time_us);
    oar_status (*begin_round)(void *context, size_t round); /* may be NULL */
    void *context;
} oar_contest;

/* Gives the usual time of each runner's lap. */
oar_status oar__take_turns(const oar_contest *contest, double *times_us);

#endif
