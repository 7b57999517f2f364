/* The plan of one stage, for inputs like those that its graph has. Most models have one stage. */
#ifndef OAR_RUNTIME_STAGE_H
#define OAR_RUNTIME_STAGE_H

#include "import/trace.h"
#include "plan/plan.h"

/* Stages are made and dropped under their family's lock. */
typedef struct oar_stage {
    oar_plan plan;
    struct oar_stage *previous; /* which it holds a reference to; NULL for the first */
    size_t depth;               /* how many come before it */
    oar_checkpoint end;         /* unless it is the last */
    oar_key loans;              /* the key of those that it was made for */
    size_t references;
} oar_stage;

/* All that making a stage takes. The job's lowering and depth, and the trace's ends, are unset. */
typedef struct oar_stage_order {
    oar_plan_job job;
    oar_trace trace;
    oar_stage *previous;
} oar_stage_order;

/* The caller has the one reference. */
oar_status oar__make_stage(oar_stage_order order, oar_stage **stage);
void oar__drop_stage(oar_stage *stage);

static inline bool oar__is_last(const oar_stage *stage)
{
    return !stage->plan.graph.question;
}

/* How many plans of each stage a family keeps for later, and a predictor keeps bound. */
#define OAR_KEPT_PLANS 8

typedef struct oar_kept_stage {
    oar_stage *stage;              /* NULL in a free slot */
    struct oar_instance *instance; /* a predictor's; a family has none */
} oar_kept_stage;

typedef struct oar_kept_stages {
    oar_kept_stage items[OAR_KEPT_PLANS]; /* the most recently used first */
} oar_kept_stages;

/* Puts the stage that fits first, if there is one. `inputs` are the outputs of `previous` or, if
 * that is NULL, the model's (see oar_trace). */
bool oar__recall_stage(oar_kept_stages *kept, const oar_stage *previous, const oar_tensor *inputs,
                       const oar_loans *loans);

/* Puts a new one first, and returns the one that has made room for it. */
oar_kept_stage oar__keep_stage(oar_kept_stages *kept, oar_kept_stage added);

/* Times a stage that was made by cost against the plans by priority, and leaves the fastest in its
 * stead. On failure it stays as it is. */
oar_status oar__race(oar_stage_order order, oar_stage **stage);

#endif
