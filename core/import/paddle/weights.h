/* Reading Paddle's weights: tensor records, one to a file or all in one. */
#ifndef OAR_IMPORT_PADDLE_WEIGHTS_H
#define OAR_IMPORT_PADDLE_WEIGHTS_H

#include "import/format.h"
#include "import/paddle/folds.h"

/* Fails unless a weight that is declared so can be stored. */
oar_status oar__paddle_check_weight(const oar_tensor_info *declared);

/* Gives every weight of `program` its data; or none, if they are optional and absent. */
oar_status oar__paddle_read_weights(const oar_model_source *source, oar_program *program);

typedef struct oar_weight_files {
    oar_weight_list weights;
    const char *combined; /* the one file's path, or NULL if each weight has its own */
} oar_weight_files;

/* Where the weights of the program at `path` belong. `path` is NULL for a program in memory. */
oar_status oar__paddle_find_weights(oar_arena *arena, const char *path, const oar_program *program,
                                    oar_weight_files *files);

/* What Paddle writes before a weight's data. */
typedef struct oar_record_header {
    uint8_t bytes[128];
    size_t size;
} oar_record_header;

oar_record_header oar__paddle_record_header(const oar_tensor_info *weight);
uint64_t oar__paddle_header_bytes(oar_weight_list weights);

#endif
