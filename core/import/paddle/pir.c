/* A PIR value has a number and no name, and is a tensor or a list of them. Each tensor becomes a
 * variable named "%number", and a list becomes the variables of a slot. */
#include "import/paddle/pir.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/status.h"
#include "import/paddle/lod.h"
#include "import/paddle/pir_literals.h"
#include "import/paddle/pir_names.h"
#include "import/paddle/ports.h"
#include "import/paddle/source_ops.h"
#include "import/paddle/weights.h"

#include <inttypes.h>
#include <string.h>

/* Later versions than the first widen attributes, or add some that no rule needs. */
#define NEWEST_VERSION 4

/* Where a parameter's name lies among its attributes, which have no names. */
#define PARAMETER_NAME_AT 3

/* Any number of ops may read one long list, so a file's size does not bound their operands. */
#define MAX_OPERANDS 2000000

typedef struct reader {
    oar_program *program;
    oar_arena *scratch;
    oar_map values; /* from a value's number to an oar_slot with no name */
    oar_paddle_ports ports;
    size_t operand_count; /* of all the ops so far */
    int32_t version;
} reader;

static oar_status refuse_malformed(void)
{
    return oar__fail(OAR_BAD_MODEL, "it is malformed");
}

/* ---- Values ---- */

static int64_t number_of(const json_t *value)
{
    return json_integer_value(json_object_get(value, "%"));
}

static oar_key key_of(const json_t *value)
{
    const int64_t number = number_of(value);
    return oar__hash(&number, sizeof number);
}

static oar_status bind(reader *from, const json_t *value, oar_slot tensors)
{
    oar_slot *kept = oar__arena_copy(from->scratch, &tensors, sizeof tensors);
    return kept && oar__map_put(from->scratch, &from->values, key_of(value), kept) ? OAR_OK
                                                                                   : OAR_NO_MEMORY;
}

/* Number 0 is an operand that is left out. */
static oar_status look_up(const reader *from, const json_t *value, oar_slot *tensors)
{
    const oar_slot *found = oar__map_find(&from->values, key_of(value));

    if (!json_is_integer(json_object_get(value, "%")))
        return refuse_malformed();
    if (!found && number_of(value))
        return oar__fail(OAR_BAD_MODEL, "it reads %%%" PRId64 ", which no earlier op defines",
                         number_of(value));
    *tensors = found ? *found : (oar_slot){0};
    return OAR_OK;
}

static oar_status define(reader *from, const json_t *value, oar_slot tensors)
{
    if (oar__map_find(&from->values, key_of(value)))
        return oar__fail(OAR_BAD_MODEL, "%%%" PRId64 " is defined twice", number_of(value));
    return number_of(value) ? bind(from, value, tensors) : OAR_OK;
}

/* Makes `value` one more name of a variable. */
static oar_status define_as(reader *from, const json_t *value, const oar_variable *variable)
{
    const char *name = oar__arena_text(from->scratch, "%%%" PRId64, number_of(value));
    const oar_variable **one = OAR_NEW(&from->program->arena, const oar_variable *, 1);

    if (!name || !one || !oar__add_name(from->program, name, variable))
        return OAR_NO_MEMORY;
    *one = variable;
    return define(from, value, (oar_slot){.variables = one, .count = 1});
}

/* A name that is taken still labels the variable, but goes on leading to the earlier one. */
static oar_variable *add_tensor(oar_program *program, const char *name, const json_t *type)
{
    oar_variable *variable = name ? oar__add_variable(program, name) : NULL;

    if (!variable || !oar__add_name(program, name, variable))
        return NULL;
    oar__pir_describe(type, variable);
    return variable;
}

static oar_status define_result(reader *from, const json_t *value, oar_slot *slot)
{
    const json_t *type = json_object_get(value, "TT"), *members = json_object_get(type, "D");
    const bool is_list = strcmp(oar__pir_tag(type), "0.t_vec") == 0;
    const size_t count = is_list ? json_array_size(members) : 1;
    const oar_variable **variables = OAR_NEW(&from->program->arena, const oar_variable *, count);

    if (!variables)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const char *name =
            is_list ? oar__arena_text(from->scratch, "%%%" PRId64 ".%zu", number_of(value), i)
                    : oar__arena_text(from->scratch, "%%%" PRId64, number_of(value));
        variables[i] = add_tensor(from->program, name, is_list ? json_array_get(members, i) : type);
        if (!variables[i])
            return OAR_NO_MEMORY;
    }
    *slot = (oar_slot){.variables = variables, .count = count};
    return define(from, value, *slot);
}

