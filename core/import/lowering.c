#include "import/lowering.h"

#include "graph/build.h"
#include "graph/constants.h"

#include <inttypes.h>
#include <string.h>

/* A few bytes of a file can describe a huge tensor, and an attribute is never one. */
#define MAX_ATTRIBUTE_NUMBERS 65536

oar_tracked *oar__track(oar_lowering *op, const oar_variable *variable)
{
    const oar_key key = oar__hash(&variable->index, sizeof variable->index);
    oar_tracked *tracked = oar__map_find(&op->tracked_by_index, key);

    if (tracked)
        return tracked;
    tracked = OAR_ARRAY(op->graph, oar_tracked, 1);
    tracked->variable = variable;
    if (!OAR_APPEND(&op->scratch, op->tracked, tracked) ||
        !oar__map_put(&op->scratch, &op->tracked_by_index, key, tracked))
        oar__require(op->graph, OAR_NO_MEMORY);
    return tracked;
}

const oar_value *oar__current_value(oar_lowering *op, const oar_variable *variable)
{
    const oar_tensor_info *declared = &variable->declared;
    const oar_value **value = &oar__track(op, variable)->holding.value;

    if (!*value && variable->is_weight)
        *value = oar__weight(op->graph, declared->name, variable->index, declared->dtype,
                             &declared->shape, variable->data);
    return *value;
}

const oar_value *oar__random_numbers(oar_lowering *op, const oar_shape *shape)
{
    const oar_program *program = op->program;
    const oar_random_attrs random = {op->source - program->ops.items};

    return oar__apply(op->graph, OAR_OP_RANDOM, &random,
                      oar__current_value(op, program->state.items[program->state.count - 1]),
                      shape);
}

/* ---- Operands and results ---- */

static const oar_slot *find_slot(const oar_slot *slots, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (slots[i].count && strcmp(slots[i].name, name) == 0)
            return &slots[i];
    return NULL;
}

static const oar_slot *consult(oar_lowering *op, const char *name)
{
    const oar_slot *slot = find_slot(op->source->inputs, op->source->input_count, name);
    if (!slot)
        return NULL;
    op->consulted[slot - op->source->inputs] = true;
    return slot->count == 1 && !slot->variables[0] ? NULL : slot;
}

static const oar_value *read_operand(oar_lowering *op, const oar_slot *slot, size_t position)
{
    const oar_variable *variable = slot->variables[position];
    if (!variable)
        oar__refuse(op->graph, OAR_BAD_MODEL, "operand %zu of '%s' is missing", position,
                    slot->name);

    const oar_value *value = oar__current_value(op, variable);
    if (!value)
        oar__refuse(op->graph, OAR_BAD_MODEL, "it reads '%s', which has no value at that point",
                    variable->declared.name);
    return value;
}

const oar_value *oar__optional_operand(oar_lowering *op, const char *slot)
{
    const oar_slot *found = consult(op, slot);
    if (found && found->count != 1)
        oar__refuse(op->graph, OAR_BAD_MODEL, "'%s' has %zu operands, but takes one", slot,
                    found->count);
    return found ? read_operand(op, found, 0) : NULL;
}

const oar_value *oar__operand(oar_lowering *op, const char *slot)
{
    const oar_value *value = oar__optional_operand(op, slot);
    if (!value)
        oar__refuse(op->graph, OAR_BAD_MODEL, "the operand '%s' is missing", slot);
    return value;
}

const oar_value *const *oar__operand_list(oar_lowering *op, const char *slot, size_t *count)
{
    const oar_slot *found = consult(op, slot);
    *count = found ? found->count : 0;

    const oar_value **values = OAR_ARRAY(op->graph, const oar_value *, *count);
    for (size_t i = 0; i < *count; i++)
        values[i] = read_operand(op, found, i);
    return values;
}

void oar__pass_over(oar_lowering *op, const char *slot)
{
    consult(op, slot);
}

