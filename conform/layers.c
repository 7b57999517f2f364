/* The generators of the ops that look things up, and of whole layers.
 *
 * Where a result jumps, operands have a coarse grain, so that every place computes exactly which
 * side of the jump they are on. */
#include "drawing.h"

#include <math.h>

static int32_t draw_axis(op_case *c, const oar_shape *x)
{
    return c->is_ordinary ? PICK(1, x->rank - 1) : BETWEEN(0, x->rank - 1);
}

/* An operand that models keep among their weights. */
static case_operand *add_weight(op_case *c, oar_dtype dtype, oar_shape shape, double low,
                                double high)
{
    case_operand *operand = add_typed(c, dtype, shape, low, high);

    if (!UNUSUAL(25))
        operand->source = FROM_CONSTANT;
    return operand;
}

static void leave_out_at_times(op_case *c, case_operand *operand)
{
    if (CHANCE(35))
        operand->dtype = OAR_NO_DTYPE;
}

/* ---- Quantization ---- */

static void add_scale_and_zero_point(op_case *c, oar_dtype dtype)
{
    const oar_shape shape = with_some_ones(c, c->operands[0].shape, c->is_ordinary ? 100 : 60);

    add_weight(c, OAR_FLOAT32, shape, 0.25, 0.5)->grain = 0.25;
    add_weight(c, dtype, shape, 0, 100);
}

void draw_quantize(op_case *c)
{
    const oar_dtype dtype = PICK(OAR_INT8, OAR_UINT8);
    const int32_t least = dtype == OAR_INT8 ? -128 : 0;

    c->attrs.quantize = (oar_quantize_attrs){least, least + 255, CHANCE(50)};
    add_operand(c, draw_shape(c, 0), -60, 60)->grain = 1.0 / 16;
    add_scale_and_zero_point(c, dtype);
}

void draw_snap(op_case *c)
{
    const int32_t least = (int32_t)BETWEEN(-255, 0);
    const float step = PICK(1, 2, 4) / 8.0F;

    c->attrs.snap = (oar_snap_attrs){step, CHANCE(50) ? step : 1, least, least + 255, CHANCE(50)};
    add_operand(c, draw_shape(c, 0), -60, 60)->grain = 1.0 / 16;
}

void draw_dequantize(op_case *c)
{
    const oar_dtype dtype = UNUSUAL(30) ? OAR_INT32 : PICK(OAR_INT8, OAR_UINT8);

    add_typed(c, dtype, draw_shape(c, 0), dtype == OAR_UINT8 ? 0 : -128, 127);
    add_scale_and_zero_point(c, dtype);
}

/* ---- Along one axis ---- */

void draw_normalize(op_case *c)
{
    oar_shape x = draw_shape(c, 1);

    /* Far from zero, the variance is lost unless the mean is taken off first. */
    const double middle = UNUSUAL(30) ? 20 : 0;

    x.dims[x.rank - 1] = draw_channels(c);
    c->attrs.normalize = (oar_normalize_attrs){1e-2f, CHANCE(70)};
    add_operand(c, x, middle - 2, middle + 3);
    for (int i = 0; i < 2; i++)
        leave_out_at_times(c, add_weight(c, OAR_FLOAT32, TEST_SHAPE(x.dims[x.rank - 1]), 0.5, 2));
}

void draw_cumsum(op_case *c)
{
    const oar_shape x = draw_shape(c, 1);

    c->attrs.cumsum.axis = draw_axis(c, &x);
    if (UNUSUAL(30))
        add_of_type(c, PICK(OAR_INT32, OAR_INT64), x);
    else
        add_typed(c, UNUSUAL(20) ? PICK(OAR_FLOAT16, OAR_BFLOAT16) : OAR_FLOAT32, x, 0.05, 0.5);
}

void draw_top_k(op_case *c)
{
    c->shape = *add_data(c, draw_shape(c, 1));

    const int32_t axis = draw_axis(c, &c->shape);
    c->attrs.top_k = (oar_top_k_attrs){axis, CHANCE(30)};
    c->shape.dims[axis] = CHANCE(50) ? 1 : BETWEEN(1, c->shape.dims[axis]);
    c->operands[0].grain = c->dtype == OAR_FLOAT32 ? 0.125 : 0;
}

