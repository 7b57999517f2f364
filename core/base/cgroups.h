/* The limits that the process's control groups set, under version 1 or 2. */
#ifndef OAR_BASE_CGROUPS_H
#define OAR_BASE_CGROUPS_H

#include <stdint.h>

/* Both are UINT64_MAX if there is no limit. A part of a processor counts as one. */
uint64_t oar__cgroup_processors(void);
uint64_t oar__cgroup_bytes(void);

/* For tests: `folder` stands in for the root of /proc and /sys, and must last. */
void oar__read_cgroups_from(const char *folder);

#endif
