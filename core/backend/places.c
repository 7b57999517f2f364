#include "backend/places.h"

#include "base/locale.h"
#include "base/memory.h"
#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One entry of the list: PLUGIN[@DEVICE][:PRECISION[:LAYOUT]]. */
typedef struct place_pattern {
    const char *text;
    const char *plugin, *device, *layout; /* the last two may be NULL */
    oar_dtype precision;
} place_pattern;

typedef struct resolver {
    oar_runtime *runtime;
    oar_arena *arena;
    oar_places *places;
    oar_place_set found;
    int32_t cpu_rank; /* where the CPU plugins start, if an entry stands for them all; else -1 */
} resolver;

/* Adds ", item" to a list for a message. */
static void add_to_text(char text[OAR_MESSAGE_SIZE], const char *item)
{
    const size_t length = strlen(text);
    snprintf(text + length, OAR_MESSAGE_SIZE - length, "%s%s", length ? ", " : "", item);
}

static oar_status parse_pattern(oar_arena *arena, const char *text, place_pattern *pattern)
{
    static const oar_dtype precisions[] = {OAR_FLOAT32, OAR_FLOAT16, OAR_BFLOAT16, OAR_INT8};
    char *rest = oar__arena_text(arena, "%s", text);

    if (!rest)
        return OAR_NO_MEMORY;

    char *device = strsep(&rest, ":");
    const char *precision = rest ? strsep(&rest, ":") : "fp32";
    const char *plugin = strsep(&device, "@");
    *pattern = (place_pattern){text, plugin, device, rest, OAR_NO_DTYPE};

    for (size_t i = 0; i < OAR_LENGTH(precisions); i++)
        if (strcmp(precision, oar__precision_name(precisions[i])) == 0)
            pattern->precision = precisions[i];
    if (!pattern->precision)
        return oar__fail(OAR_BAD_PLACE,
                         "unknown precision '%s' in the place '%s'; a place is "
                         "PLUGIN[@DEVICE][:PRECISION[:LAYOUT]], with fp32, fp16, bf16 or int8",
                         precision, text);
    return OAR_OK;
}

/* Adds a place to the list unless it is there, and to those that the entry stands for. */
static oar_status add_place(resolver *r, oar_listed_place place)
{
    size_t at = 0;

    while (at < r->places->list.count && strcmp(r->places->list.items[at].name, place.name) != 0)
        at++;
    if (at == OAR_MAX_PLACES)
        return oar__fail(OAR_TOO_LARGE, "there are more than %d places", OAR_MAX_PLACES);
    place.rank = (int32_t)at;
    if (at == r->places->list.count && !OAR_APPEND(r->arena, r->places->list, place))
        return OAR_NO_MEMORY;
    r->found |= (oar_place_set)1 << at;
    return OAR_OK;
}

/* Keeps the current message as the reason why a place cannot be used. */
static oar_status add_unusable(resolver *r, const char *name)
{
    const oar_listed_place place = {
        .name = name,
        .problem = oar__arena_text(r->arena, "%s", oar__message()),
    };
    return place.problem ? add_place(r, place) : OAR_NO_MEMORY;
}

static bool fits(const place_pattern *pattern, const oar_device *device, oar_place place)
{
    return place.precision == pattern->precision &&
           (!pattern->layout ||
            strcmp(pattern->layout, oar__layout_name(device->plugin, place.layout)) == 0);
}

/* Adds the places of a device that fit, ranked as it lists them. */
static oar_status add_device(resolver *r, oar_device *device, const place_pattern *pattern)
{
    const oar_status status = oar__open_device(device);

    if (status == OAR_BAD_ARGUMENT)
        return oar__fail_within(status, "%s", device->backend->report.name);
    if (status != OAR_OK)
        return status == OAR_NO_MEMORY ? status : add_unusable(r, pattern->text);

    for (uint32_t i = 0; i < device->info->place_count; i++) {
        const oar_listed_place place = {
            .name = device->report.places[i],
            .device = device,
            .place = device->info->places[i],
        };
        if (fits(pattern, device, place.place))
            OAR_TRY(add_place(r, place));
    }
    return OAR_OK;
}

/* ---- Entries that name a plugin ---- */

static oar_status unknown_plugin(const oar_runtime *runtime, const place_pattern *pattern)
{
    char names[OAR_MESSAGE_SIZE] = "";

    for (size_t i = 0; i < runtime->backends.count; i++)
        add_to_text(names, runtime->backends.items[i]->report.name);
    return oar__fail(OAR_BAD_PLACE, "unknown place '%s': there is no plugin '%s', only %s",
                     pattern->text, pattern->plugin, names);
}

