/* A unit is what one access moves: `lanes` neighbouring elements, of 16 bytes at most, from an
 * index that is a multiple of `lanes`.
 *
 * A unit arrives as bits, and becomes numbers in a step of its own. So a work item can start all of
 * its loads before it waits for any, although it learns their types only at run time. */
#include "kernels/tensor.cl"

INLINE int element_bytes(int type)
{
    if (type == TYPE_FLOAT32 || type == TYPE_INT32)
        return 4;
    if (type == TYPE_FLOAT16 || type == TYPE_BFLOAT16)
        return 2;
    return type == TYPE_INT64 || type == TYPE_FLOAT64 ? 8 : 1;
}

INLINE uint4 read_unit(tensor x, int index, int lanes)
{
    const int size = element_bytes(x.type), bytes = size * lanes;
    const global char *at = x.data + (long)index * size;
    uint4 bits = 0;

    if (bytes == 16)
        bits = *(const global uint4 *)at;
    else if (bytes == 8)
        bits.lo = *(const global uint2 *)at;
    else if (bytes == 4)
        bits.s0 = *(const global uint *)at;
    else if (bytes == 2)
        bits.s0 = *(const global ushort *)at;
    else
        bits.s0 = *(const global uchar *)at;
    return bits;
}

INLINE void write_unit(tensor x, int index, int lanes, uint4 bits)
{
    const int size = element_bytes(x.type), bytes = size * lanes;
    global char *at = x.data + (long)index * size;

    if (bytes == 16)
        *(global uint4 *)at = bits;
    else if (bytes == 8)
        *(global uint2 *)at = bits.lo;
    else if (bytes == 4)
        *(global uint *)at = bits.s0;
    else if (bytes == 2)
        *(global ushort *)at = bits.s0;
    else
        *(global uchar *)at = bits.s0;
}

/* For up to four lanes of float32 or float16. */
INLINE float4 to_floats(uint4 bits, int type)
{
    return type == TYPE_FLOAT16 ? from_halves(bits.lo) : as_float4(bits);
}

INLINE uint4 from_floats(float4 numbers, int type)
{
    return type == TYPE_FLOAT16 ? (uint4)(to_halves(numbers), 0, 0) : as_uint4(numbers);
}

INLINE void write_floats(tensor x, int index, int lanes, float4 numbers)
{
    write_unit(x, index, lanes, from_floats(numbers, x.type));
}
