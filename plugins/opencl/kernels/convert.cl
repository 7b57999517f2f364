/* Changing a tensor's layout or precision. A buffer comes with the byte offset of its tensor. */

static float read_number(global const char *numbers, int index, int bytes)
{
    if (bytes == 1)
        return numbers[index] != 0;
    return bytes == 2 ? vload_half(index, (global const half *)numbers)
                      : ((global const float *)numbers)[index];
}

static void write_number(global char *numbers, int index, int bytes, float number)
{
    if (bytes == 1)
        numbers[index] = number != 0;
    else if (bytes == 2)
        vstore_half_rte(number, index, (global half *)numbers);
    else
        ((global float *)numbers)[index] = number;
}

KERNEL buffer_to_image(global const char *x, ulong offset, OUTPUT result, layout_arguments layout)
{
    const int4 at = locate(layout.size, item_number());
    if (at.N >= layout.size.N)
        return;

    const int first = sum_of(at * layout.strides);
    float4 pixel = 0;
    for (int lane = 0; lane < min(4, layout.size.C - at.C); lane++) {
        const float number =
            read_number(x + offset, first + lane * layout.strides.C, layout.element_bytes);
        pixel = select(pixel, number, ZERO_TO_THREE == lane);
    }
    store(result, layout.size, at, pixel);
}

KERNEL image_to_buffer(INPUT x, global char *result, ulong offset, layout_arguments layout)
{
    const int4 at = locate(layout.size, item_number());
    if (at.N >= layout.size.N)
        return;

    const int first = sum_of(at * layout.strides);
    const float4 pixel = load(x, layout.size, at);
    for (int lane = 0; lane < min(4, layout.size.C - at.C); lane++)
        write_number(result + offset, first + lane * layout.strides.C, layout.element_bytes,
                     lane_of(pixel, lane));
}

KERNEL buffer_precision(global const char *x, ulong x_offset, global char *result,
                        ulong result_offset, precision_arguments precision)
{
    const int index = item_number();
    if (index < precision.count)
        write_number(result + result_offset, index, precision.from_half ? 4 : 2,
                     read_number(x + x_offset, index, precision.from_half ? 2 : 4));
}
