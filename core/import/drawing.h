/* Weights as they are before any training. */
#ifndef OAR_IMPORT_DRAWING_H
#define OAR_IMPORT_DRAWING_H

#include "import/program.h"

/* Fills `data` as the weight's initializer says. The numbers follow from the seed and its name. */
void oar__draw_weight(const oar_variable *weight, uint64_t seed, float *data);

#endif