/* ---- The parts of an op ---- */

static const json_t *operand_at(const json_t *op, size_t position)
{
    return json_array_get(json_object_get(op, "I"), position);
}

static const json_t *result_at(const json_t *op, size_t position)
{
    return json_array_get(json_object_get(op, "O"), position);
}

static size_t count_of(const json_t *op, const char *list)
{
    return json_array_size(json_object_get(op, list));
}

/* The data of the attribute `name` in one of an op's lists of them; NULL if it is absent. */
static const json_t *find_attribute(const json_t *op, const char *list, const char *name)
{
    for (size_t i = 0; i < count_of(op, list); i++) {
        const json_t *entry = json_array_get(json_object_get(op, list), i);
        const char *found = json_string_value(json_object_get(entry, "N"));
        if (found && strcmp(found, name) == 0)
            return json_object_get(json_object_get(entry, "AT"), "D");
    }
    return NULL;
}

/* ---- Ops that compute ---- */

/* A slot that the table lacks gets a name that no rule asks for. */
static const char *name_slot(oar_arena *arena, oar_word word, size_t position)
{
    if (!word.length)
        return oar__arena_text(arena, "number %zu", position);
    return oar__arena_text(arena, "%.*s", word.length - (word.start[word.length - 1] == '!'),
                           word.start);
}

static oar_status read_slots(reader *from, const json_t *values, const char *names,
                             bool are_results, const oar_slot **list, size_t *count)
{
    oar_arena *arena = &from->program->arena;
    oar_slot *slots = OAR_NEW(arena, oar_slot, json_array_size(values));

    if (!slots)
        return OAR_NO_MEMORY;
    *list = slots;
    *count = json_array_size(values);
    for (size_t i = 0; i < *count; i++) {
        const json_t *value = json_array_get(values, i);
        OAR_TRY(are_results ? define_result(from, value, &slots[i])
                            : look_up(from, value, &slots[i]));
        slots[i].name = name_slot(arena, oar__next_word(&names), i);
        if (!slots[i].name)
            return OAR_NO_MEMORY;
    }
    return OAR_OK;
}

static oar_status count_operands(reader *from, const oar_source_op *op)
{
    for (size_t i = 0; i < op->input_count; i++) {
        from->operand_count += op->inputs[i].count;
        if (from->operand_count > MAX_OPERANDS)
            return oar__fail(OAR_TOO_LARGE, "the ops pass the limit of %d operands in all",
                             MAX_OPERANDS);
    }
    return OAR_OK;
}

static oar_status read_attributes(oar_arena *arena, const json_t *stored, const char *renames,
                                  oar_source_op *op)
{
    oar_attribute *attributes = OAR_NEW(arena, oar_attribute, json_array_size(stored));

    if (!attributes)
        return OAR_NO_MEMORY;
    op->attributes = attributes;
    for (size_t i = 0; i < json_array_size(stored); i++) {
        const json_t *entry = json_array_get(stored, i);
        const char *name = json_string_value(json_object_get(entry, "N"));
        if (!name)
            return refuse_malformed();
        if (strcmp(name, "struct_name") == 0 || strcmp(name, "op_callstack") == 0)
            continue;

        const oar_word given = {name, (int)strlen(name)}, renamed = oar__renamed(renames, given);
        const oar_word used = renamed.length ? renamed : given;
        oar_attribute *attribute = &attributes[op->attribute_count++];

        attribute->name = oar__arena_text(arena, "%.*s", used.length, used.start);
        if (!attribute->name)
            return OAR_NO_MEMORY;
        OAR_TRY(oar__pir_read_attribute(arena, json_object_get(entry, "AT"), attribute));
    }
    return OAR_OK;
}

/* Whoever reads the overwritten operand from now on gets the result. */
static oar_status overwrite_operand(reader *from, const json_t *stored, const char *slots,
                                    const oar_source_op *op)
{
    for (size_t i = 0; i < op->input_count && op->output_count; i++) {
        const oar_word slot = oar__next_word(&slots);
        if (slot.length && slot.start[slot.length - 1] == '!' && op->inputs[i].count)
            return bind(from, operand_at(stored, i), op->outputs[0]);
    }
    return OAR_OK;
}

/* The file gives a dialect by its number. */
static const char *full_type(oar_arena *arena, const char *tag)
{
    static const char *const dialects[] = {"builtin", "pd_op", "cf", "custom_op", "dist_op"};
    const size_t dialect = (size_t)(tag[0] - '0');

    if (dialect < OAR_LENGTH(dialects) && tag[1] == '.')
        return oar__arena_text(arena, "%s%s", dialects[dialect], tag + 1);
    return oar__arena_text(arena, "%s", tag);
}

