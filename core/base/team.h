/* The one team of threads in the process. Any thread may lead it, for one loop at a time. */
#ifndef OAR_BASE_TEAM_H
#define OAR_BASE_TEAM_H

#include <oarlock/oarlock.h>
#include <oarlock/plugin.h>

/* Cuts [0, count) into equal ranges, one for each of `threads` but none empty, and calls `body`
 * once on each, with the range's number as `thread`. Only the two counts decide the cuts.
 *
 * The caller does every range that no worker has taken: all of them, if the team is busy with
 * another loop or could not start. Workers use the caller's floating-point mode. */
void oar__parallel_for(int32_t threads, int64_t count, oar_loop_fn *body, void *context);

#endif
