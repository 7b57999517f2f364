/* oarlock devices: the plugins, their devices and places, and why any plugin cannot be used. */
#include "commands.h"
#include "json.h"

#include <oarlock/placement.h>

/* A place that cannot be timed is a failure, but does not hide the others. */
static bool measure(const session *work, const char *place, oar_rates *rates)
{
    return succeeded(oar_runtime_measure(work->runtime, place, work->given->threads, rates));
}

static json_t *rates_json(const session *work, const oar_device_report *device)
{
    json_t *list = json_array();
    oar_rates rates;

    for (size_t i = 0; i < device->place_count; i++)
        if (measure(work, device->places[i], &rates))
            json_array_append_new(
                list, json_pack("{so so so so so so}", "place", text_json(device->places[i]),
                                "gflops", real_json(rates.gflops), "gigabytes",
                                real_json(rates.gigabytes), "launch_us", real_json(rates.launch_us),
                                "transfer_gigabytes", real_json(rates.transfer_gigabytes),
                                "wait_us", real_json(rates.wait_us)));
    return list;
}

static json_t *device_json(const session *work, const oar_device_report *device)
{
    json_t *places = json_array();
    for (size_t i = 0; i < device->place_count; i++)
        json_array_append_new(places, text_json(device->places[i]));
    return json_pack("{so sb so so*}", "name", text_json(device->name), "is_cpu", device->is_cpu,
                     "places", places, "rates",
                     work->given->measures ? rates_json(work, device) : NULL);
}

static json_t *plugin_json(const session *work, const oar_plugin_report *plugin)
{
    json_t *devices = json_array();
    for (size_t i = 0; i < plugin->device_count; i++)
        json_array_append_new(devices, device_json(work, plugin->devices[i]));
    return json_pack("{so so so so}", "name", text_json(plugin->name), "path",
                     text_json(plugin->path), "problem", text_json(plugin->problem), "devices",
                     devices);
}

static void add_rate(table *rows, double rate, const char *unit)
{
    if (rate)
        add_cell(rows, "%.*f %s", rate < 1 ? 2 : 1, rate, unit);
    else
        add_cell(rows, "-");
}

static void print_rates(const session *work, const oar_device_report *device)
{
    table rows = {.alignment = "lrrrrr"};
    oar_rates rates;

    ADD_TITLES(&rows, "  place", "compute", "bandwidth", "launch", "upload", "wait");
    for (size_t i = 0; i < device->place_count; i++) {
        if (!measure(work, device->places[i], &rates))
            continue;
        add_cell(&rows, "  %s", device->places[i]);
        add_rate(&rows, rates.gflops, "GFLOP/s");
        add_rate(&rows, rates.gigabytes, "GB/s");
        add_rate(&rows, rates.launch_us, "us");
        add_rate(&rows, rates.transfer_gigabytes, "GB/s");
        add_rate(&rows, rates.wait_us, "us");
    }
    print_table(&rows);
}

static void print_places(const oar_device_report *device)
{
    print("    places:");
    for (size_t i = 0; i < device->place_count; i++)
        print(" %s", device->places[i]);
    end_line();
}

static void print_plugin(const session *work, const oar_plugin_report *plugin)
{
    print("%s", plugin->name);
    if (plugin->path)
        print("  (%s)", plugin->path);
    end_line();
    if (plugin->problem)
        print_line("  not usable: %s", plugin->problem);

    for (size_t i = 0; i < plugin->device_count; i++) {
        const oar_device_report *device = plugin->devices[i];
        print_line("  device %zu: %s%s", i, device->name, device->is_cpu ? "  [CPU]" : "");
        if (work->given->measures)
            print_rates(work, device);
        else
            print_places(device);
    }
}

bool devices_command(session *work)
{
    if (!open_runtime(work))
        return false;

    json_t *plugins = work->given->json ? json_array() : NULL;
    for (size_t i = 0; i < oar_runtime_plugin_count(work->runtime); i++) {
        const oar_plugin_report *plugin;
        if (!succeeded(oar_runtime_plugin(work->runtime, i, &plugin))) {
            json_decref(plugins);
            return false;
        }
        if (plugins)
            json_array_append_new(plugins, plugin_json(work, plugin));
        else
            print_plugin(work, plugin);
    }
    if (plugins)
        print_json(json_pack("{ss so}", "version", oar_version(), "plugins", plugins));
    return true;
}
