/* The public functions for choosing hardware: a place's rates, and a model's time on each place. */
#include "base/threads.h"
#include "plan/rates.h"
#include "runtime/entry.h"
#include "runtime/predictor.h"

#include <stdlib.h>

static oar_status measure(oar_runtime *runtime, const char *text, oar_costs *costs,
                          oar_rates *rates)
{
    oar_places places = {0};

    if (strchr(text, ',') || strcmp(text, "auto") == 0)
        return oar__fail(OAR_BAD_PLACE, "'%s' is not one place", text);
    OAR_TRY(oar__resolve_places(runtime, text, &costs->arena, &places));
    return oar__measure_rates(costs, &places.list.items[0], rates);
}

oar_status oar_runtime_measure(oar_runtime *runtime, const char *place, int32_t threads,
                               oar_rates *rates)
{
    oar_costs costs = {0};

    OAR_REQUIRE_ARGUMENT(runtime);
    OAR_REQUIRE_ARGUMENT(place);
    OAR_REQUIRE_ARGUMENT(rates);
    OAR_ENTER();
    OAR_TRY(oar__choose_threads(threads, &costs.threads));

    const oar_status status = measure(runtime, place, &costs, rates);
    oar__arena_clear(&costs.arena);
    return status;
}

/* ---- Forecasts ---- */

typedef OAR_LIST(const oar_forecast *) forecast_list;

static bool is_left_to_host(const oar_step *step)
{
    return step->report.node_count && step->work.place->is_fallback &&
           step->work.place->device->plugin->role == OAR_ROLE_REFERENCE;
}

static void add_steps(const oar_plan *plan, oar_forecast *forecast)
{
    for (size_t i = 0; i < plan->steps.count; i++) {
        const oar_step *step = &plan->steps.items[i];
        const double time_ms = step->report.cost_us / 1e3;

        forecast->predicted_ms += time_ms;
        forecast->measured_share += step->report.is_measured ? time_ms : 0;
        forecast->host_share += is_left_to_host(step) ? time_ms : 0;
    }
}

/* Drafts each stage as the predictor last met it, with this one place. */
static oar_status draft_stages(oar_predictor *predictor, oar_forecast *forecast)
{
    oar_family *family = predictor->family;
    oar_plan_settings settings = family->settings;

    settings.places = (oar_places){.threads = settings.places.threads};
    settings.policy = OAR_POLICY_COST;
    settings.directions = (oar_directions){0};
    settings.place = NULL;
    OAR_TRY(oar__resolve_places(family->runtime, forecast->place, &predictor->report,
                                &settings.places));
    if (family->learns_rates)
        OAR_TRY(oar__learn_rates(&family->costs, &settings.places));

    const double measuring_ends = oar__measuring_ends(family);
    for (size_t depth = 0; depth <= predictor->executor.last; depth++) {
        oar_stage_order order = oar__order_stage(
            family, oar__current_stage(&predictor->executor, depth)->previous,
            oar__stage_inputs(&predictor->executor, depth, predictor->inputs.tensors));
        oar_stage *draft;

        order.job.settings = &settings;
        order.job.measuring_ends = measuring_ends;
        order.job.is_draft = true;
        order.trace.is_on_device = predictor->executor.loans.inputs;
        OAR_TRY(oar__make_stage(order, &draft));
        add_steps(&draft->plan, forecast);
        oar__drop_stage(draft);
    }
    return OAR_OK;
}

static oar_status add_forecast(oar_predictor *predictor, const char *place, const char *device,
                               forecast_list *list)
{
    oar_forecast *forecast = OAR_NEW(&predictor->report, oar_forecast, 1);

    if (!forecast || !OAR_APPEND(&predictor->report, *list, forecast))
        return OAR_NO_MEMORY;
    *forecast = (oar_forecast){.place = place, .device = device};

    pthread_mutex_lock(&predictor->family->lock);
    const oar_status status = draft_stages(predictor, forecast);
    pthread_mutex_unlock(&predictor->family->lock);

    if (status == OAR_NO_MEMORY || status == OAR_CANCELLED)
        return status;
    if (status != OAR_OK) {
        *forecast = (oar_forecast){
            place, device, oar__arena_text(&predictor->report, "%s", oar__message()), 0, 0, 0};
        return forecast->problem ? OAR_OK : OAR_NO_MEMORY;
    }
    if (forecast->predicted_ms) {
        forecast->measured_share /= forecast->predicted_ms;
        forecast->host_share /= forecast->predicted_ms;
    }
    return OAR_OK;
}

static int compare_forecasts(const void *left, const void *right)
{
    const oar_forecast *a = *(const oar_forecast *const *)left,
                       *b = *(const oar_forecast *const *)right;

    if (!a->problem != !b->problem)
        return a->problem ? 1 : -1;
    if (a->predicted_ms != b->predicted_ms)
        return a->predicted_ms < b->predicted_ms ? -1 : 1;
    return strcmp(a->place, b->place);
}

oar_status oar_predictor_compare(oar_predictor *predictor, const oar_forecast *const **forecasts,
                                 size_t *count)
{
    forecast_list list = {0};

    OAR_REQUIRE_ARGUMENT(forecasts);
    OAR_REQUIRE_ARGUMENT(count);
    *forecasts = NULL;
    *count = 0;
    OAR_ENTER_PREDICTOR(predictor);
    OAR_CANCELLABLE(&predictor->cancel);
    OAR_TRY(oar__begin_report(predictor));

    oar_runtime *runtime = predictor->family->runtime;
    for (size_t i = 0; i < oar_runtime_plugin_count(runtime); i++) {
        const oar_plugin_report *plugin;

        OAR_TRY(oar_runtime_plugin(runtime, i, &plugin));
        for (size_t j = 0; j < plugin->device_count; j++)
            for (size_t k = 0; k < plugin->devices[j]->place_count; k++)
                OAR_TRY(add_forecast(predictor, plugin->devices[j]->places[k],
                                     plugin->devices[j]->name, &list));
    }
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, compare_forecasts);
    *forecasts = list.items;
    *count = list.count;
    return OAR_OK;
}
