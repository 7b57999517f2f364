/* Walks a program in running order, and keeps track of what each variable holds. */
#include "import/trace.h"

#include "base/cancel.h"
#include "base/shape.h"
#include "graph/constants.h"
#include "graph/op_table.h"
#include "import/lowering.h"

/* Each has a plan of its own, which takes tens of kilobytes however little it does. */
#define MAX_STAGES 4096

typedef struct tracer {
    const oar_trace *trace;
    oar_lowering op;
    size_t at; /* the op that is being lowered */
    const int64_t *switches;
} tracer;

/* ---- Starting ---- */

static const oar_value *add_input(oar_graph *graph, const char *name, const oar_tensor *tensor)
{
    const oar_value *input = oar__add_input(graph, name, tensor->dtype, &tensor->shape);

    oar__value(input)->contents = tensor->data;
    return input;
}

/* The levels of a variable come in their order. */
static void set_part(oar_lowering *op, const oar_variable *variable, size_t part,
                     const oar_value *value)
{
    oar_holding *holding = &oar__track(op, variable)->holding;

    if (part == 0) {
        holding->value = value;
    } else if (oar_shape_count(&value->shape)) {
        oar_sequences *longer = OAR_ARRAY(op->graph, oar_sequences, 1);
        if (holding->sequences)
            *longer = *holding->sequences;
        longer->levels[longer->level_count++] = value;
        holding->sequences = longer;
    }
}

static void set_switches(tracer *t, const int64_t *switches)
{
    const oar_program *program = t->trace->program;

    t->switches = switches;
    t->op.is_training = switches && switches[program->state.count - 1];
    for (size_t i = 0; switches && i < program->state.count; i++)
        oar__track(&t->op, program->state.items[i])->is_frozen = switches[i] || !t->op.is_training;
}

static void add_state(tracer *t, const oar_tensor *tensor)
{
    const oar_program *program = t->trace->program;
    oar_graph *graph = t->op.graph;

    set_switches(t, oar__integers(graph, add_input(graph, "the switches", tensor++)));
    for (size_t i = 0; i < program->state.count; i++) {
        const oar_variable *variable = program->state.items[i];
        set_part(&t->op, variable, 0, add_input(graph, variable->declared.name, tensor++));
    }
}

static void start(tracer *t)
{
    const oar_program *program = t->trace->program;
    const oar_tensor *tensor = t->trace->inputs;

    for (size_t part = 0; part <= program->lod_levels; part++) {
        for (size_t i = 0; i < program->inputs.count; i++) {
            const oar_variable *input = program->inputs.items[i];
            set_part(&t->op, input, part, add_input(t->op.graph, input->declared.name, tensor++));
        }
    }
    for (size_t i = 0; t->trace->is_on_device && i < program->inputs.count; i++)
        if (t->trace->is_on_device[i])
            oar__value(t->op.graph->inputs.items[i])->contents = NULL;
    if (program->has_modes)
        add_state(t, tensor);
    t->op.graph->lasting_inputs = t->op.graph->inputs.count - program->inputs.count;
}

/* A constant stays one. Its data is the earlier stage's, which outlives this one. */
static const oar_value *take_over(oar_graph *graph, const oar_value *earlier,
                                  const oar_tensor *tensor)
{
    oar_value_record *input = oar__value(add_input(graph, earlier->name, tensor));

    if (earlier->is_constant) {
        input->is_known = true;
        input->view.is_constant = true;
        input->key = oar__value(earlier)->key;
        input->data = tensor->data;
    }
    return &input->view;
}

static void resume(tracer *t)
{
    const oar_checkpoint *from = t->trace->from;
    oar_graph *graph = t->op.graph;
    const oar_value ***done = OAR_ARRAY(graph, const oar_value **, from->node_count);

    graph->earlier_value_count = from->graph->earlier_value_count + from->graph->value_count;
    for (size_t i = 0; i < from->carried.count; i++) {
        const oar_carried *carried = &from->carried.items[i];
        const oar_value *value =
            take_over(graph, from->graph->outputs.items[i], &t->trace->inputs[i]);

        if (carried->variable) {
            set_part(&t->op, carried->variable, carried->part, value);
            continue;
        }
        if (!done[carried->node])
            done[carried->node] = OAR_ARRAY(graph, const oar_value *, OAR_MAX_RESULTS);
        done[carried->node][carried->part] = value;
    }
    graph->is_stage = true;
    graph->done = (const oar_value *const *const *)done;
    graph->done_count = from->node_count;
    t->at = from->op;
    set_switches(t, from->switches);
}

