/* Which elements of x a result of pool, resize or grid_sample reads. */
#include "kernels/launch.cl"
#include "kernels/taps.h"

/* ---- pool ---- */

/* The taps of one window along one axis. */
typedef struct window_span {
    int first, count, step; /* of those that lie in x */
    int padded_count;       /* of those in x or its padding */
} window_span;

static int taps_before(window_axis window, int start, int end)
{
    const int distance = max(end - start, 0);
    return min(window.dilation == 1 ? distance : divide_up(distance, window.dilation), window.taps);
}

static window_span span_of(window_axis window, bool adaptive, int position, int positions,
                           int length)
{
    window_span span;
    if (adaptive) {
        span.first = position * length / positions;
        span.count = span.padded_count = divide_up((position + 1) * length, positions) - span.first;
        span.step = 1;
    } else {
        const int start = position * window.stride - window.pad;
        const int skipped = taps_before(window, start, 0);
        span.first = start + skipped * window.dilation;
        span.count = taps_before(window, start, length) - skipped;
        span.step = window.dilation;
        span.padded_count = taps_before(window, start, length + window.pad_end);
    }
    return span;
}

/* The result of a window, from the sum or the largest of its taps. */
static float4 finish_window(pool_arguments op, window_span rows, window_span columns,
                            float4 combined)
{
    const int taps = rows.count * columns.count;

    if (taps == 0)
        return op.is_average ? 0 : -FLT_MAX;
    if (!op.is_average)
        return combined;
    return combined / (op.count_padding ? (float)rows.padded_count * columns.padded_count : taps);
}

/* ---- resize ---- */

/* The rule of oar_resize_source. A fused multiply-add could land on another element. */
static float resize_source(resize_arguments op, float step, int position, int length)
{
    const volatile float scaled = step * (position + op.center);
    return clamp(scaled + op.offset, 0.0f, length - 1.0f);
}

/* ---- grid_sample. A place is counted in elements, and may be too far off for an int. ---- */

/* A fused multiply-add could land on another element. */
static float place_of(sample_arguments op, float coordinate, int length)
{
    const volatile float scaled = (coordinate + 1) * (op.aligns_corners ? length - 1 : length);
    return (op.aligns_corners ? scaled : scaled - 1) * 0.5f;
}

static float mirror(float place, float low, float high)
{
    const float span = high - low;
    return span > 0 ? high - fabs(fmod(fabs(place - low), 2 * span) - span) : low;
}

/* The place that stands in for one outside x. With zeros there, none does. */
static float move_inside(sample_arguments op, float place, int length)
{
    const float last = length - 1, margin = op.aligns_corners ? 0 : 0.5f;

    if (op.has_zeros_outside || (place >= 0 && place <= last))
        return place;
    return clamp(op.reflects ? mirror(place, -margin, last + margin) : place, 0.0f, last);
}

static float4 keys_weights(float fraction)
{
    const float a = -0.75f;
    const float4 d = fabs(fraction - (float4)(-1, 0, 1, 2));
    return select(a * (((d - 5) * d + 8) * d - 4), ((a + 2) * d - (a + 3)) * d * d + 1, d <= 1);
}

/* Along one axis. A tap that reads nothing has the weight 0. */
typedef struct sample_taps {
    int positions[4];
    float weights[4];
} sample_taps;

static void find_taps(sample_arguments op, float coordinate, int length, sample_taps *taps)
{
    float place = place_of(op, coordinate, length);
    if (op.taps == 1 && isfinite(place))
        place = op.rounds_away ? round(move_inside(op, place, length)) : rint(place);

    const float base = floor(place), fraction = place - base;
    const float4 weights =
        op.taps == 4 ? keys_weights(fraction) : (float4)(1 - fraction, fraction, 0, 0);

    for (int i = 0; i < op.taps; i++) {
        const float position = move_inside(op, base + (i - op.taps / 4), length);
        const bool is_read = isfinite(place) && position >= 0 && position < length;
        taps->positions[i] = is_read ? (int)position : 0;
        taps->weights[i] = is_read ? lane_of(weights, i) : 0;
    }
}
