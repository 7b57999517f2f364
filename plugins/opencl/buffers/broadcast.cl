/* What the element-wise kernels share. */
#include "buffers/chains.h"
#include "buffers/units.cl"

#define OPERAND_BUFFERS BUFFER(a), BUFFER(b), BUFFER(c), BUFFER(d), BUFFER(e)
#define OPERAND_TENSORS TENSOR(a), TENSOR(b), TENSOR(c), TENSOR(d), TENSOR(e)

/* Adds to `indices` where each operand has the result's element `index`. */
INLINE void locate_operands(const chain_arguments *op, int index, int *indices)
{
    ROLLED
    for (int axis = 0; axis < op->rank; axis++) {
        const int position = take_digit(&index, op->axes[axis].count);
        UNROLLED
        for (int i = 0; i < CHAIN_OPERANDS; i++)
            indices[i] += position * op->axes[axis].strides[i];
    }
}