/* ---- One op ---- */

/* An operand that the rule does not know may well change the result. */
static void refuse_unread_operands(const oar_lowering *op)
{
    for (size_t i = 0; i < op->source->input_count; i++) {
        const oar_slot *slot = &op->source->inputs[i];
        if (!op->consulted[i] && slot->count && slot->variables[0])
            oar__refuse(op->graph, OAR_UNSUPPORTED, "the operand '%s' is not supported",
                        slot->name);
    }
}

static const oar_sequences *inherited_sequences(oar_lowering *op, const oar_value *result)
{
    for (size_t i = 0; result && result->shape.rank && i < op->source->input_count; i++) {
        const oar_slot *slot = &op->source->inputs[i];
        if (!slot->count || !slot->variables[0])
            continue;

        const oar_holding *operand = &oar__track(op, slot->variables[0])->holding;
        if (operand->sequences && operand->sequences->level_count &&
            operand->value->shape.dims[0] == result->shape.dims[0])
            return operand->sequences;
    }
    return NULL;
}

static bool is_left_out(oar_lowering *op, const oar_source_op *source)
{
    const oar_variable *result =
        source->output_count && source->outputs[0].count ? source->outputs[0].variables[0] : NULL;

    return source->is_for_training &&
           (!op->is_training || (result && oar__track(op, result)->is_frozen));
}

/* Marks the nodes of the op that has just been lowered, if it changes a variable. */
static void mark_update(oar_lowering *op)
{
    bool updates = false;

    for (size_t i = 0; op->program->trains && i < op->assignments.count; i++) {
        const oar_variable *variable = op->assignments.items[i].variable;
        updates |= variable->is_weight && !oar__track(op, variable)->is_frozen;
    }
    for (size_t i = 0; updates && i < op->graph->op_nodes.count; i++)
        oar__node(op->graph->op_nodes.items[i])->updates_state = true;
}

static void lower_op(oar_lowering *op, const oar_source_op *source)
{
    oar__require(op->graph, oar__check_cancel());
    op->graph->source_type = source->type;
    op->graph->source_name = oar__declared_result(source).name;
    op->graph->op_nodes.count = 0;
    op->source = source;
    op->variant = source->rule->variant;
    op->consulted = OAR_ARRAY(op->graph, bool, source->input_count);
    op->assignments.count = 0;

    source->rule->lower(op);
    refuse_unread_operands(op);
    mark_update(op);

    oar_assignment *assignments = op->assignments.items;
    for (size_t i = 0; op->program->lod_levels && i < op->assignments.count; i++)
        if (!assignments[i].holding.sequences)
            assignments[i].holding.sequences =
                inherited_sequences(op, assignments[i].holding.value);
    for (size_t i = 0; i < op->assignments.count; i++) {
        oar_tracked *assigned = oar__track(op, assignments[i].variable);
        if (!assigned->is_frozen)
            assigned->holding = assignments[i].holding;
    }
    op->graph->done_count = 0;
}

/* ---- The last stage's end ---- */

static const oar_value *nothing(oar_graph *graph)
{
    return oar__literal(graph, OAR_INT64, &(oar_shape){1, {0}}, NULL);
}

static const oar_value *part_of(oar_lowering *op, const oar_variable *variable, size_t part)
{
    const oar_sequences *sequences = oar__track(op, variable)->holding.sequences;

    if (part == 0)
        return oar__current_value(op, variable);
    if (sequences && part <= sequences->level_count)
        return sequences->levels[part - 1];
    return nothing(op->graph);
}

static void add_outputs(oar_lowering *op, const oar_variable *const *variables, size_t count,
                        size_t part, const char *role, oar_status failure)
{
    for (size_t i = 0; i < count; i++) {
        const oar_value *value = part_of(op, variables[i], part);
        if (!value)
            oar__refuse(op->graph, failure, "the %s '%s' never gets a value", role,
                        variables[i]->declared.name);
        oar__add_output(op->graph, value);
    }
}

