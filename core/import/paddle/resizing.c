/* Paddle's interpolation ops. The arithmetic is in float, as Paddle's is, since its rounding
 * decides sizes and which pixel is nearest. */
#include "import/paddle/rules.h"

#include "base/shape.h"
#include "graph/build.h"
#include "import/compose.h"
#include "import/images.h"

#include <math.h>
#include <string.h>

/* A rule's variant is a kind of resize, with this bit for the ops that end in _v2. Those step by
 * the scale that they were given, and the others by the ratio of the sizes. */
#define SECOND_VERSION 0x100

/* One more kind, which the op set lacks. */
#define CUBIC OAR_RESIZE_COUNT
#define CUBIC_TAPS 4
#define CUBIC_PARAMETER (-0.75)

/* From this version of PIR on, a scale is a double, and on one or three axes a size of 1 is no
 * special case. */
#define REVISED_IN 4

typedef struct target {
    size_t axes;
    int64_t sizes[OAR_MAX_SPATIAL];
    double scales[OAR_MAX_SPATIAL]; /* 0 unless they were given */
} target;

static void read_sizes(oar_lowering *op, const char *name, target *to)
{
    int32_t sizes[OAR_MAX_SPATIAL];

    oar__sizes(op, name, to->axes, 1, sizes);
    for (size_t axis = 0; axis < to->axes; axis++)
        to->sizes[axis] = sizes[axis];
}

/* False if there are none; files write that as an empty list, as 0 or as -1. */
static bool read_scales(oar_lowering *op, const char *name, target *to)
{
    const oar_number_list scales = oar__number_list(op, name);

    if (scales.count == 0 || scales.items[0] <= 0)
        return false;
    if (scales.count != 1)
        oar__require_count(op, name, scales.count, to->axes);
    for (size_t axis = 0; axis < to->axes; axis++)
        to->scales[axis] = scales.items[scales.count == 1 ? 0 : axis];
    return true;
}

static int64_t scaled_size(oar_lowering *op, int64_t size, double scale)
{
    const double scaled =
        op->source->opset >= REVISED_IN ? (double)size * scale : (float)size * (float)scale;

    if (!(scaled >= 1 && scaled < INT32_MAX))
        oar__refuse(op->graph, OAR_BAD_SHAPE, "a 'scale' of %g gives a size of %g", scale, scaled);
    return (int64_t)scaled;
}

/* The sources of the size, in Paddle's order of precedence. */
static target read_target(oar_lowering *op, const oar_shape *input)
{
    static const char *const size_names[] = {"out_d", "out_h", "out_w"};
    const char *size_source = oar__either(op, "SizeTensor", "OutSize");
    const char *scale_source = oar__either(op, "Scale", "scale");
    target to = {.axes = (size_t)input->rank - 2};
    const bool is_scaled = !oar__is_given(op, "SizeTensor") && read_scales(op, scale_source, &to);

    if (oar__is_given(op, size_source)) {
        read_sizes(op, size_source, &to);
        return to;
    }
    for (size_t axis = 0; axis < to.axes; axis++) {
        const char *name = size_names[OAR_MAX_SPATIAL - to.axes + axis];
        to.sizes[axis] = is_scaled
                             ? scaled_size(op, input->dims[2 + axis], to.scales[axis])
                             : oar__in_range(op, name, oar__integer(op, name, 0), 1, INT32_MAX);
    }
    return to;
}

static float step_along(oar_lowering *op, const target *to, size_t axis, int64_t input_size)
{
    const int64_t size = to->sizes[axis];
    const bool aligns_corners = oar__flag(op, "align_corners", true);

    if (size == 1 && (aligns_corners || to->axes == 2 || op->source->opset < REVISED_IN))
        return 0;
    if (aligns_corners)
        return (float)(input_size - 1) / (float)(size - 1);
    if (op->variant & SECOND_VERSION && to->scales[axis] > 0)
        return (float)(1.0 / to->scales[axis]);
    return (float)input_size / (float)size;
}

