/* Reading a model of any format. */
#ifndef OAR_MODELS_IMPORT_H
#define OAR_MODELS_IMPORT_H

#include "base/file.h"
#include "import/program.h"

/* Both fill an empty program, which the caller clears whether they fail or not. Weights that
 * are to be borrowed or drawn are left to import/supply.h. */
oar_status oar__import_path(const char *path, const oar_model_options *options,
                            oar_program *program);
oar_status oar__import_memory(oar_bytes contents, oar_bytes weights,
                              const oar_model_options *options, oar_program *program);

#endif
