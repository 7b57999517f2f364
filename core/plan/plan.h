/* A plan: the steps that run a graph, their kernels, and where each tensor lies.
 * Once made it never changes, so any number of predictors can run it at once. */
#ifndef OAR_PLAN_PLAN_H
#define OAR_PLAN_PLAN_H

#include "backend/kernel.h"
#include "backend/storage.h"
#include "plan/costs/prices.h"
#include "plan/costs/verdict.h"
#include "plan/directions.h"
#include "plan/problem/problem.h"

/* A piece of memory that whoever runs the plan supplies. */
typedef struct oar_area {
    oar_device *device; /* NULL for host memory */
    oar_storage storage;
} oar_area;

/* A value in one form, or a kernel's scratch. */
typedef struct oar_copy {
    const oar_value *value; /* NULL for scratch */
    oar_full_form form;
    oar_storage storage;
    struct oar_copy *next;     /* the value's next form; the first is the one that it is made in */
    const struct oar_hop *hop; /* the last conversion on the way here */

    /* Only a copy that is its own `owner` has a location. A view, or a result written in place,
     * lies where its owner does, and a part of a slice or a concat `inset` bytes into that. */
    struct oar_copy *owner;
    uint64_t inset;
    bool houses_parts; /* those of a concat are written straight into it */
    void *constant;    /* a constant's block; else it is in an area */
    size_t area;
    uint64_t offset;
    size_t first_step, last_step; /* the owner's life */
} oar_copy;

typedef struct oar_step {
    oar_work work;
    void *kernel;
    bool is_prepared;
    bool touches_host;
    bool is_in_place;             /* a slice or a concat whose data is where it should be already */
    oar_copy **inputs, **outputs; /* NULL where an operand is absent */
    uint32_t input_count, output_count;
    oar_copy *scratch;
    oar_step_report report;
} oar_step;

typedef struct oar_plan {
    oar_graph graph; /* its arena holds the rest */
    oar_holdings holdings;
    OAR_LIST(oar_step) steps;
    OAR_LIST(oar_copy *) copies;

    /* One area for each input, then one for each output, then the working memory. An output that
     * does not lie in its own area, such as an input passed through, is copied there at the end. */
    OAR_LIST(oar_area) areas;
    oar_copy **inputs, **outputs;
    oar_reuse reuse; /* a stage keeps its inputs, which a later one may read */
    oar_memory_report buffers, images;

    oar_policy policy;
    oar_placement first;     /* the problem that the policy saw, and its own answer */
    oar_placement placement; /* what the steps do; a region or a race may have changed that */
    double predicted_us, solve_us;
    oar_verdict verdict;
    int32_t favourite; /* see oar_plan_job */
    bool has_measured; /* all that was to be timed has been, in this planning */
    bool lacked_team;  /* something could not be timed, since another run had the threads */
} oar_plan;

typedef struct oar_plan_settings {
    oar_places places;
    uint32_t disabled_passes;
    oar_reuse reuse;
    oar_policy policy; /* priority or cost */
    oar_directions directions;
    oar_measuring_fn *on_measuring;
    bool has_stopped_measuring; /* `on_measuring` may set it; the rest is then estimated */
    oar_placement_fn *place;
    void *context;
} oar_plan_settings;

/* Which of a model's inputs and outputs lie in buffers that the application has on a device. */
typedef struct oar_loans {
    oar_device *device;
    bool *inputs, *outputs;
    size_t input_count, output_count;
    oar_key key; /* of the flags; all zeros if none is set */
} oar_loans;

/* Adds a model's inputs, nodes and outputs to an empty graph. */
typedef oar_status oar_lower_fn(oar_graph *graph, void *context);

typedef struct oar_plan_job {
    const oar_plan_settings *settings; /* outlives the plan */
    oar_store *store;
    oar_costs *costs;
    oar_lower_fn *lower;
    void *context;
    size_t depth;    /* of the stage */
    oar_loans loans; /* the flags need last only while the plan is made */

    oar_measuring measuring; /* never the default */
    double measuring_ends;   /* by oar__now_us */
    /* Under the cost policy, a rank of places makes this the plan by priority with that rank first.
     * OAR_BY_VERDICT stands for whichever plan won an earlier race. */
    int32_t favourite;
    bool is_draft;    /* it ends with the steps, and cannot run */
    bool times_steps; /* and then their costs are timed, but not kept */
} oar_plan_job;

/* Fills `plan`, which the caller must clear even if this fails. Both use the store, so the caller
 * holds its lock. */
oar_status oar__make_plan(const oar_plan_job *job, oar_plan *plan);
void oar__plan_clear(oar_plan *plan);

static inline size_t oar__port_count(const oar_plan *plan)
{
    return plan->graph.inputs.count + plan->graph.outputs.count;
}

static inline oar_copy *oar__owner(const oar_copy *copy)
{
    return copy->owner->owner->owner; /* a view, of a result in place, that a concat houses */
}

static inline uint64_t oar__inset(const oar_copy *copy)
{
    return copy->inset + copy->owner->inset + copy->owner->owner->inset;
}

static inline bool oar__is_constant(const oar_copy *copy)
{
    return copy->value && copy->value->is_constant;
}

static inline bool oar__is_view(const oar_step *step)
{
    return oar__is_free(&step->work) || step->is_in_place;
}

#endif