static void assign(oar_lowering *op, const char *slot, size_t position, oar_holding holding)
{
    const oar_slot *found = find_slot(op->source->outputs, op->source->output_count, slot);

    if (found && position < found->count && found->variables[position] &&
        !OAR_APPEND(&op->graph->arena, op->assignments,
                    (oar_assignment){found->variables[position], holding}))
        oar__require(op->graph, OAR_NO_MEMORY);
}

void oar__set_result(oar_lowering *op, const char *slot, size_t position, const oar_value *value)
{
    assign(op, slot, position, (oar_holding){value, NULL});
}

oar_sequences oar__operand_sequences(oar_lowering *op, const char *slot)
{
    const oar_slot *found = consult(op, slot);
    const oar_sequences *sequences = found && found->variables[0]
                                         ? oar__track(op, found->variables[0])->holding.sequences
                                         : NULL;

    return sequences ? *sequences : (oar_sequences){0};
}

void oar__set_sequence_result(oar_lowering *op, const char *slot, const oar_value *value,
                              oar_sequences sequences)
{
    oar_sequences *kept = OAR_ARRAY(op->graph, oar_sequences, 1);

    *kept = sequences;
    assign(op, slot, 0, (oar_holding){value, kept});
}

size_t oar__result_count(const oar_lowering *op, const char *slot)
{
    const oar_slot *found = find_slot(op->source->outputs, op->source->output_count, slot);
    return found ? found->count : 0;
}

oar_tensor_info oar__declared_result(const oar_source_op *source)
{
    for (size_t i = 0; i < source->output_count; i++)
        if (source->outputs[i].count && source->outputs[i].variables[0])
            return source->outputs[i].variables[0]->declared;
    return (oar_tensor_info){.name = source->type, .shape.rank = -1};
}

/* ---- Attributes ---- */

static const oar_attribute *find_attribute(const oar_lowering *op, const char *name)
{
    for (size_t i = 0; i < op->source->attribute_count; i++) {
        const oar_attribute *attribute = &op->source->attributes[i];
        if (attribute->count && strcmp(attribute->name, name) == 0)
            return attribute;
    }
    return NULL;
}

bool oar__is_given(oar_lowering *op, const char *name)
{
    return consult(op, name) || find_attribute(op, name);
}

const char *oar__either(oar_lowering *op, const char *preferred, const char *other)
{
    oar__pass_over(op, other);
    return oar__is_given(op, preferred) ? preferred : other;
}

static oar_attribute attribute_from_tensor(oar_lowering *op, const char *name,
                                           const oar_value *tensor)
{
    const int64_t count = oar_shape_count(&tensor->shape);

    if (count > MAX_ATTRIBUTE_NUMBERS)
        oar__refuse(op->graph, OAR_TOO_LARGE, "'%s' has %" PRId64 " numbers; the limit is %d", name,
                    count, MAX_ATTRIBUTE_NUMBERS);
    return (oar_attribute){.count = (size_t)count,
                           .integers = oar__integers(op->graph, tensor),
                           .numbers = oar__numbers(op->graph, tensor)};
}

/* One operand holds all the numbers, or each of several holds one. */
static oar_attribute attribute_from_operands(oar_lowering *op, const char *name)
{
    size_t count;
    const oar_value *const *operands = oar__operand_list(op, name, &count);
    if (count == 1)
        return attribute_from_tensor(op, name, operands[0]);

    int64_t *integers = OAR_ARRAY(op->graph, int64_t, count);
    double *numbers = OAR_ARRAY(op->graph, double, count);
    for (size_t i = 0; i < count; i++) {
        if (oar_shape_count(&operands[i]->shape) != 1)
            oar__refuse(op->graph, OAR_BAD_MODEL, "operand %zu of '%s' is not one number", i, name);
        integers[i] = *oar__integers(op->graph, operands[i]);
        numbers[i] = *oar__numbers(op->graph, operands[i]);
    }
    return (oar_attribute){.count = count, .integers = integers, .numbers = numbers};
}

static oar_attribute numeric_attribute(oar_lowering *op, const char *name)
{
    if (consult(op, name))
        return attribute_from_operands(op, name);

    const oar_attribute *attribute = find_attribute(op, name);
    if (attribute && !attribute->numbers)
        oar__refuse(op->graph, OAR_BAD_MODEL, "'%s' holds text where numbers belong", name);
    return attribute ? *attribute : (oar_attribute){0};
}

