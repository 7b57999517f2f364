/* Names from a model, in JSON. */
#ifndef OAR_BASE_JSON_H
#define OAR_BASE_JSON_H

#include "base/arena.h"

/* `text` if it is UTF-8, and else a copy with `?` for all that is not ASCII. NULL if memory ran
 * out. */
const char *oar__as_utf8(oar_arena *arena, const char *text);

#endif
