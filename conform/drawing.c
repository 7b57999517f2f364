#include "drawing.h"

#include "base/memory.h"

/* ---- Choices ---- */

/* Notes a choice among `count`, which is the one that was drawn unless another is given. */
static int64_t settle(op_case *c, int64_t drawn, int64_t count)
{
    const size_t at = c->made.count;

    if (at == MAX_CHOICES)
        return drawn;
    c->made.items[at] = at < c->given.count ? OAR_MIN(c->given.items[at], count - 1) : drawn;
    return c->made.items[c->made.count++];
}

int64_t choose(op_case *c, int64_t count)
{
    return settle(c, test_between(&c->random, 0, count - 1), count);
}

int64_t choose_between(op_case *c, int64_t low, int64_t high)
{
    return low + choose(c, high - low + 1);
}

bool choose_by_chance(op_case *c, int percent)
{
    return settle(c, test_chance(&c->random, percent), 2);
}

void start_case(op_case *c, uint32_t series, uint64_t seed, const choice_list *given)
{
    *c = (op_case){.random = {seed << 8 | series}, .given = *given};

    /* The first seeds are all small, for emulators. */
    c->is_large = settle(c, seed % 16 == 15, 2);
    c->is_ordinary = !settle(c, seed % 3 != 0, 2);
}

/* ---- Shapes and operands ---- */

int64_t draw_channels(op_case *c)
{
    return c->is_large ? PICK(32, 48, 64, 67, 96) : PICK(1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 24, 33);
}

int32_t draw_rank(op_case *c, int32_t least)
{
    return CHANCE(12) ? BETWEEN(USUAL_RANKS + 1, OAR_MAX_RANK) : BETWEEN(least, USUAL_RANKS);
}

oar_shape draw_shape_of_rank(op_case *c, int32_t rank)
{
    oar_shape shape = {.rank = rank};

    for (int32_t axis = 0; axis < rank; axis++)
        if (axis == 1 || rank == 1)
            shape.dims[axis] = draw_channels(c);
        else if (axis == 0)
            shape.dims[axis] = PICK(1, 1, 1, 2, 3);
        else if (rank > USUAL_RANKS)
            shape.dims[axis] = PICK(1, 2, 2, 3);
        else if (rank == USUAL_RANKS)
            shape.dims[axis] = BETWEEN(1, 5);
        else
            shape.dims[axis] = c->is_large ? BETWEEN(13, 24) : BETWEEN(1, 11);
    return shape;
}

oar_shape draw_shape(op_case *c, int32_t least_rank)
{
    return draw_shape_of_rank(c, UNUSUAL(70) ? draw_rank(c, least_rank) : 4);
}

oar_shape draw_image_shape(op_case *c)
{
    return draw_shape_of_rank(c, UNUSUAL(25) ? PICK(3, 5) : 4);
}

static operand_source draw_source(op_case *c, oar_dtype dtype, const oar_shape *shape)
{
    if (dtype != OAR_FLOAT32 || oar_shape_count(shape) == 0)
        return FROM_INPUT;
    if (shape->rank >= 3 && shape->rank <= USUAL_RANKS && CHANCE(40))
        return FROM_POOL;
    return CHANCE(50) ? FROM_DIVISION : FROM_INPUT;
}

case_operand *add_typed(op_case *c, oar_dtype dtype, oar_shape shape, double low, double high)
{
    case_operand *operand = &c->operands[c->operand_count++];

    *operand = (case_operand){dtype, shape, low, high, .source = draw_source(c, dtype, &shape)};
    return operand;
}

case_operand *add_operand(op_case *c, oar_shape shape, double low, double high)
{
    return add_typed(c, OAR_FLOAT32, shape, low, high);
}

case_operand *add_of_type(op_case *c, oar_dtype dtype, oar_shape shape)
{
    static const double ranges[][2] = {
        [OAR_FLOAT32] = {-2, 2}, [OAR_FLOAT64] = {-2, 2},   [OAR_INT8] = {-128, 127},
        [OAR_UINT8] = {0, 255},  [OAR_INT32] = {-2e9, 2e9}, [OAR_INT64] = {-1e15, 1e15},
        [OAR_BOOL] = {0, 1},     [OAR_FLOAT16] = {-2, 2},   [OAR_BFLOAT16] = {-2, 2},
    };
    return add_typed(c, dtype, shape, ranges[dtype][0], ranges[dtype][1]);
}

