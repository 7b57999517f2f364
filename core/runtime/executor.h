/* Runs plans for one predictor: its working memory, its queues, and its instances of kernels. */
#ifndef OAR_RUNTIME_EXECUTOR_H
#define OAR_RUNTIME_EXECUTOR_H

#include "runtime/family.h"
#include "runtime/workspace.h"

/* All zeros, with a family, is an idle executor. */
typedef struct oar_executor {
    oar_family *family;
    oar_workspace workspace;
    oar_queue *queues;
    struct oar_bound_plan *bound[OAR_KEPT_PLANS]; /* the most recently used first */
    bool is_ready;                                /* the first one can run */
} oar_executor;

/* Gets ready to run inputs of these shapes. It allocates nothing if it has run them lately. */
oar_status oar__select_plan(oar_executor *executor, const oar_tensor *inputs,
                            const oar_plan **plan);

/* Runs the selected plan. `ports` has the address of each input, and then of each output. */
oar_status oar__execute(oar_executor *executor, void *const *ports);

void oar__executor_clear(oar_executor *executor);

#endif
