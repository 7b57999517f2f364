/* One predictor's instance of a stage: its kernels, bound to that predictor's memory and queues. */
#ifndef OAR_RUNTIME_INSTANCE_H
#define OAR_RUNTIME_INSTANCE_H

#include "runtime/stage.h"
#include "runtime/workspace.h"

/* A step whose turn it is. All earlier work has finished. */
typedef struct oar_watched_step {
    const oar_step *step;
    const oar_buffer *inputs, *outputs; /* where its operands lie */
    oar_queue *queue;
    struct oar_bound_step *bound;
} oar_watched_step;

/* Takes part in a run. `run_step` is given each step, views too, and calls oar__run_watched. */
typedef struct oar_watcher {
    oar_status (*begin_stage)(void *context, const oar_stage *stage);
    oar_status (*run_step)(void *context, const oar_watched_step *step);
    void *context;
} oar_watcher;

/* Runs the step, and waits for it. */
oar_status oar__run_watched(const oar_watched_step *step);

typedef struct oar_instance {
    oar_arena arena; /* holds this struct too */
    oar_stage *stage;
    const oar_plan *plan;
    void **bases; /* of the plan's areas */
    struct oar_bound_step *steps;
    oar_queue *output_queue;    /* of the device that some outputs end on, if any do */
    bool is_ready;              /* the steps are bound, in the workspace as it was */
    uint64_t generation;        /* of the workspace, then */
    const oar_watcher *watcher; /* of the next run; most have none */
} oar_instance;

/* It is not bound yet. The stage must outlive it. */
oar_status oar__instance_create(oar_stage *stage, oar_queue **queues, int32_t threads,
                                oar_instance **instance);
void oar__instance_destroy(oar_instance *instance);

/* Reserves the working memory, and binds the steps that are not bound. Those with an input or an
 * output of the stage on a device are bound by the run that brings its block. */
oar_status oar__instance_bind(oar_instance *instance, oar_workspace *workspace);
void oar__instance_unbind(oar_instance *instance);

/* Unbinds the steps that have `block` as an input or an output of the stage. */
void oar__instance_forget(oar_instance *instance, const void *block);

/* Runs the steps, and waits for them. Each output's `data` is room for it. */
oar_status oar__instance_run(oar_instance *instance, oar_queue *queues, int32_t threads,
                             const oar_tensor *inputs, const oar_tensor *outputs);

/* Where an output lies after a run: in its room, or else in an input, a constant, another output
 * or the working memory. One that ends on a device is always in its room. */
const void *oar__instance_output(const oar_instance *instance, size_t index);

#endif
