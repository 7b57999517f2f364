/* JSON inside a host program: with names from a model, and under any locale. */
#ifndef OAR_BASE_JSON_H
#define OAR_BASE_JSON_H

#include "base/arena.h"

#include <jansson.h>

/* `text` if it is UTF-8, and else a copy with `?` for all that is not ASCII. NULL if memory ran
 * out. */
const char *oar__as_utf8(oar_arena *arena, const char *text);

/* json_loadb, which refuses duplicate keys. */
json_t *oar__parse_json(const char *text, size_t size, json_error_t *error);

/* Indented ASCII with floats of nine digits, for free(). NULL if memory ran out. */
char *oar__print_json(const json_t *json);

#endif
