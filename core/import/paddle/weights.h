/* The files of a Paddle model's weights: one for each weight, or one for all. */
#ifndef OAR_IMPORT_PADDLE_WEIGHTS_H
#define OAR_IMPORT_PADDLE_WEIGHTS_H

#include "import/format.h"
#include "import/paddle/records.h"

/* Gives every weight of `program` its data; or none, if they are optional and absent. */
oar_status oar__paddle_read_weights(const oar_model_source *source, oar_program *program);

typedef struct oar_weight_files {
    oar_weight_list weights;
    const char *combined; /* the one file's path, or NULL if each weight has its own */
} oar_weight_files;

/* Where the weights of the program at `path` belong. `path` is NULL for a program in memory. */
oar_status oar__paddle_find_weights(oar_arena *arena, const char *path, const oar_program *program,
                                    oar_weight_files *files);

#endif
