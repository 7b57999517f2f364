/* The files of legacy Paddle (v1 and v2): a ModelConfig, a TrainerConfig that holds one, and a
 * merged model, which is either of them followed by its parameters. */
#ifndef OAR_IMPORT_MODEL_CONFIG_FILES_H
#define OAR_IMPORT_MODEL_CONFIG_FILES_H

#include "import/format.h"

oar_read_fn oar__read_model_config;

#endif
