/* What the reader of one file format is given, and what it provides. */
#ifndef OAR_IMPORT_FORMAT_H
#define OAR_IMPORT_FORMAT_H

#include "base/file.h"
#include "import/program.h"

typedef struct oar_model_source {
    const char *path;  /* of the program's file; NULL if the model is in memory */
    const char *label; /* for messages, such as "'mnist/__model__'" */
    oar_bytes contents;
    oar_bytes weights;        /* of a model in memory; `data` is NULL if there are none */
    const char *weights_path; /* a file or a folder, if they are not beside the program */
    bool weights_optional;
    bool leaves_weights; /* they come from no file, so the reader gives none their data */
    bool is_exportable;  /* the program gets a copy of `contents`, unless the reader sets `file` */
    int32_t weight_fold;
    oar_arena *scratch; /* lasts until the reader returns */
    /* The arena of `contents`, or NULL if they are the application's. With one, the reader may
     * change the contents, and take the arena over. An exportable model has one. */
    oar_arena *holder;
} oar_model_source;

/* Fills an empty program, and keeps no pointer into `source` but by way of `holder`. */
typedef oar_status oar_read_fn(const oar_model_source *source, oar_program *program);

#endif
