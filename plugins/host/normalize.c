/* normalize. The mean is taken off before the squares are summed, so that a large mean does not
 * drown a small spread. */
#include "host.h"

#include <math.h>

/* So many sums run side by side, which lets the compiler vectorise them. */
#define PARTS 8

/* The mean of x - center, or of its square. */
HOST_INLINE double moment(const float *x, int64_t size, double center, bool is_squared)
{
    double parts[PARTS] = {0}, total = 0;

    for (int64_t first = 0; first < size; first += PARTS)
        for (int64_t i = 0; i < smaller(PARTS, size - first); i++) {
            const double distance = x[first + i] - center;
            parts[i] += is_squared ? distance * distance : distance;
        }
    for (int i = 0; i < PARTS; i++)
        total += parts[i];
    return total / (double)size;
}

static int64_t row_size(const host_call *call)
{
    const oar_shape *shape = host_input(call, 0).shape;
    return shape->dims[shape->rank - 1];
}

static void normalize_rows(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const host_call *call = context;
    const oar_normalize_attrs *normalize = &call->attrs->normalize;
    const float *scale = host_input(call, 1).data, *bias = host_input(call, 2).data;
    const int64_t size = row_size(call);

    for (int64_t row = begin; row < end; row++) {
        const float *x = (const float *)host_input(call, 0).data + row * size;
        float *y = (float *)host_output(call, 0).data + row * size;
        const double mean = normalize->is_centered ? moment(x, size, 0, false) : 0;
        const double factor = 1 / sqrt(moment(x, size, mean, true) + normalize->epsilon);

        for (int64_t i = 0; i < size; i++)
            y[i] = (float)((x[i] - mean) * factor) * (scale ? scale[i] : 1) + (bias ? bias[i] : 0);
    }
}

void host_normalize(const host_call *call)
{
    const int64_t size = row_size(call);

    host_parallel(call, oar_shape_count(host_input(call, 0).shape) / size, size, normalize_rows,
                  (void *)call);
}
