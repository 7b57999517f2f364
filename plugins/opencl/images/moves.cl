/* Ops that fetch each element of the result from elsewhere: resize, concat and pad. */
#include "images/image.cl"
#include "kernels/taps.cl"

/* The mix of the pixel `at` and the next in its row. */
static float4 load_between(INPUT x, int4 size, int4 at, float fraction)
{
    const float4 left = load(x, size, at);
    if (fraction == 0)
        return left;
    return (1 - fraction) * left + fraction * load(x, size, at + unit_along(AXIS_W));
}

KERNEL resize(INPUT x, OUTPUT result, resize_arguments op)
{
    const int4 at = locate(op.size, item_number());
    if (at.N >= op.size.N)
        return;

    const float h = resize_source(op, op.row_step, at.H, op.x_size.H);
    const float w = resize_source(op, op.column_step, at.W, op.x_size.W);
    const int4 corner = (int4)(at.N, at.C, (int)h, (int)w);
    const float down = op.is_linear ? h - corner.H : 0, across = op.is_linear ? w - corner.W : 0;

    float4 pixel = load_between(x, op.x_size, corner, across);
    if (down != 0)
        pixel = (1 - down) * pixel +
                down * load_between(x, op.x_size, corner + unit_along(AXIS_H), across);
    store(result, op.size, at, pixel);
}

/* `pixel`, the result's at `at`, with the lanes filled in that come from this part. */
static float4 take_part(float4 pixel, INPUT part, int start, int length, concat_arguments op,
                        int4 at)
{
    const int4 along = unit_along(op.axis);
    const int4 size = select(op.size, length, ZERO_TO_THREE == op.axis);
    const int4 from = at - start * along;

    if (op.axis != AXIS_C || (start % 4 == 0 && from.C + 4 <= length)) {
        const int position = sum_of(from * along);
        return position >= 0 && position < length ? load(part, size, from) : pixel;
    }
    for (int lane = max(0, -from.C); lane < min(4, length - from.C); lane++)
        pixel = select(pixel, load_element(part, size, from + lane * along), ZERO_TO_THREE == lane);
    return pixel;
}

KERNEL concat(INPUT a, INPUT b, INPUT c, INPUT d, OUTPUT result, concat_arguments op)
{
    const int4 in_box = locate(op.box, item_number());
    if (in_box.N >= op.box.N)
        return;

    const int4 at = op.origin + in_box;
    float4 pixel = 0;
    pixel = take_part(pixel, a, op.starts.s0, op.lengths.s0, op, at);
    pixel = take_part(pixel, b, op.starts.s1, op.lengths.s1, op, at);
    pixel = take_part(pixel, c, op.starts.s2, op.lengths.s2, op, at);
    pixel = take_part(pixel, d, op.starts.s3, op.lengths.s3, op, at);
    store(result, op.size, at, pixel);
}

KERNEL pad(INPUT x, OUTPUT result, pad_arguments op)
{
    const int4 at = locate(op.size, item_number());
    if (at.N >= op.size.N)
        return;

    float4 pixel = op.value;
    for (int lane = 0; lane < 4; lane++) {
        const int4 from = at - op.begins + lane * unit_along(AXIS_C);
        if (sum_of(ones_where((from < 0) | (from >= op.x_size))) == 0)
            pixel = select(pixel, load_element(x, op.x_size, from), ZERO_TO_THREE == lane);
    }
    store(result, op.size, at, pixel);
}
