/* NVIDIA's instructions, from compute capability 8.0 on. probe.cl tries each of them. */
#include "kernels/launch.cl"

#if USES_PTX

#define WARP_SIZE 32

INLINE uint local_address(const local uint4 *place)
{
    return (uint)(size_t)place;
}

INLINE void prefetch_line(const global void *line)
{
    __asm__ __volatile__("prefetch.global.L2 [%0];" : : "l"(line));
}

/* Starts to copy 16 bytes. If they are not wanted, it writes zeros and reads nothing. */
INLINE void start_copy(local uint4 *to, const global void *from, bool is_wanted)
{
    __asm__ __volatile__("{ .reg .pred skips; setp.eq.u32 skips, %2, 0;"
                         "cp.async.cg.shared.global [%0], [%1], 16, skips; }"
                         :
                         : "r"(local_address(to)), "l"(from), "r"((uint)is_wanted));
}

INLINE void end_batch_of_copies(void)
{
    __asm__ __volatile__("cp.async.commit_group;");
}

/* Waits for all of this work item's batches but the newest few. */
#define WAIT_FOR_COPIES(few) __asm__ __volatile__("cp.async.wait_group %0;" : : "n"(few) : "memory")

/* Four 8x8 matrices of halves, spread over a warp. Lane l points at row l % 8 of matrix l / 8. */
INLINE uint4 load_fragments(const local uint4 *row)
{
    uint a, b, c, d;
    __asm__ __volatile__("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                         : "r"(local_address(row)));
    return (uint4)(a, b, c, d);
}

/* Adds 16x16 halves times 16x8 to sums in float32. Lane l has the columns 2 (l % 4) and the next,
 * of the rows l / 4 and l / 4 + 8. */
INLINE float4 multiply_fragments(uint4 left, uint2 right, float4 sums)
{
    float a = sums.s0, b = sums.s1, c = sums.s2, d = sums.s3;
    __asm__ __volatile__("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                         "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                         : "+f"(a), "+f"(b), "+f"(c), "+f"(d)
                         : "r"(left.s0), "r"(left.s1), "r"(left.s2), "r"(left.s3), "r"(right.s0),
                           "r"(right.s1));
    return (float4)(a, b, c, d);
}

#endif
