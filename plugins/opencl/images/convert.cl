/* Between buffers and images. */
#include "images/image.cl"

KERNEL buffer_to_image(BUFFER(x), OUTPUT result, layout_arguments layout)
{
    const int4 at = locate(layout.size, item_number());
    if (at.N >= layout.size.N)
        return;

    const int first = sum_of(at * layout.strides);
    float4 pixel = 0;
    for (int lane = 0; lane < min(4, layout.size.C - at.C); lane++) {
        const float number = read_number(TENSOR(x), first + lane * layout.strides.C);
        pixel = select(pixel, number, ZERO_TO_THREE == lane);
    }
    store(result, layout.size, at, pixel);
}

KERNEL image_to_buffer(INPUT x, BUFFER(result), layout_arguments layout)
{
    const int4 at = locate(layout.size, item_number());
    if (at.N >= layout.size.N)
        return;

    const int first = sum_of(at * layout.strides);
    const float4 pixel = load(x, layout.size, at);
    for (int lane = 0; lane < min(4, layout.size.C - at.C); lane++)
        write_number(TENSOR(result), first + lane * layout.strides.C, lane_of(pixel, lane));
}
