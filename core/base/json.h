/* JSON inside a host program: with names from a model, and under any locale. */
#ifndef OAR_BASE_JSON_H
#define OAR_BASE_JSON_H

#include "base/arena.h"

#include <jansson.h>

/* `text` if it is UTF-8, and else a copy with `?` for all that is not ASCII. NULL if memory ran
 * out. */
const char *oar__as_utf8(oar_arena *arena, const char *text);

/* Sets the message, and gives OAR_NO_MEMORY. */
oar_status oar__json_lacks_memory(void);

/* Parses an object, and refuses duplicate keys. It fails only if memory ran out: for any other
 * text, `*object` is NULL and the `text`, `line` and `position` of `error` say why. */
oar_status oar__parse_json(const char *text, size_t size, json_t **object, json_error_t *error);

/* Indented ASCII with floats of nine digits. */
oar_status oar__print_json(oar_arena *arena, const json_t *json, const char **text);

#endif
