/* Reshape, transpose, slice and expand, at any rank. */
#include "images/image.cl"

static uint row_major_index(int4 size, int4 at)
{
    return ((at.N * size.C + at.C) * size.H + at.H) * size.W + at.W;
}

KERNEL gather(INPUT x, OUTPUT result, gather_arguments op)
{
    const int4 at = locate(op.size, item_number());
    if (at.N >= op.size.N)
        return;

    float4 pixel = 0;
    for (int lane = 0; lane < min(4, op.size.C - at.C); lane++) {
        uint index = row_major_index(op.size, at + lane * unit_along(AXIS_C));
        int source = op.start;
        for (int digit = 0; digit < op.rank; digit++) {
            source += (int)(index % op.counts[digit]) * op.strides[digit];
            index /= op.counts[digit];
        }
        const float element = load_element(x, op.x_size, row_major_position(op.x_size, source));
        pixel = select(pixel, element, ZERO_TO_THREE == lane);
    }
    store(result, op.size, at, pixel);
}
