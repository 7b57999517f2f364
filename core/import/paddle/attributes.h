/* Copying the attributes of a ProgramDesc op. */
#ifndef OAR_IMPORT_PADDLE_ATTRIBUTES_H
#define OAR_IMPORT_PADDLE_ATTRIBUTES_H

#include "import/paddle/messages.h"
#include "import/program.h"

/* Keeps those that hold at least one number or text, other than the framework's own notes. */
oar_status oar__paddle_read_attributes(oar_arena *arena, const Oar__Paddle__Op *stored,
                                       oar_source_op *op);

#endif
