/* One predictor's working memory. All its plans use the same blocks, which grow to fit. */
#ifndef OAR_RUNTIME_WORKSPACE_H
#define OAR_RUNTIME_WORKSPACE_H

#include "plan/plan.h"

/* All zeros is an empty workspace. */
typedef struct oar_workspace {
    struct oar_block *blocks;
    uint64_t generation; /* counts up whenever a block is replaced */
} oar_workspace;

/* Whether reserving for the plan would leave every device block where it is. */
bool oar__keeps_device_blocks(oar_workspace *workspace, const oar_plan *plan);

/* Makes room for a plan's working memory, and fills in `bases` for those of its areas. */
oar_status oar__reserve(oar_workspace *workspace, const oar_plan *plan, void **bases);

/* For a run that must leave the application's buffers alone: points each of the plan's `outputs`
 * that ends on a device to a new block. The workspace serves for nothing else. */
oar_status oar__reserve_outputs(oar_workspace *workspace, const oar_plan *plan,
                                oar_tensor *outputs);

void oar__workspace_clear(oar_workspace *workspace);

#endif
