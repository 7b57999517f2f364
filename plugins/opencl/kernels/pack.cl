/* Packs a weight as filter_packing describes it, with a work group for each row. */
#include "kernels/tensor.cl"

static float read_weight(tensor weight, filter_packing op, int row, int position)
{
    const int tap = position / op.depth, input = position % op.depth;

    if (row >= op.groups * op.outputs || tap >= op.taps || input >= op.inputs)
        return 0;
    return read_number(weight, row / op.outputs * (op.outputs * op.inputs * op.taps) +
                                   row % op.outputs * op.output_stride + input * op.input_stride +
                                   tap);
}

KERNEL pack(BUFFER(weight), BUFFER(packed), filter_packing op)
{
    local float largest[GROUP_SIZE];
    const tensor weight = TENSOR(weight), packed = TENSOR(packed);
    const int row = group_number(), rows = divide_up(op.groups * op.outputs, op.block) * op.block;
    const int member = get_local_id(0);

    float most = 0x1p-100f;
    for (int i = member; op.has_halves && i < op.length; i += GROUP_SIZE) {
        const float size = fabs(read_weight(weight, op, row, i));
        most = isfinite(size) ? max(most, size) : most;
    }
    largest[member] = most;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (row >= rows || member >= op.length)
        return;

    for (int i = 0; op.has_halves && i < min(op.length, GROUP_SIZE); i++)
        most = max(most, largest[i]);
    const int exponent = op.has_halves ? ilogb(most) - op.top_exponent : 0;
    const float factor = ldexp(1.0f, -exponent);

    for (int i = member; i < op.length; i += GROUP_SIZE)
        write_number(packed, (row / op.block * op.length + i) * op.block + row % op.block,
                     factor * read_weight(weight, op, row, i));
    if (op.has_halves && member == 0)
        ((global float *)packed.data)[rows * op.length / 2 + row] = ldexp(1.0f, exponent);
}
