/* Finds the conversions between forms, by asking each device. A network has far fewer shapes than
 * tensors, so each shape is asked about once, and only for the types that some candidate uses. */
#include "plan/charts.h"

#include "base/shape.h"

#include <stdio.h>

/* Floats that are held as bytes have the name of the precision that works on them. */
const char *oar__form_text(oar_planner *planner, const oar_value *value, oar_full_form form)
{
    const oar_dtype precision =
        form.dtype == OAR_UINT8 && value->dtype == OAR_FLOAT32 ? OAR_INT8 : form.dtype;
    const oar_device *device = form.device;
    char number[sizeof "@4294967295"] = "";

    if (device && device->index)
        snprintf(number, sizeof number, "@%u", device->index);
    return oar__plan_text(planner, "%s%s %s %s", device ? device->backend->report.name : "host",
                          number, oar__precision_name(precision),
                          oar__layout_name(device ? device->plugin : NULL, form.layout));
}

size_t oar__chart_form(oar_planner *planner, oar_charted *charted, oar_full_form form)
{
    for (size_t i = 0; i < charted->forms.count; i++)
        if (oar__same_form(charted->forms.items[i], form))
            return i;
    if (charted->forms.count == OAR_MAX_FORMS)
        oar__refuse(planner->graph, OAR_TOO_LARGE, "these places hold '%s' in more than %d forms",
                    charted->sample->name, OAR_MAX_FORMS);
    OAR_PUSH(planner, charted->forms, form);
    return charted->forms.count - 1;
}

oar_charted *oar__chart_of(oar_planner *planner, const oar_value *value)
{
    const oar_key key = oar__typed_key((oar_key){.low = value->quantization.scale > 0}, value);
    oar_charted *charted = oar__map_find(&planner->charts_by_type, key);

    if (charted)
        return charted;

    oar_value *sample = &OAR_SCRATCH(planner, oar_value_record, 1)->view;
    *sample = (oar_value){.size = sizeof *sample,
                          .dtype = value->dtype,
                          .shape = value->shape,
                          .name = value->name,
                          .quantization = value->quantization};
    charted = OAR_SCRATCH(planner, oar_charted, 1);
    *charted = (oar_charted){
        .chart.shape = value->shape, .sample = sample, .index = planner->charts.count};
    oar__chart_form(planner, charted, oar__plain_form(value));
    OAR_PUSH(planner, planner->charts, charted);
    oar__require_memory(planner,
                        oar__map_put(&planner->scratch, &planner->charts_by_type, key, charted));
    return charted;
}

/* ---- Finding the conversions ---- */

typedef struct survey {
    oar_planner *planner;
    oar_charted *charted;
    uint32_t dtypes; /* a bit for each that is of use */
    OAR_LIST(oar_conversion) conversions;
} survey;

/* A device's own layouts are no way from one public layout to another. */
static bool is_of_use(const survey *s, oar_full_form form)
{
    bool has_layout = form.layout < OAR_LAYOUT_PRIVATE;

    for (size_t i = 0; i < s->charted->forms.count; i++)
        has_layout |= s->charted->forms.items[i].device == form.device &&
                      s->charted->forms.items[i].layout >= OAR_LAYOUT_PRIVATE;
    return has_layout && s->dtypes >> form.dtype & 1;
}

static void add_conversion(survey *s, size_t from, oar_full_form to, oar_work work)
{
    if (!is_of_use(s, to))
        return;

    const oar_conversion conversion = {
        .from = from,
        .to = oar__chart_form(s->planner, s->charted, to),
        .place = work.place->name,
        .kernel = oar__plan_text(s->planner, "%s", oar__work_name(&work)),
    };
    OAR_KEEP(s->planner, s->conversions, conversion);
    OAR_PUSH(s->planner, s->charted->conversions, work);
}

static void ask_for_conversions(survey *s, size_t from, const oar_listed_place *place)
{
    oar_planner *planner = s->planner;
    const oar_full_form form = s->charted->forms.items[from];
    oar_node *node = OAR_SCRATCH(planner, oar_node, 1);
    const oar_node *offered = node;
    oar_options options = {0};

    *node = (oar_node){sizeof *node,
                       OAR_OP_CONVERT,
                       s->charted->sample->name,
                       &s->charted->sample,
                       &s->charted->sample,
                       1,
                       1,
                       {{0}}};
    node->attrs.convert.from = oar__local_form(form);
    oar__collect(planner, place, oar__request_for(&offered), &planner->scratch, &options);

    for (size_t i = 0; i < options.count; i++) {
        const oar_full_form to = oar__full_form(place->device, options.items[i].candidate.outputs);
        if (!oar__same_form(form, to))
            add_conversion(s, from, to, (oar_work){.place = place, .option = &options.items[i]});
    }
}

static bool is_first_of_its_device(const oar_places *places, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (places->list.items[i].device == places->list.items[index].device)
            return false;
    return places->list.items[index].device != NULL;
}

static void leave_form(survey *s, size_t from)
{
    const oar_places *places = &s->planner->job->settings->places;
    const oar_full_form form = s->charted->forms.items[from];
    const size_t bytes = oar__tensor_bytes(form.dtype, &s->charted->chart.shape);

    for (size_t i = 0; i < places->list.count; i++) {
        const oar_listed_place *place = &places->list.items[i];
        if (!is_first_of_its_device(places, i) || (form.device && form.device != place->device))
            continue;

        ask_for_conversions(s, from, place);
        if (oar__has_own_memory(place->device) && form.layout < OAR_LAYOUT_PRIVATE)
            add_conversion(
                s, from,
                (oar_full_form){form.device ? NULL : place->device, form.dtype, form.layout},
                (oar_work){place, NULL, bytes, !form.device});
    }
}

static void price_chart(oar_planner *planner, const oar_charted *charted)
{
    oar_conversion *conversions = (oar_conversion *)charted->chart.conversions;

    for (size_t i = 0; i < charted->chart.conversion_count; i++) {
        const oar_price price = oar__price(planner, &charted->conversions.items[i]);
        conversions[i].cost_us = price.cost_us;
        conversions[i].is_measured = price.is_measured;
    }
}

void oar__complete_chart(oar_planner *planner, oar_charted *charted)
{
    survey s = {.planner = planner, .charted = charted};

    if (charted->chart.form_count == charted->forms.count)
        return;
    for (size_t i = 0; i < charted->forms.count; i++)
        s.dtypes |= UINT32_C(1) << charted->forms.items[i].dtype;
    charted->conversions.count = 0;
    for (size_t i = 0; charted->forms.count > 1 && i < charted->forms.count; i++)
        leave_form(&s, i);

    oar_chart_form *forms = OAR_ARRAY(planner->graph, oar_chart_form, charted->forms.count);
    for (size_t i = 0; i < charted->forms.count; i++)
        forms[i] =
            (oar_chart_form){oar__form_text(planner, charted->sample, charted->forms.items[i]),
                             charted->forms.items[i].dtype};
    charted->chart = (oar_chart){charted->chart.shape, forms, s.conversions.items,
                                 charted->forms.count, s.conversions.count};
    price_chart(planner, charted);
}

void oar__price_charts(oar_planner *planner)
{
    for (size_t i = 0; i < planner->charts.count; i++)
        price_chart(planner, planner->charts.items[i]);
    planner->forest.groves = (oar_map){0};
}
