/* roi_align. A sample's corners are worked out once for a group of channels.
 *
 * Boxes are data, and may be of any size, so only the samples near the image are visited. */
#include "host.h"

#include <math.h>

/* The channels of a group: few enough that the pixels under a bin stay in the cache. */
#define GROUP 32

enum { DOWN, ACROSS, AXES };

typedef struct roi_job {
    const oar_roi_align_attrs *roi;
    const float *x, *boxes;
    const int64_t *images;
    float *y;
    int64_t channels, pixels[AXES], bins[AXES];
} roi_job;

/* One side of a bin, cut into `samples` parts. The `count` from `first` on may be in the image. */
typedef struct side {
    float start, length, samples, first;
    int64_t count;
} side;

/* The two pixels around a sample, along one axis. */
typedef struct pair {
    bool is_inside;
    int64_t pixels[2];
    float shares[2];
} pair;

oar_status host_check_roi_align(const host_call *call)
{
    const host_tensor images = host_input(call, 2);
    return host_check_indices(&images, 0, host_input(call, 0).shape->dims[0] - 1, "image");
}

static side side_of(const roi_job *job, const float *box, int axis, int64_t bin)
{
    const oar_roi_align_attrs *roi = job->roi;
    const float shift = roi->is_aligned ? 0.5f : 0;
    const float low = box[axis == DOWN ? 1 : 0] * roi->scale - shift;
    const float high = box[axis == DOWN ? 3 : 2] * roi->scale - shift;
    const float extent = roi->is_aligned ? high - low : HOST_AT_LEAST(high - low, 1);
    const float length = extent / (float)job->bins[axis], start = low + (float)bin * length;

    if (!isfinite(high) || !isfinite(start) || !isfinite(length))
        return (side){0};
    if (roi->samples)
        return (side){start, length, (float)roi->samples, 0, roi->samples};
    if (length <= 0)
        return (side){0};

    /* Two or more parts are each over half a pixel long, which bounds how many meet the image. */
    const float samples = ceilf(length);
    const float first = HOST_CLIP(floorf((-2 - start) * (samples / length)), 0, samples);
    const float size = (float)job->pixels[axis];
    const float end = HOST_CLIP(ceilf((size + 2 - start) * (samples / length)), first, samples);
    return (side){start, length, samples, first, (int64_t)fminf(end - first, 2 * (size + 4))};
}

static pair pair_of(const side *along, int64_t sample, int64_t size)
{
    const float part = along->first + (float)sample + 0.5f;
    const float place = along->start + part * along->length / along->samples;

    if (place < -1 || place > (float)size)
        return (pair){0};

    const double inside = HOST_CLIP(place, 0, (double)(size - 1));
    const int64_t low = (int64_t)inside;
    const float fraction = (float)(inside - (double)low);
    return (pair){true, {low, smaller(low + 1, size - 1)}, {1 - fraction, fraction}};
}

/* Takes one sample of `count` successive planes into their totals. */
static void take_sample(const roi_job *job, const float *x, int64_t count, pair rows, pair columns,
                        double *totals)
{
    const int64_t width = job->pixels[ACROSS], area = job->pixels[DOWN] * width;
    const bool is_max = job->roi->kind == OAR_POOL_MAX;
    int64_t offsets[4];
    float weights[4];

    for (int corner = 0; corner < 4; corner++) {
        offsets[corner] = rows.pixels[corner / 2] * width + columns.pixels[corner % 2];
        weights[corner] = rows.shares[corner / 2] * columns.shares[corner % 2];
    }
    for (int64_t i = 0; i < count; i++, x += area) {
        const float a = weights[0] * x[offsets[0]], b = weights[1] * x[offsets[1]];
        const float c = weights[2] * x[offsets[2]], d = weights[3] * x[offsets[3]];

        totals[i] =
            is_max ? fmax(totals[i], fmaxf(fmaxf(a, b), fmaxf(c, d))) : totals[i] + (a + b + c + d);
    }
}

/* One bin of `count` successive planes, from `x` on, to as many planes from `y` on. */
static void pool_bin(const roi_job *job, const float *x, int64_t count, side down, side across,
                     float *y)
{
    const bool is_max = job->roi->kind == OAR_POOL_MAX;
    const double samples = (double)down.samples * across.samples;
    double totals[GROUP], taken = 0;

    for (int64_t i = 0; i < count; i++)
        totals[i] = is_max ? -INFINITY : 0;
    for (int64_t row = 0; row < down.count; row++) {
        const pair rows = pair_of(&down, row, job->pixels[DOWN]);
        for (int64_t column = 0; rows.is_inside && column < across.count; column++) {
            const pair columns = pair_of(&across, column, job->pixels[ACROSS]);
            if (columns.is_inside)
                take_sample(job, x, count, rows, columns, totals);
            taken += columns.is_inside;
        }
    }

    const double least = taken < samples ? 0 : -INFINITY; /* those not taken count as 0 */
    for (int64_t i = 0; i < count; i++) {
        const double pooled = is_max ? fmax(totals[i], least) : totals[i] / samples;
        y[i * job->bins[DOWN] * job->bins[ACROSS]] = taken ? (float)pooled : 0;
    }
}

/* An item is one group of channels, of one box. */
static void pool_groups(void *context, int64_t begin, int64_t end, int32_t thread)
{
    (void)thread;
    const roi_job *job = context;
    const int64_t groups = divide_up(job->channels, GROUP);
    const int64_t area = job->pixels[DOWN] * job->pixels[ACROSS];
    const int64_t bins = job->bins[DOWN] * job->bins[ACROSS];

    for (int64_t item = begin; item < end; item++) {
        const int64_t index = item / groups;
        const host_range group = host_piece(job->channels, GROUP, item % groups);
        const float *box = job->boxes + 4 * index;
        const float *x = job->x + (job->images[index] * job->channels + group.first) * area;
        float *y = job->y + (index * job->channels + group.first) * bins;

        for (int64_t bin = 0; bin < bins; bin++)
            pool_bin(job, x, group.count, side_of(job, box, DOWN, bin / job->bins[ACROSS]),
                     side_of(job, box, ACROSS, bin % job->bins[ACROSS]), y + bin);
    }
}

void host_roi_align(const host_call *call)
{
    const host_tensor x = host_input(call, 0), y = host_output(call, 0);
    roi_job job = {
        .roi = &call->attrs->roi_align,
        .x = x.data,
        .boxes = host_input(call, 1).data,
        .images = host_input(call, 2).data,
        .y = y.data,
        .channels = x.shape->dims[1],
        .pixels = {x.shape->dims[2], x.shape->dims[3]},
        .bins = {y.shape->dims[2], y.shape->dims[3]},
    };

    host_parallel(call, y.shape->dims[0] * divide_up(job.channels, GROUP),
                  job.bins[DOWN] * job.bins[ACROSS] * GROUP * 4, pool_groups, &job);
}
