/* Turning a node into an op of the program, with the slots that its rule's row names. */
#include "import/onnx/reader.h"

#include "base/memory.h"
#include "base/status.h"
#include "base/words.h"
#include "import/onnx/rules.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    KIND_FLOAT = 1,
    KIND_INT,
    KIND_TEXT,
    KIND_TENSOR,
    KIND_GRAPH,
    KIND_FLOATS,
    KIND_INTS,
    KIND_TEXTS
};

bool oar__onnx_is_standard(const char *domain)
{
    return !domain[0] || strcmp(domain, "ai.onnx") == 0;
}

/* ---- Attributes ---- */

/* One value is a list of one. */
static Oar__Onnx__Attribute as_list(Oar__Onnx__Attribute *stored)
{
    Oar__Onnx__Attribute list = *stored;

    if (stored->kind == KIND_FLOAT) {
        list.kind = KIND_FLOATS;
        list.floats = &stored->one_float;
        list.n_floats = 1;
    } else if (stored->kind == KIND_INT) {
        list.kind = KIND_INTS;
        list.ints = &stored->one_int;
        list.n_ints = 1;
    } else if (stored->kind == KIND_TEXT) {
        list.kind = KIND_TEXTS;
        list.texts = &stored->one_text;
        list.n_texts = 1;
    }
    return list;
}

static oar_status read_texts(oar_arena *arena, const Oar__Onnx__Attribute *list,
                             oar_attribute *attribute)
{
    const char **texts = OAR_NEW(arena, const char *, list->n_texts);

    if (!texts)
        return OAR_NO_MEMORY;
    attribute->texts = texts;
    attribute->count = list->n_texts;
    for (size_t i = 0; i < list->n_texts; i++) {
        texts[i] = list->texts[i];
        OAR_TRY(oar__keep_text(arena, &texts[i]));
    }
    return OAR_OK;
}

static oar_status read_numbers(oar_arena *arena, const Oar__Onnx__Attribute *list,
                               oar_attribute *attribute)
{
    const bool is_whole = list->kind == KIND_INTS;
    const size_t count = is_whole ? list->n_ints : list->n_floats;
    int64_t *integers = OAR_NEW(arena, int64_t, count);
    double *numbers = OAR_NEW(arena, double, count);

    if (!integers || !numbers)
        return OAR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = is_whole ? (double)list->ints[i] : list->floats[i];
        if (is_whole)
            integers[i] = list->ints[i];
        else if (fabs(numbers[i]) < 0x1p63)
            integers[i] = (int64_t)numbers[i];
    }
    attribute->integers = integers;
    attribute->numbers = numbers;
    attribute->count = count;
    return OAR_OK;
}

static oar_status read_attribute(oar_arena *arena, Oar__Onnx__Attribute *stored,
                                 oar_attribute *attribute)
{
    const Oar__Onnx__Attribute list = as_list(stored);

    attribute->name = stored->name;
    OAR_TRY(oar__keep_text(arena, &attribute->name));
    if (list.kind == KIND_TEXTS)
        return read_texts(arena, &list, attribute);
    if (list.kind == KIND_INTS || list.kind == KIND_FLOATS)
        return read_numbers(arena, &list, attribute);
    return oar__fail(OAR_BAD_MODEL, "the attribute '%s' holds no numbers, text or tensor",
                     stored->name);
}

static bool is_tensor(const Oar__Onnx__Attribute *attribute)
{
    return attribute->kind == KIND_TENSOR && attribute->n_tensor == 1;
}

/* ---- Slots ---- */