static oar_status read_computation(reader *from, const json_t *stored)
{
    static const oar_pir_names unknown = {"", "", "", ""};
    oar_program *program = from->program;
    const char *tag = oar__pir_tag(stored);
    oar_source_op op = {.type = full_type(&program->arena, tag), .opset = from->version};
    const oar_pir_names *names =
        strncmp(tag, "1.", 2) == 0 ? oar__pir_names(tag + 2, &op.rule) : NULL;

    if (!op.type)
        return OAR_NO_MEMORY;
    if (!*tag)
        return refuse_malformed();
    names = names ? names : &unknown;
    OAR_TRY(read_slots(from, json_object_get(stored, "I"), names->operands, false, &op.inputs,
                       &op.input_count));
    OAR_TRY(read_slots(from, json_object_get(stored, "O"), names->results, true, &op.outputs,
                       &op.output_count));
    OAR_TRY(oar__paddle_check_slots(&op));
    OAR_TRY(count_operands(from, &op));
    OAR_TRY(read_attributes(&program->arena, json_object_get(stored, "A"), names->attributes, &op));
    if (tag[strlen(tag) - 1] == '_')
        OAR_TRY(overwrite_operand(from, stored, names->operands, &op));
    return OAR_APPEND(&program->arena, program->ops, op) ? OAR_OK : OAR_NO_MEMORY;
}

/* ---- Weights, inputs and outputs ---- */

/* Several ops may name one weight. */
static oar_status add_weight(reader *from, const char *name, const json_t *value)
{
    const oar_variable *earlier = oar__find_variable(from->program, name);
    if (earlier && earlier->is_weight)
        return define_as(from, value, earlier);
    if (earlier)
        return oar__fail(OAR_BAD_MODEL, "the weight '%s' has a name that is taken", name);

    oar_variable *weight = add_tensor(from->program, name, json_object_get(value, "TT"));
    if (!weight)
        return OAR_NO_MEMORY;
    weight->is_weight = true;
    OAR_TRY(oar__paddle_check_weight(&weight->declared));
    return define_as(from, value, weight);
}

/* One that is not persistable, such as an rnn's dropout state, is not stored and has no value. */
static oar_status read_parameter(reader *from, const json_t *op)
{
    const char *name =
        json_string_value(json_array_get(json_object_get(op, "A"), PARAMETER_NAME_AT));
    const json_t *persistable = json_array_get(json_object_get(op, "OA"), 0);

    if (json_is_integer(persistable) && !json_integer_value(persistable))
        return define_result(from, json_object_get(op, "O"), &(oar_slot){0});
    return name ? add_weight(from, name, json_object_get(op, "O")) : refuse_malformed();
}

/* Inputs come in the file's order. Persistable ones are stored with the weights. */
static oar_status read_input(reader *from, const json_t *op)
{
    const char *name = json_string_value(find_attribute(op, "A", "name"));
    const json_t *persistable = json_array_get(find_attribute(op, "OA", "persistable"), 0);
    const json_t *value = result_at(op, 0);

    if (!name || !value)
        return refuse_malformed();
    if (json_is_true(json_object_get(persistable, "D")))
        return add_weight(from, name, value);
    if (oar__find_variable(from->program, name))
        return oar__fail(OAR_BAD_MODEL, "the input '%s' has a name that is taken", name);

    const oar_paddle_port port = {(int64_t)from->ports.feeds.count,
                                  add_tensor(from->program, name, json_object_get(value, "TT"))};
    if (!port.variable || !OAR_APPEND(from->scratch, from->ports.feeds, port))
        return OAR_NO_MEMORY;
    return define_as(from, value, port.variable);
}

/* The op copies its operand to a variable of the output's name, since one value may be several
 * outputs, or an input as well. */
static oar_status read_output(reader *from, const json_t *op)
{
    oar_program *program = from->program;
    const char *name = json_string_value(find_attribute(op, "A", "name"));
    const json_t *column = find_attribute(op, "A", "col");

    OAR_TRY(read_computation(from, op));

    const oar_source_op *copy = &program->ops.items[program->ops.count - 1];
    if (!name || !json_is_integer(column) || copy->output_count != 1 || copy->outputs->count != 1)
        return refuse_malformed();

    oar_variable *output = program->variables.items[copy->outputs->variables[0]->index];
    const oar_paddle_port port = {json_integer_value(column), output};

    output->declared.name = oar__arena_text(&program->arena, "%s", name);
    return output->declared.name && oar__add_name(program, name, output) &&
                   OAR_APPEND(from->scratch, from->ports.fetches, port)
               ? OAR_OK
               : OAR_NO_MEMORY;
}

