/* Kernels that are timed alone meet other caches, and other clocks, than in a whole run. So the
 * solver's plan runs against the plans by priority, with each place first in turn. */
#include "base/clock.h"
#include "base/memory.h"
#include "base/shape.h"
#include "base/status.h"
#include "base/threads.h"
#include "plan/costs/turns.h"
#include "runtime/instance.h"

#include <math.h>
#include <string.h>

/* A plan whose kernels add up to so many times the best one's cannot win, and may take minutes.
 * One that is quick starts all the same. */
#define HOPELESS 4.0
#define QUICK_US 50e3

typedef struct runner {
    oar_stage *stage;          /* NULL if it does not start */
    const struct runner *twin; /* an earlier one with the same steps, which runs for both */
    oar_key steps;
    oar_instance *instance;
    oar_workspace workspace;
} runner;

typedef struct race {
    oar_stage_order order;
    oar_arena arena;
    runner *runners; /* by 1 + their favourite */
    size_t count;
    runner *starters[1 + OAR_MAX_PLACES]; /* those that have a stage */
    size_t starter_count;
    oar_queue *queues;
    oar_tensor *inputs, *outputs;
    oar_workspace output_blocks;
} race;

/* ---- The field ---- */

static oar_key hash_steps(const oar_plan *plan)
{
    oar_key key = {0};

    for (size_t i = 0; i < plan->steps.count; i++) {
        const oar_step *step = &plan->steps.items[i];
        const oar_timing work = oar__describe_work(&step->work);
        key = oar__hash_text(oar__hash_more(key, &work, sizeof work), step->report.place);
    }
    return key;
}

/* A draft tells whether the plan is worth preparing. */
static oar_status enter(race *r, runner *rival)
{
    oar_stage_order order = r->order;
    oar_stage *draft;

    order.job.favourite = (int32_t)(rival - r->runners) - 1;
    order.job.is_draft = true;
    OAR_TRY(oar__make_stage(order, &draft));

    const bool has_hope = draft->plan.predicted_us <
                          fmax(HOPELESS * r->runners[0].stage->plan.predicted_us, QUICK_US);
    rival->steps = hash_steps(&draft->plan);
    oar__drop_stage(draft);
    for (const runner *other = r->runners; other < rival; other++)
        if (other->stage && oar__same_key(other->steps, rival->steps))
            rival->twin = other;

    order.job.is_draft = false;
    return has_hope && !rival->twin ? oar__make_stage(order, &rival->stage) : OAR_OK;
}

static oar_status enter_rivals(race *r)
{
    const oar_places *places = &r->order.job.settings->places;

    r->runners[0].steps = hash_steps(&r->runners[0].stage->plan);
    for (size_t i = 0; i < places->list.count; i++) {
        const oar_listed_place *place = &places->list.items[i];
        const bool is_idle =
            place->is_implied ? !r->runners[0].stage->plan.graph.is_quantized : place->is_extra;

        if (!place->device || place->is_fallback || is_idle)
            continue;

        const oar_status status = enter(r, &r->runners[1 + place->rank]);
        if (status != OAR_UNSUPPORTED)
            OAR_TRY(status);
    }
    return OAR_OK;
}

/* ---- Running ---- */

static oar_tensor *make_rooms(race *r, const oar_value *const *values, size_t count)
{
    oar_tensor *rooms = OAR_NEW(&r->arena, oar_tensor, count);

    for (size_t i = 0; rooms && i < count; i++) {
        const oar_value *value = values[i];
        void *room = oar__arena_aligned(&r->arena, oar__tensor_bytes(value->dtype, &value->shape));
        if (!room)
            return NULL;
        rooms[i] = (oar_tensor){value->dtype, value->shape, room};
    }
    return rooms;
}

