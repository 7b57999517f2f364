/* Depthwise convolution. A work item computes four channels at a patch of PATCH by PATCH positions,
 * and its neighbours take the next channels.
 *
 * With TAPS, the window is that many a side, with STRIDE and no dilation, and the channels are
 * whole quads. Then each input that the positions share is read once, and all are asked for at
 * once. */
#include "buffers/depthwise.h"
#include "kernels/activation.cl"
#include "kernels/tensor.cl"

#define IS_ALIGNED(op) (TAPS || (op).size.C % 4 == 0)

INLINE int index_of(int4 size, int4 at)
{
    return ((at.N * size.H + at.H) * size.W + at.W) * size.C + at.C;
}

/* A branch around a read would make it wait for the one before. */
INLINE float4 read_input(tensor x, depthwise_arguments op, int4 at)
{
    const bool is_in_x = ((uint)at.H < op.x_size.H) & ((uint)at.W < op.x_size.W);
    at.H = min((uint)at.H, (uint)op.x_size.H - 1);
    at.W = min((uint)at.W, (uint)op.x_size.W - 1);

    const float4 quad = read_lanes(x, index_of(op.x_size, at), op.size.C - at.C, IS_ALIGNED(op));
    return is_in_x ? quad : 0;
}

INLINE float4 read_weights(tensor filter, depthwise_arguments op, int tap, int channel)
{
    return read_quad(filter, tap * 4 * op.quads.number + channel);
}

#if TAPS

INLINE void convolve(tensor x, tensor filter, depthwise_arguments op, int4 at,
                     float4 sums[PATCH][PATCH])
{
    const int4 corner =
        (int4)(at.N, at.C, at.H * STRIDE - op.down.pad, at.W * STRIDE - op.across.pad);

    UNROLLED
    for (int h = 0; h < (PATCH - 1) * STRIDE + TAPS; h++) {
        float4 inputs[(PATCH - 1) * STRIDE + TAPS];
        UNROLLED
        for (int w = 0; w < (PATCH - 1) * STRIDE + TAPS; w++)
            inputs[w] = read_input(x, op, corner + (int4)(0, 0, h, w));
        UNROLLED
        for (int i = 0; i < PATCH; i++) {
            const int down = h - i * STRIDE;
            if (down < 0 || down >= TAPS)
                continue;
            UNROLLED
            for (int across = 0; across < TAPS; across++) {
                const float4 weights = read_weights(filter, op, down * TAPS + across, at.C);
                UNROLLED
                for (int j = 0; j < PATCH; j++)
                    sums[i][j] += inputs[j * STRIDE + across] * weights;
            }
        }
    }
}

#else

/* Where a tap lies in x, or -1. */
INLINE int source_of(window_axis window, int position, int tap)
{
    return whole_quotient(position * window.stride + tap * window.dilation - window.pad,
                          window.divisor);
}

INLINE void convolve(tensor x, tensor filter, depthwise_arguments op, int4 at,
                     float4 sums[PATCH][PATCH])
{
    for (int down = 0; down < op.down.taps; down++) {
        const int h = source_of(op.down, at.H, down);
        for (int across = 0; (uint)h < op.x_size.H && across < op.across.taps; across++)
            sums[0][0] +=
                read_input(x, op, (int4)(at.N, at.C, h, source_of(op.across, at.W, across))) *
                read_weights(filter, op, down * op.across.taps + across, at.C);
    }
}

#endif

KERNEL depthwise(BUFFER(x), BUFFER(bias), BUFFER(residual), BUFFER(result), BUFFER(filter),
                 depthwise_arguments op)
{
    int item = item_number();
    int4 at;
    at.C = 4 * take_digit(&item, op.quads);
    at.W = PATCH * take_digit(&item, op.patches_across);
    at.H = PATCH * take_digit(&item, op.patches_down);
    at.N = item;
    if (at.N >= op.size.N)
        return;

    const int left = op.size.C - at.C;
    const float4 bias = op.epilogue.has_bias
                            ? read_lanes(TENSOR_OF(bias, TYPE_FLOAT32), at.C, left, IS_ALIGNED(op))
                            : 0;
    float4 sums[PATCH][PATCH] = {{0}};
    convolve(TENSOR_OF(x, ELEMENT_TYPE), TENSOR_OF(filter, TYPE_FLOAT32), op, at, sums);

    UNROLLED
    for (int i = 0; i < PATCH * PATCH; i++) {
        const int4 position = at + (int4)(0, 0, i / PATCH, i % PATCH);
        if (position.H >= op.size.H || position.W >= op.size.W)
            continue;

        const int index = index_of(op.size, position);
        float4 quad = op.epilogue.scale * sums[i / PATCH][i % PATCH] + bias;
        if (op.epilogue.has_residual)
            quad += read_lanes(TENSOR_OF(residual, RESIDUAL_TYPE), index, left, IS_ALIGNED(op));
        write_lanes(TENSOR_OF(result, RESULT_TYPE), index, left, IS_ALIGNED(op),
                    activate(op.epilogue.activation, quad));
    }
}
