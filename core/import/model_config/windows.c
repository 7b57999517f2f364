/* Convolution and pooling, as layers and as projections. */
#include "import/model_config/rules.h"

#include "base/memory.h"
#include "base/shape.h"
#include "import/compose.h"

#include <inttypes.h>
#include <string.h>

/* A vertical field that is absent equals the horizontal one. */
#define VERTICAL(message, field)                                                                   \
    ((message)->has_##field##_y ? (message)->field##_y : (message)->field)

/* ---- Frames ---- */

#define FRAME_OF(message)                                                                          \
    ((oar_config_frame){(message)->channels, VERTICAL(message, img_size), (message)->img_size})

oar_config_frame oar__config_frame_of(const Oar__Config__Input *input)
{
    if (input->n_conv)
        return FRAME_OF(input->conv[0]);
    return input->n_pool ? FRAME_OF(input->pool[0]) : (oar_config_frame){0};
}

/* The frame that comes with x counts before that of the config. */
static const oar_value *as_images(oar_graph *graph, const oar_value *x, oar_config_frame frame)
{
    const oar_shape shape = {4, {x->shape.dims[0], frame.channels, frame.height, frame.width}};

    if (x->shape.rank == 4 && x->shape.dims[1] == frame.channels)
        return x;
    oar__require(graph, oar__check_shape(&shape));
    if (oar_shape_product(&shape, 1, 4) != oar__config_width(x))
        oar__refuse(graph, OAR_BAD_SHAPE, "its input is %s, but it expects %s",
                    OAR_SHAPE_TEXT(&x->shape), OAR_SHAPE_TEXT(&shape));
    return oar__reshape(graph, x, &shape);
}

/* ---- One axis of a window ---- */

typedef struct slide {
    int64_t size, stride, padding, dilation;
    bool rounds_up;
} slide;

static int64_t extent_of(const slide *along)
{
    return (along->size - 1) * along->dilation + 1;
}

/* Paddle rounds up by adding to the numerator, so a window may be a little larger than the image.
 */
static int64_t count_windows(const slide *along, int64_t length)
{
    const int64_t room =
        length + 2 * along->padding - extent_of(along) + (along->rounds_up ? along->stride - 1 : 0);
    return room < 0 ? 0 : room / along->stride + 1;
}

static void check_slide(oar_lowering *op, const slide *along)
{
    oar__in_range(op, "size", along->size, 1, INT32_MAX);
    oar__in_range(op, "stride", along->stride, 1, INT32_MAX / 2);
    oar__in_range(op, "padding", along->padding, 0, INT32_MAX / 2);
    oar__in_range(op, "dilation", along->dilation, 1, INT32_MAX);
}

/* The padding at the end grows until it holds the last window. Gives the number of windows. */
static int64_t set_axis(oar_lowering *op, oar_window *window, int32_t axis, const slide *along,
                        const oar_value *x)
{
    check_slide(op, along);

    const int64_t length = x->shape.dims[2 + axis], count = count_windows(along, length);
    if (!count)
        oar__refuse(op->graph, OAR_BAD_SHAPE, "a window of %" PRId64 " does not fit images %s",
                    extent_of(along), OAR_SHAPE_TEXT(&x->shape));

    const int64_t overhang =
        (count - 1) * along->stride + extent_of(along) - along->padding - length;
    window->sizes[axis] = (int32_t)along->size;
    window->strides[axis] = (int32_t)along->stride;
    window->dilations[axis] = (int32_t)along->dilation;
    window->pads_begin[axis] = (int32_t)along->padding;
    window->pads_end[axis] = (int32_t)OAR_MAX(along->padding, overhang);
    return count;
}

static void require_one(oar_graph *graph, size_t count, const char *field)
{
    if (count != 1)
        oar__refuse(graph, OAR_BAD_MODEL, "its input needs one '%s'", field);
}

/* ---- Convolution. The operand has been read, so it has a value. ---- */

const oar_value *oar__config_convolve(oar_lowering *op, size_t position,
                                      Oar__Config__Conv *const *conv, size_t count, int64_t filters)
{
    require_one(op->graph, count, "conv_conf");

    const Oar__Config__Conv *given = *conv;
    const oar_value *x =
        as_images(op->graph, oar__current_value(op, op->source->inputs[0].variables[position]),
                  FRAME_OF(given));
    const int64_t groups = oar__in_range(op, "groups", given->groups, 1, given->channels);
    const slide slides[] = {
        {VERTICAL(given, filter_size), VERTICAL(given, stride), VERTICAL(given, padding),
         given->dilation_y, !given->caffe_mode},
        {given->filter_size, given->stride, given->padding, given->dilation, !given->caffe_mode},
    };
    oar_window window = {0};

    for (int32_t axis = 0; axis < 2; axis++)
        set_axis(op, &window, axis, &slides[axis], x);

    const oar_shape shape = {4,
                             {filters, given->channels / groups, slides[0].size, slides[1].size}};
    return oar__conv(op->graph, x, oar__config_weight(op, position, shape), NULL, &window, groups);
}

/* ---- Pooling ---- */

static const struct pooling {
    const char *type;
    int32_t kind;
    bool counts_padding;
    bool may_round_down;
} poolings[] = {
    {"max-projection", OAR_POOL_MAX, false, false},
    {"avg-projection", OAR_POOL_AVERAGE, false, false},
    {"max-pool-with-mask", OAR_POOL_MAX, false, true},
    {"cudnn-max-pool", OAR_POOL_MAX, false, true},
    {"cudnn-avg-pool", OAR_POOL_AVERAGE, false, true},
    {"cudnn-avg-incl-pad-pool", OAR_POOL_AVERAGE, true, true},
};

static const struct pooling *find_pooling(oar_graph *graph, const char *type)
{
    for (size_t i = 0; i < OAR_LENGTH(poolings); i++)
        if (strcmp(poolings[i].type, type) == 0)
            return &poolings[i];
    oar__refuse(graph, OAR_UNSUPPORTED, "'pool_type' is \"%s\", which is not supported", type);
}

/* A config has no field for rounding down, but the output sizes that it stores show it. */
static bool stores_fewer(oar_lowering *op, const slide *along, int64_t length, int64_t stored)
{
    check_slide(op, along);
    return stored && stored == count_windows(along, length) - 1;
}

const oar_value *oar__config_pool(oar_lowering *op, Oar__Config__Pool *const *pool, size_t count)
{
    require_one(op->graph, count, "pool_conf");

    const Oar__Config__Pool *given = *pool;
    const struct pooling *pooling = find_pooling(op->graph, given->type);
    const oar_config_frame frame = FRAME_OF(given);
    const oar_value *x = as_images(op->graph, oar__operand(op, "X"), frame);
    slide slides[] = {
        {VERTICAL(given, size), VERTICAL(given, stride), VERTICAL(given, padding), 1, true},
        {given->size, given->stride, given->padding, 1, true},
    };
    oar_pool_attrs attrs = {
        .kind = pooling->kind,
        .count_padding =
            pooling->kind == OAR_POOL_AVERAGE && (pooling->counts_padding || !given->exclude_mode),
    };
    int64_t sizes[2];

    if (pooling->may_round_down && (stores_fewer(op, &slides[0], frame.height, given->output_y) ||
                                    stores_fewer(op, &slides[1], frame.width, given->output)))
        slides[0].rounds_up = slides[1].rounds_up = false;
    for (int32_t axis = 0; axis < 2; axis++)
        sizes[axis] = set_axis(op, &attrs.window, axis, &slides[axis], x);
    return oar__pool(op->graph, x, &attrs, sizes);
}