oar_dtype draw_dtype(op_case *c, int unusual_percent)
{
    if (!UNUSUAL(unusual_percent))
        return OAR_FLOAT32;
    return PICK(OAR_FLOAT64, OAR_INT8, OAR_UINT8, OAR_INT32, OAR_INT64, OAR_BOOL, OAR_FLOAT16,
                OAR_BFLOAT16);
}

const oar_shape *add_data(op_case *c, oar_shape shape)
{
    c->dtype = draw_dtype(c, 30);
    return &add_of_type(c, c->dtype, shape)->shape;
}

oar_shape with_some_ones(op_case *c, oar_shape shape, int percent)
{
    for (int32_t axis = 0; axis < shape.rank; axis++)
        if (CHANCE(percent))
            shape.dims[axis] = 1;
    return shape;
}

void retype_operands(op_case *c, oar_dtype dtype)
{
    for (size_t i = 0; i < c->operand_count; i++) {
        case_operand *operand = &c->operands[i];

        if (operand->dtype != OAR_NO_DTYPE)
            operand->dtype = dtype;
        if (operand->source == FROM_POOL || operand->source == FROM_DIVISION)
            operand->source = FROM_INPUT;
    }
}

/* ---- Functions and windows ---- */

bool needs_positive(int32_t kind)
{
    return kind == OAR_UNARY_LOG || kind == OAR_UNARY_SQRT || kind == OAR_UNARY_RECIPROCAL;
}

oar_unary_attrs draw_function(op_case *c)
{
    /* For the kinds that have constants: the usual pair, and another. */
    static const float constants[OAR_UNARY_COUNT][2][2] = {
        [OAR_UNARY_LINEAR] = {{0.5f, 1}, {-1.75f, -0.3f}},
        [OAR_UNARY_LEAKY_RELU] = {{0.1f, 0}, {1.5f, 0}},
        [OAR_UNARY_CLIP] = {{0, 6}, {-0.25f, 0.5f}},
        [OAR_UNARY_HARD_SIGMOID] = {{0.2f, 0.5f}, {1.0f / 6, 0.4f}},
        [OAR_UNARY_SWISH] = {{1, 0}, {1.702f, 0}},
        [OAR_UNARY_HARD_SWISH] = {{1.0f / 6, 0.5f}, {0.4f, 0.3f}},
        [OAR_UNARY_ELU] = {{1, 0}, {0.3f, 0}},
    };
    const int32_t kind = c->is_ordinary
                             ? PICK(OAR_UNARY_RELU, OAR_UNARY_CLIP, OAR_UNARY_LINEAR,
                                    OAR_UNARY_SIGMOID, OAR_UNARY_HARD_SIGMOID, OAR_UNARY_HARD_SWISH)
                             : BETWEEN(0, OAR_UNARY_COUNT - 1);
    const float *pair = constants[kind][UNUSUAL(50)];

    return (oar_unary_attrs){kind, pair[0], pair[1]};
}

int64_t span_of(const oar_window *window, int32_t axis)
{
    return (window->sizes[axis] - 1) * window->dilations[axis] + 1;
}

oar_window draw_window(op_case *c, int32_t axes, int32_t size, int32_t stride)
{
    const int32_t pad = CHANCE(75) ? (size - 1) / 2 : 0;
    const bool is_irregular = UNUSUAL(75);
    oar_window window = {0};

    for (int32_t axis = 0; axis < axes; axis++) {
        window.sizes[axis] = is_irregular || axes == 3 ? BETWEEN(1, 7 - axes) : size;
        window.strides[axis] = is_irregular ? PICK(1, 1, 2, 3) : stride;
        window.dilations[axis] = is_irregular ? PICK(1, 1, 1, 2, 3) : 1;
        window.pads_begin[axis] = is_irregular ? BETWEEN(0, window.sizes[axis]) : pad;
        window.pads_end[axis] = is_irregular ? BETWEEN(0, window.sizes[axis]) : pad;
    }
    return window;
}

int64_t fit_window(const oar_window *window, int32_t axis, oar_shape *x)
{
    const int64_t least = span_of(window, axis) - window->pads_begin[axis] - window->pads_end[axis];

    x->dims[2 + axis] = OAR_MAX(x->dims[2 + axis], least);
    return x->dims[2 + axis] - least;
}
