/* What the files of problems and of plans have in common. */
#ifndef OAR_PLAN_PROBLEM_DOCUMENT_H
#define OAR_PLAN_PROBLEM_DOCUMENT_H

#include "plan/problem/files.h"

#include <jansson.h>

/* ---- Writing. As in Jansson, a NULL part makes the whole NULL. ---- */

/* The JSON for item `index` of some list of `whole`. */
typedef json_t *oar_json_fn(oar_arena *arena, const void *whole, size_t index);

json_t *oar__json_list(oar_arena *arena, const void *whole, size_t count, oar_json_fn *item);

/* A file of this `format` with a stage from `stage` for each placement. It takes over `more`, an
 * object with further members. */
oar_status oar__write_document(const char *format, const oar_placed_model *placed,
                               oar_json_fn *stage, json_t *more, oar_arena *arena,
                               const char **json);

/* Adds "scale" and "zero_point" to an object, which it takes over, if there is a scale. */
json_t *oar__with_quantization(json_t *object, oar_quantization quantization);

/* ---- Reading ---- */

/* Those two members, if the object has them. */
oar_status oar__unpack_quantization(json_t *object, oar_quantization *quantization);

/* Fills one item of a list. */
typedef oar_status oar_unpack_fn(oar_arena *arena, json_t *json, void *item);

/* json_unpack, with its error as the message. */
oar_status oar__unpack_json(json_t *json, const char *pattern, ...);

/* `items` is the address of a pointer to items of `size` bytes. An absent list leaves it NULL. */
oar_status oar__unpack_list(oar_arena *arena, json_t *list, const char *what, oar_unpack_fn *unpack,
                            size_t size, void *items, size_t *count);
#define OAR_UNPACK_LIST(arena, list, what, unpack, items, count)                                   \
    oar__unpack_list(arena, list, what, unpack, sizeof *(items), (void *)&(items), &(count))

typedef struct oar_document {
    const char *model, *release;
    void *stages;
    size_t stage_count;
} oar_document;

oar_status oar__read_document(const char *format, const char *json, oar_unpack_fn *stage,
                              size_t stage_size, oar_arena *arena, oar_document *document);

#endif
