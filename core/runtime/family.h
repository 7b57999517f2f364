/* What a predictor and its clones share: the model, the settings, the plans and the packed
 * weights. Any thread may call these functions. Only a change of plan takes the lock. */
#ifndef OAR_RUNTIME_FAMILY_H
#define OAR_RUNTIME_FAMILY_H

#include "import/trace.h"
#include "plan/plan.h"
#include "runtime/model.h"

#include <pthread.h>

/* How many plans of each stage a family keeps for later, and a predictor keeps bound. */
#define OAR_KEPT_PLANS 8

/* The plan of one stage, for inputs like those that its graph has. Most models have one stage. */
typedef struct oar_stage {
    oar_plan plan;
    struct oar_stage *previous; /* which it holds a reference to; NULL for the first */
    size_t depth;               /* how many come before it */
    oar_checkpoint end;         /* unless it is the last */
    size_t references;          /* under the family's lock */
} oar_stage;

typedef struct oar_kept_stages {
    oar_stage *stages[OAR_KEPT_PLANS]; /* the most recently used first */
} oar_kept_stages;

typedef struct oar_family {
    atomic_size_t references;
    oar_arena arena;
    oar_runtime *runtime;
    oar_model *model;
    oar_plan_settings settings;
    const oar_variable **fetches;
    const char **output_names;
    size_t input_count, output_count, fetch_count; /* the outputs include the fetches */

    pthread_mutex_t lock;
    oar_store store;
    OAR_LIST(oar_kept_stages) kept; /* by depth */
    uint64_t plans_made;
} oar_family;

oar_status oar__family_create(oar_runtime *runtime, oar_model *model,
                              const oar_predictor_options *options, oar_family **family);
oar_family *oar__family_retain(oar_family *family);
void oar__family_release(oar_family *family);

static inline bool oar__is_last(const oar_stage *stage)
{
    return !stage->plan.graph.question;
}

/* `inputs` are the outputs of `previous` or, if that is NULL, the model's (see oar_trace). */
bool oar__stage_fits(const oar_stage *stage, const oar_stage *previous, const oar_tensor *inputs);

/* Finds or makes the stage that fits, and gives the caller a reference to it. */
oar_status oar__acquire_stage(oar_family *family, oar_stage *previous, const oar_tensor *inputs,
                              oar_stage **stage);
void oar__release_stage(oar_family *family, oar_stage *stage);

oar_counters oar__family_counters(oar_family *family);

#endif
