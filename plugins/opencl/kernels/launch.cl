/* What every kernel starts from. A launch may have more work groups than it asked for. */
#include "kernels/common.h"

#define N s0
#define C s1
#define H s2
#define W s3

#define KERNEL_OF(items) kernel __attribute__((reqd_work_group_size(items, 1, 1))) void
#define KERNEL KERNEL_OF(GROUP_SIZE)

/* For a loop whose body is long, or whose count is small: copies would only slow the compiling. */
#define ROLLED _Pragma("unroll 1")

/* A GPU keeps an array in registers only if the loops over it are unrolled. On a CPU, that would
 * only make the compiling slow. */
#ifdef IS_CPU
#define UNROLLED ROLLED
#else
#define UNROLLED _Pragma("unroll")
#endif

/* A function that is passed local memory must be this. Otherwise the compiler may put the one array
 * that is ever passed straight into it, and PoCL then lets all work groups share that array. */
#define INLINE static inline __attribute__((always_inline))

/* For local arrays. NVIDIA's driver would start one 16 bytes into a line, at half the speed. */
#define ALIGNED_TO_LINES __attribute__((aligned(LINE_BYTES)))

#define ZERO_TO_THREE ((int4)(0, 1, 2, 3))

static int group_number(void)
{
    return get_group_id(1) * get_num_groups(0) + get_group_id(0);
}

static int item_number(void)
{
    return group_number() * GROUP_SIZE + get_local_id(0);
}

static int divide_up(int count, int divisor)
{
    return (count + divisor - 1) / divisor;
}

/* `count` is not negative. */
static int quotient(int count, divider by)
{
    return (mul_hi((uint)count, by.multiplier) + count) >> by.shift;
}

/* Divides `*count`, and gives the remainder. */
static int take_digit(int *count, divider base)
{
    const int rest = quotient(*count, base), digit = *count - rest * base.number;
    *count = rest;
    return digit;
}

/* -1 if `count` is negative or leaves a remainder. */
static int whole_quotient(int count, divider by)
{
    const int rest = quotient(count, by);
    return (count >= 0) & ((uint)rest * by.number == count) ? rest : -1;
}

/* 1 where a comparison holds, else 0. Oclgrind gets the shorter -holds wrong. */
static int4 ones_where(int4 holds)
{
    return select((int4)0, 1, holds);
}

static int sum_of(int4 terms)
{
    return terms.s0 + terms.s1 + terms.s2 + terms.s3;
}

static float lane_of(float4 lanes, int channel)
{
    const float2 pair = channel & 2 ? lanes.hi : lanes.lo;
    return channel & 1 ? pair.hi : pair.lo;
}
