/* What the command adds to Jansson: any text and any number have a JSON form. */
#ifndef OARLOCK_TOOLS_JSON_H
#define OARLOCK_TOOLS_JSON_H

#include "terminal.h"

#include <jansson.h>

/* Makes Jansson report running out of memory, so that its calls need no checks one by one. */
void start_json(void);

/* NULL is null. Text that is not UTF-8 is shown as on the terminal. */
json_t *text_json(const char *text);

/* What is not finite is the string "NaN", "Infinity" or "-Infinity". */
json_t *real_json(double value);

/* {name, dtype, shape}, and lod_levels if it has any; the shape is null where even the rank is
 * open. */
json_t *tensor_info_json(const oar_tensor_info *info);
json_t *tensor_infos_json(const oar_tensor_info *infos, size_t count);
json_t *shape_json(const oar_shape *shape);

/* Prints `object` and releases it. */
void print_json(json_t *object);

#endif
