/* The commands, each in the file of its name. */
#ifndef OARLOCK_TOOLS_COMMANDS_H
#define OARLOCK_TOOLS_COMMANDS_H

#include "session.h"

/* A command opens what it needs of `work`, and its caller closes that. */
bool devices_command(session *work);
bool info_command(session *work);
bool run_command(session *work);
bool plan_command(session *work);
bool solve_command(session *work);
bool bench_command(session *work);
bool check_command(session *work);
bool tune_command(session *work);
bool train_command(session *work);
bool compress_command(session *work);
bool conform_command(session *work);

#endif
