/* How long a launch takes, before it has been timed. */
#ifndef OPENCL_ESTIMATES_H
#define OPENCL_ESTIMATES_H

#include "recipe/recipe.h"

/* The estimate for a launch of `groups`, each of which keeps a compute unit busy for some cycles
 * and waits for memory for some more. `layout` is that of its place. */
float estimate_us(const opencl_device *device, int32_t layout, int64_t groups, double busy,
                  double waiting);

/* Declines a fused kernel that would take longer than its parts and the launch that it saves. By
 * priority, a block that is offered is taken. Once offered, it passes. */
oar_status check_gain(const node_recipe *recipe, int32_t layout, float fused_us, float parts_us);

#endif
