/* Telling the parts of a Paddle training program apart. */
#ifndef OAR_IMPORT_PADDLE_TRAINING_H
#define OAR_IMPORT_PADDLE_TRAINING_H

#include "import/paddle/messages.h"
#include "import/paddle/ports.h"

/* Whether the name is that of a gradient, or of a part of one. */
bool oar__paddle_is_gradient(const char *name);

/* Whether the file gives the op to the backward pass, the optimizer or the learning rate. */
bool oar__paddle_has_training_role(const Oar__Paddle__Op *stored);

/* For a program whose ops are read, with `is_for_training` as their roles say. If it has an
 * optimizer, this makes it one that trains, and finds the ports that it does not mark. */
oar_status oar__paddle_find_training(oar_program *program, oar_arena *scratch, oar_bytes file,
                                     oar_paddle_ports *ports);

#endif
