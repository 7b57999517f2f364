/* gather, scatter and pad. */
#include "host/cases.h"

/* Indices into `axis` of `x`, which repeat along some other axes. Sets the shape that they pick. */
static oar_tensor random_indices(test_random *random, oar_shape x, int32_t axis, oar_shape *picked)
{
    const oar_dtype dtype = TEST_PICK(random, OAR_INT32, OAR_INT64);
    const double size = (double)x.dims[axis];
    oar_shape shape = random_broadcast(random, x);

    *picked = x;
    picked->dims[axis] = shape.dims[axis] = test_between(random, 1, x.dims[axis] + 3);
    return random_tensor(random, dtype, shape, -size, size - 1);
}

/* The position in `x` of the element that is picked at `at`. */
static int64_t source_of(const op_case *one, int32_t axis, const int64_t *at)
{
    const oar_shape *x = &one->inputs[0].shape;
    int64_t from[OAR_MAX_RANK];

    memcpy(from, at, sizeof from);
    from[axis] = ((int64_t)element_at(one->inputs[1], at) + x->dims[axis]) % x->dims[axis];
    return position_of(x, from);
}

TEST(gather_picks_along_any_axis)
{
    test_random random = {1};

    for (int i = 0; i < 2 * case_count(); i++) {
        const oar_shape shape = random_shape(&random, 1, 6);
        const oar_tensor x = random_bits(&random, OAR_FLOAT32 + i % OAR_BOOL, shape);
        const int32_t axis = (int32_t)test_between(&random, 0, shape.rank - 1);
        op_case one = {OAR_OP_GATHER, {.gather = {axis}}, .inputs = {x}};
        int64_t at[OAR_MAX_RANK] = {0};

        one.inputs[1] = random_indices(&random, shape, axis, &one.shape);
        const oar_tensor y = run_case(&one);
        do {
            if (!same_element(y, position_of(&y.shape, at), x, source_of(&one, axis, at)))
                ck_abort_msg("an element of case %d is out of place", i);
        } while (next_indices(&y.shape, at));
    }
}

static oar_tensor scatter_one_by_one(const op_case *one)
{
    const oar_tensor y = test_copy_tensor(one->inputs[0]), updates = one->inputs[2];
    int64_t at[OAR_MAX_RANK] = {0};

    do {
        const int64_t to = source_of(one, one->attrs.scatter.axis, at);
        const double old = test_element(y, to), update = element_at(updates, at);
        const double values[] = {
            [OAR_SCATTER_REPLACE] = update,        [OAR_SCATTER_ADD] = old + update,
            [OAR_SCATTER_MUL] = old * update,      [OAR_SCATTER_MAX] = fmax(old, update),
            [OAR_SCATTER_MIN] = fmin(old, update),
        };
        test_set_element(y, to, values[one->attrs.scatter.kind]);
    } while (next_indices(&updates.shape, at));
    return y;
}

TEST_EACH(scatter_applies_each_update_in_turn, kind, OAR_SCATTER_COUNT)
{
    test_random random = {kind};

    for (int i = 0; i < case_count() / 2; i++) {
        const oar_dtype dtype = TEST_PICK(&random, OAR_FLOAT32, OAR_FLOAT64, OAR_INT32, OAR_INT64);
        const oar_tensor x = random_tensor(&random, dtype, random_shape(&random, 1, 5), -3, 3);
        const int32_t axis = (int32_t)test_between(&random, 0, x.shape.rank - 1);
        op_case one = {OAR_OP_SCATTER, {.scatter = {kind, axis}}, {x}, .shape = x.shape};
        oar_shape picked;

        one.inputs[1] = random_indices(&random, x.shape, axis, &picked);
        one.inputs[2] = random_tensor(&random, dtype, picked, -3, 3);
        assert_elements(run_case(&one), scatter_one_by_one(&one));
    }
}

static op_case scatter_case(int32_t kind, oar_tensor x, oar_tensor indices, oar_tensor updates)
{
    return (op_case){
        OAR_OP_SCATTER, {.scatter = {kind, 0}}, {x, indices, updates}, .shape = x.shape};
}

