#include "plan/plan.h"

#include "base/cancel.h"
#include "base/status.h"
#include "graph/constants.h"
#include "passes/passes.h"
#include "plan/planner.h"

void oar__require_memory(oar_planner *planner, bool has_it)
{
    oar__require(planner->graph, has_it ? OAR_OK : OAR_NO_MEMORY);
}

void *oar__scratch_array(oar_planner *planner, size_t count, size_t size)
{
    void *array = oar__arena_array(&planner->scratch, count, size);
    if (!array)
        oar__refuse(planner->graph, OAR_NO_MEMORY, "%s", oar__message());
    return array;
}

const char *oar__plan_text(oar_planner *planner, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const char *text = oar__arena_text_v(&planner->graph->arena, format, values);
    va_end(values);
    oar__require_memory(planner, text);
    return text;
}

bool oar__collect(oar_planner *planner, const oar_listed_place *place, oar_request request,
                  oar_arena *arena, oar_options *options)
{
    oar__require(planner->graph, oar__check_cancel());

    const oar_status status =
        oar__ask(place, planner->job->settings->places.threads, request, arena, options);

    if (status != OAR_UNSUPPORTED)
        oar__require(planner->graph, status);
    return status == OAR_OK;
}

oar_price oar__price(oar_planner *planner, const oar_work *work)
{
    oar_price price;

    oar__require(planner->graph, oar__find_price(planner->job->costs, work, &price));
    return price;
}

/* A plan by priority is the cheapest among the best-ranked options, with conversions so dear that
 * their number comes first. */
static void place_nodes(oar_planner *planner)
{
    const oar_plan *plan = planner->plan;
    const bool is_by_cost = plan->policy == OAR_POLICY_COST && plan->favourite == OAR_NO_FAVOURITE;

    oar__require_places(planner);
    if (plan->policy == OAR_POLICY_COST)
        oar__choose_options(planner);
    if (is_by_cost) {
        oar__keep_chosen(planner);
    } else {
        planner->forest =
            (oar_forest){.arena = &planner->scratch, .penalty_us = OAR_PRIORITY_PENALTY_US};
        oar__keep_best_ranked(planner);
        oar__require_places(planner);
    }
    if (oar__form_regions(planner) || !is_by_cost)
        oar__choose_options(planner);
}

static void mark_ports(const oar_planner *planner)
{
    const oar_graph *graph = planner->graph;
    const oar_loans *loans = &planner->job->loans;

    for (size_t i = 0; !planner->job->depth && i < loans->input_count; i++)
        oar__value(graph->inputs.items[i])->starts_on_device = loans->inputs[i];
    for (size_t i = 0; i < graph->outputs.count; i++) {
        oar_value_record *output = oar__value(graph->outputs.items[i]);

        if (oar__ends_on_device(planner, i))
            output->ends_on_device = true;
        else
            output->ends_on_host = true;
    }
}

static void plan_graph(oar_graph *graph, void *context)
{
    oar_planner *planner = context;

    oar__run_passes(graph, planner->job->settings->disabled_passes);
    mark_ports(planner);
    oar__name_nodes(planner);
    oar__take_up_plan(planner);
    oar__recall_measuring(planner);
    oar__collect_offers(planner);
    oar__check_blocks(planner);
    oar__follow_directions(planner);
    place_nodes(planner);
    oar__record_measuring(planner);
    oar__write_steps(planner);
    if (planner->job->times_steps)
        oar__time_steps(planner);
    if (planner->job->is_draft)
        return;
    oar__lay_out_memory(planner);
    oar__prepare_steps(planner);
}

oar_status oar__make_plan(const oar_plan_job *job, oar_plan *plan)
{
    const oar_plan_settings *settings = job->settings;
    oar_planner planner = {
        .job = job,
        .plan = plan,
        .graph = &plan->graph,
        .workshop = {&settings->places, &plan->graph, &plan->holdings, NULL},
        .forest.arena = &planner.scratch,
    };

    *plan = (oar_plan){
        .graph = {.evaluate = oar__evaluate, .evaluate_context = &planner.workshop},
        .holdings = {.store = job->store},
        .policy = settings->policy,
    };

    oar_status status = job->lower(&plan->graph, job->context);
    plan->reuse = plan->graph.is_stage && settings->reuse == OAR_REUSE_ALL ? OAR_REUSE_KEEP_INPUTS
                                                                           : settings->reuse;
    if (status == OAR_OK)
        status = oar__build(&plan->graph, plan_graph, &planner);

    plan->graph.evaluate_context = NULL;
    oar__drop_bulk(&plan->graph);
    oar__destroy_queues(&planner.workshop.queues);
    oar__destroy_queues(&planner.trial_queues);
    oar__arena_clear(&planner.scratch);
    return status;
}

void oar__plan_clear(oar_plan *plan)
{
    for (size_t i = 0; i < plan->steps.count; i++)
        if (plan->steps.items[i].is_prepared)
            oar__release(plan->steps.items[i].work.option, plan->steps.items[i].kernel);
    oar__release_holdings(&plan->holdings);
    oar__graph_clear(&plan->graph);
}