/* ---- Lists ---- */

static oar_status read_combine(reader *from, const json_t *op)
{
    const size_t count = count_of(op, "I");
    const oar_variable **members = OAR_NEW(&from->program->arena, const oar_variable *, count);

    if (!members)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        oar_slot member;
        OAR_TRY(look_up(from, operand_at(op, i), &member));
        if (member.count != 1)
            return oar__fail(OAR_BAD_MODEL, "operand %zu is not one tensor", i);
        members[i] = member.variables[0];
    }
    return define(from, result_at(op, 0), (oar_slot){.variables = members, .count = count});
}

/* A split gives every member of a list, and a slice gives the one at its index. */
static oar_status read_members(reader *from, const json_t *op)
{
    size_t position = (size_t)json_integer_value(find_attribute(op, "A", "index"));
    oar_slot list;

    OAR_TRY(look_up(from, operand_at(op, 0), &list));
    for (size_t i = 0; i < count_of(op, "O"); i++, position++) {
        if (position >= list.count)
            return oar__fail(OAR_BAD_MODEL, "it reads past the end of a list of %zu", list.count);
        OAR_TRY(define_as(from, result_at(op, i), list.variables[position]));
    }
    return OAR_OK;
}

/* ---- The program ---- */

static oar_status read_op(reader *from, const json_t *op)
{
    static const struct {
        const char *tag;
        oar_status (*read)(reader *from, const json_t *op);
    } structure[] = {
        {"p", read_parameter},     {"1.data", read_input},      {"1.feed", read_input},
        {"1.fetch", read_output},  {"0.combine", read_combine}, {"0.split", read_members},
        {"0.slice", read_members},
    };

    for (size_t i = 0; i < OAR_LENGTH(structure); i++)
        if (strcmp(oar__pir_tag(op), structure[i].tag) == 0)
            return structure[i].read(from, op);
    if (strstr(oar__pir_tag(op), "_grad"))
        return oar__fail(OAR_UNSUPPORTED,
                         "a training program is read only as a ProgramDesc; build and export it "
                         "within `with paddle.pir_utils.OldIrGuard():`, or with Paddle 2");
    return read_computation(from, op);
}

static oar_status read_program(reader *from, json_t *root)
{
    const char *magic;
    json_int_t version;
    json_error_t error;
    json_t *ops;

    const int result =
        json_unpack_ex(root, &error, 0, "{s{sssI}s{s[{s[{so}]}]}}", "base_code", "magic", &magic,
                       "version", &version, "program", "regions", "blocks", "ops", &ops);
    if (result != 0 && json_error_code(&error) == json_error_out_of_memory)
        return oar__json_lacks_memory();
    if (result != 0 || strcmp(magic, "pir") != 0)
        return oar__fail(OAR_BAD_MODEL, "it is not a Paddle program");
    if (version > NEWEST_VERSION)
        return oar__fail(OAR_UNSUPPORTED, "it has PIR version %lld, and the newest supported is %d",
                         version, NEWEST_VERSION);

    from->version = version > 0 ? (int32_t)version : NEWEST_VERSION; /* 0 is a development build */
    for (size_t i = 0; i < json_array_size(ops); i++) {
        const json_t *op = json_array_get(ops, i);
        const oar_status status = read_op(from, op);
        if (status != OAR_OK)
            return oar__fail_within(status, "op %zu, '%s'", i, oar__pir_tag(op));
    }
    return oar__paddle_list_ports(from->program, from->scratch, &from->ports);
}

static oar_status parse_program(const oar_model_source *source, oar_program *program)
{
    json_error_t error;
    json_t *root;

    OAR_TRY(oar__parse_json(source->contents.data, source->contents.size, &root, &error));
    if (!root)
        return oar__fail(OAR_BAD_MODEL, "it is cut short or damaged at byte %d: %s", error.position,
                         error.text);

    oar_arena scratch = {0};
    const oar_status status =
        read_program(&(reader){.program = program, .scratch = &scratch}, root);

    oar__arena_clear(&scratch);
    json_decref(root);
    return status;
}

oar_status oar__read_pir(const oar_model_source *source, oar_program *program)
{
    const oar_status status = parse_program(source, program);
    if (status != OAR_OK)
        return oar__fail_within(status, "%s", source->label);

    OAR_TRY(oar__paddle_read_weights(source, program));
    oar__paddle_find_sequences(program);
    return oar__program_finish(program, OAR_PIR_FORMAT);
}
