/* Ending a call early, at another thread's wish. The call opens a scope, and whatever takes long
 * within it asks between its steps. */
#ifndef OAR_BASE_CANCEL_H
#define OAR_BASE_CANCEL_H

#include <oarlock/types.h>

#include <stdatomic.h>
#include <stdbool.h>

/* All zeros is one with no call under way. */
typedef struct oar_cancel {
    atomic_int state;
} oar_cancel;

/* Returns whether a call is under way. Safe in any thread, and in a signal handler. */
bool oar__cancel(oar_cancel *cancel);

/* Lets `cancel` reach the calling thread until the end of the block. Such blocks may nest. */
#define OAR_CANCELLABLE(cancel)                                                                    \
    __attribute__((cleanup(oar__close_scope), unused)) oar_cancel *const outer_cancel =            \
        oar__open_scope(cancel)

oar_cancel *oar__open_scope(oar_cancel *cancel);
void oar__close_scope(oar_cancel *const *outer);

/* Fails if the calling thread is in a scope that has been cancelled. */
oar_status oar__check_cancel(void);

/* The same for the last time in a scope: a later cancel finds no call. */
oar_status oar__commit_call(void);

#endif
