/* The phases of planning, and what they hand to each other.
 *
 * They run inside oar__build on the plan's graph, so one that fails does not return. */
#ifndef OAR_PLAN_PLANNER_H
#define OAR_PLAN_PLANNER_H

#include "plan/plan.h"

/* What becomes one compute step: a node, a fused block or a region. */
typedef struct oar_task {
    oar_options options;  /* of the best place that takes it; all cover the same nodes */
    oar_options blocks;   /* of that place or a better one, covering later nodes too */
    const char *declines; /* what the better places said */
    const oar_node *node; /* the first */
    size_t index;         /* in the running order */
    const oar_option *chosen;
} oar_task;

typedef struct oar_planner {
    const oar_plan_settings *settings;
    oar_plan *plan;
    oar_graph *graph;
    oar_workshop workshop;
    oar_arena scratch; /* dies when the planning ends */

    OAR_LIST(oar_task *) tasks; /* in running order */
    oar_task **task_of;         /* by node index */
    struct oar_routes **routes; /* by value index */
} oar_planner;

void *oar__scratch_array(oar_planner *planner, size_t count, size_t size)
    __attribute__((returns_nonnull));
#define OAR_SCRATCH(planner, type, count) ((type *)oar__scratch_array(planner, count, sizeof(type)))

/* Refuses unless an allocation succeeded. */
void oar__require_memory(oar_planner *planner, bool has_it);

/* Append to a list that is the planner's, or the plan's. */
#define OAR_PUSH(planner, list, ...)                                                               \
    oar__require_memory(planner, OAR_APPEND(&(planner)->scratch, list, __VA_ARGS__))
#define OAR_KEEP(planner, list, ...)                                                               \
    oar__require_memory(planner, OAR_APPEND(&(planner)->graph->arena, list, __VA_ARGS__))

/* Text that lives as long as the plan. */
const char *oar__plan_text(oar_planner *planner, const char *format, ...) OAR_PRINTF(2, 3);

/* Adds a place's candidates to `options`. If it has none, the message is its reason. */
bool oar__collect(oar_planner *planner, const oar_listed_place *place, oar_request request,
                  oar_options *options);

static inline oar_task *oar__task_of(const oar_planner *planner, const oar_node *node)
{
    return planner->task_of[oar__node(node)->index];
}

/* The phases, in their order. */
void oar__collect_offers(oar_planner *planner); /* one task for each node */
void oar__form_blocks(oar_planner *planner);
void oar__require_places(oar_planner *planner);
void oar__form_regions(oar_planner *planner);
void oar__choose_options(oar_planner *planner);
void oar__write_steps(oar_planner *planner);
void oar__lay_out_memory(oar_planner *planner);
void oar__prepare_steps(oar_planner *planner);

#endif
