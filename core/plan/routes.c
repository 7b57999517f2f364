#include "plan/routes.h"

#include "base/shape.h"
#include "base/status.h"

#include <string.h>

/* By form; one that the tree does not reach has no conversion. */
typedef struct tree {
    const oar_value *value;
    const oar_charted *charted;
    size_t conversions[OAR_MAX_FORMS];
    const oar_hop *hops[OAR_MAX_FORMS];
} tree;

/* The chart's option is for its sample, and dies with the planner. */
static const oar_option *option_for(oar_planner *planner, const oar_option *sample,
                                    const oar_value *value)
{
    struct conversion {
        oar_option option;
        oar_node node;
        const oar_node *nodes[1];
        const oar_value *values[1];
        oar_operand input, output;
    } *own = OAR_ARRAY(planner->graph, struct conversion, 1);
    const oar_candidate *offered = &sample->candidate;

    *own = (struct conversion){*sample,
                               *offered->nodes[0],
                               {&own->node},
                               {value},
                               {value, offered->inputs[0].form},
                               {value, offered->outputs[0].form}};
    own->node.name = value->name;
    own->node.inputs = own->node.outputs = own->values;
    own->option.candidate.name = oar__plan_text(planner, "%s", offered->name);
    own->option.nodes = own->option.candidate.nodes = own->nodes;
    own->option.candidate.inputs = &own->input;
    own->option.candidate.outputs = &own->output;
    return &own->option;
}

static const oar_hop *reach(oar_planner *planner, tree *t, size_t form)
{
    const size_t conversion = t->conversions[form];

    if (t->hops[form] || conversion == OAR_NO_CONVERSION)
        return t->hops[form];

    oar_hop *hop = OAR_SCRATCH(planner, oar_hop, 1);
    *hop = (oar_hop){t->charted->forms.items[form],
                     reach(planner, t, t->charted->chart.conversions[conversion].from),
                     t->charted->conversions.items[conversion]};
    if (hop->work.option)
        hop->work.option = option_for(planner, hop->work.option, t->value);
    return t->hops[form] = hop;
}

void oar__route_needs(oar_planner *planner, const oar_value *value, oar_full_form from,
                      oar_need *needs)
{
    oar_charted *charted = oar__chart_of(planner, value);
    const size_t source = oar__chart_form(planner, charted, from);
    oar_hop *root = OAR_SCRATCH(planner, oar_hop, 1);
    tree t = {.value = value, .charted = charted};
    oar_form_set targets = 0;

    for (const oar_need *need = needs; need; need = need->next)
        targets |= OAR_FORM_BIT(oar__chart_form(planner, charted, need->form));
    oar__complete_chart(planner, charted);
    oar__require(planner->graph,
                 oar__find_tree(&planner->forest, &charted->chart, source, targets, t.conversions));

    root->form = from;
    t.hops[source] = root;
    for (oar_need *need = needs; need; need = need->next)
        need->hop = reach(planner, &t, oar__chart_form(planner, charted, need->form));
}

const oar_hop *oar__route_between(oar_planner *planner, const oar_value *value, oar_full_form from,
                                  oar_full_form to)
{
    oar_need need = {.form = to};

    oar__route_needs(planner, value, from, &need);
    return need.hop;
}

const oar_hop *oar__require_route(oar_planner *planner, const oar_hop *hop, const oar_value *value,
                                  oar_full_form from, oar_full_form to)
{
    if (!hop)
        oar__refuse(planner->graph, OAR_UNSUPPORTED, "no place converts '%s' (%s) from %s to %s",
                    value->name, OAR_SHAPE_TEXT(&value->shape),
                    oar__form_text(planner, value, from), oar__form_text(planner, value, to));
    return hop;
}

/* ---- Following a route while planning ---- */

static oar_status take_hop(oar_workshop *workshop, const oar_work *work, oar_buffer source,
                           void *to)
{
    const oar_buffer target = {to, 0};
    oar_queue *queue;

    if (work->option)
        return oar__run_once(workshop, work->option, &source, &target);
    OAR_TRY(oar__find_queue(&workshop->queues, work->place->device, &queue));
    OAR_TRY(oar__enter_queue(workshop->queues, queue, true));
    return oar__finish_queues(
        workshop->queues, oar__transfer(queue, work->is_upload, source, target, work->bytes, 1));
}

oar_status oar__follow_route(oar_workshop *workshop, const oar_value *value, oar_buffer source,
                             const oar_hop *hop, void *block)
{
    const oar_hop *previous = hop->previous;
    oar_storage storage;
    void *halfway;

    if (!previous) {
        memcpy(block, source.base, oar__tensor_bytes(value->dtype, &value->shape));
        return OAR_OK;
    }
    if (!previous->previous)
        return take_hop(workshop, &hop->work, source, block);

    OAR_TRY(oar__measure(previous->form, &value->shape, &storage));
    OAR_TRY(oar__allocate_block(previous->form.device, &storage, &halfway));

    oar_status status = oar__follow_route(workshop, value, source, previous, halfway);
    if (status == OAR_OK)
        status = take_hop(workshop, &hop->work, (oar_buffer){halfway, 0}, block);
    oar__free_block(previous->form.device, halfway);
    return status;
}
