/* Files that people have in place of a model. Each is refused as what it is, with what to give
 * instead. These functions give OAR_OK for any other file, and for one that cannot be read. */
#ifndef OAR_IMPORT_FOREIGN_H
#define OAR_IMPORT_FOREIGN_H

#include "base/file.h"

/* What a file is meant to be. */
typedef enum oar_file_role {
    OAR_AS_PROGRAM,
    OAR_AS_RECORDS,    /* Paddle's weights */
    OAR_AS_PARAMETERS, /* those of a ModelConfig */
    OAR_AS_RAW_DATA    /* may start with any bytes, so only a Git LFS pointer is recognised */
} oar_file_role;

oar_status oar__refuse_foreign_bytes(const char *label, oar_bytes contents, oar_file_role role);

/* Reads only the file's start. */
oar_status oar__refuse_foreign_file(const char *path, oar_file_role role);

/* For a folder without a program: names the file that best explains that. */
oar_status oar__refuse_foreign_folder(oar_arena *arena, const char *folder);

#endif
