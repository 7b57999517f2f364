/* grid_sample and roi_align. Coordinates are multiples of a power of two, so that float32 and the
 * formulas agree on which side of an edge a point lies. */
#include "host/cases.h"

static oar_tensor in_steps(test_random *random, oar_shape shape, double low, double high,
                           double step)
{
    const oar_tensor tensor = whole_numbers(random, OAR_FLOAT32, shape, low / step, high / step);

    for (int64_t i = 0; i < oar_shape_count(&shape); i++)
        test_set_element(tensor, i, test_element(tensor, i) * step);
    return tensor;
}

/* ---- grid_sample ---- */

static double fold(const oar_grid_sample_attrs *sample, double place, double last)
{
    const double low = sample->aligns_corners ? 0 : -0.5, high = last - low;

    if (sample->outside == OAR_OUTSIDE_ZEROS)
        return place;
    while (sample->outside == OAR_OUTSIDE_REFLECTION && last > 0 && (place < low || place > high))
        place = 2 * (place < low ? low : high) - place;
    return fmin(fmax(place, 0), last);
}

static double keys_kernel(double d)
{
    if (d <= 1)
        return 1.25 * pow(d, 3) - 2.25 * d * d + 1;
    return d < 2 ? -0.75 * pow(d, 3) + 3.75 * d * d - 6 * d + 3 : 0;
}

/* How much element `index` of an axis gives to the point at `coordinate`. */
static double share_of(const oar_grid_sample_attrs *sample, double coordinate, double index,
                       double size)
{
    const double place = sample->aligns_corners ? (coordinate + 1) * (size - 1) / 2
                                                : (coordinate + 1) * size / 2 - 0.5;
    const double last = size - 1;
    double share = 0;

    if (sample->kind == OAR_SAMPLE_LINEAR)
        return fmax(0, 1 - fabs(fold(sample, place, last) - index));
    if (sample->kind == OAR_SAMPLE_NEAREST)
        return index == (sample->rounds_away ? round(fold(sample, place, last))
                                             : fold(sample, nearbyint(place), last));
    for (int tap = (int)place - 3; tap <= (int)place + 3; tap++)
        share += fold(sample, tap, last) == index ? keys_kernel(fabs(place - tap)) : 0;
    return share;
}

static double sample_formula(const op_case *one, const int64_t *at)
{
    const oar_tensor x = one->inputs[0], grid = one->inputs[1];
    const int32_t axes = x.shape.rank - 2;
    oar_shape plane = x.shape;
    int64_t point[OAR_MAX_RANK] = {at[0]}, from[OAR_MAX_RANK] = {0};
    double sum = 0;

    memcpy(point + 1, at + 2, axes * sizeof *at);
    plane.dims[0] = plane.dims[1] = 1;
    do {
        double term = element_at(x, (int64_t[]){at[0], at[1], from[2], from[3], from[4]});
        for (int32_t axis = 2; axis < x.shape.rank; axis++) {
            point[1 + axes] = x.shape.rank - 1 - axis;
            term *= share_of(&one->attrs.grid_sample, element_at(grid, point), (double)from[axis],
                             (double)x.shape.dims[axis]);
        }
        sum += term;
    } while (next_indices(&plane, from));
    return sum;
}

TEST_EACH(grid_sample_takes_every_mode, kind, OAR_SAMPLE_COUNT)
{
    test_random random = {kind};

    for (int i = 0; i < case_count(); i++) {
        const int32_t axes = (int32_t)test_between(&random, 1, 3);
        oar_shape x = {2 + axes, {2, 2}}, grid = {2 + axes, {2}};
        op_case one = {
            OAR_OP_GRID_SAMPLE, {.grid_sample = {kind, i % 3, i / 3 % 2, i / 6 % 2}}, .shape = x};

        for (int32_t axis = 0; axis < axes; axis++) {
            x.dims[2 + axis] = test_between(&random, 1, 5);
            one.shape.dims[2 + axis] = grid.dims[1 + axis] = axes == 1 ? 300 : 2 + axis;
        }
        grid.dims[1 + axes] = axes;
        const double reach = test_chance(&random, 50) ? 1.25 : 6;
        one.inputs[0] = random_tensor(&random, OAR_FLOAT32, x, -1, 1);
        one.inputs[1] = in_steps(&random, grid, -reach, reach, 1.0 / 16);
        assert_follows(&one, sample_formula, 1e-6);
    }
}

TEST_EACH(wild_points_stay_within_the_input, kind, OAR_SAMPLE_COUNT)
{
    const oar_tensor grid = FLOATS(NAN, INFINITY, -INFINITY, 1e30f, -1e30f);
    op_case one = {OAR_OP_GRID_SAMPLE,
                   {.grid_sample = {.kind = kind}},
                   {shaped(FLOATS(3, 5), TEST_SHAPE(1, 1, 2)), shaped(grid, TEST_SHAPE(1, 5, 1))},
                   .shape = TEST_SHAPE(1, 1, 5)};

    assert_elements(run_case(&one), FLOATS(0, 0, 0, 0, 0));
    one.attrs.grid_sample.outside = OAR_OUTSIDE_BORDER;
    assert_elements(run_case(&one), FLOATS(0, 0, 0, 5, 3));
    one.attrs.grid_sample.outside = OAR_OUTSIDE_REFLECTION;
    one.inputs[0].data = FLOATS(4, 4).data;
    assert_elements(run_case(&one), FLOATS(0, 0, 0, 4, 4));
}

