/* Telling legacy Paddle's files by their first bytes. model_config/files.h names the three kinds.
 */
#ifndef OAR_IMPORT_CONFIG_SIGNATURE_H
#define OAR_IMPORT_CONFIG_SIGNATURE_H

#include "base/file.h"

/* Whether a file starts as one of the three does. */
bool oar__is_model_config(oar_bytes start);

/* Whether it is a ModelConfig alone, and not within a TrainerConfig. */
bool oar__config_is_bare(oar_bytes start);

/* The length that a merged model gives its config; 0 for another file. */
uint64_t oar__config_merged_length(oar_bytes start);

#endif
