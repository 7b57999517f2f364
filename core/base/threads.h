/* The team of threads, and who gets it.
 *
 * libgomp keeps one team for each calling thread, and starts its workers anew whenever the size
 * changes. So a run has either the full team or its own thread alone. */
#ifndef OAR_BASE_THREADS_H
#define OAR_BASE_THREADS_H

#include <oarlock/oarlock.h>
#include <oarlock/plugin.h>

/* The processors that the affinity mask and the cgroup quota allow. */
int32_t oar__available_threads(void);

/* The threads for a run that starts now: `team` if no other run is active, else 1. */
int32_t oar__begin_run(int32_t team);
void oar__end_run(void);

void oar__parallel_for(int32_t threads, int64_t count, oar_loop_fn *body, void *context);

#endif
