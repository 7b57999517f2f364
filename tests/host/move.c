/* The ops that move data. Each is checked bit for bit, on every type. */
#include "host/cases.h"

#include "base/shape.h"

#include <inttypes.h>

/* Turns indices of the result into those of an input, and returns which input that is. */
typedef int origin_fn(const op_case *one, const int64_t *at, int64_t *from);

static void assert_moves(const op_case *one, origin_fn *origin)
{
    const oar_tensor result = run_case(one);
    int64_t at[OAR_MAX_RANK] = {0};

    ck_assert_int_eq(result.dtype, one->inputs[0].dtype);
    do {
        int64_t from[OAR_MAX_RANK];
        memcpy(from, at, sizeof from);
        const oar_tensor *x = &one->inputs[origin(one, at, from)];
        const int64_t position = position_of(&result.shape, at);

        if (!same_element(result, position, *x, position_of(&x->shape, from)))
            ck_abort_msg("element %" PRId64 " of %s, from %s, is wrong", position,
                         OAR_SHAPE_TEXT(&result.shape), OAR_SHAPE_TEXT(&x->shape));
    } while (next_indices(&one->shape, at));
}

static oar_dtype any_type(int index)
{
    return OAR_FLOAT32 + index % OAR_BOOL;
}

static int transposed(const op_case *one, const int64_t *at, int64_t *from)
{
    for (int32_t axis = 0; axis < one->shape.rank; axis++)
        from[one->attrs.transpose.order[axis]] = at[axis];
    return 0;
}

static void check_transpose(oar_tensor x, oar_transpose_attrs transpose)
{
    op_case one = {OAR_OP_TRANSPOSE, {.transpose = transpose}, {x}, .shape = x.shape};

    for (int32_t axis = 0; axis < x.shape.rank; axis++)
        one.shape.dims[axis] = x.shape.dims[transpose.order[axis]];
    assert_moves(&one, transposed);
}

TEST(transpose_takes_any_order)
{
    test_random random = {1};

    for (int i = 0; i < 2 * case_count(); i++) {
        const oar_shape shape = random_shape(&random, 0, OAR_MAX_RANK);
        oar_transpose_attrs transpose = {0};

        for (int32_t axis = 0; axis < shape.rank; axis++) {
            const int64_t other = test_between(&random, 0, axis);
            transpose.order[axis] = transpose.order[other];
            transpose.order[other] = axis;
        }
        check_transpose(random_bits(&random, any_type(i), shape), transpose);
    }
}

TEST(transpose_takes_two_long_axes_and_the_highest_rank)
{
    test_random random = {2};

    check_transpose(random_bits(&random, OAR_FLOAT32, TEST_SHAPE(131, 2, 197)),
                    (oar_transpose_attrs){{2, 1, 0}});
    check_transpose(random_bits(&random, OAR_INT8, TEST_SHAPE(130, 2, 2, 2, 2, 2, 2, 3)),
                    (oar_transpose_attrs){{7, 6, 5, 4, 3, 2, 1, 0}});
}

static int sliced(const op_case *one, const int64_t *at, int64_t *from)
{
    for (int32_t axis = 0; axis < one->shape.rank; axis++)
        from[axis] = one->attrs.slice.starts[axis] + at[axis] * one->attrs.slice.steps[axis];
    return 0;
}

TEST(slice_steps_either_way)
{
    test_random random = {3};

    for (int i = 0; i < case_count(); i++) {
        const oar_tensor x = random_bits(&random, any_type(i), random_shape(&random, 0, 6));
        op_case one = {OAR_OP_SLICE, .inputs = {x}, .shape = x.shape};

        for (int32_t axis = 0; axis < x.shape.rank; axis++) {
            const int64_t size = x.shape.dims[axis], step = TEST_PICK(&random, 1, 1, 1, -1, 2, -3);
            const int64_t skipped = test_between(&random, 0, size / 3);
            one.attrs.slice.starts[axis] = step > 0 ? skipped : size - 1 - skipped;
            one.attrs.slice.steps[axis] = step;
            one.shape.dims[axis] = (size - skipped - 1) / (step > 0 ? step : -step) + 1;
        }
        assert_moves(&one, sliced);
    }
}

static int repeated(const op_case *one, const int64_t *at, int64_t *from)
{
    for (int32_t axis = 0; axis < one->shape.rank; axis++)
        from[axis] = at[axis] % one->inputs[0].shape.dims[axis];
    return 0;
}

TEST(expand_repeats_along_axes_of_size_1)
{
    test_random random = {4};

    for (int i = 0; i < case_count(); i++) {
        const oar_shape shape = random_shape(&random, 0, OAR_MAX_RANK);
        const oar_tensor x = random_bits(&random, any_type(i), random_broadcast(&random, shape));
        assert_moves(&(op_case){OAR_OP_EXPAND, .inputs = {x}, .shape = shape}, repeated);
    }
}

static int joined(const op_case *one, const int64_t *at, int64_t *from)
{
    const int32_t axis = one->attrs.concat.axis;
    int part = 0;

    for (from[axis] = at[axis]; from[axis] >= one->inputs[part].shape.dims[axis]; part++)
        from[axis] -= one->inputs[part].shape.dims[axis];
    return part;
}

TEST(concat_joins_parts_of_which_some_are_empty)
{
    test_random random = {5};

    for (int i = 0; i < case_count(); i++) {
        oar_shape shape = random_shape(&random, 1, 5);
        const int32_t axis = (int32_t)test_between(&random, 0, shape.rank - 1);
        const int64_t parts = test_between(&random, 1, 4), full = shape.dims[axis];
        op_case one = {OAR_OP_CONCAT, {.concat = {axis}}, .shape = shape};

        one.shape.dims[axis] = 0;
        for (int part = 0; part < parts; part++) {
            shape.dims[axis] = part == i % parts ? full : test_between(&random, 0, 2);
            one.shape.dims[axis] += shape.dims[axis];
            one.inputs[part] = random_bits(&random, any_type(i), shape);
        }
        assert_moves(&one, joined);
    }
}

TEST(reshape_keeps_the_order)
{
    const oar_tensor x = INT64S(1, 2, 3, 4, 5, INT64_MAX);

    assert_elements(run_case(&(op_case){OAR_OP_RESHAPE, .inputs = {x}, .shape = {2, {3, 2}}}), x);
}
