/* States the tasks' options as a placement problem, and chooses among them.
 *
 * The problem lives in the plan's arena, so that it can be exported and explained later. */
#include "base/clock.h"
#include "base/status.h"
#include "graph/op_table.h"
#include "plan/charts.h"

#include <stdlib.h>

typedef struct poser {
    oar_planner *planner;
    oar_problem *problem;
    size_t *tensor_of;                    /* by value index */
    OAR_LIST(const oar_option *) options; /* by candidate */
    OAR_LIST(oar_problem_tensor) tensors;
} poser;

/* Where a value starts if it is an input, and ends if it is an output. */
static oar_problem_tensor describe_ports(oar_planner *planner, oar_charted *charted,
                                         const oar_value *value)
{
    const oar_value_record *record = oar__value(value);
    const size_t form = oar__chart_form(
        planner, charted,
        oar__port_form(planner, value, record->starts_on_device || record->ends_on_device));

    return (oar_problem_tensor){.is_output = record->ends_on_host,
                                .input_form = record->starts_on_device ? form : 0,
                                .output_form = record->ends_on_device ? form : 0};
}

static void add_tensor(poser *p, const oar_value *value, size_t producer)
{
    if (value->is_constant)
        return;

    oar_charted *charted = oar__chart_of(p->planner, value);
    oar_problem_tensor tensor = describe_ports(p->planner, charted, value);

    tensor.id = oar__value(value)->id;
    tensor.chart = charted->index;
    tensor.producer = producer;
    tensor.quantization = value->quantization;
    charted->is_in_problem = true;
    p->tensor_of[oar__value(value)->index] = p->tensors.count;
    OAR_KEEP(p->planner, p->tensors, tensor);
}

static void add_ops(poser *p)
{
    oar_planner *planner = p->planner;
    oar_graph *graph = planner->graph;
    oar_problem_op *ops = OAR_ARRAY(graph, oar_problem_op, graph->node_count);

    for (size_t i = 0; i < graph->inputs.count; i++)
        add_tensor(p, graph->inputs.items[i], OAR_NO_OP);
    OAR_EACH_NODE (node, graph) {
        const size_t index = oar__node(node)->index;
        const oar_declines *declines = &planner->offers[index]->declines;

        ops[index] = (oar_problem_op){oar__node(node)->id,
                                      oar__plan_text(planner, "%s", oar__node_text(node).text),
                                      oar__multiply_adds(node), declines->items, declines->count};
        for (uint32_t i = 0; i < node->output_count; i++)
            add_tensor(p, node->outputs[i], index);
    }
    p->problem->ops = ops;
    p->problem->op_count = graph->node_count;
    p->problem->tensors = p->tensors.items;
    p->problem->tensor_count = p->tensors.count;
}

/* ---- Candidates ---- */

static const oar_use *list_uses(poser *p, const oar_option *option, const oar_operand *operands,
                                uint32_t operand_count, size_t *count)
{
    oar_use *uses = OAR_ARRAY(p->planner->graph, oar_use, operand_count);

    for (const oar_operand *operand = operands; operand_count--; operand++) {
        if (!operand->value || operand->value->is_constant)
            continue;

        const size_t tensor = p->tensor_of[oar__value(operand->value)->index];
        oar_charted *charted = p->planner->charts.items[p->tensors.items[tensor].chart];
        uses[(*count)++] =
            (oar_use){tensor, oar__chart_form(p->planner, charted,
                                              oar__full_form(option->place->device, operand))};
    }
    return uses;
}

static oar_problem_candidate describe_option(poser *p, const oar_option *option)
{
    const oar_candidate *offered = &option->candidate;
    size_t *ops = OAR_ARRAY(p->planner->graph, size_t, option->node_count);
    oar_problem_candidate candidate = {.place = option->place->name,
                                       .kernel = offered->name,
                                       .ops = ops,
                                       .op_count = option->node_count};

    for (uint32_t i = 0; i < option->node_count; i++)
        ops[i] = oar__node(option->nodes[i])->index;
    qsort(ops, option->node_count, sizeof *ops, oar__compare_positions);
    candidate.inputs =
        list_uses(p, option, offered->inputs, offered->input_count, &candidate.input_count);
    candidate.outputs =
        list_uses(p, option, offered->outputs, offered->output_count, &candidate.output_count);
    return candidate;
}

