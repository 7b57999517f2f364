/* Writes the steps: each task's kernel, and a conversion for each (tensor, form) that is read.
 *
 * A tensor leaves a device as soon as it is made, and enters one as late as it can. So transfers
 * stand next to the device's own work, and share its one wait. */
#include "base/shape.h"
#include "graph/op_table.h"
#include "plan/routes.h"

typedef struct step_writer {
    oar_planner *planner;
    oar_copy **copies; /* each value's first, by its index */
    oar_need **needs;  /* likewise */
} step_writer;

static oar_copy *new_copy(oar_planner *planner, const oar_value *value, oar_full_form form)
{
    oar_copy *copy = OAR_ARRAY(planner->graph, oar_copy, 1);

    *copy = (oar_copy){.value = value, .form = form, .owner = copy};
    OAR_KEEP(planner, planner->plan->copies, copy);
    return copy;
}

/* The link that holds the value's copy in this form, or the empty one at the end of its list. */
static oar_copy **find_copy(const step_writer *writer, const oar_value *value, oar_full_form form)
{
    oar_copy **link = &writer->copies[oar__value(value)->index];

    while (*link && !oar__same_form((*link)->form, form))
        link = &(*link)->next;
    return link;
}

static oar_copy *add_copy(const step_writer *writer, const oar_value *value, oar_full_form form)
{
    oar_copy *copy = new_copy(writer->planner, value, form);

    oar__require(writer->planner->graph, oar__measure(form, &value->shape, &copy->storage));
    return *find_copy(writer, value, form) = copy;
}

static bool any_on_host(oar_copy *const *copies, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (copies[i] && !copies[i]->form.device)
            return true;
    return false;
}

static void add_step(oar_planner *planner, oar_step step)
{
    const oar_value *result = step.outputs[0]->value;

    if (step.work.option && step.work.option->candidate.scratch_bytes) {
        step.scratch = new_copy(planner, NULL,
                                (oar_full_form){.device = oar__scratch_memory(step.work.option)});
        step.scratch->storage = oar__linear_storage(step.work.option->candidate.scratch_bytes);
    }
    step.touches_host =
        any_on_host(step.inputs, step.input_count) || any_on_host(step.outputs, step.output_count);
    const oar_price price = oar__price(planner, &step.work);
    step.report.cost_us = price.cost_us;
    step.report.is_measured = price.is_measured;
    planner->plan->predicted_us += price.cost_us;
    step.report.device = step.work.place->device->report.name;
    step.report.name = result->name;
    step.report.dtype = result->dtype;
    step.report.shape = result->shape;
    OAR_KEEP(planner, planner->plan->steps, step);
}

/* ---- The forms in which each value is read ---- */

/* Like find_copy. */
static oar_need **find_need(const step_writer *writer, const oar_value *value, oar_full_form form)
{
    oar_need **link = &writer->needs[oar__value(value)->index];

    while (*link && !oar__same_form((*link)->form, form))
        link = &(*link)->next;
    return link;
}

static void add_need(const step_writer *writer, const oar_value *value, oar_full_form form,
                     const oar_option *reader)
{
    oar_need **link = find_need(writer, value, form);

    if (*link)
        return;
    *link = OAR_SCRATCH(writer->planner, oar_need, 1);
    **link = (oar_need){.form = form, .reader = reader};
}

static oar_full_form output_form(const oar_planner *planner, size_t output)
{
    return oar__port_form(planner, planner->graph->outputs.items[output],
                          oar__ends_on_device(planner, output));
}

static void list_needs(const step_writer *writer)
{
    const oar_planner *planner = writer->planner;

    for (size_t i = 0; i < planner->tasks.count; i++) {
        const oar_option *reader = planner->tasks.items[i]->chosen;

        for (uint32_t j = 0; j < reader->candidate.input_count; j++) {
            const oar_operand *operand = &reader->candidate.inputs[j];
            if (operand->value && !operand->value->is_constant)
                add_need(writer, operand->value, oar__full_form(reader->place->device, operand),
                         reader);
        }
    }
    for (size_t i = 0; i < planner->graph->outputs.count; i++)
        add_need(writer, planner->graph->outputs.items[i], output_form(planner, i), NULL);
}

