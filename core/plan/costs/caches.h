/* Putting the processor's caches into the state in which a kernel finds them during a run. */
#ifndef OAR_PLAN_COSTS_CACHES_H
#define OAR_PLAN_COSTS_CACHES_H

#include "base/memory.h"
#include "graph/graph.h"

/* As many bytes as pass through the caches between two runs of one of the graph's kernels. */
size_t oar__footprint(const oar_graph *graph);

/* Reads all of `crowd`, which pushes the kernel's weights and code out as far as a run would. */
void oar__crowd_caches(oar_room crowd, int32_t threads);

/* Writes a tensor over with itself, so that it lies where an earlier kernel would have left it.
 * Memory that is only being reused lies with other threads than those that are to write it. */
void oar__touch(void *data, size_t bytes, bool is_reused, int32_t threads);

#endif
