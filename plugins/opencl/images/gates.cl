/* The gate of a squeeze-and-excite block: two small layers on a picture of one pixel, and a
 * function of their result. Each would be over sooner than its launch, so one work group does them
 * all. */
#include "images/reductions.cl"
#include "kernels/activation.cl"

INLINE void apply_layer(const local float4 *inputs, local float4 *outputs, local float4 *parts,
                        tensor filter, tensor bias, gate_layer op)
{
    const work_team team = join_team(op.team_size);
    const int4 size = (int4)(1, op.outputs, 1, 1);

    ROLLED
    for (int first = 0; 4 * first < op.outputs; first += team.spacing) {
        const int block = min(first + team.leader, (op.outputs - 1) / 4);
        const global float4 *weights = (const global float4 *)filter.data + block * op.depth;
        const float4 addend =
            op.epilogue.has_bias ? read_lanes(bias, 4 * block, op.outputs - 4 * block, false) : 0;
        float4 sum = 0;

        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 2
        for (int i = 4 * team.member; i < op.depth; i += 4 * team.size) {
            const float4 pixel = inputs[i / 4];
            sum += pixel.s0 * weights[i] + pixel.s1 * weights[i + 1] + pixel.s2 * weights[i + 2] +
                   pixel.s3 * weights[i + 3];
        }
        sum = combine_team(REDUCE_SUM, sum, team, parts);
        sum = activate(op.epilogue.activation, op.epilogue.scale * sum + addend);
        if (team.member == 0 && block == first + team.leader)
            outputs[block] = pad_lanes(sum, size, (int4)(0, 4 * block, 0, 0), 0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* A spare work group repeats the last picture, and writes nothing. */
KERNEL gate(INPUT x, BUFFER(first_bias), BUFFER(second_bias), OUTPUT result, BUFFER(first_filter),
            BUFFER(second_filter), gate_arguments op)
{
    local float4 ends[GATE_CHANNELS / 4], middle[GATE_CHANNELS / 4], parts[GROUP_SIZE];
    const int n = group_number();

    for (int block = get_local_id(0); 4 * block < op.first.depth; block += GROUP_SIZE)
        ends[block] = read_pixel(x, block, min(n, op.size.N - 1));
    apply_layer(ends, middle, parts, TENSOR(first_filter), TENSOR_OF(first_bias, TYPE_FLOAT32),
                op.first);
    apply_layer(middle, ends, parts, TENSOR(second_filter), TENSOR_OF(second_bias, TYPE_FLOAT32),
                op.second);
    for (int block = get_local_id(0); n < op.size.N && 4 * block < op.size.C; block += GROUP_SIZE)
        store(result, op.size, (int4)(n, 4 * block, 0, 0), activate(op.last, ends[block]));
}
