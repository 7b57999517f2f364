/* Paddle's interpolation ops. The arithmetic is in float, as Paddle's is, since its rounding
 * decides sizes and which pixel is nearest. */
#include "import/paddle/rules.h"

#include "base/shape.h"
#include "graph/build.h"
#include "import/compose.h"

#include <string.h>

/* A rule's variant is a kind of resize, with this bit for the ops that end in _v2. Those step by
 * the scale that they were given, and the others by the ratio of the sizes. */
#define SECOND_VERSION 0x100

typedef struct target {
    size_t axes;
    int64_t sizes[OAR_MAX_SPATIAL];
    float scales[OAR_MAX_SPATIAL]; /* 0 unless they were given */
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
        to->scales[axis] = (float)scales.items[scales.count == 1 ? 0 : axis];
    return true;
}

static int64_t scaled_size(oar_lowering *op, int64_t size, float scale)
{
    const float scaled = (float)size * scale;

    if (!(scaled >= 1 && scaled < (float)INT32_MAX))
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

    if (size == 1)
        return 0;
    if (oar__flag(op, "align_corners", true))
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
        {0},
    };
    const int32_t kind = oar__is_given(op, "interp_method")
                             ? oar__choose(op, "interp_method", methods)
                             : op->variant & ~SECOND_VERSION;
    const bool aligns_corners = oar__flag(op, "align_corners", true);

    if (kind == OAR_RESIZE_NEAREST)
        return (oar_resize_attrs){.kind = kind, .offset = aligns_corners ? 0.5F : 0};
    if (!aligns_corners && oar__integer(op, "align_mode", 1) == 0)
        return (oar_resize_attrs){.kind = kind, .center = 0.5F, .offset = -0.5F};
    return (oar_resize_attrs){.kind = kind};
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
        x = oar__resize(op->graph, x, &resize, to.sizes);
    oar__paddle_out(op, oar__move_axis(op->graph, x, 1, channel_axis));
}

const oar_rule oar__paddle_resizing[] = {
    {"bilinear_interp", lower_interpolation, OAR_RESIZE_LINEAR},
    {"bilinear_interp_v2", lower_interpolation, OAR_RESIZE_LINEAR | SECOND_VERSION},
    {"linear_interp_v2", lower_interpolation, OAR_RESIZE_LINEAR | SECOND_VERSION},
    {"nearest_interp", lower_interpolation, OAR_RESIZE_NEAREST},
    {"nearest_interp_v2", lower_interpolation, OAR_RESIZE_NEAREST | SECOND_VERSION},
    {"trilinear_interp_v2", lower_interpolation, OAR_RESIZE_LINEAR | SECOND_VERSION},
    {0},
};
