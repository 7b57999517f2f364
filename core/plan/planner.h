/* The phases of planning, and what they hand to each other.
 *
 * They run inside oar__build on the plan's graph, so one that fails does not return. */
#ifndef OAR_PLAN_PLANNER_H
#define OAR_PLAN_PLANNER_H

#include "base/memory.h"
#include "plan/plan.h"
#include "plan/problem/trees.h"

/* Makes the number of conversions come before their time: no kernel takes this long. */
#define OAR_PRIORITY_PENALTY_US 1e8

/* Where a pin or a given plan sends a node. */
typedef struct oar_direction {
    oar_place_set places; /* 0: nowhere in particular */
    const char *reason;
    bool is_firm; /* else, if they decline, the node is placed as any other */
    bool is_pin;
} oar_direction;

typedef OAR_LIST(oar_decline) oar_declines;

/* A node and its offers; later, what becomes one compute step: a node, a block or a region. */
typedef struct oar_task {
    const oar_node *node; /* the first */
    oar_options options;  /* all cover the same nodes */
    oar_options blocks;   /* these cover later nodes too */
    oar_declines declines;
    oar_direction direction;
    size_t index; /* in the running order */
    const oar_option *chosen;
} oar_task;

typedef struct oar_planner {
    const oar_plan_job *job;
    oar_plan *plan;
    oar_graph *graph;
    oar_workshop workshop;
    oar_arena scratch; /* dies when the planning ends */

    oar_map ids;
    oar_key graph_key; /* the nodes, and all their shapes */
    oar_key_text graph_hash;
    oar_key model_key; /* the products and their weights' shapes, which no input size changes */
    bool measures;
    bool *is_waived; /* by step of the given plan: it need not hold as it is written */
    oar_queue *trial_queues;
    oar_room crowd; /* see oar__crowd_caches */

    OAR_LIST(oar_task *) tasks; /* in running order */
    oar_task **offers;          /* by node index, the task that it started as */
    oar_task **task_of;         /* and the one that it is a part of now */

    OAR_LIST(struct oar_charted *) charts;
    oar_map charts_by_type;
    oar_forest forest;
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
                  oar_arena *arena, oar_options *options);
const char *oar__declines_text(oar_planner *planner, const oar_task *task);

oar_price oar__price(oar_planner *planner, const oar_work *work);

static inline oar_task *oar__task_of(const oar_planner *planner, const oar_node *node)
{
    return planner->task_of[oar__node(node)->index];
}

static inline bool oar__is_among(const oar_planner *planner, oar_place_set places,
                                 const oar_listed_place *place)
{
    return places >> (place - planner->job->settings->places.list.items) & 1;
}

/* The form of an input or an output. */
static inline oar_full_form oar__port_form(const oar_planner *planner, const oar_value *value,
                                           bool is_on_device)
{
    return (oar_full_form){is_on_device ? planner->job->loans.device : NULL, value->dtype,
                           OAR_LAYOUT_NCHW};
}

/* Stages hand each other host memory, and an empty tensor needs none. */
static inline bool oar__ends_on_device(const oar_planner *planner, size_t output)
{
    const oar_loans *loans = &planner->job->loans;

    return !planner->graph->question && output < loans->output_count && loans->outputs[output] &&
           oar_shape_count(&planner->graph->outputs.items[output]->shape);
}

/* Whether an option rounds nothing that the model has not: all that an implied place may do. */
bool oar__is_lossless(const oar_option *option);

void oar__name_node(oar_planner *planner, const oar_node *node, const char *name);
bool oar__is_id(const oar_planner *planner, const char *text);

/* The name for a part of a product whose epilogue is peeled to `depth`. */
const char *oar__part_id(oar_planner *planner, const oar_node *product, int depth, size_t part);

/* A pin goes before the given plan. */
oar_direction oar__direct(oar_planner *planner, const oar_node *node);
oar_direction oar__direct_part(oar_planner *planner, const oar_node *part, const oar_task *whole);

/* The depth at which the given plan has a product split, or 0. */
int oar__given_split(oar_planner *planner, const oar_node *product);

/* If the planner measures, times the options and the charts' conversions that are not in the cost
 * tables. Returns whether there were any. */
bool oar__time_options(oar_planner *planner, const oar_option *const *options, size_t count);

/* The phases, in their order. */
void oar__name_nodes(oar_planner *planner);
void oar__take_up_plan(oar_planner *planner); /* the given one, with its quantization */
void oar__recall_measuring(oar_planner *planner);
void oar__collect_offers(oar_planner *planner); /* one task for each node */
void oar__check_blocks(oar_planner *planner);
void oar__follow_directions(oar_planner *planner);
void oar__require_places(oar_planner *planner);
void oar__choose_options(oar_planner *planner);
void oar__keep_chosen(oar_planner *planner); /* either of these makes one task of each block */
void oar__keep_best_ranked(oar_planner *planner);
bool oar__form_regions(oar_planner *planner); /* returns whether there are any */
void oar__record_measuring(oar_planner *planner);
void oar__write_steps(oar_planner *planner);
void oar__time_steps(oar_planner *planner);
void oar__lay_out_memory(oar_planner *planner);
void oar__prepare_steps(oar_planner *planner);

#endif
