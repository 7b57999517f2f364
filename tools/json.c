#include "json.h"

#include <math.h>
#include <stdlib.h>

static void *allocate_for_json(size_t size)
{
    return allocate(1, size);
}

void start_json(void)
{
    json_set_alloc_funcs(allocate_for_json, free);
}

json_t *text_json(const char *text)
{
    json_t *string = text ? json_string(text) : json_null();
    char *copy = string ? NULL : format_text("%s", text);

    if (copy) {
        make_printable(copy);
        string = json_string(copy);
        free(copy);
    }
    return string;
}

json_t *real_json(double value)
{
    if (isfinite(value))
        return json_real(value);
    return json_string(isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
}

json_t *shape_json(const oar_shape *shape)
{
    json_t *dims = shape->rank < 0 ? json_null() : json_array();
    for (int32_t axis = 0; axis < shape->rank; axis++)
        json_array_append_new(dims, json_integer(shape->dims[axis]));
    return dims;
}

json_t *tensor_info_json(const oar_tensor_info *info)
{
    return json_pack("{so ss so so*}", "name", text_json(info->name), "dtype",
                     oar_dtype_name(info->dtype), "shape", shape_json(&info->shape), "lod_levels",
                     info->lod_levels ? json_integer(info->lod_levels) : NULL);
}

json_t *tensor_infos_json(const oar_tensor_info *infos, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, tensor_info_json(&infos[i]));
    return list;
}

void print_json(json_t *object)
{
    /* Nine digits tell any two float32 values apart. */
    const size_t style = JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9);

    if (json_dumpf(object, stdout, style) == 0)
        end_line();
    else if (!ferror(stdout))
        report_failure("cannot make the JSON report");
    json_decref(object);
}
