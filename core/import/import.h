/* Reading a model of any format, and lowering it to a graph. */
#ifndef OAR_IMPORT_IMPORT_H
#define OAR_IMPORT_IMPORT_H

#include "base/file.h"
#include "graph/graph.h"
#include "import/program.h"

/* Both fill an empty program, which the caller clears whether they fail or not. */
oar_status oar__import_path(const char *path, const oar_model_options *options,
                            oar_program *program);
oar_status oar__import_memory(oar_bytes contents, oar_bytes weights,
                              const oar_model_options *options, oar_program *program);

/* Inside oar__build: adds the ops of a runnable program to a graph that holds only its inputs.
 * The graph's outputs become the program's, and then the last values of `fetches`. */
void oar__lower_program(oar_graph *graph, const oar_program *program,
                        const oar_variable *const *fetches, size_t fetch_count);

#endif
