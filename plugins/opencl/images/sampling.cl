/* grid_sample. A place is counted in elements, and may be too far off for an int. */
#include "images/image.cl"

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

KERNEL grid_sample(INPUT x, INPUT grid, OUTPUT result, sample_arguments op)
{
    const int4 at = locate(op.size, item_number());
    if (at.N >= op.size.N)
        return;

    /* The grid's axes are N, the result's H and W, and the two coordinates. */
    const int4 grid_size = (int4)(op.size.N, op.size.H, op.size.W, 2);
    sample_taps rows, columns;
    find_taps(op, load_element(grid, grid_size, (int4)(at.N, at.H, at.W, 0)), op.x_size.W,
              &columns);
    find_taps(op, load_element(grid, grid_size, (int4)(at.N, at.H, at.W, 1)), op.x_size.H, &rows);

    float4 pixel = 0;
    for (int i = 0; i < op.taps; i++)
        for (int j = 0; j < op.taps; j++) {
            const int4 tap = (int4)(at.N, at.C, rows.positions[i], columns.positions[j]);
            if (rows.weights[i] != 0 && columns.weights[j] != 0)
                pixel += rows.weights[i] * columns.weights[j] * load(x, op.x_size, tap);
        }
    store(result, op.size, at, pixel);
}