/* The copy that a value is made in, from which the routes to all its needs start. */
static oar_copy *add_original(const step_writer *writer, const oar_value *value, oar_full_form form)
{
    oar_need *needs = writer->needs[oar__value(value)->index];

    oar__route_needs(writer->planner, value, form, needs);
    for (const oar_need *need = needs; need; need = need->next)
        oar__require_route(writer->planner, need->hop, value, form, need->form);
    return add_copy(writer, value, form);
}

/* ---- Conversions ---- */

static const char *kind_of(oar_full_form from, oar_full_form to)
{
    return from.device != to.device   ? "transfer"
           : from.layout != to.layout ? "layout"
                                      : "precision";
}

/* The copy that a hop makes, with the steps that lead to it if they are new. */
static oar_copy *follow(const step_writer *writer, const oar_value *value, const oar_hop *hop,
                        const char *reason)
{
    oar_planner *planner = writer->planner;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the first hop has its copy already */
    oar_copy *made = *find_copy(writer, value, hop->form);

    if (made)
        return made;

    oar_copy *source = follow(writer, value, hop->previous, reason);
    oar_copy **operands = OAR_ARRAY(planner->graph, oar_copy *, 2);
    operands[0] = source;
    operands[1] = add_copy(writer, value, hop->form);

    const oar_step_report report = {
        .kind = kind_of(source->form, hop->form),
        .op = oar__op_entry(OAR_OP_CONVERT)->name,
        .detail = oar__plan_text(planner, "%s -> %s", oar__form_text(planner, value, source->form),
                                 oar__form_text(planner, value, hop->form)),
        .place = hop->work.place->name,
        .kernel = oar__work_name(&hop->work),
        .reason = reason,
    };
    add_step(planner, (oar_step){.work = hop->work,
                                 .inputs = operands,
                                 .outputs = operands + 1,
                                 .input_count = 1,
                                 .output_count = 1,
                                 .report = report});
    return operands[1];
}

/* Why a conversion is there. */
static const char *reason_for(oar_planner *planner, const oar_value *value, const oar_need *need)
{
    if (!need->reader)
        return "the application reads it";

    const oar_node *node = need->reader->candidate.nodes[0];
    return oar__plan_text(planner, "%s '%s' reads it as %s", oar__op_entry(node->op)->name,
                          node->name, oar__form_text(planner, value, need->form));
}

static oar_copy *add_constant(const step_writer *writer, const oar_value *value, oar_full_form form)
{
    oar_planner *planner = writer->planner;
    const oar_full_form plain = oar__plain_form(value);
    oar_copy *copy = add_copy(writer, value, form);

    if (oar_shape_count(&value->shape))
        copy->hop = oar__require_route(planner, oar__route_between(planner, value, plain, form),
                                       value, plain, form);
    return copy;
}

static oar_copy *provide(const step_writer *writer, const oar_value *value, oar_full_form form)
{
    oar_copy *copy = *find_copy(writer, value, form);

    if (copy)
        return copy;
    if (value->is_constant)
        return add_constant(writer, value, form);

    const oar_need *need = *find_need(writer, value, form);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): all that is provided was listed */
    return follow(writer, value, need->hop, reason_for(writer->planner, value, need));
}

/* Takes the route to each need as far as the first copy in host memory. */
static void leave_device(const step_writer *writer, const oar_value *value)
{
    for (const oar_need *need = writer->needs[oar__value(value)->index]; need; need = need->next) {
        const oar_hop *landing = NULL;

        for (const oar_hop *hop = need->hop; hop; hop = hop->previous)
            if (!hop->form.device)
                landing = hop;
        if (landing)
            follow(writer, value, landing, reason_for(writer->planner, value, need));
    }
}

