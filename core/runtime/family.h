/* What a predictor and its clones share: the model, the settings, the plans and the packed
 * weights. Any thread may call these functions. A run takes the lock only to change its plan. */
#ifndef OAR_RUNTIME_FAMILY_H
#define OAR_RUNTIME_FAMILY_H

#include "runtime/model.h"
#include "runtime/stage.h"

#include <pthread.h>

typedef struct oar_family {
    atomic_size_t references;
    oar_arena arena;
    oar_runtime *runtime;
    oar_model *model;
    oar_plan_settings settings;
    oar_arena plan_arena; /* of the plan that oar__redirect_family was last given */
    const oar_variable **fetches;
    const char **output_names;
    size_t input_count, output_count, fetch_count; /* the outputs include the fetches */
    oar_measuring measuring;
    double measuring_seconds;
    bool learns_rates;
    uint32_t generation; /* of the process that made it */

    pthread_mutex_t lock;
    oar_store store;
    oar_costs costs;
    double measuring_ends;
    OAR_LIST(oar_kept_stages) kept; /* by depth */
    uint64_t plans_made;
    oar_key_text model_hash; /* empty until it is first asked for */
} oar_family;

oar_status oar__family_create(oar_runtime *runtime, oar_model *model,
                              const oar_predictor_options *options, oar_family **family);
oar_family *oar__family_retain(oar_family *family);
void oar__family_release(oar_family *family);

/* Fails if a fork has made it unfit for any use, even for being released. */
oar_status oar__check_family(const oar_family *family);

/* As plans name it. The first call reads all the weights. */
const char *oar__model_hash(oar_family *family);

/* Forgets the plans that it has made, but not their packed weights, and from now on follows `plan`
 * (JSON, or NULL for none). Predictors keep the stages that they have. The family must know the
 * plan's places already, and no other thread may be using it. */
oar_status oar__redirect_family(oar_family *family, const char *plan);

/* Under the lock, for a plan by cost alone. */
oar_stage_order oar__order_stage(oar_family *family, oar_stage *previous, const oar_tensor *inputs);

/* When measuring that starts now must end. */
double oar__measuring_ends(const oar_family *family);

/* Finds or makes the stage that fits, and gives the caller a reference to it. */
oar_status oar__acquire_stage(oar_family *family, oar_stage *previous, const oar_tensor *inputs,
                              const oar_loans *loans, oar_stage **stage);
void oar__release_stage(oar_family *family, oar_stage *stage);

oar_counters oar__family_counters(oar_family *family);

#endif
