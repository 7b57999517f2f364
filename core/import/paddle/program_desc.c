#include "import/paddle/program_desc.h"

#include "base/memory.h"
#include "base/status.h"
#include "import/paddle/attributes.h"
#include "import/paddle/lod.h"
#include "import/paddle/messages.h"
#include "import/paddle/ports.h"
#include "import/paddle/rules.h"
#include "import/paddle/source_ops.h"
#include "import/paddle/training.h"
#include "import/paddle/weights.h"

#include <string.h>

enum { KIND_FEED = 9, KIND_FETCH = 10, KIND_READER = 15, KIND_RAW = 17 };

typedef struct reader {
    oar_program *program;
    oar_arena *scratch;
    oar_paddle_ports ports;
} reader;

/* ---- Variables ---- */

static bool has_stored_data(const Oar__Paddle__Variable *stored, int32_t kind)
{
    return stored->persistable && kind != KIND_FEED && kind != KIND_FETCH && kind != KIND_READER &&
           kind != KIND_RAW;
}

/* Old files call the gradient of the loss persistable. Each step makes it anew, but Paddle expects
 * its record, so a weight that no op reads keeps its turn in the files. Not all of them hold it. */
static oar_status add_stand_in(oar_program *program, const oar_tensor_info *gradient)
{
    static const int64_t zero;
    oar_variable *weight = oar__add_variable(program, gradient->name);

    if (!weight)
        return OAR_NO_MEMORY;
    weight->declared = *gradient;
    weight->is_weight = true;
    OAR_TRY(oar__paddle_check_weight(gradient));
    if (oar_shape_count(&gradient->shape) == 1)
        weight->data = &zero;
    return OAR_OK;
}

/* Of the other blocks only the weights matter, since they have their turn in a combined file. */
static oar_status read_variable(oar_program *program, const Oar__Paddle__Variable *stored,
                                bool in_main_block)
{
    if (stored->n_type != 1)
        return oar__fail(OAR_BAD_MODEL, "the variable '%s' needs one type", stored->name);

    const Oar__Paddle__VariableType *type = stored->type[0];
    const bool is_weight = has_stored_data(stored, type->kind);
    if (!is_weight && !in_main_block)
        return OAR_OK;

    oar_variable *variable = oar__declare(program, stored->name);
    if (!variable)
        return OAR_NO_MEMORY;
    if (variable->is_weight)
        return OAR_OK;
    if (type->kind == OAR_PADDLE_DENSE_TENSOR && type->n_dense && type->dense[0]->n_tensor) {
        oar__paddle_describe(type->dense[0]->tensor[0], &variable->declared);
        variable->has_too_many_axes = variable->declared.shape.rank < 0;
        variable->declared.lod_levels = OAR_MAX(type->dense[0]->lod_level, 0);
    }
    if (is_weight && in_main_block && oar__paddle_is_gradient(stored->name))
        return add_stand_in(program, &variable->declared);
    variable->is_weight = is_weight;
    return is_weight ? oar__paddle_check_weight(&variable->declared) : OAR_OK;
}

/* ---- Ops ---- */

static oar_status read_slot(oar_program *program, const char *name, char *const *names,
                            size_t count, oar_slot *slot)
{
    const oar_variable **variables = OAR_NEW(&program->arena, const oar_variable *, count);

    *slot = (oar_slot){oar__arena_copy(&program->arena, name, strlen(name) + 1), variables, count};
    if (!slot->name || !variables)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(names[i], "@EMPTY@") == 0)
            continue;
        variables[i] = oar__declare(program, names[i]);
        if (!variables[i])
            return OAR_NO_MEMORY;
    }
    return OAR_OK;
}

/* An attribute that names variables becomes a slot. */
static oar_status read_inputs(oar_program *program, const Oar__Paddle__Op *stored,
                              oar_source_op *op)
{
    size_t capacity = stored->n_inputs;
    for (size_t i = 0; i < stored->n_attributes; i++)
        capacity += stored->attributes[i]->n_one_variable || stored->attributes[i]->n_variables;

    oar_slot *slots = OAR_NEW(&program->arena, oar_slot, capacity);
    if (!slots)
        return OAR_NO_MEMORY;
    op->inputs = slots;
    op->input_count = capacity;

    for (size_t i = 0; i < stored->n_inputs; i++) {
        const Oar__Paddle__Slot *slot = stored->inputs[i];
        OAR_TRY(read_slot(program, slot->name, slot->variables, slot->n_variables, slots++));
    }
    for (size_t i = 0; i < stored->n_attributes; i++) {
        const Oar__Paddle__Attribute *named = stored->attributes[i];
        if (named->n_one_variable)
            OAR_TRY(read_slot(program, named->name, named->one_variable, 1, slots++));
        else if (named->n_variables)
            OAR_TRY(read_slot(program, named->name, named->variables, named->n_variables, slots++));
    }
    return OAR_OK;
}