static oar_resize_attrs read_coordinate_rule(oar_lowering *op)
{
    static const oar_choice methods[] = {
        {"nearest", OAR_RESIZE_NEAREST},
        {"linear", OAR_RESIZE_LINEAR},
        {"bilinear", OAR_RESIZE_LINEAR},
        {"trilinear", OAR_RESIZE_LINEAR},
        {"bicubic", CUBIC},
        {0},
    };
    const int32_t kind = oar__is_given(op, "interp_method")
                             ? oar__choose(op, "interp_method", methods)
                             : op->variant & ~SECOND_VERSION;
    const bool aligns_corners = oar__flag(op, "align_corners", true);

    if (kind == OAR_RESIZE_NEAREST)
        return (oar_resize_attrs){.kind = kind, .offset = aligns_corners ? 0.5F : 0};
    if (!aligns_corners && (kind == CUBIC || oar__integer(op, "align_mode", 1) == 0))
        return (oar_resize_attrs){.kind = kind, .center = 0.5F, .offset = -0.5F};
    return (oar_resize_attrs){.kind = kind};
}

static const oar_value *resize_cubic(oar_graph *graph, const oar_value *x,
                                     const oar_resize_attrs *resize, const target *to)
{
    oar_shape result = x->shape;

    /* It bounds the tables, so it is checked before they are filled. */
    memcpy(result.dims + 2, to->sizes, to->axes * sizeof *to->sizes);
    oar__require(graph, oar__check_shape(&result));
    for (int32_t axis = 0; axis < (int32_t)to->axes; axis++) {
        const int64_t last = x->shape.dims[2 + axis] - 1;
        const oar_taps taps = oar__new_taps(graph, CUBIC_TAPS, to->sizes[axis]);

        for (int64_t i = 0; i < taps.size; i++) {
            const float source = resize->steps[axis] * ((float)i + resize->center) + resize->offset;

            for (int64_t tap = 0; tap < CUBIC_TAPS; tap++) {
                const double position = floorf(source) + (double)(tap - 1);
                taps.positions[tap * taps.size + i] =
                    (int64_t)fmin(fmax(position, 0), (double)last);
                taps.weights[tap * taps.size + i] =
                    oar__cubic_weight(source - position, CUBIC_PARAMETER);
            }
        }
        x = oar__resample(graph, x, 2 + axis, &taps);
    }
    return x;
}

static void lower_interpolation(oar_lowering *op)
{
    const int32_t channel_axis = oar__paddle_channel_axis(op, "data_layout");
    const oar_value *x = oar__operand(op, "X");

    if (x->shape.rank < 3 || x->shape.rank > 2 + OAR_MAX_SPATIAL)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "the input is %s, but must have rank 3, 4 or 5",
                    OAR_SHAPE_TEXT(&x->shape));
    x = oar__move_axis(op->graph, x, channel_axis, 1);

    const target to = read_target(op, &x->shape);
    oar_resize_attrs resize = read_coordinate_rule(op);
    for (size_t axis = 0; axis < to.axes; axis++)
        resize.steps[axis] = step_along(op, &to, axis, x->shape.dims[2 + axis]);

    /* Paddle copies a tensor whose size stays, whatever the scale. */
    if (memcmp(to.sizes, x->shape.dims + 2, to.axes * sizeof *to.sizes) != 0)
        x = resize.kind == CUBIC ? resize_cubic(op->graph, x, &resize, &to)
                                 : oar__resize(op->graph, x, &resize, to.sizes);
    oar__paddle_out(op, oar__move_axis(op->graph, x, 1, channel_axis));
}

const oar_rule oar__paddle_resizing[] = {
    {"bicubic_interp_v2", lower_interpolation, CUBIC | SECOND_VERSION},
    {"bilinear_interp", lower_interpolation, OAR_RESIZE_LINEAR},
    {"bilinear_interp_v2", lower_interpolation, OAR_RESIZE_LINEAR | SECOND_VERSION},
    {"linear_interp_v2", lower_interpolation, OAR_RESIZE_LINEAR | SECOND_VERSION},
    {"nearest_interp", lower_interpolation, OAR_RESIZE_NEAREST},
    {"nearest_interp_v2", lower_interpolation, OAR_RESIZE_NEAREST | SECOND_VERSION},
    {"trilinear_interp_v2", lower_interpolation, OAR_RESIZE_LINEAR | SECOND_VERSION},
    {0},
};
