/* Ctrl-C, SIGTERM and SIGHUP, for the commands that must not die in the middle of a file. */
#ifndef OARLOCK_TOOLS_INTERRUPTION_H
#define OARLOCK_TOOLS_INTERRUPTION_H

#include <oarlock/oarlock.h>

#include <stdbool.h>

/* From now on such a signal is only noted, and cancels the run of `predictor`, which may be NULL.
 * A second Ctrl-C kills at once. */
void defer_interruptions(oar_predictor *predictor);
bool is_interrupted(void);

/* Dies of the signal that was noted, if any, so that a shell stops its script too. */
void obey_interruption(void);

#endif
