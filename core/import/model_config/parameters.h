/* The parameters of a ModelConfig: records of a header and numbers, with no name and no shape. */
#ifndef OAR_IMPORT_MODEL_CONFIG_PARAMETERS_H
#define OAR_IMPORT_MODEL_CONFIG_PARAMETERS_H

#include "import/format.h"
#include "import/model_config/schema.pb-c.h"

/* Adds a weight that has no data yet. */
oar_status oar__config_declare_parameter(const Oar__Config__Parameter *stored,
                                         oar_program *program);

/* Gives every parameter its data; or none, if they are optional and absent. `records` holds those
 * that came with the config, and its `data` is NULL if none did. */
oar_status oar__config_read_parameters(const oar_model_source *source, oar_bytes records,
                                       const Oar__Config__Model *model, oar_program *program);

#endif
