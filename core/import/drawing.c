#include "import/drawing.h"

#include <oarlock/ops.h>

#include <math.h>

/* Box and Muller's transform. */
static double normal_number(uint64_t key, uint64_t position)
{
    const double radius = sqrt(-2 * log(1.0 - oar_random_number(key, 2 * position)));
    return radius * cos(2 * M_PI * oar_random_number(key, 2 * position + 1));
}

void oar__draw_weight(const oar_variable *weight, uint64_t seed, float *data)
{
    const oar_initializer *start = &weight->initializer;
    const uint64_t key = oar_random_key(seed, 0, oar__name_key(weight->declared.name).low);

    for (int64_t i = 0, count = oar_shape_count(&weight->declared.shape); i < count; i++) {
        const double number = start->kind == OAR_DRAWN_NORMAL
                                  ? normal_number(key, (uint64_t)i)
                                  : 2.0 * oar_random_number(key, (uint64_t)i) - 1;
        data[i] = (float)(start->center + start->spread * number);
    }
}
