/* How the weights of a Paddle training program start. Paddle keeps that in a second program, which
 * is not exported, so it is told here from how each weight is used. */
#ifndef OAR_IMPORT_PADDLE_INITIALIZERS_H
#define OAR_IMPORT_PADDLE_INITIALIZERS_H

#include "import/program.h"

/* Gives an initializer to each float32 weight that a step changes. */
oar_status oar__paddle_choose_initializers(oar_program *program, oar_arena *scratch);

#endif
