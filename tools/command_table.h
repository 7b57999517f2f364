/* Every command. The dispatch, --help and the man page are made from this table. */
#ifndef OARLOCK_TOOLS_COMMAND_TABLE_H
#define OARLOCK_TOOLS_COMMAND_TABLE_H

#include "options.h"

/* The man page's writer links none of the commands, and so has a definition of its own. */
#ifndef COMMAND
#include "commands.h"
#define COMMAND(name) #name, name##_command
#endif

struct session;

#define TAKES_PREDICTOR (TAKES_BASICS | TAKES_MODEL | TAKES_INPUTS | TAKES_PLACES)

typedef struct command {
    const char *name;
    bool (*run)(struct session *work);
    unsigned option_groups;
    const char *operands;
    const char *summary;
} command;

static const command commands[] = {
    {COMMAND(devices), TAKES_BASICS | TAKES_RATES, "",
     "List the plugins, their devices and places, and why any did not load."},
    {COMMAND(info), TAKES_BASICS | TAKES_MODEL, " MODEL",
     "List a model's inputs, outputs and ops, and every op that is not supported."},
    {COMMAND(run), TAKES_PREDICTOR | TAKES_MODE | TAKES_RESULTS, " MODEL -i [NAME=]FILE...",
     "Run a model, and print or write its outputs."},
    {COMMAND(plan), TAKES_PREDICTOR | TAKES_MODE | TAKES_VIEWS, " MODEL",
     "Show where each op runs and why, the conversions, and the working memory."},
    {COMMAND(solve), TAKES_BASICS | TAKES_PROBLEM, " PROBLEM [-o PLAN]",
     "Find the cheapest plan for an exported problem, with no device or model."},
    {COMMAND(bench), TAKES_PREDICTOR | TAKES_MODE | TAKES_TIMING, " MODEL",
     "Time a model, from inputs in host memory to outputs in host memory."},
    {COMMAND(check), TAKES_PREDICTOR | TAKES_MODE | TAKES_TOLERANCE, " MODEL",
     "Compare each step with the reference, and name the first that goes wrong."},
    {COMMAND(tune), TAKES_BASICS | TAKES_MODEL | TAKES_TUNING,
     " MODEL --samples DIR --max-error E [-o PLAN]",
     "Find the fastest plan of mixed precision that keeps the outputs within an error."},
    {COMMAND(train), TAKES_PREDICTOR | TAKES_TRAINING, " MODEL -i [NAME=]FILE... [-o DIR]",
     "Train a Paddle program that holds its gradient and optimizer ops."},
    {COMMAND(compress), TAKES_BASICS | TAKES_MODEL | TAKES_COPY, " MODEL -o DIR",
     "Copy a Paddle model into a new folder, with 8-bit weights."},
    {COMMAND(conform), TAKES_BASICS | TAKES_PLUGIN, " PLUGIN",
     "Test a plugin, by its name or its .so file, against the reference."},
};

#endif