/* ---- Compute steps ---- */

static const char *reason_of(oar_planner *planner, const oar_task *task)
{
    const oar_plan *plan = planner->plan;
    const char *declines = oar__declines_text(planner, task);
    const char *reason = task->direction.places                ? task->direction.reason
                         : planner->job->settings->place       ? "the application chose it"
                         : task->chosen->place->is_fallback    ? NULL
                         : plan->favourite != OAR_NO_FAVOURITE ? "the plan by priority ran fastest"
                         : plan->policy == OAR_POLICY_COST     ? "it is in the cheapest plan"
                                                               : NULL;

    if (!*declines)
        return reason ? reason : "the first place in the list takes it";
    return reason ? oar__plan_text(planner, "%s; %s", reason, declines) : declines;
}

static oar_step_report describe(oar_planner *planner, const oar_task *task)
{
    const oar_candidate *candidate = &task->chosen->candidate;
    const oar_node_text first = oar__node_text(candidate->nodes[0]);
    oar_step_report report = {
        .kind = "compute",
        .op = oar__op_entry(task->node->op)->name,
        .detail = candidate->node_count == 1 ? oar__plan_text(planner, "%s", first.text)
                                             : oar__plan_text(planner, "%s and %u more", first.text,
                                                              candidate->node_count - 1),
        .place = task->chosen->place->name,
        .kernel = candidate->name,
        .reason = reason_of(planner, task),
        .node_count = candidate->node_count,
    };

    for (uint32_t i = 0; i < candidate->node_count; i++)
        report.multiply_adds += oar__multiply_adds(candidate->nodes[i]);
    return report;
}

static void write_task(const step_writer *writer, const oar_task *task)
{
    oar_planner *planner = writer->planner;
    const oar_candidate *candidate = &task->chosen->candidate;
    oar_device *device = task->chosen->place->device;
    const oar_step step = {
        .work = {.place = task->chosen->place, .option = task->chosen},
        .inputs = OAR_ARRAY(planner->graph, oar_copy *, candidate->input_count),
        .outputs = OAR_ARRAY(planner->graph, oar_copy *, candidate->output_count),
        .input_count = candidate->input_count,
        .output_count = candidate->output_count,
        .report = describe(planner, task),
    };

    for (uint32_t i = 0; i < step.input_count; i++) {
        const oar_operand *operand = &candidate->inputs[i];
        if (operand->value)
            step.inputs[i] = provide(writer, operand->value, oar__full_form(device, operand));
    }
    for (uint32_t i = 0; i < step.output_count; i++) {
        const oar_operand *operand = &candidate->outputs[i];
        if (operand->value)
            step.outputs[i] = add_original(writer, operand->value, oar__full_form(device, operand));
    }
    add_step(planner, step);

    for (uint32_t i = 0; i < step.output_count; i++)
        if (step.outputs[i] && step.outputs[i]->form.device)
            leave_device(writer, step.outputs[i]->value);
}

void oar__write_steps(oar_planner *planner)
{
    oar_graph *graph = planner->graph;
    oar_plan *plan = planner->plan;
    const step_writer writer = {planner, OAR_SCRATCH(planner, oar_copy *, graph->value_count),
                                OAR_SCRATCH(planner, oar_need *, graph->value_count)};

    list_needs(&writer);
    plan->inputs = OAR_ARRAY(graph, oar_copy *, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const oar_value *input = graph->inputs.items[i];
        plan->inputs[i] = add_original(
            &writer, input, oar__port_form(planner, input, oar__value(input)->starts_on_device));
    }

    for (size_t i = 0; i < planner->tasks.count; i++)
        write_task(&writer, planner->tasks.items[i]);

    plan->outputs = OAR_ARRAY(graph, oar_copy *, graph->outputs.count);
    for (size_t i = 0; i < graph->outputs.count; i++)
        plan->outputs[i] = provide(&writer, graph->outputs.items[i], output_form(planner, i));
}
