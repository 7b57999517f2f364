/* One element-wise op on integers, which floats would not hold exactly. They are positions and ids,
 * and few, so a work item has one element. */
#include "buffers/broadcast.cl"

static long to_integer(uint4 bits, int type)
{
    if (type == TYPE_INT64)
        return as_long(bits.lo);
    if (type == TYPE_INT32)
        return as_int(bits.s0);
    return type == TYPE_INT8 ? (long)(char)bits.s0 : (long)bits.s0;
}

static long saturate(float number, int type)
{
    const long whole = isnan(number)       ? 0
                       : number >= 0x1p63f ? LONG_MAX
                                           : (long)max(number, -0x1p63f);
    if (type == TYPE_INT64)
        return whole;
    if (type == TYPE_INT32)
        return clamp(whole, (long)INT_MIN, (long)INT_MAX);
    return type == TYPE_INT8 ? clamp(whole, -128L, 127L) : clamp(whole, 0L, 255L);
}

/* The lowest integer has no opposite, and dividing it by -1 may trap. */
static ulong divide(long a, long b)
{
    return b == -1 ? -(ulong)a : b ? a / b : 0;
}

static ulong power(long base, long exponent)
{
    ulong factor = exponent < 0 ? divide(1, base) : base, product = 1;

    for (ulong bits = abs(exponent); bits; bits >>= 1, factor *= factor)
        if (bits & 1)
            product *= factor;
    return product;
}

/* Without a sign, wrapping around is defined. */
static ulong calculate(int kind, long a, long b)
{
    switch (kind) {
    case BINARY_ADD:
        return (ulong)a + b;
    case BINARY_SUB:
        return (ulong)a - b;
    case BINARY_MUL:
        return (ulong)a * b;
    case BINARY_DIV:
        return divide(a, b);
    case BINARY_MAX:
        return max(a, b);
    case BINARY_MIN:
        return min(a, b);
    case BINARY_POW:
        return power(a, b);
    default:
        return a < 0 ? (ulong)a * b : a;
    }
}

static bool holds(int kind, long a, long b)
{
    return kind == COMPARE_EQUAL       ? a == b
           : kind == COMPARE_NOT_EQUAL ? a != b
           : kind == COMPARE_LESS      ? a < b
                                       : a <= b;
}

KERNEL integers(OPERAND_BUFFERS, BUFFER(result), chain_arguments op)
{
    const tensor operands[] = {OPERAND_TENSORS}, result = TENSOR(result);
    const chain_step step = op.steps[0];
    const int index = item_number();
    if (index >= op.count)
        return;

    int indices[CHAIN_OPERANDS] = {0};
    locate_operands(&op, index, indices);

    long numbers[3] = {0};
    UNROLLED
    for (int i = 0; i < 3; i++)
        if (i < op.operand_count)
            numbers[i] = to_integer(read_unit(operands[i], indices[i], 1), operands[i].type);

    const long a = numbers[step.sources[0]], b = numbers[step.sources[1]];
    ulong number = a;
    if (step.action == STEP_BINARY)
        number = calculate(step.function.kind, a, b);
    else if (step.action == STEP_COMPARE)
        number = holds(step.function.kind, a, b);
    else if (step.action == STEP_SELECT)
        number = a ? b : numbers[step.sources[2]];
    else if (operands[0].type == TYPE_FLOAT32 || operands[0].type == TYPE_FLOAT16)
        number = saturate(read_number(operands[0], indices[0]), result.type);
    write_unit(result, index, 1, (uint4)(as_uint2(number), 0, 0));
}
