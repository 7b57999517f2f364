#include "import/paddle/pir_literals.h"

#include "base/locale.h"
#include "base/memory.h"
#include "import/paddle/messages.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const struct element_type {
    const char *tag, *name;
    int32_t number;
} element_types[] = {
    {"0.t_f32", "float32", 5},
    {"0.t_i64", "int64", 3},
    {"0.t_i32", "int32", 2},
    {"0.t_bool", "bool", 0},
    {"0.t_f16", "float16", 4},
    {"0.t_f64", "float64", 6},
    {"0.t_ui8", "uint8", 20},
    {"0.t_i8", "int8", 21},
    {"0.t_bf16", "bfloat16", 22},
    {"0.t_i16", "int16", 1},
    {"0.t_c64", "complex64", 23},
    {"0.t_c128", "complex128", 24},
    {"0.t_undefined", "Undefined(ALL_DTYPE)", -1},
};

static const char *text_of(const json_t *string)
{
    return json_is_string(string) ? json_string_value(string) : "";
}

const char *oar__pir_tag(const json_t *object)
{
    return text_of(json_object_get(object, "#"));
}

static bool has_tag(const json_t *object, const char *tag)
{
    return strcmp(oar__pir_tag(object), tag) == 0;
}

static const struct element_type *find_element_type(const char *tag_or_name)
{
    for (size_t i = 0; i < OAR_LENGTH(element_types); i++)
        if (strcmp(element_types[i].tag, tag_or_name) == 0 ||
            strcmp(element_types[i].name, tag_or_name) == 0)
            return &element_types[i];
    return NULL;
}

/* ---- Types ---- */

void oar__pir_describe(const json_t *type, oar_variable *variable)
{
    oar_tensor_info *info = &variable->declared;
    const json_t *parts = json_object_get(type, "D"), *dims = json_array_get(parts, 1);
    const struct element_type *element = find_element_type(oar__pir_tag(json_array_get(parts, 0)));

    if (!has_tag(type, "0.t_dtensor"))
        return;
    info->dtype = element ? oar__paddle_dtype(element->number) : OAR_NO_DTYPE;
    variable->has_too_many_axes = json_array_size(dims) > OAR_MAX_RANK;
    if (!json_is_array(dims) || variable->has_too_many_axes)
        return;

    info->shape = (oar_shape){.rank = (int32_t)json_array_size(dims)};
    for (int32_t axis = 0; axis < info->shape.rank; axis++) {
        const json_t *size = json_array_get(dims, (size_t)axis);
        info->shape.dims[axis] = json_is_integer(size) ? OAR_MAX(json_integer_value(size), -1) : -1;
    }
}

/* ---- Attributes ---- */

/* JSON has no words for these, so they come as text under a key of their own. */
static bool read_non_finite(const char *text, oar_paddle_number *number)
{
    static const struct {
        const char *text;
        double value;
    } words[] = {{"NAN", NAN}, {"INF", INFINITY}, {"-INF", -INFINITY}};

    for (size_t i = 0; i < OAR_LENGTH(words); i++) {
        *number = oar__paddle_real(words[i].value);
        if (strcasecmp_l(text, words[i].text, oar__c_locale()) == 0)
            return true;
    }
    return false;
}

/* `item` is a tagged attribute, or a bare number. */
static bool read_number(const json_t *item, oar_paddle_number *number)
{
    const json_t *data = json_is_object(item) ? json_object_get(item, "D") : item;

    if (has_tag(item, "1.a_dtype")) {
        const struct element_type *element = find_element_type(text_of(data));
        *number = oar__paddle_integer(element ? element->number : 0);
        return element != NULL;
    }
    if (has_tag(item, "1.a_scalar"))
        data = json_array_get(data, 1);

    if (json_is_real(data))
        *number = oar__paddle_real(json_real_value(data));
    else if (json_is_integer(data) || json_is_boolean(data))
        *number = oar__paddle_integer(json_integer_value(data) + json_is_true(data));
    else
        return read_non_finite(text_of(json_object_get(item, "VD")), number);
    return true;
}

/* `list` is NULL for an attribute of one item. */
static const json_t *item_at(const json_t *stored, const json_t *list, size_t position)
{
    return list ? json_array_get(list, position) : stored;
}

static oar_status read_texts(oar_arena *arena, const json_t *stored, const json_t *list,
                             oar_attribute *attribute)
{
    const char **texts = OAR_NEW(arena, const char *, attribute->count);
    if (!texts)
        return OAR_NO_MEMORY;

    for (size_t i = 0; i < attribute->count; i++) {
        const json_t *item = item_at(stored, list, i), *data = json_object_get(item, "D");
        texts[i] =
            oar__arena_text(arena, "%s", json_is_string(data) ? text_of(data) : oar__pir_tag(item));
        if (!texts[i])
            return OAR_NO_MEMORY;
    }
    attribute->texts = texts;
    return OAR_OK;
}

oar_status oar__pir_read_attribute(oar_arena *arena, const json_t *stored, oar_attribute *attribute)
{
    const bool is_list = has_tag(stored, "0.a_array") || has_tag(stored, "1.a_intarray");
    const json_t *data = json_object_get(stored, "D");
    const json_t *list = is_list && json_is_array(data) ? data : NULL;

    attribute->count = list ? json_array_size(list) : 1;

    int64_t *integers = OAR_NEW(arena, int64_t, attribute->count);
    double *numbers = OAR_NEW(arena, double, attribute->count);
    if (!integers || !numbers)
        return OAR_NO_MEMORY;

    for (size_t i = 0; i < attribute->count; i++) {
        oar_paddle_number number;
        if (!read_number(item_at(stored, list, i), &number))
            return read_texts(arena, stored, list, attribute);
        integers[i] = number.integer;
        numbers[i] = number.real;
    }
    attribute->integers = integers;
    attribute->numbers = numbers;
    return OAR_OK;
}
