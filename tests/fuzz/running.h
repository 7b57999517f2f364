/* Takes a model as far as it goes: planning, and a run with made-up inputs, on the places in
 * $OARLOCK_FUZZ_PLACES or else on host. */
#ifndef TESTS_FUZZ_RUNNING_H
#define TESTS_FUZZ_RUNNING_H

#include <oarlock/oarlock.h>

#include <stdbool.h>

/* Draws the weights that the model lacks, or else makes them up. */
bool fuzz_supply_weights(oar_model *model);

/* A predictor whose inputs are set, or NULL. */
oar_predictor *fuzz_predictor(oar_model *model, oar_predictor_options options);

/* Returns whether the model could be planned and, unless it is too much work, run. */
bool fuzz_run(oar_model *model, oar_predictor_options options);

#endif
