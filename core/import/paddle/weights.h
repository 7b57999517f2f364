/* Reading Paddle's weights: tensor records, one to a file or all in one. */
#ifndef OAR_IMPORT_PADDLE_WEIGHTS_H
#define OAR_IMPORT_PADDLE_WEIGHTS_H

#include "import/format.h"

/* Fails unless a weight that is declared so can be stored. */
oar_status oar__paddle_check_weight(const oar_tensor_info *declared);

/* Gives every weight of `program` its data; or none, if they are optional and absent. */
oar_status oar__paddle_read_weights(const oar_model_source *source, oar_program *program);

#endif