static bool is_main_result(const char *slot)
{
    static const char *const names[] = {"Out", "Output", "Y", "Loss", "ParamOut"};

    for (size_t i = 0; i < OAR_LENGTH(names); i++)
        if (strcmp(slot, names[i]) == 0)
            return true;
    return false;
}

static oar_status read_outputs(oar_program *program, const Oar__Paddle__Op *stored,
                               oar_source_op *op)
{
    oar_slot *slots = OAR_NEW(&program->arena, oar_slot, stored->n_outputs);
    if (!slots)
        return OAR_NO_MEMORY;
    op->outputs = slots;
    op->output_count = stored->n_outputs;

    for (size_t i = 0; i < stored->n_outputs; i++) {
        const Oar__Paddle__Slot *slot = stored->outputs[i];
        const size_t position = is_main_result(slot->name) ? 0 : i;

        slots[i] = slots[position];
        OAR_TRY(
            read_slot(program, slot->name, slot->variables, slot->n_variables, &slots[position]));
    }
    return OAR_OK;
}

static oar_status add_port(reader *from, const oar_source_op *op, const oar_slot *slots,
                           size_t slot_count, oar_paddle_port_list *ports)
{
    if (slot_count != 1 || slots[0].count != 1 || !slots[0].variables[0])
        return oar__fail(OAR_BAD_MODEL, "a %s op must name one variable", op->type);

    oar_paddle_port added = {.variable = slots[0].variables[0]};
    for (size_t i = 0; i < op->attribute_count; i++)
        if (strcmp(op->attributes[i].name, "col") == 0 && op->attributes[i].integers)
            added.column = op->attributes[i].integers[0];
    return OAR_APPEND(from->scratch, *ports, added) ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status read_op(reader *from, const Oar__Paddle__Op *stored)
{
    oar_program *program = from->program;
    oar_source_op op = {
        .type = oar__arena_copy(&program->arena, stored->type, strlen(stored->type) + 1),
        .rule = oar__paddle_rule(stored->type),
        .is_for_training = oar__paddle_has_training_role(stored),
    };

    if (!op.type)
        return OAR_NO_MEMORY;
    OAR_TRY(read_inputs(program, stored, &op));
    OAR_TRY(read_outputs(program, stored, &op));
    OAR_TRY(oar__paddle_check_slots(&op));
    OAR_TRY(oar__paddle_read_attributes(&program->arena, stored, &op));

    if (strcmp(op.type, "feed") == 0)
        return add_port(from, &op, op.outputs, op.output_count, &from->ports.feeds);
    if (strcmp(op.type, "fetch") == 0)
        return add_port(from, &op, op.inputs, op.input_count, &from->ports.fetches);
    return OAR_APPEND(&program->arena, program->ops, op) ? OAR_OK : OAR_NO_MEMORY;
}

/* ---- The program ---- */

static oar_status read_program(reader *from, oar_bytes contents)
{
    ProtobufCMessage *message;
    const oar_status status =
        oar__unpack(from->scratch, &oar__paddle__program__descriptor, contents, &message);
    if (status == OAR_NO_MEMORY)
        return status;

    const Oar__Paddle__Program *stored = (const Oar__Paddle__Program *)message;
    if (status != OAR_OK || !stored->n_blocks)
        return oar__fail(OAR_BAD_MODEL, "it is cut short or damaged, or is not a Paddle program");

    for (size_t block = 0; block < stored->n_blocks; block++)
        for (size_t i = 0; i < stored->blocks[block]->n_variables; i++)
            OAR_TRY(read_variable(from->program, stored->blocks[block]->variables[i], block == 0));
    for (size_t i = 0; i < stored->blocks[0]->n_ops; i++)
        OAR_TRY(read_op(from, stored->blocks[0]->ops[i]));
    OAR_TRY(oar__paddle_find_training(from->program, from->scratch, contents, &from->ports));
    return oar__paddle_list_ports(from->program, from->scratch, &from->ports);
}

oar_status oar__read_program_desc(const oar_model_source *source, oar_program *program)
{
    oar_arena messages = {0}; /* freed before the weights come, to keep the peak low */
    reader from = {.program = program, .scratch = &messages};

    const oar_status status = read_program(&from, source->contents);
    oar__arena_clear(&messages);
    if (status != OAR_OK)
        return oar__fail_within(status, "%s", source->label);

    OAR_TRY(oar__paddle_read_weights(source, program));
    oar__paddle_find_sequences(program);
    return oar__program_finish(program, OAR_PROGRAM_DESC_FORMAT);
}
