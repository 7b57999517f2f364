/* What a predictor and its clones share: the model, the settings, the plans and the packed
 * weights. Any thread may call these functions. Only a change of plan takes the lock. */
#ifndef OAR_RUNTIME_FAMILY_H
#define OAR_RUNTIME_FAMILY_H

#include "plan/plan.h"
#include "runtime/model.h"

#include <pthread.h>

/* How many plans a family keeps for later, and a predictor keeps bound. */
#define OAR_KEPT_PLANS 8

/* A plan, for inputs of the types and shapes that its graph has. */
typedef struct oar_shared_plan {
    oar_plan plan;
    size_t references; /* under the family's lock */
} oar_shared_plan;

typedef struct oar_family {
    atomic_size_t references;
    oar_arena arena;
    oar_runtime *runtime;
    oar_model *model;
    oar_plan_settings settings;
    const oar_variable **fetches;
    size_t input_count, output_count, fetch_count; /* the outputs include the fetches */

    pthread_mutex_t lock;
    oar_store store;
    oar_shared_plan *plans[OAR_KEPT_PLANS]; /* the most recently used first */
    uint64_t plans_made;
} oar_family;

oar_status oar__family_create(oar_runtime *runtime, oar_model *model,
                              const oar_predictor_options *options, oar_family **family);
oar_family *oar__family_retain(oar_family *family);
void oar__family_release(oar_family *family);

bool oar__plan_fits(const oar_plan *plan, const oar_tensor *inputs);

/* Finds or makes the plan for these inputs, and gives the caller a reference to it. */
oar_status oar__acquire_plan(oar_family *family, const oar_tensor *inputs, oar_shared_plan **plan);
void oar__release_plan(oar_family *family, oar_shared_plan *plan);

oar_counters oar__family_counters(oar_family *family);

#endif
