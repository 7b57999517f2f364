/* Does the work of a finished plan's step over again, on the reference. */
#ifndef OAR_RUNTIME_REPLAY_H
#define OAR_RUNTIME_REPLAY_H

#include "plan/plan.h"

/* It must not move. From its start to its end the caller holds the family's lock, since constants
 * are computed in the plan's graph; all that it returns lasts as long. */
typedef struct oar_replay {
    oar_arena arena;
    oar_store store;
    oar_holdings holdings;
    oar_workshop workshop;
} oar_replay;

void oar__replay_start(oar_replay *replay, const oar_places *places, const oar_plan *plan);
void oar__replay_end(oar_replay *replay);

/* Room for a value's plain data, or NULL. */
void *oar__replay_room(oar_replay *replay, const oar_value *value);

/* `data` has each value's plain data, by its index. It arrives with the step's inputs that are no
 * constants, and gets the step's results. */
oar_status oar__replay_step(oar_replay *replay, const oar_step *step, const void **data);

#endif
