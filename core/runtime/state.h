/* What a predictor carries from run to run: the variables, the progress, and the switches.
 *
 * A step reads a variable where it lies and writes the new value into a spare buffer, so every op
 * sees the old value, and a run that fails has changed nothing. Then the two change roles. */
#ifndef OAR_RUNTIME_STATE_H
#define OAR_RUNTIME_STATE_H

#include "base/memory.h"
#include "graph/graph.h"
#include "import/program.h"

#include <pthread.h>

typedef struct oar_state {
    pthread_mutex_t lock; /* its owner changes it under this, since any thread may clone it */
    const oar_program *program;
    size_t count;         /* of the variables */
    oar_tensor *values;   /* a run's inputs. Until it changes, a variable is the model's own */
    oar_tensor *results;  /* a run's outputs */
    oar_room (*rooms)[2]; /* for each variable */
    bool *switches;       /* see oar_trace */
    oar_progress progress;
} oar_state;

/* How many inputs and outputs the state adds to a run. */
static inline size_t oar__state_inputs(const oar_program *program)
{
    return program->has_modes + program->state.count;
}

static inline size_t oar__state_outputs(const oar_program *program)
{
    return program->info.variable_count;
}

/* Fills `state`, which starts as zeros, and those inputs. It must be cleared even on failure. */
oar_status oar__state_start(oar_state *state, oar_arena *arena, const oar_program *program,
                            oar_tensor *inputs, oar_tensor *outputs);
oar_status oar__state_copy(oar_state *state, oar_state *source);
void oar__state_clear(oar_state *state);

/* Before a run, makes room for the new values that its last stage's `graph` computes. After one
 * that has succeeded, takes them. */
oar_status oar__begin_step(oar_state *state, const oar_graph *graph);
void oar__end_step(oar_state *state);

#endif
