#include "forecasts.h"

#include "json.h"

#include <oarlock/placement.h>

static json_t *forecast_json(const oar_forecast *forecast)
{
    json_t *object =
        json_pack("{so so so}", "place", text_json(forecast->place), "device",
                  text_json(forecast->device), "problem", text_json(forecast->problem));

    if (!forecast->problem)
        json_object_update_new(
            object, json_pack("{so so so}", "predicted_ms", real_json(forecast->predicted_ms),
                              "measured_share", real_json(forecast->measured_share), "host_share",
                              real_json(forecast->host_share)));
    return object;
}

static void print_forecasts(const oar_forecast *const *forecasts, size_t count)
{
    table rows = {.alignment = "lrrrl"};
    size_t usable = 0;

    print_line("predicted time on each place alone:");
    ADD_TITLES(&rows, "place", "time", "measured", "left to host", "device");
    for (; usable < count && !forecasts[usable]->problem; usable++) {
        const oar_forecast *forecast = forecasts[usable];
        add_cell(&rows, "%s", forecast->place);
        add_cell(&rows, "%s",
                 time_text(1e3 * forecast->predicted_ms, forecast->measured_share == 1).text);
        add_cell(&rows, "%.0f%%", 100 * forecast->measured_share);
        add_cell(&rows, "%.0f%%", 100 * forecast->host_share);
        add_cell(&rows, "%s", forecast->device);
    }
    print_table(&rows);
    for (size_t i = usable; i < count; i++)
        print_line("%s cannot run the model: %s", forecasts[i]->place, forecasts[i]->problem);
}

bool show_forecasts(session *work)
{
    const oar_forecast *const *forecasts;
    size_t count;

    if (!succeeded(oar_predictor_compare(work->predictor, &forecasts, &count)))
        return false;
    if (work->given->json) {
        json_t *list = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append_new(list, forecast_json(forecasts[i]));
        print_json(json_pack("{so}", "forecasts", list));
    } else {
        print_forecasts(forecasts, count);
    }
    return true;
}
