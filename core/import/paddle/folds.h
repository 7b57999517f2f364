/* paddle-mobile's 8-bit weights. The data of a float32 record is cut into chunks, each with its
 * range and one byte for a value. The fold sets the chunks' length, and no file tells it. Here a
 * fold of 0 stands for plain data. */
#ifndef OAR_IMPORT_PADDLE_FOLDS_H
#define OAR_IMPORT_PADDLE_FOLDS_H

#include "import/program.h"

/* How messages name the option. */
#define OAR_FOLD_OPTION "--weight-fold (weight_fold in oar_model_options)"

typedef struct oar_weight_list {
    oar_variable **items; /* sorted by name, which is their order in a combined file */
    size_t count;
} oar_weight_list;

static inline bool oar__is_folded(const oar_tensor_info *weight, int32_t fold)
{
    return fold && weight->dtype == OAR_FLOAT32;
}

/* The size of the data in one record, and in all of them. */
uint64_t oar__stored_bytes(const oar_tensor_info *weight, int32_t fold);
uint64_t oar__all_stored_bytes(oar_weight_list weights, int32_t fold);

/* Fails at a value that is not finite. */
oar_status oar__encode_chunks(const float *values, size_t count, int32_t fold, uint8_t *stored);

/* Fails at a chunk whose range is none. Sets `*is_doubtful` at one whose bytes do not reach the
 * ends of its range, as those of every encoded chunk do. */
oar_status oar__decode_chunks(const uint8_t *stored, size_t count, int32_t fold, float *values,
                              bool *is_doubtful);

/* Whether the weights take as many bytes in another arrangement as they do with `fold`. */
bool oar__fold_has_double(oar_weight_list weights, int32_t fold);

/* Adds to the message of a failed read with `fold` which folds would give `data_bytes`. */
void oar__suggest_folds(oar_weight_list weights, int32_t fold, uint64_t data_bytes);

#endif
