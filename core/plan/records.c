/* What the cost tables remember of whole models: that one has been measured, and which plan won. */
#include "plan/planner.h"

/* An implied place has no part in the plan of a float model. */
static bool takes_part(const oar_planner *planner, size_t index)
{
    return !planner->job->settings->places.list.items[index].is_implied ||
           planner->graph->is_quantized;
}

static oar_key with_settings(oar_key key, const oar_planner *planner)
{
    const oar_plan_job *job = planner->job;
    const oar_plan_settings *settings = job->settings;
    const uint64_t numbers[] = {job->depth, settings->places.is_strict, (uint64_t)settings->policy};

    key = oar__hash_more(key, numbers, sizeof numbers);
    for (size_t i = 0; i < settings->places.list.count; i++) {
        const oar_listed_place *place = &settings->places.list.items[i];
        if (!takes_part(planner, i))
            continue;
        key = oar__hash_text(key, place->device ? place->name : "");
        if (place->device)
            key = oar__hash_options(key, place->device->backend);
        key = oar__hash_text(key, place->is_extra ? "extra" : place->is_fallback ? "fallback" : "");
    }
    for (size_t i = 0; i < settings->directions.pin_count; i++) {
        const oar_pin *pin = &settings->directions.pins[i].pin;
        key = oar__hash_text(oar__hash_text(key, pin->name ? pin->name : ""),
                             pin->type ? pin->type : "");
        key = oar__hash_text(key, pin->place);
    }
    return key;
}

/* The table of a place, or NULL if that has no device. */
static oar_cost_table *table_at(oar_planner *planner, size_t index)
{
    const oar_device *device = planner->job->settings->places.list.items[index].device;
    oar_cost_table *table = device ? oar__cost_table(planner->job->costs, device) : NULL;

    oar__require_memory(planner, table || !device);
    return table;
}

/* Each table has the mark, so that one which is lost is measured again. */
static bool is_marked(oar_planner *planner)
{
    const oar_key topic = with_settings(planner->model_key, planner);

    for (size_t i = 0; i < planner->job->settings->places.list.count; i++)
        if (table_at(planner, i) && !oar__noted(table_at(planner, i), topic, 0))
            return false;
    return true;
}

/* A new driver or build of any place voids a verdict. */
static oar_key verdict_topic(oar_planner *planner)
{
    const oar_plan_job *job = planner->job;
    oar_key topic = oar__hash_more(with_settings(planner->graph_key, planner), &job->loans.key,
                                   sizeof(oar_key));

    for (size_t i = 0; i < job->settings->places.list.count; i++)
        if (takes_part(planner, i) && table_at(planner, i))
            topic = oar__hash_more(topic, &table_at(planner, i)->key, sizeof(oar_key));
    return topic;
}

void oar__recall_measuring(oar_planner *planner)
{
    const oar_plan_job *job = planner->job;
    oar_plan *plan = planner->plan;

    planner->measures = job->measuring == OAR_MEASURE_EACH_SHAPE ||
                        (job->measuring == OAR_MEASURE_ONCE && !is_marked(planner));
    plan->verdict.topic = verdict_topic(planner);
    plan->favourite = job->favourite;
    if (job->favourite != OAR_BY_VERDICT)
        return;
    oar__require(planner->graph,
                 oar__recall_verdict(job->costs, &job->settings->places, &plan->verdict));
    plan->favourite = oar__winner(&plan->verdict);
}

void oar__record_measuring(oar_planner *planner)
{
    const oar_key topic = with_settings(planner->model_key, planner);

    planner->plan->has_measured = planner->measures;
    for (size_t i = 0; planner->measures && i < planner->job->settings->places.list.count; i++)
        if (table_at(planner, i) && !oar__noted(table_at(planner, i), topic, 0))
            oar__require(planner->graph, oar__note(table_at(planner, i), topic, 0, 1));
    oar__require(planner->graph, oar__save_costs(planner->job->costs));
}
