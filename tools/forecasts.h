/* oarlock plan --compare: a model's predicted time on each place of the machine. */
#ifndef OARLOCK_TOOLS_FORECASTS_H
#define OARLOCK_TOOLS_FORECASTS_H

#include "session.h"

bool show_forecasts(session *work);

#endif
