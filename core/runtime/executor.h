/* Runs a model for one predictor, stage by stage. Tensors are arranged as oar_trace says. */
#ifndef OAR_RUNTIME_EXECUTOR_H
#define OAR_RUNTIME_EXECUTOR_H

#include "runtime/family.h"
#include "runtime/instance.h"

/* All zeros, with a family, is an idle executor. */
typedef struct oar_executor {
    oar_family *family;
    oar_arena arena;
    oar_workspace workspace;
    oar_queue *queues;
    oar_loans loans; /* the `data` of those tensors is a block of the device */
    OAR_LIST(struct oar_depth) depths;
    size_t last;                /* the depth of the stage that is ready to run */
    const oar_watcher *watcher; /* of its runs; NULL unless they are being inspected */
} oar_executor;

/* Runs every stage but the last, and gets that one ready. It allocates nothing if it has lately
 * seen the same shapes. */
oar_status oar__reach_last_stage(oar_executor *executor, const oar_tensor *inputs);

/* After that, each stage up to `last`, and what it reads, given the first one's `inputs`. */
oar_stage *oar__current_stage(const oar_executor *executor, size_t depth);
const oar_tensor *oar__stage_inputs(const oar_executor *executor, size_t depth,
                                    const oar_tensor *inputs);

/* And then runs it, on the same `inputs` or copies of them. Each output's `data` is room for it. */
oar_status oar__run_last_stage(oar_executor *executor, const oar_tensor *inputs,
                               const oar_tensor *outputs);

/* Unbinds all that was bound to an input's or output's block, before that ceases to exist. */
void oar__forget_block(oar_executor *executor, const void *block);

void oar__executor_clear(oar_executor *executor);

#endif
