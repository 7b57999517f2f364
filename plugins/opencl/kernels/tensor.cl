/* Tensors in buffers, whose elements are float32, float16 or bool. Indices count elements. */
#include "kernels/launch.cl"

typedef struct tensor {
    global char *data;
    int type;
} tensor;

/* The parameters of a buffer, and the tensor in it. A kernel that is compiled for one type states
 * it, and then nothing here branches. */
#define BUFFER(name) global char *name##_block, buffer_view name##_view
#define TENSOR_OF(name, type) make_tensor(name##_block + name##_view.offset, type)
#define TENSOR(name) TENSOR_OF(name, name##_view.type)

INLINE tensor make_tensor(global char *data, int type)
{
    const tensor made = {data, type};
    return made;
}

INLINE float read_number(tensor x, int index)
{
    if (x.type == TYPE_BOOL)
        return x.data[index] != 0;
    return x.type == TYPE_FLOAT16 ? vload_half(index, (global const half *)x.data)
                                  : ((global const float *)x.data)[index];
}

INLINE void write_number(tensor x, int index, float number)
{
    if (x.type == TYPE_BOOL)
        x.data[index] = number != 0;
    else if (x.type == TYPE_FLOAT16)
        vstore_half_rte(number, index, (global half *)x.data);
    else
        ((global float *)x.data)[index] = number;
}

/* Halves travel as integers, since some compilers would move them one by one. */
INLINE float4 from_halves(uint2 halves)
{
    return vload_half4(0, (const half *)&halves);
}

INLINE uint2 to_halves(float4 numbers)
{
    uint2 halves;
    vstore_half4_rte(numbers, 0, (half *)&halves);
    return halves;
}

/* A quad is four floats or halves, from an index that is a multiple of 4. */
INLINE float4 read_quad(tensor x, int index)
{
    return x.type == TYPE_FLOAT16 ? from_halves(*(global const uint2 *)(x.data + 2 * (long)index))
                                  : *(global const float4 *)(x.data + 4 * (long)index);
}

INLINE void write_quad(tensor x, int index, float4 numbers)
{
    if (x.type == TYPE_FLOAT16)
        *(global uint2 *)(x.data + 2 * (long)index) = to_halves(numbers);
    else
        *(global float4 *)(x.data + 4 * (long)index) = numbers;
}

/* Up to four numbers from any index, where `left` are left in their row; the other lanes are 0.
 * In a tensor whose rows are whole quads, `is_aligned` makes it one access. */
INLINE float4 read_lanes(tensor x, int index, int left, bool is_aligned)
{
    if (is_aligned)
        return read_quad(x, index);
    return (float4)(read_number(x, index), left > 1 ? read_number(x, index + 1) : 0,
                    left > 2 ? read_number(x, index + 2) : 0,
                    left > 3 ? read_number(x, index + 3) : 0);
}

INLINE void write_lanes(tensor x, int index, int left, bool is_aligned, float4 numbers)
{
    if (is_aligned) {
        write_quad(x, index, numbers);
        return;
    }
    write_number(x, index, numbers.s0);
    if (left > 1)
        write_number(x, index + 1, numbers.s1);
    if (left > 2)
        write_number(x, index + 2, numbers.s2);
    if (left > 3)
        write_number(x, index + 3, numbers.s3);
}