/* Adds indices into an axis of operand 0, and gives the shape that they pick. */
static oar_shape add_indices(op_case *c, int32_t axis)
{
    oar_shape picked = c->operands[0].shape;
    oar_shape indices = with_some_ones(c, picked, c->is_ordinary ? 100 : 50);
    const double size = (double)picked.dims[axis];
    const oar_dtype dtype = PICK(OAR_INT32, OAR_INT64);

    picked.dims[axis] = indices.dims[axis] = BETWEEN(1, picked.dims[axis] + 2);
    add_typed(c, dtype, indices, UNUSUAL(50) ? -size : 0, size - 1);
    return picked;
}

void draw_gather(op_case *c)
{
    const oar_shape *x = add_data(c, draw_shape(c, 1));

    if (CHANCE(30))
        c->operands[0].source = FROM_CONSTANT;
    c->attrs.gather.axis = BETWEEN(0, x->rank - 1);
    add_indices(c, c->attrs.gather.axis);
    c->attrs.gather.forbids_negative = c->operands[1].low == 0 && CHANCE(50);
}

void draw_scatter(op_case *c)
{
    oar_scatter_attrs *scatter = &c->attrs.scatter;
    const oar_shape *x = add_data(c, draw_shape(c, 1));
    const bool computes = c->dtype != OAR_BOOL && oar_dtype_size(c->dtype) != sizeof(uint16_t);

    scatter->kind =
        computes && UNUSUAL(70) ? BETWEEN(0, OAR_SCATTER_COUNT - 1) : OAR_SCATTER_REPLACE;
    scatter->axis = BETWEEN(0, x->rank - 1);
    add_of_type(c, c->dtype, add_indices(c, scatter->axis));
}

/* ---- Sampling and detection ---- */

void draw_grid_sample(op_case *c)
{
    oar_grid_sample_attrs *sample = &c->attrs.grid_sample;
    const oar_shape x = draw_image_shape(c);
    const double reach = UNUSUAL(30) ? 4 : 1.25;
    oar_shape grid = {x.rank, {x.dims[0]}};

    sample->kind = c->is_ordinary ? OAR_SAMPLE_LINEAR : BETWEEN(0, OAR_SAMPLE_COUNT - 1);
    sample->outside = BETWEEN(OAR_OUTSIDE_ZEROS, OAR_OUTSIDE_REFLECTION);
    sample->aligns_corners = CHANCE(50);
    sample->rounds_away = CHANCE(50);
    for (int32_t axis = 1; axis < x.rank - 1; axis++)
        grid.dims[axis] = BETWEEN(1, 2 * x.dims[axis + 1]);
    grid.dims[x.rank - 1] = x.rank - 2;
    add_operand(c, x, -1, 3);
    add_operand(c, grid, -reach, reach)->grain = 1.0 / 64;
}

/* Puts the lesser coordinates of each box first. */
static void order_corners(oar_tensor boxes, const case_operand *operand)
{
    for (int64_t i = 0; i < oar_shape_count(&operand->shape); i++)
        if (i % 4 < 2) {
            const double a = test_element(boxes, i), b = test_element(boxes, i + 2);
            test_set_element(boxes, i, fmin(a, b));
            test_set_element(boxes, i + 2, fmax(a, b));
        }
}

static void add_boxes(op_case *c, oar_shape shape, double low, double high)
{
    case_operand *boxes = add_operand(c, shape, low, high);

    boxes->grain = 1;
    boxes->arrange = UNUSUAL(20) ? NULL : order_corners;
}

void draw_roi_align(op_case *c)
{
    oar_roi_align_attrs *roi = &c->attrs.roi_align;
    const oar_shape x = draw_shape_of_rank(c, 4);
    const int64_t boxes = BETWEEN(1, 9);

    roi->kind = UNUSUAL(40) ? OAR_POOL_MAX : OAR_POOL_AVERAGE;
    roi->samples = PICK(0, 0, 1, 2);
    roi->is_aligned = CHANCE(50);
    roi->scale = 0.25f;
    c->shape.rank = 4;
    for (int32_t axis = 2; axis < 4; axis++)
        c->shape.dims[axis] = PICK(1, 2, 4, 8);
    add_operand(c, x, -1, 3);
    add_boxes(c, TEST_SHAPE(boxes, 4), -8, 4 * (double)x.dims[3] + 8);
    add_typed(c, OAR_INT64, TEST_SHAPE(boxes), 0, (double)x.dims[0] - 1);
}

