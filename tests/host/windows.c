/* pool and resize. */
#include "host/cases.h"

/* [N, C, spatial...] with 1 to 3 spatial axes, of which the last may be long. */
static oar_shape random_picture(test_random *random)
{
    oar_shape shape = {.rank = (int32_t)test_between(random, 3, 5)};

    for (int32_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = test_between(random, 1, axis < 2 ? 3 : 7);
    if (test_chance(random, 25))
        shape.dims[shape.rank - 1] = test_between(random, 250, 600);
    return shape;
}

/* ---- pool ---- */

static double pool_formula(const op_case *one, const int64_t *at)
{
    const oar_pool_attrs *pool = &one->attrs.pool;
    const oar_window *window = &pool->window;
    const oar_tensor x = one->inputs[0];
    oar_shape taps = {.rank = x.shape.rank - 2};
    int64_t starts[OAR_MAX_SPATIAL], tap[OAR_MAX_RANK] = {0}, from[OAR_MAX_RANK] = {at[0], at[1]};
    double sum = 0, largest = -INFINITY, in_x = 0, in_padding = 0;

    for (int32_t i = 0; i < taps.rank; i++) {
        const double in = (double)x.shape.dims[2 + i], out = (double)one->shape.dims[2 + i];
        starts[i] = pool->adaptive ? (int64_t)floor((double)at[2 + i] * in / out)
                                   : at[2 + i] * window->strides[i] - window->pads_begin[i];
        taps.dims[i] = pool->adaptive
                           ? (int64_t)ceil((double)(at[2 + i] + 1) * in / out) - starts[i]
                           : window->sizes[i];
    }
    do {
        bool is_inside = true, is_past = false;
        for (int32_t i = 0; i < taps.rank; i++) {
            from[2 + i] = starts[i] + tap[i] * (pool->adaptive ? 1 : window->dilations[i]);
            is_inside &= from[2 + i] >= 0 && from[2 + i] < x.shape.dims[2 + i];
            is_past |= from[2 + i] >= x.shape.dims[2 + i] + window->pads_end[i];
        }
        if (is_inside) {
            sum += element_at(x, from);
            largest = fmax(largest, element_at(x, from));
        }
        in_x += is_inside;
        in_padding += !is_inside && !is_past;
    } while (next_indices(&taps, tap));

    if (pool->kind == OAR_POOL_MAX)
        return in_x > 0 ? largest : -FLT_MAX;
    return in_x > 0 ? sum / (pool->count_padding ? in_x + in_padding : in_x) : 0;
}

TEST_EACH(pool_takes_any_window, kind, OAR_POOL_COUNT)
{
    test_random random = {kind};

    for (int i = 0; i < case_count(); i++) {
        const oar_tensor x = random_tensor(&random, OAR_FLOAT32, random_picture(&random), -2, 1);
        op_case one = {
            OAR_OP_POOL, {.pool = {kind, .count_padding = i % 2}}, {x}, .shape = x.shape};

        for (int32_t axis = 0; axis < x.shape.rank - 2; axis++) {
            const int64_t slack =
                random_window(&random, &one.attrs.pool.window, axis, x.shape.dims[2 + axis]);
            const int64_t stride = one.attrs.pool.window.strides[axis];
            const int64_t rounding_up = test_chance(&random, 50) ? stride - 1 : 0;
            one.shape.dims[2 + axis] = (slack + rounding_up) / stride + 1;
        }
        assert_follows(&one, pool_formula, 1e-7);
    }
}

TEST_EACH(adaptive_pool_shrinks_and_grows, kind, OAR_POOL_COUNT)
{
    test_random random = {kind};

    for (int i = 0; i < case_count() / 2; i++) {
        const oar_tensor x = random_tensor(&random, OAR_FLOAT32, random_picture(&random), -2, 1);
        op_case one = {OAR_OP_POOL, {.pool = {kind, .adaptive = 1}}, {x}, .shape = x.shape};

        for (int32_t axis = 2; axis < x.shape.rank; axis++)
            one.shape.dims[axis] = test_between(&random, 1, x.shape.dims[axis] + 2);
        assert_follows(&one, pool_formula, 1e-7);
    }
}

/* Pools a row, with a window of 2, a stride of 2 and pads of 2. */
static oar_tensor pool_pairs(int32_t kind, oar_tensor x)
{
    oar_pool_attrs pool = {kind, .window = test_window(1, 2, 2)};
    const int64_t width = oar_shape_count(&x.shape);

    pool.window.strides[0] = 2;
    x.shape = TEST_SHAPE(1, 1, width);
    return run_case(
        &(op_case){OAR_OP_POOL, {.pool = pool}, {x}, .shape = {3, {1, 1, width / 2 + 2}}});
}

TEST(max_pool_takes_bytes)
{
    assert_elements(pool_pairs(OAR_POOL_MAX, INT8S(-5, -3, 127, -1)), INT8S(-128, -3, 127, -128));
    assert_elements(pool_pairs(OAR_POOL_MAX, UINT8S(5, 3, 127, 255)), UINT8S(0, 5, 255, 0));
}

TEST(pool_keeps_nan_and_infinity_and_fills_empty_windows)
{
    const oar_tensor x = FLOATS(NAN, 1, 1, NAN, -INFINITY, -INFINITY);

    assert_elements(pool_pairs(OAR_POOL_MAX, x), FLOATS(-FLT_MAX, NAN, NAN, -INFINITY, -FLT_MAX));
    assert_elements(pool_pairs(OAR_POOL_AVERAGE, x), FLOATS(0, NAN, NAN, -INFINITY, 0));
}

TEST(a_long_average_loses_nothing)
{
    const op_case one = {OAR_OP_POOL,
                         {.pool = {OAR_POOL_AVERAGE, .window = test_window(2, 1000, 0)}},
                         {test_filled_tensor(TEST_SHAPE(1, 1, 1000, 1000), 1.1f)},
                         .shape = TEST_SHAPE(1, 1, 1, 1)};

    assert_elements(run_case(&one), FLOATS(1.1f));
}

/* ---- resize ---- */

static double resize_formula(const op_case *one, const int64_t *at)
{
    const oar_tensor x = one->inputs[0];
    const oar_shape corners = {x.shape.rank - 2, {2, 2, 2}};
    int64_t corner[OAR_MAX_RANK] = {0}, from[OAR_MAX_RANK] = {at[0], at[1]};
    double sum = 0;

    do {
        double weight = 1;
        for (int32_t i = 0; i < corners.rank; i++) {
            double source =
                oar_resize_source(&one->attrs.resize, i, at[2 + i], x.shape.dims[2 + i]);
            if (one->attrs.resize.kind == OAR_RESIZE_NEAREST)
                source = floor(source);
            from[2 + i] = (int64_t)source + corner[i];
            weight *= 1 - fabs(source - (double)from[2 + i]);
        }
        if (weight > 0)
            sum += weight * element_at(x, from);
    } while (next_indices(&corners, corner));
    return sum;
}

TEST_EACH(resize_reads_where_the_attributes_say, kind, OAR_RESIZE_COUNT)
{
    const bool is_nearest = kind == OAR_RESIZE_NEAREST;
    test_random random = {kind};

    for (int i = 0; i < case_count(); i++) {
        const oar_dtype dtype =
            is_nearest ? (oar_dtype)TEST_PICK(&random, OAR_FLOAT32, OAR_INT8, OAR_INT64)
                       : OAR_FLOAT32;
        const double size = is_nearest ? 100 : 1;
        const oar_tensor x = random_tensor(&random, dtype, random_picture(&random), -size, size);
        op_case one = {OAR_OP_RESIZE, {.resize = {kind}}, {x}, .shape = x.shape};

        one.attrs.resize.center = (float)test_between(&random, 0, 1) / 2;
        one.attrs.resize.offset = (float)test_between(&random, -1, 1) / 2;
        for (int32_t axis = 2; axis < x.shape.rank; axis++) {
            one.shape.dims[axis] = test_between(&random, 1, 2 * x.shape.dims[axis]);
            one.attrs.resize.steps[axis - 2] =
                (float)x.shape.dims[axis] / (float)one.shape.dims[axis];
        }
        assert_follows(&one, resize_formula, is_nearest ? 0 : 4e-7);
    }
}

TEST(linear_resize_ignores_a_neighbour_with_no_share)
{
    oar_tensor x = FLOATS(1, 3, INFINITY);
    x.shape = TEST_SHAPE(1, 1, 3);
    const op_case one = {OAR_OP_RESIZE,
                         {.resize = {OAR_RESIZE_LINEAR, .steps = {0.5f}}},
                         {x},
                         .shape = {3, {1, 1, 6}}};

    assert_elements(run_case(&one), FLOATS(1, 2, 3, INFINITY, INFINITY, INFINITY));
}
