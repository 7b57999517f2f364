#include "support/tensors.h"

#include "base/shape.h"
#include "support/test.h"

oar_arena *test_arena(void)
{
    static oar_arena arena;
    return &arena;
}

oar_tensor test_random_tensor(uint64_t seed, oar_shape shape)
{
    return test_tensor_in(test_arena(), &(test_random){seed}, OAR_FLOAT32, shape, -1, 1);
}

oar_tensor test_filled_tensor(oar_shape shape, double value)
{
    return test_tensor_in(test_arena(), &(test_random){0}, OAR_FLOAT32, shape, value, value);
}

oar_tensor test_copy_tensor(oar_tensor tensor)
{
    tensor.data =
        oar__arena_copy(test_arena(), tensor.data, oar__tensor_bytes(tensor.dtype, &tensor.shape));
    ck_assert_ptr_nonnull(tensor.data);
    return tensor;
}
