/* Dijkstra's search over forms. It goes only as far as it is asked to, since every form that it
 * leaves costs an offer to each device. */
#include "plan/routes.h"

#include <limits.h>

/* A path has a bit for each form. */
#define MAX_FORMS 64

/* The fewest steps win. Among those, a device does the work sooner than the host, a fast plugin
 * sooner than the reference, and a change of precision is made in linear memory, which packs best.
 */
enum { STEP_LENGTH = 100, HOST_LENGTH = 2, REFERENCE_LENGTH = 2, PRIVATE_LENGTH = 1 };

typedef struct reached_form {
    oar_hop hop;
    int distance;
    bool is_expanded;
} reached_form;

typedef struct oar_routes {
    struct oar_routes *next; /* the same value's, from another source */
    const oar_value *value;
    OAR_LIST(reached_form *) forms; /* the source comes first */
} oar_routes;

const char *oar__form_text(oar_planner *planner, oar_full_form form)
{
    return oar__plan_text(planner, "%s %s %s", form.device ? "device" : "host",
                          oar__precision_name(form.dtype),
                          oar__layout_name(form.device ? form.device->plugin : NULL, form.layout));
}

static reached_form *find_form(const oar_routes *routes, oar_full_form form)
{
    for (size_t i = 0; i < routes->forms.count; i++)
        if (oar__same_form(routes->forms.items[i]->hop.form, form))
            return routes->forms.items[i];
    return NULL;
}

static int length_of(const oar_hop *hop)
{
    const bool stays_private =
        hop->form.layout >= OAR_LAYOUT_PRIVATE && hop->form.layout == hop->previous->form.layout;

    return STEP_LENGTH + (hop->option && !hop->form.device ? HOST_LENGTH : 0) +
           (oar__is_reference(hop->place) ? REFERENCE_LENGTH : 0) +
           (stays_private ? PRIVATE_LENGTH : 0);
}

static void reach(oar_planner *planner, oar_routes *routes, const reached_form *from, oar_hop hop)
{
    /* Precision that a chain gives up on its way must stay lost, and not pass for the real thing.
     */
    const oar_dtype held = from->hop.form.dtype;
    if (hop.form.dtype != held && held != routes->value->dtype &&
        held != routes->forms.items[0]->hop.form.dtype)
        return;

    reached_form *form = find_form(routes, hop.form);
    if (!form) {
        if (routes->forms.count == MAX_FORMS)
            return;
        form = OAR_SCRATCH(planner, reached_form, 1);
        form->distance = INT_MAX;
        OAR_PUSH(planner, routes->forms, form);
    }

    hop.previous = &from->hop;
    if (from->distance + length_of(&hop) < form->distance) {
        form->distance = from->distance + length_of(&hop);
        form->hop = hop;
    }
}

static void try_conversions(oar_planner *planner, oar_routes *routes, const reached_form *from,
                            const oar_listed_place *place)
{
    oar_node *node = OAR_ARRAY(planner->graph, oar_node, 1);
    const oar_value **operand = OAR_ARRAY(planner->graph, const oar_value *, 1);
    const oar_node *offered = node;
    oar_options options = {0};

    *operand = routes->value;
    *node = (oar_node){sizeof *node, OAR_OP_CONVERT, routes->value->name, operand, operand, 1, 1,
                       {{0}}};
    node->attrs.convert.from = oar__local_form(from->hop.form);
    oar__collect(planner, place, oar__request_for(&offered), &options);

    for (size_t i = 0; i < options.count; i++) {
        const oar_candidate *candidate = &options.items[i].candidate;
        if (candidate->input_count != 1 || candidate->output_count != 1 ||
            !candidate->inputs[0].value ||
            !oar__same_form(oar__full_form(place->device, candidate->inputs), from->hop.form))
            oar__refuse(planner->graph, OAR_BAD_PLUGIN, "%s offers a conversion from another form",
                        place->name);
        reach(planner, routes, from,
              (oar_hop){.form = oar__full_form(place->device, candidate->outputs),
                        .option = &options.items[i],
                        .place = place});
    }
}

static bool is_first_of_its_device(const oar_places *places, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (places->list.items[i].device == places->list.items[index].device)
            return false;
    return places->list.items[index].device != NULL;
}

static void expand(oar_planner *planner, oar_routes *routes, const reached_form *from)
{
    const oar_places *places = &planner->settings->places;
    const oar_full_form form = from->hop.form;

    for (size_t i = 0; i < places->list.count; i++) {
        const oar_listed_place *place = &places->list.items[i];
        if (!is_first_of_its_device(places, i) || (form.device && form.device != place->device))
            continue;

        try_conversions(planner, routes, from, place);
        if (oar__has_own_memory(place->device) && form.layout < OAR_LAYOUT_PRIVATE) {
            const oar_full_form moved = {form.device ? NULL : place->device, form.dtype,
                                         form.layout};
            reach(planner, routes, from, (oar_hop){.form = moved, .place = place});
        }
    }
}

/* The nearest form that has not been expanded. Its chain is final, so its path is filled in. */
static reached_form *settle_next(const oar_routes *routes)
{
    reached_form *nearest = NULL;
    size_t position = 0;

    for (size_t i = 0; i < routes->forms.count; i++) {
        reached_form *form = routes->forms.items[i];
        if (!form->is_expanded && (!nearest || form->distance < nearest->distance)) {
            nearest = form;
            position = i;
        }
    }
    if (nearest && nearest->hop.previous)
        nearest->hop.path = nearest->hop.previous->path | (uint64_t)1 << position;
    return nearest;
}

static oar_routes *routes_from(oar_planner *planner, const oar_value *value, oar_full_form from)
{
    if (!planner->routes)
        planner->routes = OAR_SCRATCH(planner, oar_routes *, planner->graph->value_count);

    oar_routes **routes = &planner->routes[oar__value(value)->index];
    while (*routes && !oar__same_form((*routes)->forms.items[0]->hop.form, from))
        routes = &(*routes)->next;
    if (!*routes) {
        reached_form *source = OAR_SCRATCH(planner, reached_form, 1);
        source->hop.form = from;
        *routes = OAR_SCRATCH(planner, oar_routes, 1);
        (*routes)->value = value;
        OAR_PUSH(planner, (*routes)->forms, source);
    }
    return *routes;
}

const oar_hop *oar__route(oar_planner *planner, const oar_value *value, oar_full_form from,
                          oar_full_form to)
{
    oar_routes *routes = routes_from(planner, value, from);
    reached_form *form = find_form(routes, to);

    if (form && form->is_expanded)
        return &form->hop;
    while ((form = settle_next(routes)) && !oar__same_form(form->hop.form, to)) {
        form->is_expanded = true;
        expand(planner, routes, form);
    }
    return form ? &form->hop : NULL;
}