static const oar_value *new_value(tracer *t, size_t position)
{
    const oar_program *program = t->trace->program;
    const oar_tensor_info *declared = &program->state.items[position]->declared;
    const oar_value *value = oar__current_value(&t->op, program->state.items[position]);
    oar_graph *graph = t->op.graph;

    if (value->dtype != declared->dtype ||
        oar_shape_count(&value->shape) != oar_shape_count(&declared->shape))
        oar__refuse(graph, OAR_BAD_MODEL, "a step would turn the variable '%s' from %s %s to %s %s",
                    declared->name, oar_dtype_name(declared->dtype),
                    OAR_SHAPE_TEXT(&declared->shape), oar_dtype_name(value->dtype),
                    OAR_SHAPE_TEXT(&value->shape));
    if (!t->trace->from &&
        value == graph->inputs.items[graph->inputs.count - program->state.count + position])
        return nothing(graph);
    return value;
}

static void lower_ops(oar_graph *graph, void *context)
{
    tracer *t = context;
    const oar_trace *trace = t->trace;
    const oar_program *program = trace->program;

    (trace->from ? resume : start)(t);
    for (; t->at < program->ops.count; t->at++)
        if (!is_left_out(&t->op, &program->ops.items[t->at]))
            lower_op(&t->op, &program->ops.items[t->at]);

    graph->source_type = graph->source_name = NULL;
    for (size_t part = 0; part <= program->lod_levels; part++) {
        add_outputs(&t->op, program->outputs.items, program->outputs.count, part, "output",
                    OAR_BAD_MODEL);
        add_outputs(&t->op, trace->fetches, trace->fetch_count, part, "fetched variable",
                    OAR_BAD_ARGUMENT);
    }
    for (size_t i = 0; i < program->info.variable_count; i++)
        oar__add_output(graph, new_value(t, i));
}

/* ---- An earlier stage's end ---- */

static void carry(const tracer *t, const oar_value *value, oar_carried meaning)
{
    oar_graph *graph = t->op.graph;

    if (oar__is_known(value))
        oar__fold(value);
    oar__add_output(graph, value);
    if (!OAR_APPEND(&graph->arena, t->trace->to->carried, meaning))
        oar__require(graph, OAR_NO_MEMORY);
}

static void carry_variable(const tracer *t, const oar_tracked *tracked)
{
    const oar_variable *variable = tracked->variable;
    const oar_holding *holding = &tracked->holding;
    const bool is_needed_later = variable->needed_until > t->at || tracked->is_fetched;

    if (!holding->value || !is_needed_later)
        return;
    carry(t, holding->value, (oar_carried){.variable = variable});
    for (size_t i = 0; holding->sequences && i < holding->sequences->level_count; i++)
        carry(t, holding->sequences->levels[i], (oar_carried){.variable = variable, .part = 1 + i});
}

/* A new result that nothing reads yet was made for the part of the rule that is still to come. */
static bool is_wanted_later(const oar_graph *graph, size_t position)
{
    const oar_node *node = graph->op_nodes.items[position];
    const bool is_new = position >= graph->done_count;

    for (uint32_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] == graph->question || (is_new && !node->outputs[i]->reader_count))
            return true;
    return !is_new && graph->done[position];
}

static void write_checkpoint(oar_graph *graph, void *context)
{
    tracer *t = context;
    const size_t stage_count = t->trace->from ? t->trace->from->stage_count + 1 : 1;

    if (stage_count == MAX_STAGES)
        oar__refuse(
            graph, OAR_TOO_LARGE,
            "the model is past the limit of %d stages, which end where a shape depends on data",
            MAX_STAGES);
    for (size_t i = 0; i < t->trace->fetch_count; i++)
        oar__track(&t->op, t->trace->fetches[i])->is_fetched = true;

    *t->trace->to = (oar_checkpoint){.graph = graph,
                                     .stage_count = stage_count,
                                     .op = t->at,
                                     .node_count = graph->op_nodes.count,
                                     .switches = t->switches};
    for (size_t i = 0; i < t->op.tracked.count; i++)
        carry_variable(t, t->op.tracked.items[i]);
    for (size_t i = 0; i < graph->op_nodes.count; i++) {
        const oar_node *node = graph->op_nodes.items[i];
        for (uint32_t j = 0; is_wanted_later(graph, i) && j < node->output_count; j++)
            carry(t, node->outputs[j], (oar_carried){.node = i, .part = j});
    }
}

oar_status oar__lower_stage(oar_graph *graph, void *context)
{
    const oar_trace *trace = context;
    tracer t = {.trace = trace, .op = {.graph = graph, .program = trace->program}};
    oar_status status = oar__build(graph, lower_ops, &t);

    if (status == OAR_OK && graph->question)
        status = oar__build(graph, write_checkpoint, &t);
    oar__arena_clear(&t.op.scratch);
    return status;
}