void draw_suppress(op_case *c)
{
    oar_suppress_attrs *suppress = &c->attrs.suppress;
    const int64_t images = BETWEEN(1, 2);
    const int64_t boxes = c->is_large ? BETWEEN(300, 900) : BETWEEN(1, 60);

    /* No ratio of such small areas comes near the threshold. */
    *suppress =
        (oar_suppress_attrs){.score_threshold = 0.25f, .threshold = 0.3137f, .eta = 1, .sigma = 2};
    suppress->kind = UNUSUAL(60) ? BETWEEN(0, OAR_SUPPRESS_COUNT - 1) : OAR_SUPPRESS_GREEDY;
    suppress->candidate_limit = BETWEEN(1, boxes);
    suppress->side_offset = CHANCE(50);
    if (suppress->kind == OAR_SUPPRESS_GREEDY && UNUSUAL(50)) {
        suppress->threshold *= 2;
        suppress->eta = 0.9f;
    }
    c->shape.rank = 3;
    c->shape.dims[2] = BETWEEN(1, boxes);
    add_boxes(c, TEST_SHAPE(images, boxes, 4), 0, 12);

    const int64_t classes = BETWEEN(1, 5);
    add_operand(c, TEST_SHAPE(images, classes, boxes), 0, 1)->grain = 1.0 / 32;
}

/* ---- Recurrence ---- */

/* 0, high, 2 high, ... */
static void count_up(oar_tensor starts, const case_operand *operand)
{
    for (int64_t i = 0; i < starts.shape.dims[0]; i++)
        test_set_element(starts, i, (double)i * operand->high);
}

void draw_recurrent(op_case *c)
{
    oar_recurrent_attrs *recurrent = &c->attrs.recurrent;
    const int32_t kind = BETWEEN(0, OAR_RECURRENT_COUNT - 1);
    const int64_t hidden = draw_channels(c);
    const int64_t sequences = PICK(1, 1, 2, 5);
    const int64_t steps = BETWEEN(1, 8);
    const int64_t width = hidden * (kind == OAR_RECURRENT_PLAIN ? 1
                                    : kind == OAR_RECURRENT_GRU ? 3
                                                                : 4);
    const bool is_packed = CHANCE(40);
    const double bound = 1 / sqrt((double)hidden);

    *recurrent =
        (oar_recurrent_attrs){kind, is_packed ? 1 : sequences, .gate.kind = OAR_UNARY_SIGMOID,
                              .candidate.kind = OAR_UNARY_TANH, .state.kind = OAR_UNARY_TANH};
    recurrent->is_reversed = CHANCE(40);
    recurrent->resets_product = CHANCE(50);
    recurrent->clip = UNUSUAL(25) ? 0.5f : 0;
    if (UNUSUAL(25))
        recurrent->gate = (oar_unary_attrs){OAR_UNARY_HARD_SIGMOID, 0.2f, 0.5f};
    if (UNUSUAL(25))
        recurrent->candidate.kind = OAR_UNARY_RELU;

    add_operand(c, TEST_SHAPE(sequences * steps, width), -1, 1);
    add_weight(c, OAR_FLOAT32, TEST_SHAPE(width, hidden), -bound, bound);
    add_typed(c, OAR_INT64, TEST_SHAPE(sequences), 0, is_packed ? (double)steps : 1)->arrange =
        count_up;
    add_typed(c, OAR_INT64, TEST_SHAPE(sequences), UNUSUAL(60) ? 0 : (double)steps, (double)steps);
    leave_out_at_times(c, add_operand(c, TEST_SHAPE(width), -1, 1));
    leave_out_at_times(c, add_operand(c, TEST_SHAPE(sequences, hidden), -1, 1));
    leave_out_at_times(c, add_operand(c, TEST_SHAPE(sequences, hidden), -1, 1));
    add_operand(c, TEST_SHAPE(3 * hidden), -1, 1);
    if (!UNUSUAL(40))
        c->operands[OAR_RECURRENT_PEEPHOLES].dtype = OAR_NO_DTYPE;

    /* A test's model has too few inputs for all of them. */
    c->operands[OAR_RECURRENT_BIAS].source = c->operands[OAR_RECURRENT_PEEPHOLES].source =
        FROM_CONSTANT;
}
