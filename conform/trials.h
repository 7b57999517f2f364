/* The checks that each candidate of a case goes through. One that fails does not return. */
#ifndef CONFORM_TRIALS_H
#define CONFORM_TRIALS_H

#include "rig.h"

/* Finds the scene's candidates and tries each. The slow checks are those of clones, lifetimes,
 * packing and timers. A name is new until the worker has met it on that place. */
void try_candidates(scene *s);

#define MESSAGE_SIZE 512

/* One run in a rig of its own. If it is wrong, `message` says how. */
bool is_right_in(const trial *t, rig_style style, char message[MESSAGE_SIZE]);

/* results.c: how outputs depart from the reference, with the words in `message`, or FAULT_NONE. */
fault_kind judge_outputs(const trial *t, const void **outputs, char message[MESSAGE_SIZE]);
bool are_same_outputs(const trial *t, const void **a, const void **b);

/* indices.c */
void check_bad_index(const trial *t);

/* packing.c */
void check_packing(const trial *t);
bool is_right_if_packed_anew(const trial *t);

/* extensions.c. The scene is an empty one. */
void check_timer(const trial *t);
void check_borrowing(scene *s);

/* clones.c */
void check_clones(const trial *t);

/* For the handler of a memory fault: whether it was only a clone reaching its pause. */
bool pause_clone(const void *address);

/* lifetimes.c: leaks, and allocations that fail. */
void check_lifetimes(const trial *t, oar_request request);

/* The same for one life of anything, which frees all that it makes. */
typedef oar_status life_fn(const void *context);
void check_life(life_fn *live, const void *context, bool watches_heap);

#endif
