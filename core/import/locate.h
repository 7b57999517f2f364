/* Finding a model's files. */
#ifndef OAR_IMPORT_LOCATE_H
#define OAR_IMPORT_LOCATE_H

#include "import/format.h"

/* The program file that `path` stands for: itself, the one model of a folder, or X.pdmodel for X.
 * `*file` is `path` or lies in `arena`. */
oar_status oar__locate_program(oar_arena *arena, const char *path, const char **file);

/* The path of `name` in the folder that holds `file`. A name comes from a model, so one that is
 * absolute or has a ".." part is refused. */
oar_status oar__path_beside(oar_arena *arena, const char *file, const char *name,
                            const char **path);

/* The same for a weight with a file of its own: in the folder of weights, or beside the program. */
oar_status oar__path_of_weight(const oar_model_source *source, const char *name, const char **path);

bool oar__is_folder(const char *path);

/* Whether nothing is at `path`; false for something that merely cannot be read. */
bool oar__is_absent(const char *path);

#endif
