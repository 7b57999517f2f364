/* Calling a plugin's kernels, with its optional calls filled in and its failures named. */
#ifndef OAR_BACKEND_KERNEL_H
#define OAR_BACKEND_KERNEL_H

#include "backend/offer.h"
#include "backend/queue.h"
#include "backend/store.h"
#include "graph/graph.h"

/* What kernels are made with while one plan is being made. */
typedef struct oar_workshop {
    const oar_places *places;
    oar_graph *graph;       /* computes the constants that are packed */
    oar_holdings *holdings; /* keeps them */
    oar_queue *queues;      /* for the kernels that run while planning */
} oar_workshop;

oar_status oar__prepare(oar_workshop *workshop, const oar_option *option, void **kernel);
void oar__release(const oar_option *option, void *kernel);

oar_status oar__bind(const oar_option *option, void *kernel, const oar_binding *binding,
                     void **instance);
oar_status oar__run(const oar_option *option, void *instance, const oar_binding *binding);
void oar__unbind(const oar_option *option, void *instance);

/* All of those in turn, on one thread, and then a wait. */
oar_status oar__run_once(oar_workshop *workshop, const oar_option *option, const oar_buffer *inputs,
                         const oar_buffer *outputs);

/* The memory that a kernel's scratch is in: its device's, or NULL for the host's. */
static inline oar_device *oar__scratch_memory(const oar_option *option)
{
    return oar__has_own_memory(option->place->device) ? option->place->device : NULL;
}

/* oar_core.pack */
oar_status oar__pack(const oar_preparation *preparation, const oar_value *constant,
                     const void *packing, uint64_t packing_size, oar_pack_fn *make, void *context,
                     void **object);

/* An oar_evaluate_fn, whose context is an oar_workshop. */
oar_evaluate_fn oar__evaluate;

#endif
