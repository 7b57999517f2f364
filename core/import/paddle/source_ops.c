#include "import/paddle/source_ops.h"

#include "base/status.h"

#include <string.h>

#define MAX_SLOTS 256

oar_status oar__paddle_check_slots(const oar_source_op *source)
{
    const size_t count = source->input_count + source->output_count;

    if (source->rule && count > MAX_SLOTS)
        return oar__fail(OAR_TOO_LARGE,
                         "a %s op has %zu slots for operands and results; the limit is %d",
                         source->type, count, MAX_SLOTS);
    return OAR_OK;
}

const oar_variable *oar__paddle_first_operand(const oar_source_op *source, const char *slot)
{
    for (size_t i = 0; i < source->input_count; i++)
        if (source->inputs[i].count && strcmp(source->inputs[i].name, slot) == 0)
            return source->inputs[i].variables[0];
    return NULL;
}

double oar__paddle_stored_number(const oar_source_op *source, const char *name, double fallback)
{
    for (size_t i = 0; i < source->attribute_count; i++)
        if (source->attributes[i].numbers && strcmp(source->attributes[i].name, name) == 0)
            return source->attributes[i].numbers[0];
    return fallback;
}

bool oar__paddle_has_marked(const oar_slot *slots, size_t count, const bool *marks)
{
    for (const oar_slot *slot = slots; slot < slots + count; slot++)
        for (size_t i = 0; i < slot->count; i++)
            if (slot->variables[i] && marks[slot->variables[i]->index])
                return true;
    return false;
}

void oar__paddle_mark_all(const oar_slot *slots, size_t count, bool *marks)
{
    for (const oar_slot *slot = slots; slot < slots + count; slot++)
        for (size_t i = 0; i < slot->count; i++)
            if (slot->variables[i])
                marks[slot->variables[i]->index] = true;
}
