/* Element-wise ops on floats and bools, several in one launch. A work item loads a quad of each
 * operand, and then follows the steps in its arguments, with float32 in registers between them. All
 * items take the same branches, which cost less than the traffic that they save. */
#include "buffers/broadcast.cl"
#include "kernels/functions.cl"

/* A bool is 0 or 1. Of int64 there is one lane. */
INLINE float4 to_numbers(uint4 bits, int type)
{
    if (type == TYPE_FLOAT32 || type == TYPE_FLOAT16)
        return to_floats(bits, type);
    if (type == TYPE_INT64)
        return (float)as_long(bits.lo);
    if (type == TYPE_INT32)
        return convert_float4(as_int4(bits));
    if (type == TYPE_INT8)
        return convert_float4(as_char4(bits.s0));
    return convert_float4(as_uchar4(bits.s0));
}

INLINE uint4 from_numbers(float4 numbers, int type)
{
    if (type == TYPE_BOOL)
        return as_uint(convert_uchar4(numbers));
    return from_floats(numbers, type);
}

/* An index would move the array out of the registers, and compilers make one of conditions. */
INLINE float4 pick(const float4 *sources, int source)
{
    float4 picked = sources[0];
    UNROLLED
    for (int i = 1; i <= SOURCE_LAST; i++)
        picked = bitselect(picked, sources[i], as_float4((int4)(source == i ? -1 : 0)));
    return picked;
}

INLINE float4 take_step(chain_step step, const float4 *sources)
{
    const unary_function function = step.function;
    const float4 a = pick(sources, step.sources[0]);

    if (step.action == STEP_UNARY)
        return apply_unary(function, a);
    if (step.action == STEP_SNAP)
        return clip(round_quotient(a, function.alpha, function.kind), step.least, step.most) *
               function.beta;
    if (step.action == STEP_CAST)
        return function.kind == TYPE_BOOL ? select((float4)0, (float4)1, a != 0) : a;

    const float4 b = pick(sources, step.sources[1]);
    if (step.action == STEP_BINARY)
        return apply_binary(function.kind, a, b);
    if (step.action == STEP_COMPARE)
        return select((float4)0, (float4)1, apply_comparison(function.kind, a, b));
    return select(pick(sources, step.sources[2]), b, a != 0);
}

KERNEL chain(OPERAND_BUFFERS, BUFFER(result), chain_arguments op)
{
    const tensor operands[] = {OPERAND_TENSORS}, result = TENSOR(result);
    const int index = item_number() * op.lanes;
    if (index >= op.count)
        return;

    int indices[CHAIN_OPERANDS] = {0};
    locate_operands(&op, index, indices);

    uint4 bits[CHAIN_OPERANDS] = {0};
    UNROLLED
    for (int i = 0; i < CHAIN_OPERANDS; i++)
        if (i < op.operand_count)
            bits[i] = read_unit(operands[i], indices[i], op.axes[0].strides[i] ? op.lanes : 1);

    float4 sources[SOURCE_LAST + 1] = {0};
    UNROLLED
    for (int i = 0; i < CHAIN_OPERANDS; i++)
        if (i < op.operand_count) {
            const float4 numbers = to_numbers(bits[i], operands[i].type);
            sources[i] = op.axes[0].strides[i] ? numbers : numbers.s0000;
        }

    ROLLED
    for (int i = 0; i < op.step_count; i++) {
        sources[SOURCE_LAST] = take_step(op.steps[i], sources);
        if (op.steps[i].is_saved)
            sources[SOURCE_SAVED] = sources[SOURCE_LAST];
    }
    write_unit(result, index, op.lanes, from_numbers(sources[SOURCE_LAST], result.type));
}