static bool has_part(const char *name, const char *part)
{
    const locale_t hosts = uselocale(oar__c_locale());
    const bool is_found = strcasestr(name, part) != NULL;

    uselocale(hosts);
    return is_found;
}

static oar_status find_device(const oar_backend *backend, const place_pattern *pattern,
                              oar_device **found)
{
    const char *wanted = pattern->device ? pattern->device : "0";
    char names[OAR_MESSAGE_SIZE] = "", *end;
    const unsigned long number = strtoul(wanted, &end, 10);

    for (size_t i = 0; i < backend->devices.count; i++) {
        *found = backend->devices.items[i];
        if (*end ? has_part((*found)->info->name, wanted) : *wanted && number == i)
            return OAR_OK;
        add_to_text(names, (*found)->info->name);
    }
    return oar__fail(OAR_BAD_PLACE,
                     "unknown place '%s': %s has no device '%s'; counting from 0, it has %s",
                     pattern->text, pattern->plugin, wanted, names);
}

/* A precision may depend on the processor, so a list can name one that this machine lacks. */
static oar_status add_fitting(resolver *r, oar_device *device, const place_pattern *pattern)
{
    char names[OAR_MESSAGE_SIZE] = "";
    bool has_precision = false;

    for (uint32_t i = 0; i < device->info->place_count; i++) {
        if (fits(pattern, device, device->info->places[i]))
            return add_device(r, device, pattern);
        has_precision |= device->info->places[i].precision == pattern->precision;
        add_to_text(names, device->report.places[i]);
    }
    if (has_precision)
        return oar__fail(OAR_BAD_PLACE, "unknown place '%s': that device has %s", pattern->text,
                         names);
    oar__set_message("%s has no %s on this device (%s), only %s", pattern->plugin,
                     oar__precision_name(pattern->precision), device->info->name, names);
    return add_unusable(r, pattern->text);
}

static oar_status add_named(resolver *r, const place_pattern *pattern)
{
    oar_backend *backend = oar__find_backend(r->runtime, pattern->plugin);
    oar_device *device = NULL;

    if (!backend && oar__is_unbuilt_plugin(pattern->plugin)) {
        oar__set_message("this build of Oarlock has no plugin '%s'", pattern->plugin);
        return add_unusable(r, pattern->text);
    }
    if (!backend)
        return unknown_plugin(r->runtime, pattern);
    OAR_TRY(oar__list_devices(backend));
    if (backend->report.problem) {
        oar__set_message("%s", backend->report.problem);
        return add_unusable(r, pattern->text);
    }
    OAR_TRY(find_device(backend, pattern, &device));
    return add_fitting(r, device, pattern);
}

/* ---- Entries that stand for many ---- */

/* Adds the devices of every plugin with this role, but no accelerator that is really the CPU. */
static oar_status add_role(resolver *r, int32_t role, oar_dtype precision)
{
    for (size_t i = 0; i < r->runtime->backends.count; i++) {
        oar_backend *backend = r->runtime->backends.items[i];
        const place_pattern pattern = {.text = backend->report.name, .precision = precision};

        if (!backend->plugin || backend->plugin->role != role)
            continue;
        OAR_TRY(oar__list_devices(backend));
        for (size_t j = 0; j < backend->devices.count; j++) {
            oar_device *device = backend->devices.items[j];
            if (role != OAR_ROLE_ACCELERATOR || !device->info->is_cpu)
                OAR_TRY(add_device(r, device, &pattern));
        }
    }
    return OAR_OK;
}

static oar_status add_processors(resolver *r)
{
    if (r->cpu_rank < 0)
        r->cpu_rank = (int32_t)r->places->list.count;
    return add_role(r, OAR_ROLE_CPU, OAR_FLOAT32);
}

/* They come last, so that they change no other place's rank. */
static oar_status add_implied(resolver *r)
{
    const size_t before = r->places->list.count;

    OAR_TRY(add_role(r, OAR_ROLE_CPU, OAR_INT8));
    for (size_t i = before; i < r->places->list.count; i++) {
        oar_listed_place *place = &r->places->list.items[i];
        place->is_extra = place->is_implied = true;
        place->precedes = r->cpu_rank;
    }
    return OAR_OK;
}