/* ---- roi_align ---- */

static double pool_two(const op_case *one, double a, double b)
{
    return one->attrs.roi_align.kind == OAR_POOL_MAX ? fmax(a, b) : a + b;
}

/* The sum or the largest of the weighted corners around `place`, which is a row and a column. */
static double read_corners(const op_case *one, const int64_t *at, const double *place)
{
    const oar_tensor x = one->inputs[0];
    double result = 0;

    for (int corner = 0; corner < 4; corner++) {
        int64_t from[] = {(int64_t)test_element(one->inputs[2], at[0]), at[1], 0, 0};
        double weight = 1;

        for (int axis = 0; axis < 2; axis++) {
            const double size = (double)x.shape.dims[2 + axis];
            const double inside = fmin(fmax(place[axis], 0), size - 1);
            const double pixel = floor(inside) + (corner >> axis & 1);

            if (place[axis] < -1 || place[axis] > size)
                return 0;
            weight *= 1 - fabs(inside - pixel);
            from[2 + axis] = (int64_t)fmin(pixel, size - 1);
        }
        const double term = weight * element_at(x, from);
        result = corner ? pool_two(one, result, term) : term;
    }
    return result;
}

static double roi_formula(const op_case *one, const int64_t *at)
{
    const oar_roi_align_attrs *roi = &one->attrs.roi_align;
    double starts[2], bins[2], result = 0;
    int parts[2];

    for (int axis = 0; axis < 2; axis++) {
        const double low = test_element(one->inputs[1], 4 * at[0] + 1 - axis) * roi->scale;
        const double high = test_element(one->inputs[1], 4 * at[0] + 3 - axis) * roi->scale;

        bins[axis] =
            fmax(high - low, roi->is_aligned ? -INFINITY : 1) / (double)one->shape.dims[2 + axis];
        starts[axis] = low - 0.5 * roi->is_aligned + (double)at[2 + axis] * bins[axis];
        parts[axis] = roi->samples ? roi->samples : (int)ceil(bins[axis]);
        if (parts[axis] < 1)
            return 0;
    }
    for (int i = 0; i < parts[0] * parts[1]; i++) {
        const int row = i / parts[1], column = i % parts[1];
        const double term =
            read_corners(one, at,
                         (double[]){starts[0] + (row + 0.5) * bins[0] / parts[0],
                                    starts[1] + (column + 0.5) * bins[1] / parts[1]});
        result = i ? pool_two(one, result, term) : term;
    }
    return roi->kind == OAR_POOL_MAX ? result : result / (parts[0] * parts[1]);
}

TEST_EACH(roi_align_takes_boxes_anywhere, kind, OAR_POOL_COUNT)
{
    test_random random = {kind};

    for (int i = 0; i < case_count(); i++) {
        const int64_t channels = TEST_PICK(&random, 1, 3, 35), boxes = 12;
        const int64_t height = test_between(&random, 1, 9);
        const int64_t rows = TEST_PICK(&random, 1, 2, 4);
        const double reach = i % 5 ? 4 : 60;
        op_case one = {OAR_OP_ROI_ALIGN,
                       {.roi_align = {kind, i % 3, i / 3 % 2, 0.5f}},
                       .shape = TEST_SHAPE(boxes, channels, rows, 2)};

        one.inputs[0] =
            random_tensor(&random, OAR_FLOAT32, TEST_SHAPE(2, channels, height, 7), -2, 1);
        one.inputs[1] = in_steps(&random, TEST_SHAPE(boxes, 4), -reach, 14 + reach, 0.25);
        one.inputs[2] = random_tensor(&random, OAR_INT64, TEST_SHAPE(boxes), 0, 1);
        assert_follows(&one, roi_formula, 2e-5);
    }
}

static op_case one_box(oar_tensor box, int64_t *image)
{
    return (op_case){OAR_OP_ROI_ALIGN,
                     {.roi_align = {OAR_POOL_AVERAGE, .scale = 1}},
                     {test_filled_tensor(TEST_SHAPE(2, 1, 3, 3), 1),
                      shaped(box, TEST_SHAPE(1, 4)),
                      {OAR_INT64, {1, {1}}, image}},
                     .shape = TEST_SHAPE(1, 1, 1, 1)};
}

TEST(a_wild_box_takes_no_time)
{
    const oar_tensor boxes[] = {FLOATS(0, 0, NAN, 1), FLOATS(-INFINITY, 0, 1, INFINITY),
                                FLOATS(-1e30f, -1e30f, 1e30f, 1e30f), FLOATS(0, 0, 1e30f, 1e30f),
                                FLOATS(1, 1, -INFINITY, 2)};
    int64_t image = 0;

    for (size_t i = 0; i < OAR_LENGTH(boxes); i++) {
        const op_case one = one_box(boxes[i], &image);
        assert_elements(run_case(&one), FLOATS(0));
    }
}

TEST(an_image_out_of_range_is_named)
{
    int64_t image = 2;
    const op_case one = one_box(FLOATS(0, 0, 1, 1), &image);

    assert_fails(&one, OAR_BAD_ARGUMENT, "image 2 is out of range: it must be from 0 to 1");
    image = -1;
    assert_fails(&one, OAR_BAD_ARGUMENT, "image -1 is");
}
