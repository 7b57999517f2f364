#include "import/paddle/attributes.h"

#include "base/memory.h"
#include "base/status.h"

#include <string.h>

typedef enum { INTS, LONGS, FLOATS, DOUBLES, SCALARS, TEXTS } item_type;

/* One of an attribute's value fields. */
typedef struct field {
    item_type type;
    size_t count;
    const void *items;
} field;

static field filled_field(const Oar__Paddle__Attribute *stored)
{
    const field fields[] = {
        {INTS, stored->has_one_int, &stored->one_int},
        {INTS, stored->has_one_bool, &stored->one_bool},
        {INTS, stored->n_ints, stored->ints},
        {INTS, stored->n_bools, stored->bools},
        {LONGS, stored->has_one_long, &stored->one_long},
        {LONGS, stored->n_longs, stored->longs},
        {FLOATS, stored->has_one_float, &stored->one_float},
        {FLOATS, stored->n_floats, stored->floats},
        {DOUBLES, stored->has_one_double, &stored->one_double},
        {DOUBLES, stored->n_doubles, stored->doubles},
        {SCALARS, stored->n_one_scalar, stored->one_scalar},
        {SCALARS, stored->n_scalars, stored->scalars},
        {TEXTS, stored->one_text != NULL, &stored->one_text},
        {TEXTS, stored->n_texts, stored->texts},
    };

    for (size_t i = 0; i < OAR_LENGTH(fields); i++)
        if (fields[i].count)
            return fields[i];
    return (field){0};
}

static oar_paddle_number from_scalar(const Oar__Paddle__Scalar *scalar)
{
    if (scalar->has_number)
        return oar__paddle_real(scalar->number);
    return oar__paddle_integer(scalar->has_integer ? scalar->integer : scalar->flag);
}

static oar_paddle_number number_at(field from, size_t position)
{
    switch (from.type) {
    case INTS:
        return oar__paddle_integer(((const int32_t *)from.items)[position]);
    case LONGS:
        return oar__paddle_integer(((const int64_t *)from.items)[position]);
    case FLOATS:
        return oar__paddle_real(((const float *)from.items)[position]);
    case DOUBLES:
        return oar__paddle_real(((const double *)from.items)[position]);
    default:
        return from_scalar(((const Oar__Paddle__Scalar *const *)from.items)[position]);
    }
}

static oar_status copy_numbers(oar_arena *arena, field from, oar_attribute *attribute)
{
    int64_t *integers = OAR_NEW(arena, int64_t, from.count);
    double *numbers = OAR_NEW(arena, double, from.count);
    if (!integers || !numbers)
        return OAR_NO_MEMORY;

    for (size_t i = 0; i < from.count; i++) {
        const oar_paddle_number value = number_at(from, i);
        integers[i] = value.integer;
        numbers[i] = value.real;
    }
    attribute->integers = integers;
    attribute->numbers = numbers;
    return OAR_OK;
}

static oar_status copy_texts(oar_arena *arena, field from, oar_attribute *attribute)
{
    const char *const *stored = from.items;
    const char **texts = OAR_NEW(arena, const char *, from.count);
    if (!texts)
        return OAR_NO_MEMORY;

    for (size_t i = 0; i < from.count; i++) {
        texts[i] = oar__arena_copy(arena, stored[i], strlen(stored[i]) + 1);
        if (!texts[i])
            return OAR_NO_MEMORY;
    }
    attribute->texts = texts;
    return OAR_OK;
}

/* op_callstack, a Python traceback, is most of a typical file. */
static bool is_framework_note(const char *name)
{
    static const char *const notes[] = {"op_callstack", "op_device", "op_namescope", "op_role",
                                        "op_role_var"};

    for (size_t i = 0; i < OAR_LENGTH(notes); i++)
        if (strcmp(name, notes[i]) == 0)
            return true;
    return false;
}

oar_status oar__paddle_read_attributes(oar_arena *arena, const Oar__Paddle__Op *stored,
                                       oar_source_op *op)
{
    oar_attribute *attributes = OAR_NEW(arena, oar_attribute, stored->n_attributes);
    if (!attributes)
        return OAR_NO_MEMORY;
    op->attributes = attributes;

    for (size_t i = 0; i < stored->n_attributes; i++) {
        const char *name = stored->attributes[i]->name;
        const field value = filled_field(stored->attributes[i]);
        if (!value.count || is_framework_note(name))
            continue;

        oar_attribute *attribute = &attributes[op->attribute_count++];
        *attribute = (oar_attribute){.name = oar__arena_copy(arena, name, strlen(name) + 1),
                                     .count = value.count};
        if (!attribute->name)
            return OAR_NO_MEMORY;
        OAR_TRY((value.type == TEXTS ? copy_texts : copy_numbers)(arena, value, attribute));
    }
    return OAR_OK;
}
