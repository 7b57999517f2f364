#include "plan/plan.h"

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
                  oar_options *options)
{
    const oar_status status = oar__ask(place, planner->settings->places.threads, request,
                                       &planner->graph->arena, options);
    if (status != OAR_UNSUPPORTED)
        oar__require(planner->graph, status);
    return status == OAR_OK;
}

static void plan_graph(oar_graph *graph, void *context)
{
    oar_planner *planner = context;

    oar__run_passes(graph, planner->settings->disabled_passes);
    oar__collect_offers(planner);
    oar__form_blocks(planner);
    oar__require_places(planner);
    oar__form_regions(planner);
    oar__choose_options(planner);
    oar__write_steps(planner);
    oar__lay_out_memory(planner);
    oar__prepare_steps(planner);
}

oar_status oar__make_plan(const oar_plan_settings *settings, oar_store *store, oar_lower_fn *lower,
                          void *context, oar_plan *plan)
{
    oar_planner planner = {
        .settings = settings,
        .plan = plan,
        .graph = &plan->graph,
        .workshop = {&settings->places, &plan->graph, &plan->holdings, NULL},
    };

    *plan = (oar_plan){
        .graph = {.evaluate = oar__evaluate, .evaluate_context = &planner.workshop},
        .holdings = {.store = store},
    };

    oar_status status = lower(&plan->graph, context);
    plan->reuse = plan->graph.is_stage && settings->reuse == OAR_REUSE_ALL ? OAR_REUSE_KEEP_INPUTS
                                                                           : settings->reuse;
    if (status == OAR_OK)
        status = oar__build(&plan->graph, plan_graph, &planner);

    plan->graph.evaluate_context = NULL;
    oar__drop_bulk(&plan->graph);
    oar__destroy_queues(&planner.workshop.queues);
    oar__arena_clear(&planner.scratch);
    return status;
}

void oar__plan_clear(oar_plan *plan)
{
    for (size_t i = 0; i < plan->steps.count; i++)
        if (plan->steps.items[i].is_prepared)
            oar__release(plan->steps.items[i].option, plan->steps.items[i].kernel);
    oar__release_holdings(&plan->holdings);
    oar__graph_clear(&plan->graph);
}
