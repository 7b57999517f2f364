/* What the child of a fork may still do. It has a copy of every lock, but only the forking thread.
 * So if another thread was inside the library, no lock and no plugin can be trusted again. */
#ifndef OAR_BASE_FORKS_H
#define OAR_BASE_FORKS_H

#include <oarlock/types.h>

#include <stdbool.h>

/* 1 in the process that loaded the library, and one more in each child. */
uint32_t oar__generation(void);

/* Fails for good in a process that was forked during another thread's visit. */
oar_status oar__check_process(void);

/* Counts the calling thread as inside the library, until the end of the block. */
#define OAR_VISIT() __attribute__((cleanup(oar__leave), unused)) const bool visit = oar__arrive()

bool oar__arrive(void);
void oar__leave(const bool *visit);

#endif
