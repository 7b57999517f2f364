#include "recipe/estimates.h"

#include "device/arithmetic.h"

#define CYCLES_PER_US 1700
#define BUFFER_LAUNCH_US 9
#define IMAGE_LAUNCH_US 13

/* A compute unit runs about this many work groups while others wait. */
#define GROUPS_AT_ONCE 4

/* Phones read images through a cache that buffers lack, and have little or no local memory. */
#define PHONE_BUFFER_PENALTY 3

float estimate_us(const opencl_device *device, int32_t layout, int64_t groups, double busy,
                  double waiting)
{
    const int64_t turns = divide_up(groups, device->compute_units);
    const double cycles = (double)turns * busy + (double)divide_up(turns, GROUPS_AT_ONCE) * waiting;
    const bool is_penalised = device->is_phone && layout == OAR_LAYOUT_NHWC;

    return (float)(cycles / CYCLES_PER_US * (is_penalised ? PHONE_BUFFER_PENALTY : 1));
}

oar_status check_gain(const node_recipe *recipe, int32_t layout, float fused_us, float parts_us)
{
    const int launch_us = layout == OAR_LAYOUT_NHWC ? BUFFER_LAUNCH_US : IMAGE_LAUNCH_US;
    return recipe->offered || fused_us < parts_us + (float)launch_us
               ? OAR_OK
               : DECLINE("fused, it would be slower");
}
