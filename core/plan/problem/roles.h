/* The choices that the solver has for each op: the parts that it may play in a candidate. */
#ifndef OAR_PLAN_PROBLEM_ROLES_H
#define OAR_PLAN_PROBLEM_ROLES_H

#include "base/arena.h"

#include <oarlock/placement.h>

typedef OAR_LIST(oar_use) oar_uses;

/* A candidate is a chain of roles, one for each of its ops. The first stands for the candidate, and
 * bears its cost. The others are shared by all the blocks that go on alike from there. */
typedef struct oar_role {
    size_t op, choice;  /* its position among the roles of its op */
    size_t previous_op; /* OAR_NO_OP in a first role */
    const struct oar_role *next;
    const oar_problem_candidate *candidate; /* the first of the cheapest that have this role */
    oar_uses reads, writes; /* this op's share of the candidate's inputs and outputs */
} oar_role;

typedef OAR_LIST(oar_role *) oar_role_list;

/* Fills an empty list for each op. Fails if one stays empty. */
oar_status oar__list_roles(const oar_problem *problem, oar_arena *arena, oar_role_list *roles);

#endif
