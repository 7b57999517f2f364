/* oarlock devices: the plugins, their devices and places, and why any plugin cannot be used. */
#include "commands.h"
#include "json.h"

static json_t *device_json(const oar_device_report *device)
{
    json_t *places = json_array();
    for (size_t i = 0; i < device->place_count; i++)
        json_array_append_new(places, text_json(device->places[i]));
    return json_pack("{so sb so}", "name", text_json(device->name), "is_cpu", device->is_cpu,
                     "places", places);
}

static json_t *plugin_json(const oar_plugin_report *plugin)
{
    json_t *devices = json_array();
    for (size_t i = 0; i < plugin->device_count; i++)
        json_array_append_new(devices, device_json(plugin->devices[i]));
    return json_pack("{so so so so}", "name", text_json(plugin->name), "path",
                     text_json(plugin->path), "problem", text_json(plugin->problem), "devices",
                     devices);
}

static void print_plugin(const oar_plugin_report *plugin)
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
        print("    places:");
        for (size_t place = 0; place < device->place_count; place++)
            print(" %s", device->places[place]);
        end_line();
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
            json_array_append_new(plugins, plugin_json(plugin));
        else
            print_plugin(plugin);
    }
    if (plugins)
        print_json(json_pack("{ss so}", "version", oar_version(), "plugins", plugins));
    return true;
}
