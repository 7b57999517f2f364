/* The library's objects that one command works with. */
#ifndef OARLOCK_TOOLS_SESSION_H
#define OARLOCK_TOOLS_SESSION_H

#include "options.h"

typedef struct session {
    const arguments *given;
    bool is_training; /* the inputs are a data set, and the command itself draws the variables */
    oar_runtime *runtime;
    oar_model *model;
    const oar_model_info *info;
    oar_predictor *predictor;
    oar_tensor *inputs;          /* one for each of the model's */
    oar_lod *lods;               /* likewise: the sequences that the command line gives */
    const char *lacks_sequences; /* an input that declares sequences, but was given none */
    bool was_cancelled;          /* a run was, and no message has said so */
} session;

bool open_runtime(session *work);
bool open_model(session *work, bool weights_optional);

/* Opens the runtime and the model too. */
bool open_predictor(session *work);
void close_session(session *work);

/* Applies --draw-weights to a model that trains. open_predictor does, unless `is_training`. */
bool draw_variables(const session *work);

/* The predictor's outputs are the model's, and then the fetches. */
size_t count_outputs(const session *work);
const char *output_name(const session *work, size_t index);

/* Hands `inputs` to the predictor. With --reuse all, every run needs that again. */
bool feed_inputs(session *work);

/* After a failure, these also point out an input that lacks its sequences. */
bool run_predictor(session *work);
bool plan_predictor(session *work, const oar_plan_report **report);

#endif