TEST(scattering_nothing_changes_nothing)
{
    const op_case one =
        scatter_case(OAR_SCATTER_ADD, FLOATS(1, 2), shaped(INT64S(0), TEST_SHAPE(0)),
                     shaped(FLOATS(0), TEST_SHAPE(0)));

    assert_elements(run_case(&one), FLOATS(1, 2));
}

TEST(any_type_is_replaced_but_not_added_to)
{
    const oar_tensor x = HALVES(1, 2, 3), indices = INT32S(2, -1), updates = HALVES(7, 8);
    const op_case replace = scatter_case(OAR_SCATTER_REPLACE, x, indices, updates);
    const op_case add = scatter_case(OAR_SCATTER_ADD, x, indices, updates);

    assert_elements(run_case(&replace), HALVES(1, 2, 8));
    assert_declined(&add, "scatter add does not take float16");
}

TEST(an_index_out_of_range_is_named)
{
    const oar_tensor x = FLOATS(1, 2, 3);
    const struct {
        oar_tensor indices;
        const char *words;
    } cases[] = {
        {INT32S(0, 3), "index 3 is out of range: it must be from -3 to 2"},
        {INT32S(-4, 0), "index -4 is"},
        {INT64S(1, INT64_C(1) << 32), "index 4294967296 is"},
        {INT64S(1, INT64_MIN), "index -9223372036854775808 is"},
    };

    for (size_t i = 0; i < OAR_LENGTH(cases); i++) {
        const op_case gather = {OAR_OP_GATHER, .inputs = {x, cases[i].indices}};
        const op_case scatter = scatter_case(OAR_SCATTER_ADD, x, cases[i].indices, FLOATS(1, 1));

        assert_fails(&gather, OAR_BAD_ARGUMENT, cases[i].words);
        assert_fails(&scatter, OAR_BAD_ARGUMENT, cases[i].words);
    }
}

TEST(a_gather_may_forbid_negative_indices)
{
    const op_case gather = {OAR_OP_GATHER,
                            {.gather = {.forbids_negative = true}},
                            .inputs = {FLOATS(1, 2, 3), INT32S(2, -1)}};
    assert_fails(&gather, OAR_BAD_ARGUMENT, "index -1 is out of range: it must be from 0 to 2");
}

/* ---- pad ---- */

static double pad_formula(const op_case *one, const int64_t *at)
{
    const oar_tensor x = one->inputs[0];
    int64_t from[OAR_MAX_RANK];

    for (int32_t axis = 0; axis < x.shape.rank; axis++) {
        from[axis] = at[axis] - one->attrs.pad.begins[axis];
        if (from[axis] < 0 || from[axis] >= x.shape.dims[axis])
            return one->attrs.pad.value;
    }
    return element_at(x, from);
}

TEST(pad_surrounds_any_tensor)
{
    test_random random = {2};

    for (int i = 0; i < case_count(); i++) {
        const oar_dtype dtype = TEST_PICK(&random, OAR_FLOAT32, OAR_FLOAT64, OAR_INT8, OAR_INT64);
        op_case one = {OAR_OP_PAD, {.pad = {.value = -77}}, .shape = random_shape(&random, 0, 6)};
        oar_shape x = one.shape;

        for (int32_t axis = 0; axis < x.rank; axis++) {
            const int64_t taken = TEST_PICK(&random, 0, 0, 1, 2);
            const int64_t margin = OAR_MIN(taken, x.dims[axis]);
            x.dims[axis] -= margin;
            one.attrs.pad.begins[axis] = (int32_t)test_between(&random, 0, margin);
        }
        one.inputs[0] = random_tensor(&random, dtype, x, -9, 9);
        assert_follows(&one, pad_formula, 0);
    }
}

TEST(the_padding_is_cast)
{
    op_case one = {OAR_OP_PAD, {.pad = {{1}, -INFINITY}}, {INT32S(5)}, .shape = TEST_SHAPE(2)};

    assert_elements(run_case(&one), INT32S(INT32_MIN, 5));
    one.inputs[0] = HALVES(5);
    assert_elements(run_case(&one), HALVES(0xfc00, 5));
}