oar_integer_list oar__integer_list(oar_lowering *op, const char *name)
{
    const oar_attribute attribute = numeric_attribute(op, name);

    for (size_t i = 0; i < attribute.count; i++)
        if ((double)attribute.integers[i] != attribute.numbers[i])
            oar__refuse(op->graph, OAR_BAD_MODEL, "'%s' holds %g where an integer belongs", name,
                        attribute.numbers[i]);
    return (oar_integer_list){attribute.integers, attribute.count};
}

oar_number_list oar__number_list(oar_lowering *op, const char *name)
{
    const oar_attribute attribute = numeric_attribute(op, name);
    return (oar_number_list){attribute.numbers, attribute.count};
}

int64_t oar__integer(oar_lowering *op, const char *name, int64_t fallback)
{
    const oar_integer_list list = oar__integer_list(op, name);
    if (!list.count)
        return fallback;
    oar__require_count(op, name, list.count, 1);
    return list.items[0];
}

double oar__number(oar_lowering *op, const char *name, double fallback)
{
    const oar_number_list list = oar__number_list(op, name);
    if (!list.count)
        return fallback;
    oar__require_count(op, name, list.count, 1);
    return list.items[0];
}

bool oar__flag(oar_lowering *op, const char *name, bool fallback)
{
    return oar__integer(op, name, fallback) != 0;
}

oar_text_list oar__text_list(oar_lowering *op, const char *name)
{
    const oar_attribute *attribute = find_attribute(op, name);
    if (!attribute)
        return (oar_text_list){0};
    if (!attribute->texts)
        oar__refuse(op->graph, OAR_BAD_MODEL, "'%s' holds numbers where text belongs", name);
    return (oar_text_list){attribute->texts, attribute->count};
}

const char *oar__text(oar_lowering *op, const char *name, const char *fallback)
{
    const oar_text_list list = oar__text_list(op, name);
    if (!list.count)
        return fallback;
    oar__require_count(op, name, list.count, 1);
    return list.items[0];
}

int32_t oar__choose(oar_lowering *op, const char *name, const oar_choice *choices)
{
    const char *word = oar__text(op, name, choices[0].word);

    for (const oar_choice *choice = choices; choice->word; choice++)
        if (strcmp(choice->word, word) == 0)
            return choice->meaning;
    oar__refuse(op->graph, OAR_UNSUPPORTED, "'%s' is \"%s\", which is not supported", name, word);
}

void oar__sizes(oar_lowering *op, const char *name, size_t count, int32_t least, int32_t *sizes)
{
    const oar_integer_list list = oar__integer_list(op, name);

    if (list.count)
        oar__require_count(op, name, list.count, count);
    for (size_t i = 0; i < count; i++)
        sizes[i] =
            list.count ? (int32_t)oar__in_range(op, name, list.items[i], least, INT32_MAX) : least;
}

void oar__require_count(oar_lowering *op, const char *name, size_t count, size_t required)
{
    if (count != required)
        oar__refuse(op->graph, OAR_BAD_MODEL, "'%s' has %zu value%s, but needs %zu", name, count,
                    count == 1 ? "" : "s", required);
}

int64_t oar__in_range(oar_lowering *op, const char *name, int64_t value, int64_t least,
                      int64_t most)
{
    if (value < least || value > most)
        oar__refuse(op->graph, OAR_BAD_MODEL,
                    "'%s' holds %" PRId64 ", which is outside %" PRId64 " to %" PRId64, name, value,
                    least, most);
    return value;
}

void oar__require_off(oar_lowering *op, const char *name)
{
    const oar_attribute *attribute = find_attribute(op, name);

    for (size_t i = 0; attribute && i < attribute->count; i++)
        if (attribute->texts ? *attribute->texts[i] != '\0' : attribute->numbers[i] != 0)
            oar__refuse(op->graph, OAR_UNSUPPORTED, "the attribute '%s' is not supported", name);
}
