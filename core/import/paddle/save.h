/* Saving a Paddle program that trains, with new values for its variables. */
#ifndef OAR_IMPORT_PADDLE_SAVE_H
#define OAR_IMPORT_PADDLE_SAVE_H

#include "import/program.h"

typedef struct oar_saved_variable {
    const oar_tensor_info *declared;
    const void *data;
} oar_saved_variable;

typedef struct oar_save {
    oar_bytes program;             /* the contents of its file */
    oar_saved_variable *variables; /* all of them, in any order; OAR_PROGRESS_NAME is one */
    size_t variable_count;
    const char *folder;
    bool is_rehearsal; /* the folder is made and checked, but no file is written */
} oar_save;

oar_status oar__paddle_save(oar_arena *scratch, const oar_save *save);

#endif
