/* The process's memory limit, and what counts against it. Any thread may call these. */
#ifndef OAR_BASE_BUDGET_H
#define OAR_BASE_BUDGET_H

#include <oarlock/types.h>

/* Counts `bytes` as in use, or fails if that would pass the limit. */
oar_status oar__charge(uint64_t bytes);
void oar__refund(uint64_t bytes);

/* Fails likewise, but counts nothing. Work that fills one block after another asks this first, so
 * that it is refused before it has touched any. */
oar_status oar__check_budget(uint64_t bytes);

#endif
