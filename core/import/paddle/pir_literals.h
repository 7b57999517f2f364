/* The types and attributes of PIR JSON. Each is an object with a tag, "#", and data, "D". */
#ifndef OAR_IMPORT_PADDLE_PIR_LITERALS_H
#define OAR_IMPORT_PADDLE_PIR_LITERALS_H

#include "import/program.h"

#include <jansson.h>

/* "" if it has none. */
const char *oar__pir_tag(const json_t *object);

/* Sets the type and the shape. What Oarlock cannot hold stays unknown. */
void oar__pir_describe(const json_t *type, oar_variable *variable);

/* Fills in all but the name. An element type becomes its number in ProgramDesc. What is neither
 * numbers nor text becomes its tag as text, so that a rule which needs it refuses it. */
oar_status oar__pir_read_attribute(oar_arena *arena, const json_t *stored,
                                   oar_attribute *attribute);

#endif
