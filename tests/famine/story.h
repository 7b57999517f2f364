/* A story is a function that makes objects, uses them and destroys them. It is played once with
 * enough memory, and then once for each of its allocations, which fails. The call that meets the
 * failure either does without, or says OAR_NO_MEMORY and then succeeds when it is repeated. Each
 * time, the story must note the same results, and leave no memory and no descriptor behind. */
#ifndef TESTS_FAMINE_STORY_H
#define TESTS_FAMINE_STORY_H

#include "base/hash.h"
#include "support/running.h"

typedef void story_fn(const void *context);

/* With OARLOCK_TEST_FULL=1, it is all done again with memory that stays out until the call ends. */
void play_starving(story_fn *story, const void *context);

/* Only calls within these meet the failure. The first is whether it ran out of memory. */
#define STARVES(call) (begin_call(), end_call(#call, call))
#define INSIST(call)                                                                               \
    while (STARVES(call))                                                                          \
    continue

void begin_call(void);
bool end_call(const char *text, oar_status status);

void note(const void *data, size_t size);
void note_tensor(oar_tensor tensor);
void note_file(const char *path);
oar_key hash_file(const char *path);

/* It has no cache and no log, which would remember one playing in the next. */
oar_runtime *story_runtime(void);

/* On one thread. The places are `host`, unless the options name others. */
oar_predictor *make_predictor(oar_model *model, oar_predictor_options options);

/* Sets the first `count` inputs, runs, and notes the first output. */
void run_and_note(oar_predictor *predictor, const oar_tensor *inputs, size_t count);

#endif
