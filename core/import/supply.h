/* Weights that come from no file. Both functions take a finished program that was read without. */
#ifndef OAR_IMPORT_SUPPLY_H
#define OAR_IMPORT_SUPPLY_H

#include "import/program.h"

/* Points each weight at the data of the donor's weight of that name, so `donor` must outlast it. */
oar_status oar__borrow_weights(oar_program *program, const oar_program *donor);

/* Fills each weight as its initializer says. */
oar_status oar__draw_weights(oar_program *program, uint64_t seed);

#endif
