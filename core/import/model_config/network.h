/* From the layers of a ModelConfig to a program. */
#ifndef OAR_IMPORT_MODEL_CONFIG_NETWORK_H
#define OAR_IMPORT_MODEL_CONFIG_NETWORK_H

#include "import/model_config/schema.pb-c.h"
#include "import/program.h"

/* Fills in all but the weights' data. `model` must last as long as the program. */
oar_status oar__config_read_network(const Oar__Config__Model *model, oar_program *program);

#endif