/* No plan writes an input on a device, so it is read where it lies. */
static oar_status make_ports(race *r, const oar_plan *plan)
{
    const oar_graph *graph = &plan->graph;

    r->inputs = make_rooms(r, graph->inputs.items, graph->inputs.count);
    r->outputs = make_rooms(r, graph->outputs.items, graph->outputs.count);
    if (!r->inputs || !r->outputs)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (plan->inputs[i]->form.device)
            r->inputs[i].data = r->order.trace.inputs[i].data;
    return oar__reserve_outputs(&r->output_blocks, plan, r->outputs);
}

/* Inputs on the host are copies, since a plan may reuse their memory. */
static oar_status run_lap(void *context, size_t starter, double *time_us)
{
    const race *r = context;
    const runner *one = r->starters[starter];
    const int32_t threads = r->order.job.settings->places.threads;

    for (size_t i = 0; i < one->stage->plan.graph.inputs.count; i++)
        if (oar_shape_count(&r->inputs[i].shape) && !one->stage->plan.inputs[i]->form.device)
            memcpy((void *)r->inputs[i].data, r->order.trace.inputs[i].data,
                   oar__tensor_bytes(r->inputs[i].dtype, &r->inputs[i].shape));

    const double start = oar__now_us();
    OAR_TRY(oar__instance_run(one->instance, r->queues, threads, r->inputs, r->outputs));
    *time_us = oar__now_us() - start;
    return OAR_OK;
}

static oar_status run_rounds(race *r, oar_verdict *verdict)
{
    double times_us[OAR_LENGTH(r->starters)];

    OAR_TRY(oar__take_turns(&(oar_contest){r->starter_count, run_lap, NULL, r}, times_us));
    for (size_t i = 0; i < r->starter_count; i++)
        verdict->times_us[r->starters[i] - r->runners] = (float)times_us[i];
    for (size_t i = 0; i < r->count; i++)
        if (r->runners[i].twin)
            verdict->times_us[i] = verdict->times_us[r->runners[i].twin - r->runners];
    return OAR_OK;
}

/* The verdict stays empty if another run has the team. */
static oar_status hold_race(race *r, oar_verdict *verdict)
{
    const int32_t team = r->order.job.settings->places.threads;

    OAR_TRY(enter_rivals(r));
    OAR_TRY(make_ports(r, &r->runners[0].stage->plan));
    for (runner *one = r->runners; one < r->runners + r->count; one++) {
        if (!one->stage)
            continue;
        OAR_TRY(oar__instance_create(one->stage, &r->queues, team, &one->instance));
        OAR_TRY(oar__instance_bind(one->instance, &one->workspace));
        r->starters[r->starter_count++] = one;
    }

    const oar_status status = oar__begin_run(team) == team ? run_rounds(r, verdict) : OAR_OK;
    oar__end_run();
    if (status == OAR_BAD_ARGUMENT) /* the inputs' fault, which the run itself will report */
        return OAR_OK;
    OAR_TRY(status);
    return oar__record_verdict(r->order.job.costs, &r->order.job.settings->places, verdict);
}

oar_status oar__race(oar_stage_order order, oar_stage **stage)
{
    race r = {.order = order, .count = 1 + OAR_MAX_PLACES};
    oar_verdict verdict = (*stage)->plan.verdict;

    r.runners = OAR_NEW(&r.arena, runner, r.count);
    if (!r.runners)
        return OAR_NO_MEMORY;
    r.runners[0].stage = *stage;

    const oar_status status = hold_race(&r, &verdict);
    if (status == OAR_OK) {
        *stage = r.runners[1 + oar__winner(&verdict)].stage;
        (*stage)->plan.verdict = verdict;
    }
    for (runner *one = r.runners; one < r.runners + r.count; one++) {
        oar__instance_destroy(one->instance);
        oar__workspace_clear(&one->workspace);
        if (one->stage != *stage)
            oar__drop_stage(one->stage);
    }
    oar__workspace_clear(&r.output_blocks);
    oar__destroy_queues(&r.queues);
    oar__drop_idle(order.job.store);
    oar__arena_clear(&r.arena);
    return status;
}
