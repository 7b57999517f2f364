/* Walks a program in running order, and keeps track of the value that each variable holds. */
#include "import/import.h"

#include "import/lowering.h"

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

static void lower_op(oar_lowering *op, const oar_source_op *source)
{
    op->graph->source_type = source->type;
    op->graph->source_name = oar__declared_result(source).name;
    op->source = source;
    op->variant = source->rule->variant;
    op->consulted = OAR_ARRAY(op->graph, bool, source->input_count);

    source->rule->lower(op);
    refuse_unread_operands(op);
}

static void add_outputs(oar_lowering *op, const oar_variable *const *variables, size_t count,
                        const char *role, oar_status failure)
{
    for (size_t i = 0; i < count; i++) {
        const oar_value *value = oar__current_value(op, variables[i]);
        if (!value)
            oar__refuse(op->graph, failure, "the %s '%s' never gets a value", role,
                        variables[i]->declared.name);
        oar__add_output(op->graph, value);
    }
}

void oar__lower_program(oar_graph *graph, const oar_program *program,
                        const oar_variable *const *fetches, size_t fetch_count)
{
    oar_lowering op = {
        .graph = graph,
        .values = OAR_ARRAY(graph, const oar_value *, program->variables.count),
    };

    for (size_t i = 0; i < program->inputs.count; i++)
        op.values[program->inputs.items[i]->index] = graph->inputs.items[i];
    for (size_t i = 0; i < program->ops.count; i++)
        lower_op(&op, &program->ops.items[i]);

    graph->source_type = graph->source_name = NULL;
    add_outputs(&op, program->outputs.items, program->outputs.count, "output", OAR_BAD_MODEL);
    add_outputs(&op, fetches, fetch_count, "fetched variable", OAR_BAD_ARGUMENT);
}
