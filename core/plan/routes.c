/* The conversions that one tensor takes through its chart. */
#include "base/shape.h"
#include "base/status.h"
#include "plan/charts.h"

#include <string.h>

/* By form; one that the tree does not reach has no hop. */
typedef struct oar_tree {
    const oar_value *value;
    oar_charted *charted;
    size_t *conversions;
    const oar_hop **hops;
    size_t form_count;
} oar_tree;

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

static const oar_hop *reach(oar_planner *planner, const oar_tree *tree, size_t form)
{
    if (form >= tree->form_count)
        return NULL;

    const size_t conversion = tree->conversions[form];
    if (tree->hops[form] || conversion == OAR_NO_CONVERSION)
        return tree->hops[form];

    oar_hop *hop = OAR_SCRATCH(planner, oar_hop, 1);
    *hop = (oar_hop){tree->charted->forms.items[form],
                     reach(planner, tree, tree->charted->chart.conversions[conversion].from),
                     tree->charted->conversions.items[conversion]};
    if (hop->work.option)
        hop->work.option = option_for(planner, hop->work.option, tree->value);
    return tree->hops[form] = hop;
}

/* All its hops are made at once, since the chart may be drawn anew later. */
static const oar_tree *grow_tree(oar_planner *planner, const oar_value *value, oar_charted *charted,
                                 size_t source, oar_form_set targets)
{
    oar_tree *tree = OAR_SCRATCH(planner, oar_tree, 1);
    oar_hop *root = OAR_SCRATCH(planner, oar_hop, 1);

    oar__complete_chart(planner, charted);

    const size_t count = charted->forms.count;
    *tree = (oar_tree){value, charted, OAR_SCRATCH(planner, size_t, count),
                       OAR_SCRATCH(planner, const oar_hop *, count), count};
    oar__require(planner->graph, oar__find_tree(&planner->forest, &charted->chart, source, targets,
                                                tree->conversions));
    root->form = charted->forms.items[source];
    tree->hops[source] = root;
    for (size_t form = 0; form < count; form++)
        reach(planner, tree, form);
    return tree;
}

const oar_hop *oar__route_between(oar_planner *planner, const oar_value *value, oar_full_form from,
                                  oar_full_form to)
{
    oar_charted *charted = oar__chart_of(planner, value);
    const size_t source = oar__chart_form(planner, charted, from);
    const size_t target = oar__chart_form(planner, charted, to);

    return grow_tree(planner, value, charted, source, OAR_FORM_BIT(target))->hops[target];
}

const oar_hop *oar__route_from_plain(oar_planner *planner, const oar_value *value, oar_full_form to)
{
    return oar__route_between(planner, value, oar__plain_form(value), to);
}

static oar_form_set forms_among(oar_planner *planner, oar_charted *charted, const oar_value *value,
                                const oar_option *option, const oar_operand *operands,
                                uint32_t count)
{
    oar_form_set forms = 0;

    for (uint32_t i = 0; i < count; i++)
        if (operands[i].value == value)
            forms |= OAR_FORM_BIT(oar__chart_form(
                planner, charted, oar__full_form(option->place->device, &operands[i])));
    return forms;
}

static const oar_tree *serve_readers(oar_planner *planner, const oar_value *value)
{
    oar_charted *charted = oar__chart_of(planner, value);
    const oar_problem_tensor ports = oar__chart_ports(planner, charted, value);
    oar_form_set source = OAR_FORM_BIT(ports.input_form), targets = oar__output_forms(&ports);

    if (value->producer) {
        const oar_option *maker = oar__task_of(planner, value->producer)->chosen;
        source = forms_among(planner, charted, value, maker, maker->candidate.outputs,
                             maker->candidate.output_count);
    }
    for (uint32_t i = 0; i < value->reader_count; i++) {
        const oar_option *reader = oar__task_of(planner, value->readers[i])->chosen;
        targets |= forms_among(planner, charted, value, reader, reader->candidate.inputs,
                               reader->candidate.input_count);
    }
    return grow_tree(planner, value, charted, (size_t)__builtin_ctzll(source), targets);
}

const oar_hop *oar__route(oar_planner *planner, const oar_value *value, oar_full_form to)
{
    if (value->is_constant)
        return oar__route_from_plain(planner, value, to);
    if (!planner->trees)
        planner->trees = OAR_SCRATCH(planner, const oar_tree *, planner->graph->value_count);

    const oar_tree **tree = &planner->trees[oar__value(value)->index];
    if (!*tree)
        *tree = serve_readers(planner, value);
    return reach(planner, *tree, oar__chart_form(planner, (*tree)->charted, to));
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
