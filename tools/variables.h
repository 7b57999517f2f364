/* A training predictor's variables, as the command line wants them. */
#ifndef OARLOCK_TOOLS_VARIABLES_H
#define OARLOCK_TOOLS_VARIABLES_H

#include "session.h"

/* Applies --freeze, --draw-weights, --set and --seed, in that order. */
bool prepare_variables(const session *work);

/* Fails at a variable that holds NaN or an infinity. */
bool check_variables(const session *work, uint64_t step);

#endif
