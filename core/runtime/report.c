/* Describing a predictor's plan: its steps, what feeds each, and what else was on offer. */
#include "runtime/entry.h"
#include "runtime/predictor.h"

typedef OAR_LIST(size_t) position_list;

typedef struct reporter {
    oar_arena *arena;
    const oar_plan_settings *settings;
    OAR_LIST(const oar_step_report *) steps;
    OAR_LIST(const oar_contender *) contenders;

    const oar_plan *plan;      /* of the stage at hand */
    position_list *candidates; /* of its first problem, by op */
    oar_map makers;            /* from a copy to the report of the step that makes it */
} reporter;

/* ---- Alternatives ---- */

static oar_status list_candidates(reporter *r)
{
    const oar_problem *problem = r->plan->first.problem;

    r->candidates = OAR_NEW(r->arena, position_list, problem->op_count);
    if (!r->candidates)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < problem->candidate_count; i++)
        for (size_t j = 0; j < problem->candidates[i].op_count; j++)
            if (!OAR_APPEND(r->arena, r->candidates[problem->candidates[i].ops[j]], i))
                return OAR_NO_MEMORY;
    return OAR_OK;
}

static const char *why_not(const reporter *r, const oar_step *step,
                           const oar_problem_candidate *other)
{
    const oar_option *chosen = step->work.option;
    const bool is_by_priority =
        r->plan->policy == OAR_POLICY_PRIORITY || r->plan->favourite != OAR_NO_FAVOURITE;

    if (r->settings->place)
        return "the application chose another";
    if (is_by_priority && strcmp(other->place, chosen->place->name) != 0)
        return "its place has a lower priority";
    if (other->op_count != chosen->node_count ||
        other->ops[0] != oar__node(chosen->nodes[0])->index)
        return is_by_priority ? "a longer block goes first"
                              : "the plan is faster with these ops grouped otherwise";
    if (other->cost_us >= step->report.cost_us)
        return other->cost_us > step->report.cost_us ? "it is slower" : "it is no faster";
    return is_by_priority ? "it is faster, but needs more conversions"
                          : "it is faster, but its forms cost more than it gains";
}

static oar_alternative describe_candidate(reporter *r, const oar_step *step,
                                          const oar_problem_candidate *other)
{
    const oar_problem *problem = r->plan->first.problem;
    const oar_use *result = other->output_count ? other->outputs : NULL;
    const char *form =
        result ? problem->charts[problem->tensors[result->tensor].chart].forms[result->form].name
               : "nothing";

    return (oar_alternative){other->place,
                             oar__arena_text(r->arena, "%s to %s", other->kernel, form),
                             why_not(r, step, other), other->cost_us, other->is_measured};
}

/* Each option has its own copy of its name, which tells it from all others. */
static oar_status add_alternatives(reporter *r, const oar_step *step, oar_step_report *report)
{
    const oar_problem *problem = r->plan->first.problem;
    const size_t index = oar__node(step->work.option->nodes[0])->index;
    const oar_problem_op *op = &problem->ops[index];
    const size_t most = r->candidates[index].count + op->decline_count;
    oar_alternative *items = OAR_NEW(r->arena, oar_alternative, most);
    const oar_alternative **list = OAR_NEW(r->arena, const oar_alternative *, most);
    size_t count = 0;

    if (!items || !list)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < r->candidates[index].count; i++) {
        const oar_problem_candidate *other = &problem->candidates[r->candidates[index].items[i]];
        if (other->kernel == step->work.option->candidate.name)
            continue;
        items[count] = describe_candidate(r, step, other);
        if (!items[count++].kernel)
            return OAR_NO_MEMORY;
    }
    for (size_t i = 0; i < op->decline_count; i++)
        items[count++] =
            (oar_alternative){.place = op->declines[i].place, .reason = op->declines[i].reason};
    for (size_t i = 0; i < count; i++)
        list[i] = &items[i];
    report->alternatives = list;
    report->alternative_count = count;
    return OAR_OK;
}

/* ---- Steps ---- */

static oar_key key_of(const oar_copy *copy)
{
    const uintptr_t address = (uintptr_t)copy;
    return oar__hash(&address, sizeof address);
}

static oar_status note_maker(reporter *r, const oar_copy *copy, size_t *step)
{
    return !copy || !step || oar__map_put(r->arena, &r->makers, key_of(copy), step) ? OAR_OK
                                                                                    : OAR_NO_MEMORY;
}

static oar_status add_sources(reporter *r, const oar_step *step, oar_step_report *report)
{
    size_t *sources = OAR_NEW(r->arena, size_t, step->input_count);
    size_t *position = oar__arena_copy(r->arena, &r->steps.count, sizeof *position);

    if (!sources || !position)
        return OAR_NO_MEMORY;
    report->sources = sources;
    for (uint32_t i = 0; i < step->input_count; i++) {
        const size_t *maker = oar__map_find(&r->makers, key_of(step->inputs[i]));
        if (maker)
            sources[report->source_count++] = *maker;
    }
    for (uint32_t i = 0; i < step->output_count; i++)
        OAR_TRY(note_maker(r, step->outputs[i], position));
    return OAR_OK;
}