static oar_status fill_slot(oar_arena *arena, const char *name, oar_variable *const *variables,
                            size_t count, oar_slot *slot)
{
    *slot = (oar_slot){name, oar__arena_copy(arena, variables, count * sizeof(void *)), count};
    return name && slot->variables ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status read_tensor_slot(oar_onnx_reader *reader, const oar_onnx_node *node,
                                   const Oar__Onnx__Attribute *stored, oar_slot *slot)
{
    oar_variable *weight = oar__add_variable(reader->program, stored->name);

    if (!weight)
        return OAR_NO_MEMORY;
    OAR_TRY(oar__onnx_read_tensor(reader, stored->tensor[0], weight, !node->is_inlined));
    return fill_slot(&reader->program->arena, weight->declared.name, &weight, 1, slot);
}

/* How many slots the operands make; SIZE_MAX if there are more than the row names. */
static size_t count_slots(const char *names, size_t operand_count)
{
    for (size_t i = 0; i < operand_count; i++) {
        const oar_word name = oar__next_word(&names);
        if (!name.length)
            return SIZE_MAX;
        if (name.start[name.length - 1] == '*')
            return i + 1;
    }
    return operand_count;
}

static oar_status read_operands(oar_arena *arena, const oar_onnx_node *node, const char *names,
                                oar_slot *slots, size_t slot_count)
{
    for (size_t i = 0; i < slot_count; i++) {
        const oar_word word = oar__next_word(&names);
        const bool takes_the_rest = word.start[word.length - 1] == '*';
        char *name = OAR_NEW(arena, char, word.length + 1);

        if (name)
            memcpy(name, word.start, word.length - takes_the_rest);
        OAR_TRY(fill_slot(arena, name, &node->inputs[i],
                          takes_the_rest ? node->stored->n_inputs - i : 1, &slots[i]));
    }
    return OAR_OK;
}

/* ---- Nodes ---- */

static oar_status add_op(oar_onnx_reader *reader, const oar_onnx_node *node,
                         const oar_onnx_rule *row, size_t slot_count)
{
    oar_arena *arena = &reader->program->arena;
    size_t tensor_count = 0;

    for (size_t i = 0; i < node->attribute_count; i++)
        tensor_count += is_tensor(&node->attributes[i]);

    oar_slot *slots = OAR_NEW(arena, oar_slot, 1 + slot_count + tensor_count);
    oar_attribute *attributes = OAR_NEW(arena, oar_attribute, node->attribute_count);
    if (!slots || !attributes)
        return OAR_NO_MEMORY;

    oar_slot *inputs = slots + 1;
    oar_source_op op = {
        .type = row->rule.type,
        .rule = &row->rule,
        .inputs = inputs,
        .outputs = slots,
        .attributes = attributes,
        .input_count = slot_count,
        .output_count = 1,
        .opset = node->opset,
    };
    OAR_TRY(fill_slot(arena, OAR_ONNX_RESULTS, node->outputs, node->stored->n_outputs, slots));
    OAR_TRY(read_operands(arena, node, row->operands, inputs, slot_count));
    for (size_t i = 0; i < node->attribute_count; i++) {
        Oar__Onnx__Attribute *stored = &node->attributes[i];
        if (is_tensor(stored))
            OAR_TRY(read_tensor_slot(reader, node, stored, &inputs[op.input_count++]));
        else
            OAR_TRY(read_attribute(arena, stored, &attributes[op.attribute_count++]));
    }
    return OAR_APPEND(arena, reader->program->ops, op) ? OAR_OK : OAR_NO_MEMORY;
}

static oar_status add_constant(oar_onnx_reader *reader, const oar_onnx_node *node)
{
    if (node->attribute_count != 1 || node->stored->n_outputs != 1 || !node->outputs[0])
        return oar__fail(OAR_BAD_MODEL, "it needs one value and one result");
    if (is_tensor(node->attributes))
        return oar__onnx_read_tensor(reader, node->attributes->tensor[0], node->outputs[0],
                                     !node->is_inlined);

    const Oar__Onnx__Attribute list = as_list(node->attributes);
    const bool is_whole = list.kind == KIND_INTS;
    if (!is_whole && list.kind != KIND_FLOATS)
        return oar__onnx_note_unsupported(reader->program, "Constant with %s", list.name);

    const oar_dtype dtype = is_whole ? OAR_INT64 : OAR_FLOAT32;
    const size_t count = is_whole ? list.n_ints : list.n_floats;
    const oar_shape shape = {list.kind == node->attributes->kind, {(int64_t)count}};
    const void *data =
        oar__arena_copy(&reader->program->arena, is_whole ? (void *)list.ints : (void *)list.floats,
                        count * oar_dtype_size(dtype));
    return data ? oar__onnx_make_weight(node->outputs[0], dtype, &shape, data) : OAR_NO_MEMORY;
}

static oar_status add_ruled_node(oar_onnx_reader *reader, const oar_onnx_node *node,
                                 const oar_onnx_rule *row)
{
    const char *type = row->rule.type;

    for (size_t i = 0; i < node->attribute_count; i++) {
        const char *name = node->attributes[i].name;

        if (!oar__has_word(row->attributes, name))
            return oar__onnx_note_unsupported(reader->program, "%s with %s", type, name);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(node->attributes[earlier].name, name) == 0)
                return oar__fail(OAR_BAD_MODEL, "it has the attribute '%s' twice", name);
    }

    const size_t slot_count = count_slots(row->operands, node->stored->n_inputs);
    if (slot_count == SIZE_MAX)
        return oar__onnx_note_unsupported(reader->program, "%s with %zu operands", type,
                                          node->stored->n_inputs);
    return add_op(reader, node, row, slot_count);
}

static oar_status add_standard_node(oar_onnx_reader *reader, const oar_onnx_node *node)
{
    const char *type = node->stored->type;

    if (!node->opset)
        return oar__fail(OAR_BAD_MODEL, "the model names no opset");
    if (strcmp(type, "Constant") == 0)
        return add_constant(reader, node);

    const oar_onnx_rule *row = oar__onnx_rule(type);
    return row ? add_ruled_node(reader, node, row)
               : oar__onnx_note_unsupported(reader->program, "%s", type);
}

/* Its rule has the domain in front of the type. No rule's name is too long for the room here. */
static oar_status add_foreign_node(oar_onnx_reader *reader, const oar_onnx_node *node)
{
    const char *domain = node->stored->domain, *type = node->stored->type;
    char name[64];

    snprintf(name, sizeof name, "%s.%s", domain, type);

    const oar_onnx_rule *row = oar__onnx_rule(name);
    return row ? add_ruled_node(reader, node, row)
               : oar__onnx_note_unsupported(reader->program, "%s.%s", domain, type);
}

oar_status oar__onnx_add_node(oar_onnx_reader *reader, const oar_onnx_node *node)
{
    const Oar__Onnx__Node *stored = node->stored;
    const oar_status status = oar__onnx_is_standard(stored->domain)
                                  ? add_standard_node(reader, node)
                                  : add_foreign_node(reader, node);

    if (status == OAR_OK)
        return OAR_OK;
    return oar__fail_within(status, "%s '%s'", stored->type,
                            stored->n_outputs ? stored->outputs[0] : "");
}
