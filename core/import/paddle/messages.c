#include "import/paddle/messages.h"

#include "base/memory.h"

oar_dtype oar__paddle_dtype(int64_t element_type)
{
    static const oar_dtype dtypes[] = {
        [0] = OAR_BOOL,    [2] = OAR_INT32,   [3] = OAR_INT64,
        [4] = OAR_FLOAT16, [5] = OAR_FLOAT32, [6] = OAR_FLOAT64,
        [20] = OAR_UINT8,  [21] = OAR_INT8,   [22] = OAR_BFLOAT16,
    };
    return (uint64_t)element_type < OAR_LENGTH(dtypes) ? dtypes[element_type] : OAR_NO_DTYPE;
}

int32_t oar__paddle_element_type(oar_dtype dtype)
{
    int32_t element_type = 0;
    while (oar__paddle_dtype(element_type) != dtype)
        element_type++;
    return element_type;
}

void oar__paddle_describe(const Oar__Paddle__Tensor *tensor, oar_tensor_info *info)
{
    info->dtype = oar__paddle_dtype(tensor->element_type);
    info->shape = (oar_shape){.rank = tensor->n_dims > OAR_MAX_RANK ? -1 : (int32_t)tensor->n_dims};
    for (int32_t axis = 0; axis < info->shape.rank; axis++)
        info->shape.dims[axis] = OAR_MAX(tensor->dims[axis], -1);
}
