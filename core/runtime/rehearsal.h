/* Watched runs of a predictor that leave its inputs, outputs and variables as they are. */
#ifndef OAR_RUNTIME_REHEARSAL_H
#define OAR_RUNTIME_REHEARSAL_H

#include "runtime/predictor.h"

/* Runs the current inputs `runs` times, and shows `watcher` the steps in their order. Call it
 * right after oar_predictor_plan: they are the steps of that report. */
oar_status oar__rehearse(oar_predictor *predictor, const oar_watcher *watcher, size_t runs);

#endif