static oar_status add_steps(reporter *r, size_t depth)
{
    OAR_TRY(list_candidates(r));
    for (size_t i = 0; i < r->plan->steps.count; i++) {
        const oar_step *step = &r->plan->steps.items[i];
        oar_step_report *report = oar__arena_copy(r->arena, &step->report, sizeof *report);

        if (!report)
            return OAR_NO_MEMORY;
        report->stage = depth;
        OAR_TRY(add_sources(r, step, report));
        if (report->node_count)
            OAR_TRY(add_alternatives(r, step, report));
        if (!OAR_APPEND(r->arena, r->steps, report))
            return OAR_NO_MEMORY;
    }
    return OAR_OK;
}

static const char *name_of(const oar_places *places, int32_t favourite)
{
    return favourite == OAR_NO_FAVOURITE ? "cost" : places->list.items[favourite].name;
}

static oar_status add_contenders(reporter *r, size_t depth)
{
    const int32_t count = (int32_t)r->settings->places.list.count;

    for (int32_t favourite = OAR_NO_FAVOURITE; favourite < count; favourite++) {
        const oar_contender contender = {name_of(&r->settings->places, favourite), depth,
                                         r->plan->verdict.times_us[1 + favourite] / 1e3,
                                         favourite == r->plan->favourite};
        if (!contender.measured_ms)
            continue;

        const oar_contender *copy = oar__arena_copy(r->arena, &contender, sizeof contender);
        if (!copy || !OAR_APPEND(r->arena, r->contenders, copy))
            return OAR_NO_MEMORY;
    }
    return OAR_OK;
}

/* ---- The whole ---- */

/* The stages take turns in one working memory. */
static void cover(oar_memory_report *all, const oar_memory_report *stage)
{
    all->bytes = OAR_MAX(all->bytes, stage->bytes);
    all->largest_live_set = OAR_MAX(all->largest_live_set, stage->largest_live_set);
}

static oar_status add_stage(reporter *r, const oar_stage *stage, oar_plan_report *report)
{
    const oar_plan *plan = r->plan = &stage->plan;

    for (size_t i = 0; stage->previous && i < plan->graph.inputs.count; i++)
        OAR_TRY(note_maker(r, plan->inputs[i],
                           oar__map_find(&r->makers, key_of(stage->previous->plan.outputs[i]))));
    cover(&report->buffers, &plan->buffers);
    cover(&report->images, &plan->images);
    report->predicted_ms += plan->predicted_us / 1e3;
    report->solve_ms += plan->solve_us / 1e3;
    report->is_optimal &= plan->first.is_optimal;
    OAR_TRY(add_steps(r, stage->depth));
    return add_contenders(r, stage->depth);
}

static oar_status write_report(oar_predictor *predictor, oar_plan_report *report)
{
    reporter r = {.arena = &predictor->report, .settings = &predictor->family->settings};
    oar_tensor_info *outputs = OAR_NEW(r.arena, oar_tensor_info, predictor->outputs.count);

    if (!outputs)
        return OAR_NO_MEMORY;
    *report = (oar_plan_report){.outputs = outputs,
                                .output_count = predictor->outputs.count,
                                .policy = r.settings->policy,
                                .is_optimal = true};
    for (size_t depth = 0; depth <= predictor->executor.last; depth++)
        OAR_TRY(add_stage(&r, oar__current_stage(&predictor->executor, depth), report));
    for (size_t i = 0; i < predictor->outputs.count; i++) {
        const oar_value *value = r.plan->graph.outputs.items[i];
        outputs[i] = (oar_tensor_info){.name = predictor->family->output_names[i],
                                       .dtype = value->dtype,
                                       .shape = value->shape};
    }
    report->steps = r.steps.items;
    report->step_count = r.steps.count;
    report->contenders = r.contenders.items;
    report->contender_count = r.contenders.count;
    return OAR_OK;
}

oar_status oar_predictor_plan(oar_predictor *predictor, const oar_plan_report **report)
{
    OAR_REQUIRE_ARGUMENT(report);
    *report = NULL;
    OAR_ENTER_PREDICTOR(predictor);
    OAR_CANCELLABLE(&predictor->cancel);
    OAR_TRY(oar__begin_report(predictor));

    oar_plan_report *made = OAR_NEW(&predictor->report, oar_plan_report, 1);
    OAR_TRY(made ? write_report(predictor, made) : OAR_NO_MEMORY);
    *report = made;
    return OAR_OK;
}
