#include "plan/problem/document.h"

#include "base/json.h"
#include "base/status.h"

#include <errno.h>
#include <float.h>
#include <string.h>

#define FORMAT_VERSION 1

/* ---- Writing ---- */

json_t *oar__json_list(oar_arena *arena, const void *whole, size_t count, oar_json_fn *item)
{
    json_t *list = json_array();

    for (size_t i = 0; list && i < count; i++) {
        if (json_array_append_new(list, item(arena, whole, i)) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

oar_status oar__write_document(const char *format, const oar_placed_model *placed,
                               oar_json_fn *stage, json_t *more, oar_arena *arena,
                               const char **json)
{
    json_t *root = json_pack("{ss si ss? ss}", "format", format, "version", FORMAT_VERSION,
                             "oarlock", placed->release, "model", placed->model);

    if (!placed->release) /* "s*" would also leave it out for want of memory */
        json_object_del(root, "oarlock");
    *json = NULL;

    const bool is_whole =
        json_object_update(root, more) == 0 &&
        json_object_set_new(root, "stages",
                            oar__json_list(arena, placed->stages, placed->stage_count, stage)) == 0;
    const oar_status status =
        is_whole ? oar__print_json(arena, root, json) : oar__json_lacks_memory();
    json_decref(more);
    json_decref(root);
    return status;
}

json_t *oar__with_quantization(json_t *object, oar_quantization quantization)
{
    if (quantization.scale &&
        json_object_update_new(object, json_pack("{sf si}", "scale", (double)quantization.scale,
                                                 "zero_point", quantization.zero_point)) != 0) {
        json_decref(object);
        return NULL;
    }
    return object;
}

/* ---- Reading ---- */

oar_status oar__unpack_quantization(json_t *object, oar_quantization *quantization)
{
    json_int_t zero_point;
    double scale;

    if (!json_object_get(object, "scale"))
        return OAR_OK;
    OAR_TRY(oar__unpack_json(object, "{sF sI}", "scale", &scale, "zero_point", &zero_point));
    if (scale < FLT_MIN || scale > FLT_MAX || zero_point < 0 || zero_point > UINT8_MAX)
        return oar__fail(OAR_BAD_ARGUMENT,
                         "the scale must be a float32 above 0, and the zero point from 0 to 255");
    *quantization = (oar_quantization){(float)scale, (int32_t)zero_point};
    return OAR_OK;
}

oar_status oar__unpack_json(json_t *json, const char *pattern, ...)
{
    json_error_t error;
    va_list targets;

    errno = 0;
    va_start(targets, pattern);
    const int result = json_vunpack_ex(json, &error, 0, pattern, targets);
    va_end(targets);
    if (result == 0)
        return OAR_OK;
    if (errno == ENOMEM)
        return oar__json_lacks_memory();

    /* These two of Jansson's messages speak of its own workings, and end with the names. */
    const char *names = strstr(error.text, ": ");
    if (names && json_error_code(&error) == json_error_item_not_found)
        return oar__fail(OAR_BAD_ARGUMENT, "it lacks the member \"%s\"", names + 2);
    if (names && json_error_code(&error) == json_error_end_of_input_expected)
        return oar__fail(OAR_BAD_ARGUMENT, "it has unknown members%s", names);
    return oar__fail(OAR_BAD_ARGUMENT, "%s", error.text);
}

oar_status oar__unpack_list(oar_arena *arena, json_t *list, const char *what, oar_unpack_fn *unpack,
                            size_t size, void *items, size_t *count)
{
    if (!list)
        return OAR_OK;
    if (!json_is_array(list))
        return oar__fail(OAR_BAD_ARGUMENT, "each %s must be in a list", what);

    char *made = oar__arena_array(arena, json_array_size(list), size);
    if (!made)
        return OAR_NO_MEMORY;
    memcpy(items, &made, sizeof made);
    for (*count = 0; *count < json_array_size(list); ++*count) {
        const oar_status status = unpack(arena, json_array_get(list, *count), made + *count * size);
        if (status != OAR_OK)
            return oar__fail_within(status, "%s %zu", what, *count);
    }
    return OAR_OK;
}

static oar_status read_root(const char *format, json_t *root, oar_unpack_fn *stage,
                            size_t stage_size, oar_arena *arena, oar_document *document)
{
    const char *found = json_string_value(json_object_get(root, "format"));
    const json_t *stated = json_object_get(root, "version");
    const json_int_t version = json_integer_value(stated);
    json_t *stages;

    if (!found || strcmp(found, format) != 0)
        return oar__fail(OAR_BAD_ARGUMENT, "its \"format\" is \"%s\", not \"%s\"",
                         found ? found : "", format);
    if (!json_is_integer(stated))
        return oar__fail(OAR_BAD_ARGUMENT, "its \"version\" is missing or is not an integer");
    if (version != FORMAT_VERSION)
        return oar__fail(OAR_UNSUPPORTED, "it has format version %lld, but this Oarlock reads %d",
                         version, FORMAT_VERSION);
    OAR_TRY(oar__unpack_json(root, "{ss s?s so}", "model", &document->model, "oarlock",
                             &document->release, "stages", &stages));
    OAR_TRY(oar__keep_text(arena, &document->model));
    OAR_TRY(oar__keep_text(arena, &document->release));
    return oar__unpack_list(arena, stages, "stage", stage, stage_size, (void *)&document->stages,
                            &document->stage_count);
}

oar_status oar__read_document(const char *format, const char *json, oar_unpack_fn *stage,
                              size_t stage_size, oar_arena *arena, oar_document *document)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    json_error_t error;
    json_t *root;

    if (strncmp(json, byte_order_mark, strlen(byte_order_mark)) == 0)
        json += strlen(byte_order_mark);

    OAR_TRY(oar__parse_json(json, strlen(json), &root, &error));
    if (!root)
        return oar__fail(OAR_BAD_ARGUMENT, "it is not JSON: line %d: %s", error.line, error.text);

    *document = (oar_document){0};

    const oar_status status = read_root(format, root, stage, stage_size, arena, document);
    json_decref(root);
    return status;
}
