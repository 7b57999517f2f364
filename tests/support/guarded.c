#include "support/guarded.h"

#include "support/test.h"

test_guarded test_guard_input(oar_predictor *predictor, size_t index, oar_tensor tensor,
                              test_guard_side side)
{
    const test_guarded guarded = test_guard(tensor, side);

    tensor.data = guarded.data;
    ASSERT_OK(oar_predictor_borrow_input(predictor, index, &tensor));
    return guarded;
}

test_guarded test_guard_output(oar_predictor *predictor, size_t index, oar_tensor expected,
                               test_guard_side side)
{
    expected.data = NULL;

    const test_guarded guarded = test_guard(expected, side);

    ASSERT_OK(oar_predictor_borrow_output(predictor, index, guarded.data, guarded.bytes));
    return guarded;
}
