#include "kernels/tensor.cl"

KERNEL buffer_precision(BUFFER(x), BUFFER(result), int count)
{
    const int index = item_number();
    if (index < count)
        write_number(TENSOR(result), index, read_number(TENSOR(x), index));
}