static oar_problem_candidate *add_candidates(poser *p)
{
    oar_planner *planner = p->planner;

    for (size_t i = 0; i < planner->tasks.count; i++) {
        const oar_task *task = planner->tasks.items[i];
        for (size_t j = 0; j < task->options.count; j++)
            OAR_PUSH(planner, p->options, &task->options.items[j]);
        for (size_t j = 0; j < task->blocks.count; j++)
            OAR_PUSH(planner, p->options, &task->blocks.items[j]);
    }

    oar_problem_candidate *candidates =
        OAR_ARRAY(planner->graph, oar_problem_candidate, p->options.count);
    for (size_t i = 0; i < p->options.count; i++)
        candidates[i] = describe_option(p, p->options.items[i]);
    p->problem->candidates = candidates;
    p->problem->candidate_count = p->options.count;
    return candidates;
}

static void add_charts(poser *p)
{
    oar_planner *planner = p->planner;
    oar_chart *charts = OAR_ARRAY(planner->graph, oar_chart, planner->charts.count);

    for (size_t i = 0; i < planner->charts.count; i++) {
        oar__complete_chart(planner, planner->charts.items[i]);
        charts[i] = planner->charts.items[i]->chart;
    }
    p->problem->charts = charts;
    p->problem->chart_count = planner->charts.count;
}

static void pose(poser *p)
{
    oar_planner *planner = p->planner;

    p->problem = OAR_ARRAY(planner->graph, oar_problem, 1);
    p->problem->graph = oar__plan_text(planner, "%s", planner->graph_hash.text);
    p->tensor_of = OAR_SCRATCH(planner, size_t, planner->graph->value_count);
    add_ops(p);

    oar_problem_candidate *candidates = add_candidates(p);
    add_charts(p);
    for (size_t i = 0; i < p->options.count; i++) {
        const oar_option *option = p->options.items[i];
        const oar_price price =
            oar__price(planner, &(oar_work){.place = option->place, .option = option});
        candidates[i].cost_us = price.cost_us;
        candidates[i].is_measured = price.is_measured;
    }
}

/* ---- Choosing ---- */

static void ask_application(const oar_planner *planner, oar_placement *placement)
{
    const oar_plan_settings *settings = planner->job->settings;
    const oar_status status =
        settings->place(settings->context, placement->problem, placement->choices);

    if (status != OAR_OK)
        oar__refuse(planner->graph, status, "the application's placement failed: %s",
                    oar_status_name(status));
    if (oar__check_choices(placement->problem, placement->choices) != OAR_OK)
        oar__refuse(planner->graph, OAR_BAD_ARGUMENT,
                    "the application's placement is not valid: %s", oar__message());
    placement->is_optimal = false;
}

void oar__choose_options(oar_planner *planner)
{
    oar_plan *plan = planner->plan;
    poser p = {.planner = planner};
    double start = oar__now_us();

    pose(&p);
    if (oar__time_options(planner, p.options.items, p.options.count)) {
        start = oar__now_us();
        p = (poser){.planner = planner};
        pose(&p);
    }

    oar_placement placement = {p.problem, OAR_ARRAY(planner->graph, size_t, p.problem->op_count),
                               false};
    oar__require(planner->graph, oar__place(&placement, planner->forest.penalty_us));
    plan->solve_us += oar__now_us() - start;

    if (!plan->first.problem && planner->job->settings->place)
        ask_application(planner, &placement);
    if (!plan->first.problem)
        plan->first = placement;
    placement.is_optimal &= plan->first.is_optimal;
    plan->placement = placement;
    for (size_t i = 0; i < planner->tasks.count; i++) {
        oar_task *task = planner->tasks.items[i];
        task->chosen = p.options.items[placement.choices[oar__node(task->node)->index]];
    }
}