/* A processor's lower precisions are for products, so its fp32 has the ops between them. */
static oar_status add_full_precision(resolver *r, size_t listed)
{
    for (size_t i = 0; i < listed; i++) {
        const oar_listed_place place = r->places->list.items[i];

        if (place.device && place.device->plugin->role == OAR_ROLE_CPU &&
            place.place.precision != OAR_FLOAT32)
            OAR_TRY(add_device(r, place.device,
                               &(place_pattern){.text = place.name, .precision = OAR_FLOAT32}));
    }
    return OAR_OK;
}

static oar_status add_entry(resolver *r, const char *text)
{
    place_pattern pattern;

    if (strcmp(text, "auto") == 0) {
        OAR_TRY(add_role(r, OAR_ROLE_ACCELERATOR, OAR_FLOAT32));
        return add_processors(r);
    }
    OAR_TRY(parse_pattern(r->arena, text, &pattern));
    return add_named(r, &pattern);
}

static char *trim(char *text)
{
    size_t length = strlen(text += strspn(text, " "));

    while (length && text[length - 1] == ' ')
        text[--length] = '\0';
    return text;
}

/* A place that cannot be used is a warning if another can, and else the error. */
static oar_status report_unusable(const resolver *r)
{
    const oar_places *places = r->places;
    bool any_usable = false;

    for (size_t i = 0; i < places->list.count; i++)
        any_usable |= places->list.items[i].device != NULL;

    for (size_t i = 0; i < places->list.count; i++) {
        const oar_listed_place *place = &places->list.items[i];
        if (place->device)
            continue;
        if (!any_usable)
            return oar__fail(OAR_BAD_PLACE, "the place '%s' cannot be used: %s", place->name,
                             place->problem);
        oar__log(r->runtime, OAR_LOG_WARNING, "the place '%s' is passed over: %s", place->name,
                 place->problem);
    }
    return OAR_OK;
}

/* With no place left, the slow reference runs everything. A plugin that did not load has no known
 * role, so any of them may be the reason. */
static void warn_of_missing_processors(const oar_runtime *runtime)
{
    for (size_t i = 0; i < runtime->backends.count; i++) {
        const oar_backend *backend = runtime->backends.items[i];
        if (backend->is_left_out)
            continue;
        if (!backend->plugin || (backend->plugin->role == OAR_ROLE_CPU && backend->report.problem))
            oar__log(runtime, OAR_LOG_WARNING, "the plugin '%s' is passed over: %s",
                     backend->report.name, backend->report.problem);
    }
}

bool oar__has_reference(const oar_places *places)
{
    for (size_t i = 0; i < places->list.count; i++)
        if (oar__is_reference(&places->list.items[i]))
            return true;
    return false;
}

oar_status oar__resolve_places(oar_runtime *runtime, const char *text, oar_arena *arena,
                               oar_places *places)
{
    resolver r = {runtime, arena, places, .cpu_rank = -1};

    if (text) {
        char *rest = oar__arena_text(arena, "%s", text);
        if (!rest)
            return OAR_NO_MEMORY;
        while (rest)
            OAR_TRY(add_entry(&r, trim(strsep(&rest, ","))));
    } else {
        OAR_TRY(add_processors(&r));
    }
    OAR_TRY(report_unusable(&r));

    const size_t listed = places->list.count;
    if (!listed)
        warn_of_missing_processors(runtime);
    OAR_TRY(add_full_precision(&r, listed));
    OAR_TRY(add_role(&r, OAR_ROLE_REFERENCE, OAR_FLOAT32));
    if (!oar__has_reference(places))
        OAR_TRY(add_role(&r, OAR_ROLE_CPU, OAR_FLOAT32));
    for (size_t i = listed; listed && i < places->list.count; i++)
        places->list.items[i].is_fallback = true;
    if (!places->list.count)
        return oar__fail(OAR_BAD_PLACE, "no CPU plugin can be used; `oarlock devices` says why");
    return r.cpu_rank < 0 ? OAR_OK : add_implied(&r);
}

oar_status oar__find_places(oar_runtime *runtime, const char *text, oar_arena *arena,
                            oar_places *places, oar_place_set *found)
{
    const size_t before = places->list.count;
    resolver r = {runtime, arena, places, .cpu_rank = -1};
    place_pattern pattern;

    OAR_TRY(parse_pattern(arena, text, &pattern));
    OAR_TRY(add_named(&r, &pattern));
    for (size_t i = 0; i < places->list.count; i++) {
        oar_listed_place *place = &places->list.items[i];
        place->is_extra |= i >= before;
        if (r.found >> i & 1 && !place->device)
            return oar__fail(OAR_BAD_PLACE, "the place '%s' cannot be used: %s", text,
                             place->problem);
    }
    *found = r.found;
    return OAR_OK;
}
