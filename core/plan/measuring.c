/* Times what the cost tables lack, until the time for that is up. */
#include "base/clock.h"
#include "plan/charts.h"
#include "plan/trial.h"

#include <math.h>

/* Other work on the machine slows a kernel for longer than its trial lasts. So each is tried again
 * after all the others, unless it is slow, and the lesser time counts. */
#define PASSES 2
#define SLOW_US 50e3

typedef struct agenda {
    oar_planner *planner;
    OAR_LIST(oar_work) items;
    oar_map seen;
} agenda;

static oar_cost_table *table_for(oar_planner *planner, const oar_work *work)
{
    oar_cost_table *table = oar__cost_table(planner->job->costs, work->place->device);

    oar__require_memory(planner, table);
    return table;
}

static void add_if_new(agenda *a, oar_work work)
{
    oar_planner *planner = a->planner;
    oar_cost_table *table = table_for(planner, &work);
    const oar_timing timing = oar__describe_work(&work);
    const oar_key key = oar__hash_more(table->key, &timing, sizeof timing);

    if (oar__is_free(&work) || oar__find_timing(table, &timing) || oar__map_find(&a->seen, key))
        return;
    oar__require_memory(planner, oar__map_put(&planner->scratch, &a->seen, key, table));
    OAR_PUSH(planner, a->items, work);
}

static void report_progress(const agenda *a, size_t trials)
{
    const oar_plan_settings *settings = a->planner->job->settings;

    if (settings->on_measuring && trials % PASSES == 0)
        settings->on_measuring(settings->context, trials / PASSES, a->items.count);
}

static void time_item(oar_planner *planner, const oar_work *work)
{
    oar_cost_table *table = table_for(planner, work);
    oar_timing timing = oar__describe_work(work);
    const oar_timing *earlier = oar__find_timing(table, &timing);
    const float best_us = earlier ? earlier->time_us : INFINITY;

    if (earlier && best_us > SLOW_US)
        return;
    timing.time_us = (float)oar__time_work(planner, work);
    if (timing.time_us > 0 && timing.time_us < best_us)
        oar__require(planner->graph, oar__add_timing(table, timing));
}

static bool may_go_on(const oar_plan_job *job)
{
    return !job->settings->has_stopped_measuring && oar__now_us() < job->measuring_ends;
}

/* An op's options are timed in a row, so that a drift in the machine's speed favours none. */
bool oar__time_options(oar_planner *planner, const oar_option *const *options, size_t count)
{
    agenda a = {.planner = planner};
    size_t done = 0;

    if (!planner->measures)
        return false;
    for (size_t i = 0; i < count; i++)
        add_if_new(&a, (oar_work){.place = options[i]->place, .option = options[i]});
    for (size_t i = 0; i < planner->charts.count; i++)
        for (size_t j = 0; planner->charts.items[i]->is_in_problem &&
                           j < planner->charts.items[i]->conversions.count;
             j++)
            add_if_new(&a, planner->charts.items[i]->conversions.items[j]);
    if (!a.items.count)
        return false;

    for (; done < PASSES * a.items.count && may_go_on(planner->job); done++) {
        report_progress(&a, done);
        time_item(planner, &a.items.items[done % a.items.count]);
    }
    report_progress(&a, PASSES * a.items.count);
    planner->measures = done >= a.items.count && !planner->plan->lacked_team;
    oar__price_charts(planner);
    return true;
}

void oar__time_steps(oar_planner *planner)
{
    for (size_t i = 0; i < planner->plan->steps.count; i++) {
        oar_step *step = &planner->plan->steps.items[i];
        if (!oar__is_view(step))
            step->report.cost_us = oar__time_work(planner, &step->work);
    }
}
