#include "base/json.h"

#include <jansson.h>

const char *oar__as_utf8(oar_arena *arena, const char *text)
{
    json_t *valid = json_string(text);

    json_decref(valid);
    if (valid)
        return text;

    char *copy = oar__arena_text(arena, "%s", text);
    for (char *at = copy; at && *at; at++)
        if (*at & 0x80)
            *at = '?';
    return copy;
}
