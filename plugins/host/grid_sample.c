/* grid_sample. A point becomes a few weighted taps, which every channel then shares. */
#include "window.h"

#include <math.h>

/* Cubic sampling reads four elements along each of three axes. */
#define AXIS_TAPS 4
#define POINT_TAPS (AXIS_TAPS * AXIS_TAPS * AXIS_TAPS)

typedef struct sample_job {
    const oar_grid_sample_attrs *sample;
    host_window window;
    const float *x, *grid;
    float *y;
    int64_t channels;
    int32_t rank; /* the coordinates of a point */
} sample_job;

typedef struct tap {
    int64_t offset;
    float weight;
} tap;

/* ---- Along one axis. A place is counted in elements, and may be too far off for an integer. ----
 */

static float place_of(const oar_grid_sample_attrs *sample, float coordinate, int64_t size)
{
    return sample->aligns_corners ? (coordinate + 1) / 2 * (float)(size - 1)
                                  : ((coordinate + 1) * (float)size - 1) / 2;
}

static double reflect(double place, double low, double high)
{
    const double span = high - low;
    return span > 0 ? high - fabs(fmod(fabs(place - low), 2 * span) - span) : low;
}

/* The place that stands in for one outside the input. With zeros there, none does. */
static double move_inside(const oar_grid_sample_attrs *sample, double place, int64_t size)
{
    const double last = (double)(size - 1), margin = sample->aligns_corners ? 0 : 0.5;

    if (sample->outside == OAR_OUTSIDE_ZEROS || (place >= 0 && place <= last))
        return place;
    if (sample->outside == OAR_OUTSIDE_REFLECTION)
        place = reflect(place, -margin, last + margin);
    return HOST_CLIP(place, 0, last);
}

static double nearest(const oar_grid_sample_attrs *sample, double place, int64_t size)
{
    return sample->rounds_away ? round(move_inside(sample, place, size)) : rint(place);
}

static double weight_at(int32_t kind, double distance)
{
    const double a = -0.75, d = fabs(distance);

    if (kind != OAR_SAMPLE_CUBIC)
        return 1 - d;
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

/* Lists the taps that lie in the input and have a share. Returns their number. */
static int axis_taps(const oar_grid_sample_attrs *sample, double place, int64_t size, tap *taps)
{
    const bool is_nearest = sample->kind == OAR_SAMPLE_NEAREST;
    const int reach = sample->kind == OAR_SAMPLE_CUBIC ? 2 : 1;
    const double base = is_nearest ? nearest(sample, place, size) : floor(place);
    const double fraction = is_nearest ? 0 : place - base;
    int count = 0;

    for (int i = 1 - reach; i <= reach; i++) {
        const double index = move_inside(sample, base + i, size);
        const double weight = weight_at(sample->kind, fraction - i);

        if (weight != 0 && index >= 0 && index < (double)size)
            taps[count++] = (tap){(int64_t)index, (float)weight};
    }
    return count;
}

/* ---- Points ---- */

/* Each axis in turn splits every tap so far into its own. Returns their number. */
static int point_taps(const sample_job *job, const float *point, tap *taps)
{
    int count = 1;

    taps[0] = (tap){0, 1};
    for (int32_t axis = job->rank - 1; axis >= 0; axis--) {
        const int64_t size = job->window.axes[HOST_WIDTH - axis].in;
        const float place = place_of(job->sample, point[axis], size);
        tap parts[AXIS_TAPS];
        const int part_count = isfinite(place) ? axis_taps(job->sample, place, size, parts) : 0;

        for (int i = count - 1; i >= 0; i--) {
            const tap whole = taps[i];
            for (int j = 0; j < part_count; j++)
                taps[i * part_count + j] =
                    (tap){whole.offset * size + parts[j].offset, whole.weight * parts[j].weight};
        }
        count *= part_count;
    }
    return count;
}

static void sample_points(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const sample_job *job = context;
    const host_window *window = &job->window;
    tap taps[POINT_TAPS];

    for (int64_t point = begin; point < end; point++) {
        const int count = point_taps(job, job->grid + point * job->rank, taps);
        const int64_t first_plane = point / window->out * job->channels;
        float *y = job->y + point % window->out;

        for (int64_t plane = first_plane; plane < first_plane + job->channels; plane++) {
            float sum = 0;
            for (int i = 0; i < count; i++)
                sum += taps[i].weight * job->x[plane * window->in + taps[i].offset];
            y[plane * window->out] = sum;
        }
    }
}

void host_grid_sample(const host_call *call)
{
    const host_tensor x = host_input(call, 0);
    sample_job job = {
        .sample = &call->attrs->grid_sample,
        .window = host_window_of(call, NULL),
        .x = x.data,
        .grid = host_input(call, 1).data,
        .y = host_output(call, 0).data,
        .channels = x.shape->dims[1],
        .rank = x.shape->rank - 2,
    };

    host_parallel(call, x.shape->dims[0] * job.window.out, POINT_TAPS + job.channels * AXIS_TAPS,
                  sample_points, &job);
}
