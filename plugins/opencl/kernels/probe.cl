/* One warp multiplies two 16x16 matrices of halves, the second transposed, as products.cl would.
 * The last row of the first is not wanted, and so counts as zeros. */
#include "kernels/ptx.cl"

KERNEL_OF(WARP_SIZE) probe(global const uint4 *factors, global float2 *product)
{
    local uint4 left[32], right[32];
    const int lane = get_local_id(0);

    prefetch_line(factors);
    start_copy(left + lane, factors + lane, lane < 30);
    start_copy(right + lane, factors + 32 + lane, true);
    end_batch_of_copies();
    WAIT_FOR_COPIES(0);
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint4 a = load_fragments(left + lane % 16 * 2 + lane / 16);
    const uint4 b = load_fragments(right + (lane % 8 + lane / 16 * 8) * 2 + lane / 8 % 2);
    const float4 first = multiply_fragments(a, b.lo, 0), second = multiply_fragments(a, b.hi, 0);

    product += lane / 4 * 8 + lane % 4;
    product[0] = first.lo;
    product[4] = second.lo;
    product[64] = first.hi;
    product[68] = second.hi;
}
