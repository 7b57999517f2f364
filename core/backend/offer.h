/* Asking a place for candidates, and checking what it answers. */
#ifndef OAR_BACKEND_OFFER_H
#define OAR_BACKEND_OFFER_H

#include "backend/candidate.h"
#include "backend/places.h"

/* A candidate that has been checked, with its nodes, operands and types filled in. */
typedef struct oar_option {
    const oar_listed_place *place;
    oar_candidate candidate;
    /* What it covers in the graph: the candidate's nodes, or the parts that one was split into. */
    const oar_node *const *nodes;
    uint32_t node_count;
} oar_option;

/* The candidate's nodes in running order, which a block's own list need not be. */
static inline const oar_node *const *oar__ordered_nodes(const oar_option *option)
{
    return option->candidate.node_count > 1 ? option->nodes : option->candidate.nodes;
}

typedef OAR_LIST(oar_option) oar_options;

/* The request for one node, which `node` must go on pointing to. */
oar_request oar__request_for(const oar_node *const *node);

/* Appends the place's candidates to `options`, in `arena`. If it has none, this fails with
 * OAR_UNSUPPORTED and the message is its reason. */
oar_status oar__ask(const oar_listed_place *place, int32_t threads, oar_request request,
                    oar_arena *arena, oar_options *options);

/* oar_core.propose */
oar_status oar__propose(const oar_request *request, const oar_candidate *candidate);

#endif
