/* The inside of an oar_model: a program that predictors keep alive. */
#ifndef OAR_RUNTIME_MODEL_H
#define OAR_RUNTIME_MODEL_H

#include "import/program.h"

#include <stdatomic.h>

struct oar_model {
    atomic_size_t references;
    oar_program program;
    oar_model *donor; /* whose weights the program uses, or NULL */
};

/* A model with an empty program, or NULL if memory ran out. */
oar_model *oar__model_create(void);

/* Adds a reference, which oar_model_destroy drops. */
oar_model *oar__model_retain(oar_model *model);

#endif
