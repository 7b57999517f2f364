/* Finding a model's files. */
#ifndef OAR_IMPORT_LOCATE_H
#define OAR_IMPORT_LOCATE_H

#include "import/format.h"

#include <limits.h>

/* The program file that `path` stands for: itself, the one model of a folder, or X.pdmodel for X.
 * `*file` is `path` or lies in `arena`. */
oar_status oar__locate_program(oar_arena *arena, const char *path, const char **file);

/* The path of `name` in the folder that holds `file`. A name comes from a model, so one that is
 * absolute or has a ".." part is refused. */
oar_status oar__path_beside(oar_arena *arena, const char *file, const char *name,
                            const char **path);

/* Follows the links of such a path, and refuses one that leads out of the folder of `file`. */
oar_status oar__resolve_inside(const oar_model_source *source, const char *file, const char *path,
                               char real[PATH_MAX]);

/* Both, for a weight with a file of its own: in the folder of weights, or beside the program. The
 * file may be absent. */
oar_status oar__path_of_weight(const oar_model_source *source, const char *name, const char **path);

bool oar__is_folder(const char *path);

/* Whether nothing is at `path`; false for something that merely cannot be read. */
bool oar__is_absent(const char *path);

#endif
